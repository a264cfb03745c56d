# Builds and runs saxpy outside the checkout, by one route: installed, fetched or plain.
# An install is tried with pkg-config too.
cmake_minimum_required(VERSION 3.22)

find_program(git git)
if(route STREQUAL "fetched" AND NOT git)
  message("berth skipped: FetchContent (git was not found)")
  return()
endif()

execute_process(COMMAND mktemp -d OUTPUT_VARIABLE outside OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${outside} RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    file(REMOVE_RECURSE ${outside})
    list(JOIN ARGN " " command)
    message(FATAL_ERROR "this failed: ${command}")
  endif()
endfunction()

# The program must take its headers from `prefix`, and they must be of the version that is stated.
function(build_with_pkg_config prefix)
  find_program(pkg_config pkg-config)
  if(NOT pkg_config AND "$ENV{CI}" STREQUAL "")
    message("berth skipped: berth.pc (pkg-config was not found)")
    return()
  endif()
  unset(ENV{PKG_CONFIG_PATH})
  set(ENV{PKG_CONFIG_LIBDIR} ${prefix}/share/pkgconfig)
  foreach(query modversion cflags libs)
    execute_process(COMMAND ${pkg_config} --${query} berth OUTPUT_VARIABLE ${query}
                    COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(${query} UNIX_COMMAND "${${query}}")
  endforeach()
  run(${compiler} -std=c++20 ${cflags} consumer/version.cpp -MD -MF used -o version ${libs})
  run(./version ${modversion})
  run(grep --quiet "here/.*/berth/version.hpp" used)
endfunction()

function(configure source binary)
  run(${CMAKE_COMMAND} -S ${source} -B ${binary} -G ${generator}
      -DCMAKE_CXX_COMPILER=${compiler} ${ARGN})
endfunction()

# A copy can be deleted or committed, and holds the edits that the checkout has not committed yet.
foreach(entry CMakeLists.txt benchmarks examples include tests)
  file(COPY ${root}/${entry} DESTINATION ${outside}/berth)
endforeach()
file(COPY ${root}/tests/project/consumer DESTINATION ${outside})
file(COPY_FILE ${root}/examples/saxpy.cpp ${outside}/consumer/app.cpp)

if(route STREQUAL "installed")
  configure(berth unbuilt)
  run(${CMAKE_COMMAND} --install unbuilt --component headers --prefix ${outside}/first)
  file(REMOVE_RECURSE ${outside}/berth ${outside}/unbuilt)
  file(RENAME ${outside}/first "${outside}/moved here")
  configure(consumer built "-DBERTH_PREFIX=${outside}/moved here")
  run(${CMAKE_COMMAND} --build built)
  build_with_pkg_config("${outside}/moved here")
elseif(route STREQUAL "fetched")
  # Under a git hook, these would point the commands below at the checkout's repository.
  foreach(variable GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE)
    unset(ENV{${variable}})
  endforeach()
  set(ENV{GIT_CONFIG_GLOBAL} /dev/null)
  run(${git} -C berth init --quiet --initial-branch=main)
  run(${git} -C berth add .)
  run(${git} -C berth -c user.name=test -c user.email=test@example.invalid commit --quiet -m Copy)
  configure(consumer built -DBERTH_URL=file://${outside}/berth)
  run(${CMAKE_COMMAND} --build built)
else()
  file(MAKE_DIRECTORY ${outside}/built)
  run(${compiler} -std=c++20 -I berth/include consumer/app.cpp -o built/app)
endif()

run(built/app)
file(REMOVE_RECURSE ${outside})
