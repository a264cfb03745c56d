berth_compile_once(${name} compile load frontend matmul ops)
berth_use_cuda_stand_in(${name} ${name})

# The sanitizers have an operator new of their own.
if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize=[a-z,]*(address|thread)")
  target_sources(${name} PRIVATE ${PROJECT_SOURCE_DIR}/benchmarks/heap.cpp)
endif()

if(BERTH_BUILD_PROGRAMS)
  set(samples ${CMAKE_CURRENT_BINARY_DIR}/plugins/samples)
  berth_add_python_test(program_run_module program numpy
                        ${CMAKE_CURRENT_LIST_DIR}/load/run_module.py $<TARGET_FILE:berth-run-module>
                        $<TARGET_FILE:export_module> $<TARGET_FILE:${name}> ${samples})
  add_dependencies(${name} berth-run-module export_module plugin_direct plugin_queued plugin_unnamed)
endif()
