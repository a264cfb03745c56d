# Runs berth-conformance on the built-in backends, and tries its own flags.
if(NOT TARGET berth-conformance)
  return()
endif()
add_dependencies(${name} berth-conformance)

set(conformance_script -Dprogram=$<TARGET_FILE:berth-conformance>
                       -P ${CMAKE_CURRENT_LIST_DIR}/conformance_program.cmake)
foreach(device reference cpu cpu://?kind=c opencl)
  string(REPLACE "://?kind=" "_" device_name ${device})
  berth_add_test(testing_conformance_on_${device_name} testing
                 ${CMAKE_COMMAND} -Ddevice=${device} ${conformance_script})
endforeach()
berth_add_test(testing_conformance_flags testing ${CMAKE_COMMAND}
               -Dscratch=${CMAKE_CURRENT_BINARY_DIR}/conformance_files ${conformance_script})
