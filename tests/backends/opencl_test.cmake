# Generated OpenCL under Oclgrind, which sees races and stray accesses that PoCL lets pass.
if(NOT TARGET berth-conformance)
  return()
endif()

find_program(BERTH_OCLGRIND oclgrind)
find_path(BERTH_OPENCL_HEADERS CL/cl.h)
set(adapter "")
if(BERTH_OCLGRIND AND BERTH_OPENCL_HEADERS AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_library(oclgrind_adapter MODULE ${CMAKE_CURRENT_LIST_DIR}/oclgrind/adapter.cpp)
  target_compile_features(oclgrind_adapter PRIVATE cxx_std_20)
  target_compile_options(oclgrind_adapter PRIVATE -O0)
  target_include_directories(oclgrind_adapter SYSTEM PRIVATE ${BERTH_OPENCL_HEADERS})
  target_link_libraries(oclgrind_adapter PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set(adapter $<TARGET_FILE:oclgrind_adapter>)
endif()
berth_add_test(backends_oclgrind backends ${CMAKE_COMMAND} -Doclgrind=${BERTH_OCLGRIND}
               -Dadapter=${adapter} -Dprogram=$<TARGET_FILE:berth-conformance>
               -P ${CMAKE_CURRENT_LIST_DIR}/oclgrind/run.cmake)
