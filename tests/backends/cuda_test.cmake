berth_use_cuda_stand_in(${name} ${name})
target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/examples)

# The programs, on the stand-ins and with the real NVRTC.
if(NOT TARGET berth-conformance)
  return()
endif()
if(TARGET cuda_stand_in)
  berth_add_test(cuda_conformance backends berth-conformance --device=cuda://0 --peer=cuda://1)
  berth_use_cuda_stand_in(cuda_conformance berth-conformance)
  berth_add_test(cuda_benchmarks_quick benchmarks berth-bench-cuda --quick --no-cublas)
  berth_use_cuda_stand_in(cuda_benchmarks_quick berth-bench-cuda)

  berth_add_test(cuda_devices_without_nvrtc backends berth-devices)
  berth_use_cuda_stand_in(cuda_devices_without_nvrtc berth-devices)
  set_property(TEST cuda_devices_without_nvrtc APPEND PROPERTY ENVIRONMENT_MODIFICATION
               BERTH_NVRTC_LIBRARY=set:libberth-absent.so)
  set_tests_properties(cuda_devices_without_nvrtc PROPERTIES
    PASS_REGULAR_EXPRESSION "cuda +no device: there is no NVRTC[^\n]+libberth-absent.so")
endif()
if(BERTH_NVRTC)
  foreach(arch sm_75 sm_90)
    berth_add_test(cuda_compiles_for_${arch} backends
                   berth-conformance --compile-only "--target=cuda -arch=${arch}")
    berth_use_nvrtc(cuda_compiles_for_${arch})
  endforeach()
  berth_add_test(cuda_unfused backends ${CMAKE_COMMAND} -Dprogram=$<TARGET_FILE:berth-conformance>
                 -Dfolder=${CMAKE_CURRENT_BINARY_DIR}/cuda_kernels
                 -P ${CMAKE_CURRENT_LIST_DIR}/cuda_unfused.cmake)
  berth_use_nvrtc(cuda_unfused)
endif()
