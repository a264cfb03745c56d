# No lambda of the library has a parameter named as programs name their affinities. In a template,
# g++ checks those for -Wshadow on instantiation, when the program's own globals are declared.
cmake_minimum_required(VERSION 3.22)

file(GLOB_RECURSE headers RELATIVE ${root} ${root}/include/berth/*)
if(NOT headers)
  message(FATAL_ERROR "there are no headers under ${root}/include/berth")
endif()

foreach(header IN LISTS headers)
  file(READ ${root}/${header} text)
  if(text MATCHES "\\] *\\([^(){}]*[ &*](device|devices|host|gpu|accelerator)[,)]")
    message(SEND_ERROR "${header} must rename a lambda's parameter '${CMAKE_MATCH_1}'")
  endif()
endforeach()
