# For scripts that build with clang in the folder `work`.

# Sets `clang`, or reports that `what` is skipped and ends the script.
macro(find_clang_with library what)
  file(MAKE_DIRECTORY ${work})
  find_program(clang NAMES clang++-16 clang++)
  file(WRITE ${work}/probe.cpp "#include <version>\n")
  execute_process(COMMAND ${clang} -stdlib=${library} -fsyntax-only ${work}/probe.cpp
                  RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    message("berth skipped: ${what} (clang was not found with ${library})")
    if(DEFINED ENV{CI})
      message(FATAL_ERROR "CI must have it")
    endif()
    return()
  endif()
endmacro()

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${work} COMMAND_ERROR_IS_FATAL ANY)
endfunction()
