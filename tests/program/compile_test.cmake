berth_compile_once(${name} compile load frontend matmul ops)
target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
             "STORED_MODULE=${CMAKE_CURRENT_LIST_DIR}/compile/version_1.berth"
             "STORED_NATIVE_MODULE=${PROJECT_SOURCE_DIR}/tests/api/stored/module_1.berth")

if(BERTH_BUILD_PROGRAMS)
  berth_add_test(examples_outside_generator examples outside_generator)
endif()
