berth_use_cuda_stand_in(${name} ${name})
berth_leave_unoptimized(${name})

# Two libraries that share no symbol, with each other or with the test.
set(libraries ${CMAKE_CURRENT_BINARY_DIR}/known_failures)
add_library(known_failures_library OBJECT ${CMAKE_CURRENT_LIST_DIR}/known_failures/library.cpp)
target_link_libraries(known_failures_library PUBLIC berth::berth)
target_include_directories(known_failures_library PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(known_failures_library PRIVATE -O0)
set_target_properties(known_failures_library PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
foreach(library first second)
  add_library(known_failures_${library} MODULE)
  target_link_libraries(known_failures_${library} PRIVATE known_failures_library)
  set_target_properties(known_failures_${library} PROPERTIES
    OUTPUT_NAME ${library} LIBRARY_OUTPUT_DIRECTORY ${libraries})
  add_dependencies(${name} known_failures_${library})
endforeach()

add_dependencies(${name} plugin_direct plugin_queued)
set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
             BERTH_TEST_LIBRARIES=${libraries} BERTH_TEST_SAMPLES=$<TARGET_FILE_DIR:plugin_direct>)

berth_add_test(project_known_failures_page project ${CMAKE_COMMAND} -Droot=${PROJECT_SOURCE_DIR}
               -P ${CMAKE_CURRENT_LIST_DIR}/known_failures/listed_cases.cmake)
berth_add_test(project_known_failures_libcxx project ${CMAKE_COMMAND} -Droot=${PROJECT_SOURCE_DIR}
               -Dwork=${libraries} -P ${CMAKE_CURRENT_LIST_DIR}/known_failures/hidden_error.cmake)
