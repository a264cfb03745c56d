# One program that must not compile. Its first line is "// expect: berth: <text>".
cmake_minimum_required(VERSION 3.22)

set(most_lines 40)
set(ENV{LC_ALL} C)

# Paths are relative, so that the word "error" in the checkout's own path cannot match.
macro(compile)
  execute_process(
    COMMAND ${compiler} -std=c++20 -fsyntax-only -I ${work}/precompiled -I include ${ARGN} ${program}
    WORKING_DIRECTORY ${root}
    RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
endmacro()

function(refuse reason)
  message("${output}")
  message(FATAL_ERROR "${program} ${reason}")
endfunction()

file(READ ${root}/${program} source)
if(NOT source MATCHES "^// expect: (berth: [^\n]+)")
  refuse("must start with '// expect: berth: <text>'")
endif()
set(expected "${CMAKE_MATCH_1}")

compile()
if(status EQUAL 0)
  refuse("compiles, but must not")
endif()

string(REGEX MATCH "[^\n]*error[^\n]*" first_error "${output}")
string(FIND "${first_error}" "${expected}" position)
if(position EQUAL -1)
  refuse("must have this in its first error: ${expected}")
endif()

string(REGEX MATCHALL "\n" line_ends "${output}")
list(LENGTH line_ends lines)
if(compiler_id STREQUAL "GNU" AND lines GREATER most_lines)
  refuse("makes g++ print ${lines} lines. The limit is ${most_lines}")
endif()

# This shows that the program has no other mistake. It doubles the time, so only CI asks.
if(NOT "$ENV{CI}" STREQUAL "")
  compile(-DBERTH_TEST_CORRECTED)
  if(NOT status EQUAL 0)
    refuse("must compile with -DBERTH_TEST_CORRECTED")
  endif()
endif()
