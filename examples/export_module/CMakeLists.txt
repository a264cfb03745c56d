add_executable(export_module main.cpp)
target_link_libraries(export_module PRIVATE berth::berth)
