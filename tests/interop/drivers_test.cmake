berth_use_cuda_stand_in(${name} ${name})
berth_add_test(interop_nvrtc interop ${name} "[nvrtc]")
berth_use_nvrtc(interop_nvrtc)

if(NOT BERTH_BUILD_PROGRAMS)
  return()
endif()

# The example writes a file, and the same example from the other compiler reads it.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  find_program(BERTH_OTHER_COMPILER NAMES clang++-16 clang++)
else()
  find_program(BERTH_OTHER_COMPILER g++)
endif()
berth_add_test(interop_two_programs interop ${CMAKE_COMMAND} -Droot=${PROJECT_SOURCE_DIR}
               -Dwriter=$<TARGET_FILE:compile_ahead> -Dcompiler=${BERTH_OTHER_COMPILER}
               -Dnvrtc=${BERTH_NVRTC} -Dwork=${CMAKE_CURRENT_BINARY_DIR}/two_programs
               -P ${CMAKE_CURRENT_LIST_DIR}/two_programs.cmake)
berth_use_cuda_stand_in(interop_two_programs ${name})

if(TARGET ways_out)
  berth_add_test(examples_ways_out examples ways_out)
endif()
