if(NOT MPI_CXX_FOUND)
  return()
endif()

add_executable(berth-bench-mpi EXCLUDE_FROM_ALL main.cpp by_hand.cpp)
target_include_directories(berth-bench-mpi PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(berth-bench-mpi PRIVATE berth::berth MPI::MPI_CXX)
# Without contraction it gives berth's bits, which shows that both do the same work.
set_property(SOURCE by_hand.cpp PROPERTY COMPILE_OPTIONS -O3 -fopenmp-simd -ffp-contract=off)
