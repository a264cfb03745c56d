# Every header compiles after the macros that <windows.h> and <X11/Xlib.h> define, and both after and
# before the headers whose types berth declares itself.
cmake_minimum_required(VERSION 3.22)

file(GLOB_RECURSE headers RELATIVE ${root}/include ${root}/include/*.hpp)
if(mpi_headers)
  string(REPLACE "," ";" mpi_headers ${mpi_headers})
  list(TRANSFORM mpi_headers PREPEND -isystem)
  # The C++ bindings, which MPI 3 removed, have a class named Status.
  list(APPEND mpi_headers -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX)
else()
  list(REMOVE_ITEM headers berth/mesh/mpi.hpp)
endif()

set(folders ${mpi_headers})
if(cuda_headers)
  list(APPEND folders -isystem${cuda_headers})
endif()
if(packages)
  list(APPEND folders -isystem${packages}/tvm_ffi/include)
endif()

set(outside "#define CL_TARGET_OPENCL_VERSION 300\n")
foreach(header X11/Xlib.h X11/Xutil.h cuda.h nvrtc.h CL/cl.h dlpack/dlpack.h)
  file(WRITE ${work}/hostile_probe.cpp "#if !__has_include(<${header}>)\n#error\n#endif\n")
  execute_process(COMMAND ${compiler} -E ${folders} ${work}/hostile_probe.cpp
                  RESULT_VARIABLE is_missing OUTPUT_QUIET ERROR_QUIET)
  if(NOT is_missing)
    string(APPEND outside "#include <${header}>\n")
  elseif("$ENV{CI}" STREQUAL "")
    message("berth skipped: ${header} (it is not installed)")
  else()
    message(FATAL_ERROR "CI needs ${header}")
  endif()
endforeach()

# The standard headers go first, because libstdc++ would undefine min and max.
set(source "")
foreach(header IN LISTS headers)
  file(STRINGS ${root}/include/${header} lines REGEX "^#include <[a-z_]+>$")
  foreach(line IN LISTS lines)
    string(APPEND source "${line}\n")
  endforeach()
endforeach()

string(APPEND source [[
#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
#define near
#define far
#define ERROR 0
#define None 0L
#define Status int
#define Success 0
#define Bool int
]])
string(APPEND source "#ifdef OUTSIDE_FIRST\n${outside}#endif\n")

foreach(header IN LISTS headers)
  string(APPEND source "#include <${header}>\n")
endforeach()

string(APPEND source [[
#if !defined(min) || !defined(max) || !defined(near) || !defined(far) || !defined(ERROR) || \
    !defined(None) || !defined(Status) || !defined(Success) || !defined(Bool)
#error "a header has undefined one of the application's macros"
#endif
]])

file(WRITE ${work}/hostile_macros.cpp "${source}${outside}")
# Each instruction set has code of its own.
foreach(flags -DOUTSIDE_FIRST -march=native)
  execute_process(
    COMMAND ${compiler} -std=c++20 -fsyntax-only ${flags} -I ${root}/include ${folders}
            ${work}/hostile_macros.cpp
    COMMAND_ERROR_IS_FATAL ANY)
endforeach()
