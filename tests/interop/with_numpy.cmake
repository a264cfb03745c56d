# Runs numpy_round_trip.py with the first Python that has NumPy.
cmake_minimum_required(VERSION 3.22)

if(packages)
  set(ENV{PYTHONPATH} ${packages})
endif()
foreach(python python3 /usr/bin/python3)
  execute_process(COMMAND ${python} -c "import numpy" RESULT_VARIABLE status ERROR_QUIET)
  if(status EQUAL 0)
    execute_process(COMMAND ${python} ${CMAKE_CURRENT_LIST_DIR}/numpy_round_trip.py ${bridge}
                    COMMAND_ERROR_IS_FATAL ANY)
    return()
  endif()
endforeach()

if(NOT "$ENV{CI}" STREQUAL "")
  message(FATAL_ERROR "CI needs NumPy")
endif()
message("berth skipped: DLPack against NumPy (no python3 has it)")
