# BERTH_QUICK_BUILD: a build that is only there to be tested. tests/project/ and examples/acme still
# take the headers alone, as users do.

function(berth_compile_once target)
  foreach(name IN LISTS ARGN)
    target_link_libraries(${target} PRIVATE $<TARGET_NAME_IF_EXISTS:once_${name}>)
  endforeach()
endfunction()

# For a test that would take longer to optimize than it takes to run. The tests' precompiled header
# serves one level only.
function(berth_leave_unoptimized target)
  if(BERTH_QUICK_BUILD)
    target_compile_options(${target} PRIVATE -O0)
    set_target_properties(${target} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
  endif()
endfunction()

if(NOT BERTH_QUICK_BUILD)
  return()
endif()

set(once_header ${CMAKE_CURRENT_LIST_DIR}/compiled_once.hpp)
add_library(compiled_once STATIC support/compiled_once.cpp)
target_link_libraries(compiled_once PUBLIC berth::berth)
target_compile_definitions(compiled_once PUBLIC BERTH_QUICK_BUILD)

# Each once/NAME.hpp lists more to compile once, and is the library once_NAME.
file(GLOB once_lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/once/*.hpp)
foreach(list IN LISTS once_lists)
  cmake_path(GET list STEM name)
  string(TOUPPER ${name} upper_name)
  file(CONFIGURE OUTPUT once_${name}.cpp CONTENT
       "#include \"${once_header}\"\n#define BERTH_ONCE_${upper_name}\n#include \"${list}\"\n")
  add_library(once_${name} STATIC EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/once_${name}.cpp)
  target_link_libraries(once_${name} PUBLIC compiled_once)
  # The others would take longer to optimize than they take to run.
  if(NOT name MATCHES "^(matmul|mesh)$")
    target_compile_options(once_${name} PRIVATE -O0)
  endif()
endforeach()

# build_quickly(GROUP LEVEL [ONCE NAME...] TARGETS TARGET...): programs that share one level of
# optimization and one precompiled header. Those that are not built are passed over.
function(build_quickly group level)
  cmake_parse_arguments(PARSE_ARGV 2 "" "" "" "ONCE;TARGETS")
  list(TRANSFORM _ONCE REPLACE ".+" ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/once/\\0.hpp
       OUTPUT_VARIABLE headers)
  file(CONFIGURE OUTPUT ${group}.cpp CONTENT "")
  add_library(${group} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${group}.cpp)
  target_precompile_headers(${group} PRIVATE ${once_header} ${headers})
  foreach(target IN LISTS group _TARGETS)
    if(NOT TARGET ${target})
      continue()
    endif()
    target_compile_options(${target} PRIVATE ${level})
    target_link_libraries(${target} PRIVATE compiled_once)
    berth_compile_once(${target} ${_ONCE})
    if(NOT target STREQUAL group)
      target_precompile_headers(${target} REUSE_FROM ${group})
    endif()
  endforeach()
endfunction()
