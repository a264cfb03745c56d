# With libc++, a program catches the errors of a library that hides its symbols.
cmake_minimum_required(VERSION 3.22)

find_program(clang NAMES clang++-16 clang++)
set(compile ${clang} -std=c++20 -stdlib=libc++ -fvisibility=hidden -I ${root}/include)
file(WRITE ${work}/probe.cpp "#include <version>\n")
execute_process(COMMAND ${compile} -fsyntax-only ${work}/probe.cpp RESULT_VARIABLE status ERROR_QUIET)
if(NOT status EQUAL 0)
  message("berth skipped: errors under libc++ (clang was not found with it)")
  if(DEFINED ENV{CI})
    message(FATAL_ERROR "CI must have it")
  endif()
  return()
endif()

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

list(APPEND compile ${CMAKE_CURRENT_LIST_DIR}/hidden_error.cpp)
run(${compile} -DBERTH_TEST_LIBRARY -shared -fPIC -o ${work}/libthrowing.so)
run(${compile} ${work}/libthrowing.so -o ${work}/catching)
run(${work}/catching)
