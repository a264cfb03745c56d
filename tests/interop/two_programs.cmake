# One program compiles ahead. Another, from the other C++ compiler, runs that code with no compiler.
cmake_minimum_required(VERSION 3.22)

function(skip what)
  if(NOT "$ENV{CI}" STREQUAL "")
    message(FATAL_ERROR "CI must not skip ${what}")
  endif()
  message("berth skipped: ${what}")
endfunction()

# expect(STATUS PHRASE COMMAND...)
function(expect wanted phrase)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${work} RESULT_VARIABLE status
                  OUTPUT_VARIABLE output ERROR_VARIABLE output)
  string(FIND "${output}" "${phrase}" position)
  if(NOT status STREQUAL wanted OR position EQUAL -1)
    message(SEND_ERROR "${ARGN}\nmust give ${wanted} and '${phrase}', but gave ${status}:\n${output}")
  endif()
endfunction()

file(REMOVE_RECURSE ${work})
file(MAKE_DIRECTORY ${work})
set(ENV{BERTH_CACHE_DIR} off)

set(reader ${writer})
if(compiler)
  set(reader ${work}/reader)
  expect(0 "" ${compiler} -std=c++20 -I ${root}/include ${root}/examples/compile_ahead.cpp
         -o ${reader} -pthread -ldl)
  expect(0 "opencl: ramp + polynomial" ${writer} save one opencl)
  expect(0 "" ${reader} save other opencl)
  expect(0 "" ${CMAKE_COMMAND} -E compare_files one other)
else()
  skip("artifact files between two compilers (there is only one)")
endif()

set(customer ${CMAKE_COMMAND} -E env PATH=${work} BERTH_NVRTC_LIBRARY=libberth-absent.so ${reader})
expect(0 "c: reduce" ${writer} save host c)
expect(0 "60000 on cpu://0" ${customer} run host cpu://?kind=c)
expect(0 "60000 on cpu://0" ${customer} run host cpu)

if("$ENV{BERTH_CUDA_LIBRARY}" STREQUAL "")
  skip("artifact files on CUDA (there is no stand-in driver)")
  return()
endif()

# The stand-in's devices are sm_90 and sm_75.
expect(0 "" ${writer} save gpu "cuda -arch=sm_90")
expect(0 "60000 on cuda://0" ${customer} run gpu cuda://0)
expect(1 "only for 'cuda -arch=sm_90'" ${customer} run gpu cuda://1)
expect(1 "only for 'cuda -arch=sm_90'" ${customer} run gpu cpu://?kind=c)
expect(1 "NVRTC" ${customer} run host cuda://0)

if(nvrtc)
  expect(0 "cuda -arch=sm_90: ramp + polynomial" ${CMAKE_COMMAND} -E env BERTH_NVRTC_LIBRARY=${nvrtc}
         BERTH_CUDA_LIBRARY=libberth-absent.so ${writer} save real "cuda -arch=sm_90")
else()
  skip("compiling ahead with NVRTC (it is not installed)")
endif()
