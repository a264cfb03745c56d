# docs/errors.md has every code, and each message that it quotes is in the library.
cmake_minimum_required(VERSION 3.22)

file(GLOB_RECURSE headers ${root}/include/*.hpp)
set(sources "")
foreach(header IN LISTS headers)
  file(READ ${header} text)
  string(REGEX REPLACE "\"\n *\"" "" text "${text}")
  string(REGEX REPLACE "\n *//[^\n]*" "" text "${text}")
  string(APPEND sources "${text}")
endforeach()

file(READ ${root}/docs/errors.md page)

file(READ ${root}/include/berth/core/error.hpp text)
string(REGEX MATCH "enum class errc {[^}]*" text "${text}")
string(REGEX MATCHALL "\n  [a-z_]+" codes "${text}")
list(TRANSFORM codes STRIP)
foreach(code IN LISTS codes)
  if(NOT page MATCHES "\n\\| `${code}` \\|")
    message(SEND_ERROR "docs/errors.md has no row for errc::${code}")
  endif()
endforeach()

# A table's first column has the messages, and an ellipsis stands between a message's fixed parts.
string(REGEX MATCHALL "\n\\| `[^|]*" cells "${page}")
string(REGEX MATCHALL "`[^`]+`" messages "${cells}")
string(REPLACE "`" "" messages "${messages}")
string(REPLACE " … " ";" fragments "${messages}")
foreach(fragment IN LISTS fragments)
  string(FIND "${sources}" "${fragment}" position)
  if(position EQUAL -1 AND NOT fragment STREQUAL "berth::errc")
    message(SEND_ERROR "docs/errors.md quotes \"${fragment}\", which no header has")
  endif()
endforeach()

if(NOT codes OR NOT fragments)
  message(FATAL_ERROR "no code or no message was found")
endif()
