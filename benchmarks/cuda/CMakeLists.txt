# It opens the driver, NVRTC and cuBLAS at run time, so it builds without the toolkit.
add_executable(berth-bench-cuda main.cpp)
target_link_libraries(berth-bench-cuda PRIVATE berth::berth)
