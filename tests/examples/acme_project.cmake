# Builds examples/acme against an installed berth, and runs its tests. Then programs that were built
# without it use its plug-in, and those of the other steps of docs/new-backend.md.
cmake_minimum_required(VERSION 3.22)

file(READ ${root}/examples/acme/acme_backend.hpp backend)
string(REGEX REPLACE "[^\n]" "" line_ends "${backend}")
string(LENGTH "${line_ends}" lines)
if(lines GREATER 150 OR backend MATCHES "clang-format|#include \"")
  message(FATAL_ERROR "acme_backend.hpp must be whole in 150 formatted lines, and has ${lines}")
endif()
file(GLOB_RECURSE files ${root}/examples/acme/*.[ch]pp)
foreach(file IN LISTS files)
  file(STRINGS ${file} private_uses REGEX "detail|DETAIL")
  if(private_uses)
    message(FATAL_ERROR "${file} uses berth's internals: ${private_uses}")
  endif()
endforeach()

execute_process(COMMAND mktemp -d OUTPUT_VARIABLE outside OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)

# expect(STATUS PATTERN COMMAND...)
function(expect wanted pattern)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${outside}
                  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT status STREQUAL wanted OR NOT "${output}\n" MATCHES "${pattern}")
    file(REMOVE_RECURSE ${outside})
    list(JOIN ARGN " " command)
    message("${output}")
    message(FATAL_ERROR "wanted status ${wanted} and '${pattern}', but got ${status}: ${command}")
  endif()
endfunction()

function(run)
  expect(0 "." ${ARGN})
endfunction()

function(check_denoise device)
  expect(0 "device 1: acme://0" ${programs}/denoise in.pgm --output=split.npy --device=cpu
         --device=${device} ${ARGN})
  run(${CMAKE_COMMAND} -E compare_files expected.npy split.npy)
  file(REMOVE ${outside}/split.npy)
endfunction()

function(rebuild_plugin contents)
  file(WRITE ${outside}/acme/acme_backend.hpp "${contents}")
  run(${CMAKE_COMMAND} --build built --target berth-acme)
endfunction()

run(${CMAKE_COMMAND} -S ${root} -B berth -G ${generator} -DCMAKE_CXX_COMPILER=${compiler}
    -DBERTH_BUILD_PROGRAMS=OFF -DBERTH_BUILD_TESTS=OFF)
run(${CMAKE_COMMAND} --install berth --prefix ${outside}/prefix)
file(COPY ${root}/examples/acme DESTINATION ${outside})
run(${CMAKE_COMMAND} -S acme -B built -G ${generator} -DCMAKE_CXX_COMPILER=${compiler}
    -DCMAKE_PREFIX_PATH=${outside}/prefix -DCMAKE_BUILD_TYPE= -Dberth_ROOT=${outside}/prefix)
run(${CMAKE_COMMAND} --build built --parallel 1)
expect(0 "0 tests failed out of 2" ${CMAKE_CTEST_COMMAND} --test-dir built --output-on-failure)

string(RANDOM LENGTH 2257 RANDOM_SEED 1 pixels)
file(WRITE ${outside}/in.pgm "P5 61 37 255\n${pixels}")
run(${programs}/denoise in.pgm --output=expected.npy --device=reference)
unset(ENV{BERTH_PLUGIN_PATH})
expect(1 "found no libberth-acme.so" ${programs}/denoise in.pgm --device=cpu --device=acme)

set(ENV{BERTH_PLUGIN_PATH} ${outside}/built)
expect(0 "acme://0 +Acme accelerator.*target: c -device_type=acme\n" ${programs}/berth-devices)
check_denoise(acme)
check_denoise(acme --device=cpu://?kind=c)
expect(1 "no-such-cc" ${programs}/denoise in.pgm --device=acme://0?compiler=no-such-cc)

file(READ ${root}/examples/acme/steps/interpreted_backend.hpp interpreted)
rebuild_plugin("${interpreted}")
expect(0 "target: interpreter" ${programs}/berth-devices)
run(${programs}/berth-conformance --plugin=built/libberth-acme.so)

string(REPLACE "berth::kinds::c;" "acme_cc;" own_compiler "${backend}")
rebuild_plugin("#include \"steps/acme_cc.hpp\"\n${own_compiler}")
check_denoise(acme://0?level=1)
expect(1 "no-such-cc" ${programs}/denoise in.pgm --device=acme://0?tool=no-such-cc)

file(REMOVE_RECURSE ${outside})
