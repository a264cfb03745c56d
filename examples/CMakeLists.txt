# Each program is a target of its own name.
add_executable(denoise denoise/main.cpp)
target_link_libraries(denoise PRIVATE berth::berth)
