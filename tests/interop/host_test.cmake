
# docs/interop.md says how to fill this folder with NumPy 2 and dlpack.h 1.x.
set(packages "${BERTH_PYTHON_PACKAGES}")
add_library(interop_numpy_bridge MODULE ${CMAKE_CURRENT_LIST_DIR}/numpy_bridge.cpp)
target_link_libraries(interop_numpy_bridge PRIVATE berth::berth)
target_compile_options(interop_numpy_bridge PRIVATE -O0)
if(packages AND EXISTS ${packages}/tvm_ffi/include/dlpack/dlpack.h)
  foreach(target ${name} interop_numpy_bridge)
    target_include_directories(${target} SYSTEM PRIVATE ${packages}/tvm_ffi/include)
  endforeach()
endif()

berth_add_python_test(interop_numpy interop numpy ${CMAKE_CURRENT_LIST_DIR}/numpy_round_trip.py
                      $<TARGET_FILE:interop_numpy_bridge>)
