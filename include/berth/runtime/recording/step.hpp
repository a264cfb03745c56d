// One recorded submission.
#pragma once

#include <berth/core/list.hpp>
#include <berth/core/pointers.hpp>
#include <berth/runtime/interceptor.hpp>
#include <berth/runtime/region.hpp>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace berth::detail {

/// A recording's share in some memory. The application's shares are all the others.
class recorded_owner {
public:
  recorded_owner() = default;

  explicit recorded_owner(allocation* block) : block_(block) {
    if (block != nullptr) block->recorded_owners.add(1);
  }

  recorded_owner(const recorded_owner& other) : recorded_owner(other.get()) {}

  recorded_owner& operator=(const recorded_owner& given) noexcept {
    recorded_owner other{given};
    std::swap(block_, other.block_);
    return *this;
  }

  ~recorded_owner() {
    if (block_) block_->recorded_owners.add(-1);
  }

  [[nodiscard]] allocation* get() const { return block_.get(); }

private:
  shared<allocation> block_;
};

/// At each replay, an argument's bits are taken from one of the words of the slots' values.
struct patch {
  std::size_t argument;
  std::size_t word;
};

/// It owns no device memory, but for what a call's own code has captured.
struct step {
  using sort = submission::sort;

  sort what = sort::launch;
  device_state* device = nullptr;  ///< Of a copy's destination.
  list<any_argument> arguments;
  list<patch> patches;

  loaded_kernel* kernel = nullptr;
  launch_range range{};

  /// A write's elements, or a fill's element if it does not fit the argument's bits. The two halves
  /// of a split copy have the same one, with nothing in it.
  shared<staging> host;

  shared<outside_work> call;

  bool is_dropped = false;

  [[nodiscard]] bool reads(std::size_t slot) const {
    if (what == sort::launch || what == sort::call) return arguments[slot].is_read;
    return what == sort::begin_copy || (what == sort::copy && slot == 0);
  }

  [[nodiscard]] bool writes(std::size_t slot) const {
    return what == sort::launch || what == sort::call ? arguments[slot].is_written : !reads(slot);
  }

  [[nodiscard]] bool uses(std::size_t slot) const {
    return arguments[slot].memory != nullptr && (reads(slot) || writes(slot));
  }

  [[nodiscard]] region region_at(std::size_t slot) const {
    return {shared<allocation>{arguments[slot].memory}, arguments[slot].view};
  }
};

/// Values by address, in time that does not grow with their number.
template <class T>
class address_map {
public:
  /// A new value is `T{}`. The reference lasts until the next new key.
  T& operator[](const void* key) {
    if (2 * (count_ + 1) > entries_.size()) grow();
    std::size_t at = mixed(0, reinterpret_cast<std::uintptr_t>(key));
    for (;; ++at) {
      entry& found = entries_[at & (entries_.size() - 1)];
      if (found.is_used && found.key != key) continue;
      if (!found.is_used) ++count_;
      found.is_used = true;
      found.key = key;
      return found.held;
    }
  }

private:
  struct entry {
    const void* key = nullptr;
    bool is_used = false;
    T held{};
  };

  void grow() {
    list<entry> old(entries_.empty() ? 16 : 2 * entries_.size());
    old.swap(entries_);
    count_ = 0;
    for (entry& moved : old) {
      if (moved.is_used) (*this)[moved.key] = std::move(moved.held);
    }
  }

  list<entry> entries_;
  std::size_t count_ = 0;
};

}  // namespace berth::detail
