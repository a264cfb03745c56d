// One object for each library that has been opened by name.
#pragma once

#include <berth/core/compiler.hpp>
#include <berth/os/thread.hpp>

#include <string>

namespace berth::detail {

/// `T{name}` from the first call for which that succeeds. It is never destroyed. Threads that ask
/// at the same time may each make one, and all but one of these are dropped.
template <class T>
BERTH_DETAIL_COLD T& loaded_once(const std::string& name) {
  struct entry {
    std::string name;
    T object;
    entry* older;
  };
  // A lock here could be held for good in a forked child.
  static atomic_cell<entry*> newest{nullptr};
  entry* made = nullptr;
  for (entry* first = newest.load();;) {
    for (entry* known = first; known != nullptr; known = known->older) {
      if (known->name != name) continue;
      delete made;
      return known->object;
    }
    if (made == nullptr) made = new entry{name, T{name}, nullptr};
    made->older = first;
    if (newest.compare_exchange(first, made)) return made->object;
  }
}

}  // namespace berth::detail
