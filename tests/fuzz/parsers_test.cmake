berth_leave_unoptimized(${name})
set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
             "STORED_MODULE=${CMAKE_CURRENT_SOURCE_DIR}/program/compile/version_1.berth")
