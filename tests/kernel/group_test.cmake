# The example checks its own results.
if(BERTH_BUILD_PROGRAMS)
  berth_add_test(examples_groups examples groups)
endif()
