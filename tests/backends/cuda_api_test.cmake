if(TARGET cuda_stand_in)
  target_include_directories(${name} SYSTEM PRIVATE ${BERTH_CUDA_HEADERS})
endif()
if(BERTH_CUDA_STUB AND BERTH_NVRTC)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
               CUDA_STUB=${BERTH_CUDA_STUB} REAL_NVRTC=${BERTH_NVRTC})
endif()
