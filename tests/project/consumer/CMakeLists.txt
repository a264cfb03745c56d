# Someone else's project, which takes berth from git if BERTH_URL is set, and else from an install.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(BERTH_URL)
  include(FetchContent)
  FetchContent_Declare(berth GIT_REPOSITORY ${BERTH_URL} GIT_TAG main)
  FetchContent_MakeAvailable(berth)

  get_directory_property(folders DIRECTORY ${berth_SOURCE_DIR} SUBDIRECTORIES)
  get_directory_property(targets DIRECTORY ${berth_SOURCE_DIR} BUILDSYSTEM_TARGETS)
  if(folders OR NOT targets STREQUAL "berth")
    message(FATAL_ERROR "berth brought more than its library: ${folders} ${targets}")
  endif()
else()
  # A berth that is installed on this machine must not stand in for the one under test.
  find_package(berth 1.0 REQUIRED PATHS ${BERTH_PREFIX} NO_DEFAULT_PATH)
endif()

add_executable(app app.cpp)
target_link_libraries(app PRIVATE berth::berth)
