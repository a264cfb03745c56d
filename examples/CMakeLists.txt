# Each program is a target of its own name.
add_executable(denoise denoise/main.cpp)
target_link_libraries(denoise PRIVATE berth::berth)

foreach(name berth-devices saxpy two_devices conjugate_gradient groups)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE berth::berth)
endforeach()

add_subdirectory(berth-conformance)

add_subdirectory(riscv)

# These two compute next to nothing, so optimizing them would only slow the build.
add_executable(compile_ahead compile_ahead.cpp)
target_link_libraries(compile_ahead PRIVATE berth::berth)
target_compile_options(compile_ahead PRIVATE -O0)
find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  add_executable(ways_out ways_out.cpp)
  target_link_libraries(ways_out PRIVATE berth::berth OpenCL::OpenCL)
  target_compile_options(ways_out PRIVATE -O0)
endif()

add_custom_target(demo
  COMMAND denoise --output=${PROJECT_BINARY_DIR}/denoised.png
  COMMENT "Denoising a test picture"
  USES_TERMINAL VERBATIM)
