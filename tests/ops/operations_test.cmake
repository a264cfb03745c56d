berth_compile_once(${name} ops matmul)
berth_add_python_test(ops_numpy ops numpy ${CMAKE_CURRENT_LIST_DIR}/with_numpy.py
                      $<TARGET_FILE:${name}>)
