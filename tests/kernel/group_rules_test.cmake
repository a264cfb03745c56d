berth_add_test(${name}_small_groups kernel ${name} [.small_groups])
set_property(TEST ${name}_small_groups APPEND PROPERTY ENVIRONMENT POCL_MAX_WORK_GROUP_SIZE=2)
