# Each FOLDER/NAME_test.cpp is a program and a test, FOLDER_NAME_test, with the label FOLDER.

set(BERTH_TEST_OPTIMIZATION -O1 CACHE STRING "For the tests, when there is no build type")
option(BERTH_QUICK_BUILD "Compile the runtime once, and optimize the programs little" OFF)
option(BERTH_JOINED_TESTS "Build like tests as one program" OFF)
set(BERTH_TEST_FILTER "" CACHE STRING "Offer only the unit tests whose names match this pattern")
set(BERTH_TEST_MAIN "" CACHE FILEPATH "The object of support/main.cpp, if builds share one")
set(BERTH_TEST_CACHES ${PROJECT_BINARY_DIR}/caches CACHE PATH "Where tests keep built kernels")
set(BERTH_CATCH2_PREFIX "" CACHE PATH "Take Catch2 from here, and from nowhere else")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(${BERTH_TEST_OPTIMIZATION})
endif()

# Tests see two PoCL devices, and touch no cache of the user's.
function(berth_add_test name label)
  file(MAKE_DIRECTORY ${BERTH_TEST_CACHES}/pocl)
  set(environment
      "POCL_DEVICES=pthread pthread"
      "POCL_CACHE_DIR=${BERTH_TEST_CACHES}/pocl"
      "BERTH_CACHE_DIR=${BERTH_TEST_CACHES}/berth")
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES
    LABELS ${label}
    TIMEOUT 600
    ENVIRONMENT "${environment}"
    ENVIRONMENT_MODIFICATION "BERTH_DEVICES=unset:;BERTH_PLUGIN_PATH=unset:")
endfunction()

include(support/python.cmake)
include(support/quick_build.cmake)
add_subdirectory(cuda_stand_in)
add_subdirectory(project)
if(BERTH_BUILD_PROGRAMS)
  add_subdirectory(examples)
endif()

if(BERTH_QUICK_BUILD AND BERTH_BUILD_PROGRAMS)
  # These would take longer to optimize than they take to run.
  build_quickly(plain_programs -O0 TARGETS
    berth-bench berth-bench-cuda berth-build-cost berth-conformance berth-devices compile_ahead groups
    saxpy tutorial two_devices ways_out)
  target_compile_options(berth-riscv PRIVATE -O0)
  build_quickly(module_programs -O0 ONCE compile load mlir frontend matmul ops
                TARGETS berth-run-module export_module outside_generator systolic)
  target_compile_options(berth-systolic PRIVATE -O0)
  build_quickly(computing_programs ${BERTH_TEST_OPTIMIZATION} ONCE mesh TARGETS
    conjugate_gradient conjugate_gradient_mesh denoise heat heat-mpi heat_program)
endif()

# Catch2 3 is a library with a CMake package. Of 2.13, the one header is enough.
set(where "")
if(BERTH_CATCH2_PREFIX)
  set(where PATHS ${BERTH_CATCH2_PREFIX} NO_DEFAULT_PATH)
endif()
unset(Catch2_DIR CACHE)
find_package(Catch2 3 CONFIG QUIET ${where})
find_path(catch2_folder catch2/catch.hpp ${where} PATH_SUFFIXES include NO_CACHE)
if(NOT Catch2_FOUND AND NOT catch2_folder)
  set(BERTH_HAS_CATCH2 OFF CACHE INTERNAL "Read by tests/run")
  message(STATUS "Catch2 was not found, so the unit tests are left out. tests/run obtains it")
  return()
endif()
set(BERTH_HAS_CATCH2 ON CACHE INTERNAL "Read by tests/run")

add_library(test_settings INTERFACE)
target_include_directories(test_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_settings INTERFACE berth::berth $<TARGET_NAME_IF_EXISTS:compiled_once>)
if(Catch2_FOUND)
  target_link_libraries(test_settings INTERFACE Catch2::Catch2)
  # conda-forge's build needs the newer libstdc++ that lies beside it.
  get_target_property(catch2_library Catch2::Catch2 LOCATION)
  cmake_path(GET catch2_library PARENT_PATH catch2_libraries)
  target_link_directories(test_settings INTERFACE ${catch2_libraries})
else()
  target_include_directories(test_settings SYSTEM INTERFACE ${catch2_folder})
  target_compile_definitions(test_settings INTERFACE BERTH_TEST_CATCH2_V2)
endif()

# Optimizing Catch2's own code would take longer than it could ever save.
if(BERTH_TEST_MAIN)
  add_library(test_main INTERFACE)
  target_link_libraries(test_main INTERFACE test_settings ${BERTH_TEST_MAIN})
else()
  add_library(test_main OBJECT support/main.cpp)
  target_link_libraries(test_main PUBLIC test_settings)
  target_compile_options(test_main PRIVATE -O0)
endif()

# Every test would otherwise spend seconds on parsing the same headers.
file(CONFIGURE OUTPUT test_headers.cpp CONTENT "")
add_library(test_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/test_headers.cpp)
target_link_libraries(test_headers PRIVATE test_settings)
target_precompile_headers(test_headers PRIVATE
  <berth/backends/opencl.hpp> <berth/berth.hpp> ${once_header} support/catch.hpp)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
if(NOT BERTH_BUILD_PROGRAMS)
  list(FILTER sources EXCLUDE REGEX "^examples/")
endif()

# Sets `name` and `folder`.
macro(name_test source)
  string(REGEX MATCH "^[^/]+" folder ${source})
  string(REGEX REPLACE "\\.cpp$" "" name ${source})
  string(REPLACE "/" "_" name ${name})
endmacro()

# What else a test needs stands beside it, and finds its target in ${name}.
macro(include_rules_of source)
  string(REGEX REPLACE "\\.cpp$" ".cmake" rules ${source})
  include(${CMAKE_CURRENT_SOURCE_DIR}/${rules} OPTIONAL)
endmacro()

foreach(source IN LISTS sources)
  name_test(${source})
  if(BERTH_TEST_FILTER AND NOT name MATCHES "${BERTH_TEST_FILTER}")
    list(REMOVE_ITEM sources ${source})
  endif()
endforeach()

function(add_test_program name folder source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_main)
  if(folder STREQUAL "program" AND TARGET module_programs)
    # These would take longer to optimize than they take to run.
    target_compile_options(${name} PRIVATE -O0)
    target_precompile_headers(${name} REUSE_FROM module_programs)
  else()
    target_precompile_headers(${name} REUSE_FROM test_headers)
  endif()
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# FOLDER_tests builds one folder.
function(add_to_folder name folder)
  if(NOT TARGET ${folder}_tests)
    add_custom_target(${folder}_tests)
  endif()
  add_dependencies(${folder}_tests ${name})
endfunction()

if(BERTH_JOINED_TESTS)
  include(support/joined.cmake)
  foreach(group IN LISTS joined_groups)
    join_tests(${group} sources)
  endforeach()
endif()

foreach(source IN LISTS sources)
  name_test(${source})
  add_test_program(${name} ${folder} ${source})
  berth_add_test(${name} ${folder} ${name})
  add_to_folder(${name} ${folder})

  if(folder STREQUAL "examples")
    add_dependencies(${name} denoise)
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT "DENOISE=$<TARGET_FILE:denoise>")
  endif()
  include_rules_of(${source})
endforeach()

# Only tests/run --long needs these.
if(BERTH_QUICK_BUILD AND BERTH_BUILD_PROGRAMS)
  set(long_programs bench_peers berth-bench berth-bench-cuda berth-build-cost gpt2 gpt2_count_allocations
                    gpt2_model fuzz_parsers_test program_faults_test program_mlir_and_partition_test
                    project_faults_test testing_conformance_test)
  set_target_properties(${long_programs} PROPERTIES EXCLUDE_FROM_ALL ON)
  add_custom_target(long_programs)
  add_dependencies(long_programs ${long_programs})
endif()
