# Runs the examples, each of which checks its own result. The *_test.cpp files are found above.

add_executable(tutorial tutorial.cpp)
target_link_libraries(tutorial PRIVATE berth::berth)
set_target_properties(tutorial PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
berth_add_test(examples_tutorial examples tutorial)

# The OpenCL loader finds no driver in an empty folder.
set(no_drivers ${CMAKE_CURRENT_BINARY_DIR}/no_drivers)
file(MAKE_DIRECTORY ${no_drivers})

foreach(name berth-devices saxpy two_devices conjugate_gradient)
  berth_add_test(examples_${name} examples ${name})
  berth_add_test(examples_${name}_without_opencl examples ${name})
  set_property(TEST examples_${name}_without_opencl APPEND PROPERTY ENVIRONMENT_MODIFICATION
               OCL_ICD_VENDORS=set:${no_drivers} OCL_ICD_FILENAMES=unset:)
endforeach()
set_tests_properties(examples_berth-devices_without_opencl PROPERTIES
  PASS_REGULAR_EXPRESSION "cpu://0 .*\nopencl +no device: [^\n]+\nreference://0 ")

set(open_cache ${CMAKE_CURRENT_BINARY_DIR}/open_cache)
file(MAKE_DIRECTORY ${open_cache})
file(CHMOD ${open_cache} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE WORLD_WRITE WORLD_EXECUTE)
berth_add_test(examples_berth-devices_open_cache examples berth-devices)
set_property(TEST examples_berth-devices_open_cache APPEND PROPERTY ENVIRONMENT_MODIFICATION
             BERTH_CACHE_DIR=set:${open_cache})
set_tests_properties(examples_berth-devices_open_cache PROPERTIES
  PASS_REGULAR_EXPRESSION "The kernel cache [^\n]+open_cache is not used")

berth_add_python_test(examples_denoise_numpy examples numpy
                      ${CMAKE_CURRENT_SOURCE_DIR}/denoise_numpy.py $<TARGET_FILE:denoise>)

add_subdirectory(gpt2)
