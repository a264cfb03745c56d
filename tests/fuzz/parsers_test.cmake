# The parsers would take longer to optimize than they take to run.
if(BERTH_QUICK_BUILD)
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()
set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
             "STORED_MODULE=${CMAKE_CURRENT_SOURCE_DIR}/program/compile/version_1.berth")
