# Files from the real NumPy, safetensors and netpbm.
add_executable(io_convert io/convert.cpp)
target_link_libraries(io_convert PRIVATE berth::berth)
target_compile_options(io_convert PRIVATE -O0)
set_target_properties(io_convert PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(${name} io_convert)
berth_add_python_test(io_real_files io "numpy;safetensors" ${CMAKE_CURRENT_LIST_DIR}/real_files.py
                      $<TARGET_FILE:io_convert>)
