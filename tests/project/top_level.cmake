# The top level of the repository holds what the layout lists, and dot files.
cmake_minimum_required(VERSION 3.22)

set(layout CMakeLists.txt CMakePresets.json README.md benchmarks docs examples include tests)

foreach(entry IN LISTS layout)
  if(NOT EXISTS ${root}/${entry})
    message(SEND_ERROR "${entry} is missing from the top level")
  endif()
endforeach()

# Only git can tell the project's files from a user's own.
execute_process(COMMAND git ls-files WORKING_DIRECTORY ${root}
                RESULT_VARIABLE status OUTPUT_VARIABLE tracked ERROR_QUIET)
if(NOT status EQUAL 0 OR tracked STREQUAL "")
  message("berth skipped: stray files at the top level (git cannot list this folder)")
  return()
endif()

string(REGEX REPLACE "/[^\n]*" "" tracked "${tracked}")
string(REGEX MATCHALL "[^\n]+" strays "${tracked}")
list(REMOVE_DUPLICATES strays)
list(REMOVE_ITEM strays ${layout})
list(FILTER strays EXCLUDE REGEX "^\\.")
if(strays)
  message(SEND_ERROR "these do not belong at the top level: ${strays}")
endif()
