# The cases that run other programs are hidden from the plain test, and are tests of their own.
add_dependencies(${name} berth-riscv berth-conformance)
berth_add_test(${name}_conformance examples ${name} "[conformance]")
berth_add_test(${name}_denoise examples ${name} "[denoise]")
set_property(TEST ${name} ${name}_conformance ${name}_denoise APPEND PROPERTY ENVIRONMENT
  "CONFORMANCE=$<TARGET_FILE:berth-conformance>"
  "DENOISE=$<TARGET_FILE:denoise>")
set_property(TEST ${name} ${name}_conformance ${name}_denoise APPEND PROPERTY
  ENVIRONMENT_MODIFICATION "BERTH_PLUGIN_PATH=set:$<TARGET_FILE_DIR:berth-riscv>")
