include(${PROJECT_SOURCE_DIR}/tests/support/faults/injector.cmake)
berth_inject_faults(${name})
berth_use_cuda_stand_in(${name} ${name})
