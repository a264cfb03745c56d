include_guard(GLOBAL)

add_library(fault_injector OBJECT EXCLUDE_FROM_ALL
            ${CMAKE_CURRENT_LIST_DIR}/injector.cpp ${CMAKE_CURRENT_LIST_DIR}/disk.cpp)
target_link_libraries(fault_injector PRIVATE berth::berth)

# Gives a test injector.hpp. The linker redirects only the program's own calls, and no driver's.
function(berth_inject_faults target)
  set(calls close fsync linkat mkdir mkdtemp open posix_fallocate posix_spawn pthread_create
            pthread_join pwrite rename write)
  list(TRANSFORM calls PREPEND LINKER:--wrap=)
  target_link_libraries(${target} PRIVATE fault_injector)
  target_link_options(${target} PRIVATE ${calls})
endfunction()
