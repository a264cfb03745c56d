add_executable(berth-bench-partition EXCLUDE_FROM_ALL main.cpp)
target_include_directories(berth-bench-partition PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(berth-bench-partition PRIVATE berth::berth)
