berth_compile_once(${name} ops matmul)
berth_add_python_test(ops_numpy ops numpy ${CMAKE_CURRENT_LIST_DIR}/with_numpy.py
                      $<TARGET_FILE:${name}>)

# A trace runs once for each kernel, so optimizing it would take longer than it could ever save.
if(TARGET once_ops)
  target_compile_options(once_ops PRIVATE -O0)
endif()
