// Room for some objects that is used again and again.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace berth::detail {

/// It only grows, so steady work allocates nothing. It compiles much quicker than a vector.
template <class T>
class scratch {
public:
  /// What an earlier call gave is no longer valid.
  std::span<T> take(std::size_t count) {
    if (room_ < count) {
      items_ = std::make_unique<T[]>(count);
      room_ = count;
    }
    return {items_.get(), count};
  }

private:
  std::unique_ptr<T[]> items_;
  std::size_t room_ = 0;
};

}  // namespace berth::detail
