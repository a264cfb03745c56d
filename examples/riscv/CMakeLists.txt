# The plug-in needs its cross compiler and emulator only when it runs, so it is always offered.
add_library(berth-riscv MODULE plugin.cpp)
target_link_libraries(berth-riscv PRIVATE berth::berth)
set_target_properties(berth-riscv PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
