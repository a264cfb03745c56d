add_executable(berth-bench-programs EXCLUDE_FROM_ALL main.cpp ../heap.cpp)
target_link_libraries(berth-bench-programs PRIVATE berth::berth)
