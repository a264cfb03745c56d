# The berth target and its install rules, then the programs and tests of the project itself.
cmake_minimum_required(VERSION 3.22)

set(version_header ${CMAKE_CURRENT_SOURCE_DIR}/include/berth/version.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_header})
file(STRINGS ${version_header} release REGEX "^#define BERTH_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" release "${release}")
list(JOIN release . release)
project(berth VERSION ${release} DESCRIPTION "One kernel, typed placement, any device" LANGUAGES CXX)

option(BERTH_BUILD_PROGRAMS "Offer the examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(BERTH_BUILD_TESTS "Offer the tests, if Catch2 is found" ${PROJECT_IS_TOP_LEVEL})
option(BERTH_INSTALL "Install the headers and the package files" ${PROJECT_IS_TOP_LEVEL})

find_package(Threads REQUIRED)

add_library(berth INTERFACE)
add_library(berth::berth ALIAS berth)
target_compile_features(berth INTERFACE cxx_std_20)
target_include_directories(berth INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(berth INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

if(BERTH_INSTALL)
  include(CMakePackageConfigHelpers)
  include(GNUInstallDirs)
  set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/berth)
  file(CONFIGURE OUTPUT berthConfig.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/berthTargets.cmake")
]])
  write_basic_package_version_file(berthConfigVersion.cmake
    COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
  install(TARGETS berth EXPORT berthTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY include/berth DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT headers)
  install(EXPORT berthTargets NAMESPACE berth:: DESTINATION ${package_folder} COMPONENT headers)
  install(FILES ${PROJECT_BINARY_DIR}/berthConfig.cmake
                ${PROJECT_BINARY_DIR}/berthConfigVersion.cmake
          DESTINATION ${package_folder} COMPONENT headers)

  # The headers are found from the file's own place, so that an install can be moved.
  set(include_folder ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  if(NOT IS_ABSOLUTE ${CMAKE_INSTALL_INCLUDEDIR})
    cmake_path(RELATIVE_PATH include_folder BASE_DIRECTORY ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig)
    string(PREPEND include_folder "\${pcfiledir}/")
  endif()
  list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE loader)
  # It has no -std=c++20, which would overrule a program's later standard.
  file(CONFIGURE OUTPUT berth.pc @ONLY CONTENT [[
includedir=@include_folder@

Name: berth
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir} -pthread
Libs: -pthread @loader@
]])
  install(FILES ${PROJECT_BINARY_DIR}/berth.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig
          COMPONENT headers)
endif()

if(NOT BERTH_BUILD_PROGRAMS AND NOT BERTH_BUILD_TESTS)
  return()
endif()

# From here on: berth's own programs, which no consumer sees.
option(BERTH_NATIVE "Build berth's own programs with -march=native" ON)
option(BERTH_WARNINGS_AS_ERRORS "Fail on a warning in berth's own programs" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O2)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow
                    $<$<BOOL:${BERTH_WARNINGS_AS_ERRORS}>:-Werror>)

include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-march=native BERTH_HAS_NATIVE_FLAG)
if(BERTH_NATIVE AND BERTH_HAS_NATIVE_FLAG)
  add_compile_options(-march=native)
endif()

# Only programs that include <berth/mesh/mpi.hpp> need it.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3 QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(STATUS "MPI was not found, so heat-mpi, berth-bench-mpi and their tests are left out")
endif()

if(BERTH_BUILD_TESTS)
  enable_testing()
endif()
if(BERTH_BUILD_PROGRAMS)
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
  add_subdirectory(benchmarks/cuda)
  add_subdirectory(benchmarks/partition)
  add_subdirectory(benchmarks/matmul)
  add_subdirectory(benchmarks/ops)
  add_subdirectory(benchmarks/mesh)
  add_subdirectory(benchmarks/programs)
endif()
if(BERTH_BUILD_TESTS)
  add_subdirectory(tests)
endif()
