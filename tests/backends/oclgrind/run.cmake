# Runs the conformance suite's quick rungs under Oclgrind, and fails on any report. Then it spoils
# the generated code, to see that there are reports.
cmake_minimum_required(VERSION 3.22)

if(NOT adapter)
  if(NOT "$ENV{CI}" STREQUAL "")
    message(FATAL_ERROR "CI needs oclgrind and CL/cl.h")
  endif()
  message("berth skipped: backends_oclgrind (it needs Linux, oclgrind and CL/cl.h)")
  return()
endif()

set(ENV{BERTH_OPENCL_LIBRARY} ${adapter})
set(ENV{BERTH_CACHE_DIR} off)

# Sets `status`, `output` and `reports`. The optimizer would hide uninitialized values, and write
# instructions that Oclgrind does not know.
macro(grind rung options)
  execute_process(
    COMMAND ${oclgrind} --data-races --uninitialized --check-api --num-threads 1 --max-errors 5000
            --build-options "-cl-opt-disable ${options}"
            ${program} --device=opencl://0 --filter=${rung}
    RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE reports)
  # Its compiler ignores -w, and counts such things as an integer's test for NaN.
  string(REGEX REPLACE "[0-9]+ warnings? generated\\.\n" "" reports "${reports}")
endmacro()

foreach(rung "view offsets" "negative and 64-bit" "negative strides" "struct elements"
             "control flow" "private arrays" "atomics on double" 3.19 "groups:"
             "order of a group's sum" "a fused reduction")
  grind("${rung}" "")
  if(NOT status EQUAL 0 OR NOT output MATCHES "Oclgrind Simulator" OR NOT reports STREQUAL "")
    message(SEND_ERROR "Under Oclgrind, the rung '${rung}' gave ${status}:\n${output}${reports}")
  endif()
endforeach()

function(expect_report rung options wanted)
  grind("${rung}" "${options}")
  if(NOT reports MATCHES "${wanted}")
    message(SEND_ERROR "'${rung}' with '${options}' did not report '${wanted}':\n${output}${reports}")
  endif()
endfunction()

expect_report("groups: phases" "-Dbarrier(fences)=" "data race at local memory")
expect_report("groups: phases" "-Dget_local_id(axis)=0" "Uninitialized value")
expect_report("private arrays" "-Dget_group_id(axis)=-9999" "Invalid (read|write)")
expect_report("damaged code" "" "OpenCL runtime error detected")
