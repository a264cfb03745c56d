# The quick build of tests/run offers every test that a plain build does.
cmake_minimum_required(VERSION 3.22)

function(list_tests is_quick result)
  set(folder ${work}/same_tests_${is_quick})
  file(REMOVE_RECURSE ${folder})
  execute_process(
    COMMAND ${CMAKE_COMMAND} -S ${root} -B ${folder} -G ${generator} -DCMAKE_CXX_COMPILER=${compiler}
            -DBERTH_CATCH2_PREFIX=${catch2_prefix}
            -DBERTH_QUICK_BUILD=${is_quick} -DBERTH_JOINED_TESTS=${is_quick}
    OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${CMAKE_CTEST_COMMAND} --test-dir ${folder} --show-only
                  OUTPUT_VARIABLE listing ERROR_QUIET COMMAND_ERROR_IS_FATAL ANY)
  file(REMOVE_RECURSE ${folder})
  string(REGEX MATCHALL "#[0-9]+: [^ \n]+" names "${listing}")
  list(TRANSFORM names REPLACE "^#[0-9]+: " "")
  set(${result} ${names} PARENT_SCOPE)
endfunction()

list_tests(OFF plain)
list_tests(ON quick)
if(NOT "project_same_tests" IN_LIST plain)
  message(FATAL_ERROR "ctest's list of tests could not be read: ${plain}")
endif()
list(REMOVE_ITEM plain ${quick})
if(plain)
  message(FATAL_ERROR "tests/run leaves these tests out: ${plain}")
endif()
