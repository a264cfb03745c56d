add_executable(berth-run-module main.cpp)
target_link_libraries(berth-run-module PRIVATE berth::berth)
