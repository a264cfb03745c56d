// Keeps a shared library that uses berth in the process, even after dlclose.
#pragma once

#if defined(__ELF__) && defined(__PIC__) && !defined(__PIE__)

#include <dlfcn.h>

namespace berth::detail {

/// False if the address is in the program itself.
inline bool keep_library_of(const void* inside) noexcept {
  ::Dl_info found{};
  if (::dladdr(inside, &found) == 0) return false;
  if (::dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) != nullptr) return true;

  // The application must not find this failure.
  ::dlerror();
  return false;
}

/// A library that has used another's executor leaves code behind there: the queue's thread may run
/// in it, pooled blocks are freed by it, and kernels are known by their addresses in it.
[[gnu::visibility("hidden")]] inline const bool stays_loaded = keep_library_of(&stays_loaded);

}  // namespace berth::detail

#endif
