# No class of the library assigns from its own type by value. clang 16 never destroys that parameter
# where a template writes `x = {...}`, so what `x` held before would leak.
cmake_minimum_required(VERSION 3.22)

file(GLOB_RECURSE headers RELATIVE ${root} ${root}/include/berth/*)
if(NOT headers)
  message(FATAL_ERROR "there are no headers under ${root}/include/berth")
endif()

foreach(header IN LISTS headers)
  file(STRINGS ${root}/${header} lines REGEX "& operator=\\([a-z0-9_]+ [a-z0-9_]+\\)")
  if(lines)
    message(SEND_ERROR "${header} must take a reference in: ${lines}")
  endif()
endforeach()
