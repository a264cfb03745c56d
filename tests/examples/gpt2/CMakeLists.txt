add_executable(gpt2_count_allocations count_allocations.cpp ${PROJECT_SOURCE_DIR}/benchmarks/heap.cpp)
target_link_libraries(gpt2_count_allocations PRIVATE gpt2_model)
set_target_properties(gpt2_count_allocations PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

berth_add_python_test(examples_gpt2_tiny examples "numpy;safetensors;tokenizers"
                      ${CMAKE_CURRENT_SOURCE_DIR}/tiny_test.py $<TARGET_FILE:gpt2>
                      $<TARGET_FILE:gpt2_count_allocations>)
berth_add_python_test(examples_gpt2_real examples "numpy;safetensors;tokenizers;huggingface_hub"
                      ${CMAKE_CURRENT_SOURCE_DIR}/real_test.py $<TARGET_FILE:gpt2>)

if(BERTH_QUICK_BUILD)
  # A token's time goes to the library's products and to generated kernels.
  foreach(target gpt2 gpt2_model gpt2_count_allocations)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
  foreach(header ${once_header} ../../support/once/partition.hpp)
    cmake_path(ABSOLUTE_PATH header NORMALIZE)
    target_compile_options(gpt2_model PRIVATE "SHELL:-include \"${header}\"")
  endforeach()
  target_link_libraries(gpt2_model PRIVATE compiled_once)
  berth_compile_once(gpt2_model partition compile load frontend matmul ops)
endif()
