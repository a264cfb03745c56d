# Finds the CUDA toolkit's files, and builds a driver and an NVRTC that run kernels on the host.
# find_package(CUDAToolkit) would insist on the runtime library, which nothing here needs.

set(roots ${CUDAToolkit_ROOT} $ENV{CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
set(platform targets/${CMAKE_SYSTEM_PROCESSOR}-linux)
set(where HINTS ${roots} PATHS /usr/local/cuda)
find_path(BERTH_CUDA_HEADERS nvrtc.h ${where} PATH_SUFFIXES include ${platform}/include)
find_file(BERTH_NVRTC NAMES libnvrtc.so.13 libnvrtc.so.12 ${where}
          PATH_SUFFIXES lib64 lib ${platform}/lib)
find_file(BERTH_CUDA_STUB libcuda.so ${where}
          PATH_SUFFIXES lib64/stubs lib/stubs ${platform}/lib/stubs)
find_program(BERTH_STAND_IN_COMPILER g++)

# Without it, the test's environment names no library, and the test reports a skip.
function(berth_use_nvrtc test)
  if(BERTH_NVRTC)
    set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT BERTH_NVRTC_LIBRARY=${BERTH_NVRTC})
  endif()
endfunction()

# Makes berth::cuda load the stand-ins in a test that runs the program `target`.
function(berth_use_cuda_stand_in test target)
  if(TARGET cuda_stand_in)
    add_dependencies(${target} cuda_stand_in nvrtc_stand_in)
    set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT
                 BERTH_CUDA_LIBRARY=$<TARGET_FILE:cuda_stand_in>
                 BERTH_NVRTC_LIBRARY=$<TARGET_FILE:nvrtc_stand_in>)
  endif()
endfunction()

if(NOT BERTH_CUDA_HEADERS OR NOT EXISTS ${BERTH_CUDA_HEADERS}/cuda.h OR NOT BERTH_STAND_IN_COMPILER)
  message(STATUS "cuda.h, nvrtc.h or g++ was not found, so tests of CUDA skip. Set CUDAToolkit_ROOT")
  return()
endif()

add_library(cuda_stand_in SHARED devices.cpp kernels.cpp memory.cpp streams.cpp threads.cpp)
add_library(nvrtc_stand_in SHARED nvrtc.cpp)
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1 UNITY_BUILD ON)
set_target_properties(nvrtc_stand_in PROPERTIES OUTPUT_NAME nvrtc SOVERSION 13)
foreach(library cuda_stand_in nvrtc_stand_in)
  target_compile_features(${library} PRIVATE cxx_std_20)
  target_include_directories(${library} SYSTEM PRIVATE ${BERTH_CUDA_HEADERS})
  # A sanitizer would lose track of the fibers.
  target_compile_options(${library} PRIVATE -O0 -fno-sanitize=all)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
