berth_compile_once(${name} mlir partition compile load frontend matmul ops)
berth_add_python_test(program_mlir_iree program "numpy;iree.compiler;iree.runtime"
                      ${CMAKE_CURRENT_LIST_DIR}/mlir_iree.py $<TARGET_FILE:${name}>)
set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
             "STORED_COSTS=${PROJECT_SOURCE_DIR}/tests/api/stored/costs_1.txt")
