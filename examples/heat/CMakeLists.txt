# The two programs differ only in main.
add_library(heat_program OBJECT program.cpp)
target_link_libraries(heat_program PUBLIC berth::berth)

add_executable(heat main.cpp)
target_link_libraries(heat PRIVATE heat_program)

if(MPI_CXX_FOUND)
  add_executable(heat-mpi main_mpi.cpp)
  target_link_libraries(heat-mpi PRIVATE heat_program MPI::MPI_CXX)
endif()
