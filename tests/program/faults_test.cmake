include(${PROJECT_SOURCE_DIR}/tests/support/faults/injector.cmake)
berth_inject_faults(${name})
berth_compile_once(${name} compile load frontend matmul ops)
