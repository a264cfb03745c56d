add_executable(outside_generator main.cpp)
target_link_libraries(outside_generator PRIVATE berth::berth)
