berth_use_cuda_stand_in(${name} ${name})
target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
