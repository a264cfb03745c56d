# Stands in for the tests that need MPI.
if(NOT "$ENV{CI}" STREQUAL "")
  message(FATAL_ERROR "CI needs MPI")
endif()
message("berth skipped: meshes over MPI, and heat-mpi (CMake found no MPI)")
