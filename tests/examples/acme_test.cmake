# examples/acme as its vendor has it: outside the checkout, with berth installed.
berth_add_test(examples_acme_project examples ${CMAKE_COMMAND}
  -Droot=${PROJECT_SOURCE_DIR} -Dcompiler=${CMAKE_CXX_COMPILER} -Dgenerator=${CMAKE_GENERATOR}
  -Dprograms=$<TARGET_FILE_DIR:denoise> -P ${CMAKE_CURRENT_LIST_DIR}/acme_project.cmake)
add_dependencies(${name} berth-conformance berth-devices)
