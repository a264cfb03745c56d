# The headers avoid forms that a supported compiler gets wrong.
cmake_minimum_required(VERSION 3.22)

file(GLOB_RECURSE headers RELATIVE ${root} ${root}/include/berth/*)
if(NOT headers)
  message(FATAL_ERROR "there are no headers under ${root}/include/berth")
endif()

function(forbid pattern remedy)
  foreach(header IN LISTS headers)
    file(READ ${root}/${header} text)
    if(text MATCHES "${pattern}")
      message(SEND_ERROR "${header} must ${remedy} in: ${CMAKE_MATCH_0}")
    endif()
  endforeach()
endfunction()

# clang 16 never destroys an assignment's parameter by value where a template writes `x = {...}`, so
# what `x` held before would leak.
forbid("& operator=\\([a-z0-9_]+ [a-z0-9_]+\\)" "take a reference")

# In a template, g++ checks a lambda's parameters for -Wshadow on instantiation, when the program's
# own globals are declared. Programs give these names to their affinities.
forbid("\\] *\\([^(){}]*[ &*](device|devices|host|gpu|accelerator)[,)]" "rename the last parameter")
