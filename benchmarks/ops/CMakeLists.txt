# berth-bench-ops: the operations on one thread of cpu, beside plain loops and a copy.

add_executable(berth-bench-ops EXCLUDE_FROM_ALL main.cpp loops.cpp)
target_link_libraries(berth-bench-ops PRIVATE berth::berth)
# The loops may reorder their sums and take libmvec's exp, as berth may not.
set_property(SOURCE loops.cpp PROPERTY COMPILE_OPTIONS -O3 -ffast-math -funroll-loops)
