# Builds the sample plug-ins with clang, hidden symbols and the given standard library, and runs the
# test program on them.
cmake_minimum_required(VERSION 3.22)

file(MAKE_DIRECTORY ${work})
find_program(clang NAMES clang++-16 clang++)
file(WRITE ${work}/probe.cpp "#include <version>\n")
execute_process(COMMAND ${clang} -stdlib=${library} -fsyntax-only ${work}/probe.cpp
                RESULT_VARIABLE status ERROR_QUIET)
if(NOT status EQUAL 0)
  message("berth skipped: plug-ins from clang (it was not found with ${library})")
  if(DEFINED ENV{CI})
    message(FATAL_ERROR "CI must have it")
  endif()
  return()
endif()

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${work} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

run(${clang} -std=c++20 -stdlib=${library} -fPIC -fvisibility=hidden -I ${root}/include
    -c ${root}/tests/backends/plugins/samples.cpp -o samples.o)
foreach(sample direct slow queued storage unnamed)
  run(${clang} -stdlib=${library} -shared samples.o -Wl,--defsym=berth_plugin=sample_${sample}
      -o libberth-${sample}.so)
endforeach()

set(ENV{BERTH_TEST_SAMPLES} ${work})
run(${program} [samples])
