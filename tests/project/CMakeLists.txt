# Checks of the project as a whole. None needs Catch2.

function(add_script_test name label script)
  berth_add_test(${name} ${label} ${CMAKE_COMMAND}
    -Droot=${PROJECT_SOURCE_DIR}
    -Dwork=${CMAKE_CURRENT_BINARY_DIR}
    -Dcompiler=${CMAKE_CXX_COMPILER}
    -Dcompiler_id=${CMAKE_CXX_COMPILER_ID}
    ${ARGN} -P ${CMAKE_CURRENT_SOURCE_DIR}/${script}.cmake)
endfunction()

foreach(script folder_order top_level doc_excerpts doc_links doc_messages compiler_pitfalls)
  add_script_test(project_${script} project ${script})
endforeach()
add_script_test(project_same_tests project same_tests -Dgenerator=${CMAKE_GENERATOR}
                -Dcatch2_prefix=${BERTH_CATCH2_PREFIX})
list(JOIN MPI_CXX_INCLUDE_DIRS "," mpi_headers)
add_script_test(project_hostile_macros project hostile_macros -Dmpi_headers=${mpi_headers}
                -Dcuda_headers=${BERTH_CUDA_HEADERS} -Dpackages=${BERTH_PYTHON_PACKAGES})

berth_add_python_test(project_public_names project ctypes
                      ${CMAKE_CURRENT_SOURCE_DIR}/public_names.py --mpi-headers=${mpi_headers})

foreach(route installed fetched plain)
  add_script_test(project_consumer_${route} project consumer -Droute=${route}
                  -Dgenerator=${CMAKE_GENERATOR})
endforeach()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_script_test(project_static_program project static_program)
endif()

add_script_test(misuse_precompile misuse precompile)
set_tests_properties(misuse_precompile PROPERTIES FIXTURES_SETUP precompiled)
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ../misuse/*.cpp)
foreach(program IN LISTS programs)
  cmake_path(GET program STEM name)
  add_script_test(misuse_${name} misuse misuse -Dprogram=${program})
  set_tests_properties(misuse_${name} PROPERTIES FIXTURES_REQUIRED precompiled)
endforeach()

add_executable(project_mixed_flags mixed_flags/baseline.cpp mixed_flags/native.cpp)
target_link_libraries(project_mixed_flags PRIVATE berth::berth)
set_target_properties(project_mixed_flags PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# Inlining would hide a clash between the two units' definitions.
target_compile_options(project_mixed_flags PRIVATE -O0)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(mixed_flags/baseline.cpp PROPERTIES COMPILE_OPTIONS -march=x86-64)
  set_source_files_properties(mixed_flags/native.cpp PROPERTIES COMPILE_OPTIONS -march=native)
endif()
berth_add_test(project_mixed_flags project project_mixed_flags)
