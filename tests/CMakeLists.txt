# Each FOLDER/NAME_test.cpp is a program and a test, FOLDER_NAME_test, with the label FOLDER.

set(BERTH_TEST_OPTIMIZATION -O1 CACHE STRING "For the tests, when there is no build type")
option(BERTH_QUICK_BUILD "Compile the runtime once, and the programs as the tests are" OFF)
set(BERTH_CATCH2_PREFIX "" CACHE PATH "Take Catch2 from here, and from nowhere else")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(${BERTH_TEST_OPTIMIZATION})
endif()

# Tests see two PoCL devices, and touch no cache of the user's.
function(berth_add_test name label)
  set(caches ${PROJECT_BINARY_DIR}/caches)
  file(MAKE_DIRECTORY ${caches}/pocl)
  set(environment
      "POCL_DEVICES=pthread pthread"
      "POCL_CACHE_DIR=${caches}/pocl"
      "BERTH_CACHE_DIR=${caches}/berth")
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES
    LABELS ${label}
    TIMEOUT 600
    ENVIRONMENT "${environment}"
    ENVIRONMENT_MODIFICATION "BERTH_DEVICES=unset:;BERTH_PLUGIN_PATH=unset:")
endfunction()

include(support/python.cmake)
add_subdirectory(cuda_stand_in)

# For a build that is only there to be tested. tests/project/ and examples/acme still take the
# headers alone, as users do.
if(BERTH_QUICK_BUILD)
  add_library(compiled_once STATIC support/compiled_once.cpp)
  target_link_libraries(compiled_once PUBLIC berth::berth)
  target_compile_definitions(compiled_once PUBLIC BERTH_QUICK_BUILD)
  set(once_header ${CMAKE_CURRENT_SOURCE_DIR}/support/compiled_once.hpp)
endif()

# Each support/once/NAME.hpp lists more of what a quick build compiles once, and is the library
# once_NAME. A test includes the header, and is linked by berth_compile_once(TARGET NAME...).
file(GLOB once_lists CONFIGURE_DEPENDS support/once/*.hpp)
foreach(list IN LISTS once_lists)
  if(NOT BERTH_QUICK_BUILD)
    break()
  endif()
  cmake_path(GET list STEM name)
  string(TOUPPER ${name} upper_name)
  file(CONFIGURE OUTPUT once_${name}.cpp CONTENT
       "#include \"${once_header}\"\n#define BERTH_ONCE_${upper_name}\n#include \"${list}\"\n")
  add_library(once_${name} STATIC ${CMAKE_CURRENT_BINARY_DIR}/once_${name}.cpp)
  target_link_libraries(once_${name} PUBLIC compiled_once)
endforeach()

function(berth_compile_once target)
  foreach(name IN LISTS ARGN)
    target_link_libraries(${target} PRIVATE $<TARGET_NAME_IF_EXISTS:once_${name}>)
  endforeach()
endfunction()

add_subdirectory(project)
if(BERTH_BUILD_PROGRAMS)
  add_subdirectory(examples)
endif()

if(BERTH_QUICK_BUILD AND BERTH_BUILD_PROGRAMS)
  file(CONFIGURE OUTPUT program_headers.cpp CONTENT "")
  add_library(program_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/program_headers.cpp)
  target_link_libraries(program_headers PRIVATE compiled_once)
  target_precompile_headers(program_headers PRIVATE ${once_header})
  foreach(program berth-bench berth-bench-cuda berth-conformance berth-devices compile_ahead
                  conjugate_gradient denoise groups saxpy tutorial two_devices ways_out)
    if(TARGET ${program})
      target_compile_options(${program} PRIVATE ${BERTH_TEST_OPTIMIZATION})
      target_link_libraries(${program} PRIVATE compiled_once)
      target_precompile_headers(${program} REUSE_FROM program_headers)
    endif()
  endforeach()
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
add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PUBLIC test_settings)
target_compile_options(test_main PRIVATE -O0)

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

foreach(source IN LISTS sources)
  string(REGEX MATCH "^[^/]+" folder ${source})
  string(REGEX REPLACE "\\.cpp$" "" name ${source})
  string(REPLACE "/" "_" name ${name})

  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_main)
  target_precompile_headers(${name} REUSE_FROM test_headers)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  berth_add_test(${name} ${folder} ${name})

  if(folder STREQUAL "examples")
    add_dependencies(${name} denoise)
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT "DENOISE=$<TARGET_FILE:denoise>")
  endif()

  # What else a test needs stands beside it, and finds its target in ${name}.
  string(REGEX REPLACE "\\.cpp$" ".cmake" extras ${source})
  include(${CMAKE_CURRENT_SOURCE_DIR}/${extras} OPTIONAL)

  # FOLDER_tests builds one folder.
  if(NOT TARGET ${folder}_tests)
    add_custom_target(${folder}_tests)
  endif()
  add_dependencies(${folder}_tests ${name})
endforeach()
