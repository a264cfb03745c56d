
# docs/interop.md says how to fill this folder with NumPy 2 and dlpack.h 1.x.
# It is remembered, since a build may configure again without the variable.
if(DEFINED ENV{BERTH_PYTHON_PACKAGES})
  set(BERTH_PYTHON_PACKAGES "$ENV{BERTH_PYTHON_PACKAGES}" CACHE INTERNAL "")
endif()
set(packages "${BERTH_PYTHON_PACKAGES}")
add_library(interop_numpy_bridge MODULE ${CMAKE_CURRENT_LIST_DIR}/numpy_bridge.cpp)
target_link_libraries(interop_numpy_bridge PRIVATE berth::berth)
target_compile_options(interop_numpy_bridge PRIVATE -O0)
if(packages AND EXISTS ${packages}/tvm_ffi/include/dlpack/dlpack.h)
  foreach(target ${name} interop_numpy_bridge)
    target_include_directories(${target} SYSTEM PRIVATE ${packages}/tvm_ffi/include)
  endforeach()
endif()

berth_add_test(interop_numpy interop ${CMAKE_COMMAND} -Dpackages=${packages}
               -Dbridge=$<TARGET_FILE:interop_numpy_bridge>
               -P ${CMAKE_CURRENT_LIST_DIR}/with_numpy.cmake)
