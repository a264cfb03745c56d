# A program that is linked with -static refuses to load a driver, which would crash it.
cmake_minimum_required(VERSION 3.22)

file(WRITE ${work}/static_program.cpp [[
#include <berth/os/shared_library.hpp>
#include <cstdio>

int main() try {
  const berth::detail::shared_library library{"libm.so.6"};
} catch (const berth::error& refusal) {
  if (refusal.code() == berth::errc::no_device) std::puts(refusal.what());
}
]])
execute_process(
  COMMAND ${compiler} -std=c++20 -static -pthread -I ${root}/include ${work}/static_program.cpp
          -ldl -o ${work}/static_program
  RESULT_VARIABLE status ERROR_VARIABLE messages)
if(NOT status EQUAL 0)
  if(NOT messages MATCHES "cannot find -l" OR NOT "$ENV{CI}" STREQUAL "")
    message(FATAL_ERROR "${messages}")
  endif()
  message("berth skipped: a static program (the static C and C++ libraries are not installed)")
  return()
endif()

execute_process(COMMAND ${work}/static_program OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
if(NOT output MATCHES "Link without -static")
  message(FATAL_ERROR "the library was not refused: '${output}'")
endif()
