# The plug-in sees no header of this release.
add_library(api_plugin_1 MODULE ${CMAKE_CURRENT_LIST_DIR}/stored/plugin_1.cpp)
target_compile_features(api_plugin_1 PRIVATE cxx_std_20)
target_compile_options(api_plugin_1 PRIVATE -O0)
set_target_properties(api_plugin_1 PROPERTIES CXX_VISIBILITY_PRESET hidden)
add_dependencies(${name} api_plugin_1)
set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
             BERTH_TEST_PLUGIN_1=$<TARGET_FILE:api_plugin_1>)
