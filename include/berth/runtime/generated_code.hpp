// What code generators have made for the queues of one executor.
#pragma once

#include <berth/core/list.hpp>
#include <berth/core/pointers.hpp>
#include <berth/ir/print.hpp>
#include <berth/os/thread.hpp>
#include <berth/target/kinds.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace berth::detail {

/// A kernel is generated once for each target, and loaded once for each queue.
class generated_code final : public counted {
public:
  /// `traced` has only what the library fills in. The result lasts as long as this object.
  template <class K>
  BERTH_DETAIL_COLD const artifact& find_or_make(const artifact& traced, const target& wanted) {
    artifact (*const make)(const ir::function&, const target&) = &generate<K>;
    entry& found = entry_for(key_of(traced, wanted), make);
    const locked lock{found.making};
    if (found.made) return *found.made;
    found.made.reset(new artifact{make(traced.kernel, wanted)});
    found.made->native = traced.native;
    found.made->checked = traced.checked;
    return *found.made;
  }

private:
  using generator = artifact (*)(const ir::function&, const target&);

  struct entry {
    generator make = nullptr;
    std::string key;
    mutex making;
    owner<artifact> made;
  };

  /// The instructions' own bytes tell apart the NaNs that print alike.
  BERTH_DETAIL_COLD static std::string key_of(const artifact& traced, const target& wanted) {
    const list<ir::instruction>& body = traced.kernel.body;
    const std::string_view instructions{reinterpret_cast<const char*>(body.data()),
                                        body.size() * sizeof(ir::instruction)};
    return text({reinterpret_cast<std::uintptr_t>(traced.native.run), " ",
                 reinterpret_cast<std::uintptr_t>(traced.checked.run), " ", wanted.to_string(),
                 "\n", to_string(traced.kernel), instructions});
  }

  BERTH_DETAIL_COLD entry& entry_for(std::string key, generator make) {
    const locked lock{mutex_};
    for (const owner<entry>& each : entries_) {
      if (each->make == make && each->key == key) return *each;
    }
    entries_.push_back(owner<entry>{new entry});
    entries_.back()->make = make;
    entries_.back()->key = std::move(key);
    return *entries_.back();
  }

  mutex mutex_;
  list<owner<entry>> entries_;
};

}  // namespace berth::detail
