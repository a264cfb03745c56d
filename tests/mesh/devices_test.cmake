berth_compile_once(${name} mesh)
berth_use_cuda_stand_in(${name} ${name})

if(MPI_CXX_FOUND)
  target_compile_definitions(${name} PRIVATE BERTH_TEST_MPI)
  target_link_libraries(${name} PRIVATE MPI::MPI_CXX)
  berth_add_python_test(mesh_mpi mesh os ${CMAKE_CURRENT_LIST_DIR}/with_mpi.py
                        $<TARGET_FILE:${name}> ${MPIEXEC_EXECUTABLE})
else()
  berth_add_test(mesh_mpi mesh ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_LIST_DIR}/without_mpi.cmake)
endif()

if(BERTH_BUILD_PROGRAMS)
  set(over_mpi "")
  if(MPI_CXX_FOUND)
    set(over_mpi $<TARGET_FILE:heat-mpi> ${MPIEXEC_EXECUTABLE})
  endif()
  berth_add_python_test(examples_heat examples numpy ${CMAKE_CURRENT_LIST_DIR}/heat.py
                        $<TARGET_FILE:heat> ${over_mpi})
  berth_add_python_test(examples_conjugate_gradient_mesh examples os
    ${CMAKE_CURRENT_LIST_DIR}/conjugate_gradient.py
    $<TARGET_FILE:conjugate_gradient> $<TARGET_FILE:conjugate_gradient_mesh>)
endif()
