berth_compile_once(${name} mlir partition compile load frontend matmul ops)
berth_add_python_test(program_mlir_iree program "numpy;iree.compiler;iree.runtime"
                      ${CMAKE_CURRENT_LIST_DIR}/mlir_iree.py $<TARGET_FILE:${name}>)

# These would take longer to optimize than they take to run.
if(BERTH_QUICK_BUILD)
  set_target_properties(${name} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
  foreach(target ${name} once_mlir once_partition)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
endif()
