add_executable(systolic main.cpp)
target_link_libraries(systolic PRIVATE berth::berth)

add_library(berth-systolic MODULE plugin.cpp)
target_link_libraries(berth-systolic PRIVATE berth::berth)
set_target_properties(berth-systolic PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
