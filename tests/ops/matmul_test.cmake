berth_compile_once(${name} compile load frontend matmul ops)
berth_add_python_test(ops_matmul_numpy ops numpy ${CMAKE_CURRENT_LIST_DIR}/matmul_numpy.py
                      $<TARGET_FILE:${name}>)

berth_use_cuda_stand_in(${name} ${name})
if(TARGET cuda_stand_in AND EXISTS ${BERTH_CUDA_HEADERS}/cublas_v2.h)
  add_library(cublas_stand_in MODULE ${CMAKE_CURRENT_LIST_DIR}/cublas_stand_in.cpp)
  target_include_directories(cublas_stand_in SYSTEM PRIVATE ${BERTH_CUDA_HEADERS})
  target_include_directories(cublas_stand_in PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(cublas_stand_in PRIVATE -O0 -fno-sanitize=all)
  target_link_libraries(cublas_stand_in PRIVATE berth::berth cuda_stand_in)
  add_dependencies(${name} cublas_stand_in)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
               BERTH_CUBLAS_LIBRARY=$<TARGET_FILE:cublas_stand_in>)
endif()

if(TARGET systolic)
  berth_add_test(examples_systolic examples systolic)
  berth_add_test(examples_systolic_conformance examples berth-conformance
                 --plugin=$<TARGET_FILE:berth-systolic>)
  add_dependencies(${name} systolic berth-systolic)
endif()
