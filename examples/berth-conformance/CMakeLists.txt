# Its time goes to the devices' compilers and not to its own code, so it is optimized lightly.
add_executable(berth-conformance main.cpp)
target_link_libraries(berth-conformance PRIVATE berth::berth)
target_compile_options(berth-conformance PRIVATE -O1)
