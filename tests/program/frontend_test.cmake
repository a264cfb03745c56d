berth_compile_once(${name} compile load frontend matmul ops)

# Optimizing these would take several times as long as running them. The shared precompiled header
# is for one level only.
set_target_properties(${name} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
target_compile_options(${name} PRIVATE -O0)
if(TARGET once_frontend)
  target_compile_options(${name} PRIVATE "SHELL:-include ${once_header}")
  target_compile_options(once_frontend PRIVATE -O0)
endif()
