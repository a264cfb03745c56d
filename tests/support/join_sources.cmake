# Writes to `output` one source that has each of `sources` in a namespace of its own.
cmake_minimum_required(VERSION 3.22)

set(includes "")
set(bodies "")
set(number 0)
foreach(source IN LISTS sources)
  # These go first, so that they are empty when the source asks for them within its namespace.
  file(STRINGS ${source} lines REGEX "^#include ")
  list(JOIN lines "\n" lines)
  string(APPEND includes "${lines}\n")
  math(EXPR number "${number} + 1")
  string(APPEND bodies "namespace file_${number} {\n#include \"${source}\"\n}\n")
endforeach()
file(WRITE ${output} "${includes}${bodies}")
