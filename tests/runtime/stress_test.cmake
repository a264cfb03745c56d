# The measure of live bytes is exact only if threads keep no free blocks.
set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)

# TSan can follow neither the stand-in's fibers nor its memory.
if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize=[a-z,]*thread")
  berth_use_cuda_stand_in(${name} ${name})
endif()
