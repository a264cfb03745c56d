# It opens OpenBLAS as it runs, and only measures.
add_executable(berth-bench-matmul EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(berth-bench-matmul PRIVATE berth::berth)
