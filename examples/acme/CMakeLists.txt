# A vendor's project. It knows berth only as an installed package.
cmake_minimum_required(VERSION 3.22)
project(acme LANGUAGES CXX)
find_package(berth 1.0 REQUIRED)
enable_testing()

add_executable(acme-conformance conformance.cpp)
target_link_libraries(acme-conformance PRIVATE berth::berth)
add_test(NAME conformance COMMAND acme-conformance)

add_executable(acme-benchmark benchmark.cpp)
target_link_libraries(acme-benchmark PRIVATE berth::berth)
add_test(NAME benchmark COMMAND acme-benchmark --quick)

add_library(berth-acme MODULE plugin.cpp)
target_link_libraries(berth-acme PRIVATE berth::berth)
set_target_properties(berth-acme PROPERTIES CXX_VISIBILITY_PRESET hidden)
