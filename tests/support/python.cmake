# berth_add_python_test(NAME LABEL MODULES SCRIPT ARGUMENT...) runs a script with the first Python
# that has the modules. That is also what this file does as a script.
cmake_minimum_required(VERSION 3.22)

if(NOT CMAKE_SCRIPT_MODE_FILE)
  # A `pip install --target` folder. It is remembered, since a build may configure again without it.
  if(DEFINED ENV{BERTH_PYTHON_PACKAGES})
    set(BERTH_PYTHON_PACKAGES "$ENV{BERTH_PYTHON_PACKAGES}" CACHE INTERNAL "")
  endif()

  function(berth_add_python_test name label modules)
    list(JOIN modules "," modules)
    list(JOIN ARGN "$<SEMICOLON>" command)
    berth_add_test(${name} ${label} ${CMAKE_COMMAND} -Dname=${name} -Dmodules=${modules}
                   -Dpackages=${BERTH_PYTHON_PACKAGES} -Dcommand=${command}
                   -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  endfunction()
  return()
endif()

if(packages)
  set(ENV{PYTHONPATH} ${packages})
endif()
set(ENV{PYTHONDONTWRITEBYTECODE} 1)
foreach(python /usr/bin/python3 python3)
  execute_process(COMMAND ${python} -c "import ${modules}" RESULT_VARIABLE status ERROR_QUIET)
  if(status EQUAL 0)
    execute_process(COMMAND ${python} ${command} COMMAND_ERROR_IS_FATAL ANY)
    return()
  endif()
endforeach()

if(NOT "$ENV{CI}" STREQUAL "")
  message(FATAL_ERROR "CI needs a python3 with ${modules}")
endif()
message("berth skipped: ${name} (no python3 has ${modules})")
