# Each program is a target of its own name.
add_executable(denoise denoise/main.cpp)
target_link_libraries(denoise PRIVATE berth::berth)

foreach(name berth-devices saxpy two_devices conjugate_gradient conjugate_gradient_mesh groups compile_ahead)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE berth::berth)
endforeach()

add_subdirectory(berth-conformance)
add_subdirectory(berth-run-module)
add_subdirectory(export_module)
add_subdirectory(heat)
add_subdirectory(gpt2)
add_subdirectory(outside_generator)
add_subdirectory(riscv)
add_subdirectory(systolic)

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  add_executable(ways_out ways_out.cpp)
  target_link_libraries(ways_out PRIVATE berth::berth OpenCL::OpenCL)
endif()

add_custom_target(demo
  COMMAND denoise --output=${PROJECT_BINARY_DIR}/denoised.png
  COMMENT "Denoising a test picture"
  USES_TERMINAL VERBATIM)
