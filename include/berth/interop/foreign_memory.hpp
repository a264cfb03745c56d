// Makes a view of memory that berth did not allocate.
#pragma once

#include <berth/interop/native.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

namespace berth::detail {

/// Elements that lie in the application's memory.
struct foreign_view {
  void* handle;  ///< An address, or a driver's handle.
  layout view;   ///< Its offset counts from `handle`. Its bounds fit 63 bits.
  bool is_const;
  std::size_t alignment;
};

/// How one way takes such memory. A specialization has:
///   static region adopt(device_state&, traits<Way>::device&, const foreign_view&)
/// The view has elements.
template <class Way>
struct adoption;

/// The same elements, counted from the address of their lowest byte.
struct addressed_view {
  explicit addressed_view(const foreign_view& given) : view(given.view) {
    const byte_span span = bounds_of(view);
    const auto origin = reinterpret_cast<std::uintptr_t>(given.handle);
    std::uintptr_t end = 0;
    if (origin == 0 || __builtin_add_overflow(origin, span.begin, &first) || first == 0 ||
        __builtin_add_overflow(origin, span.end, &end)) {
      fail(errc::invalid_argument,
           {"its address is null, or its elements lie outside the address space"});
    }
    if (first % given.alignment != 0) {
      fail(errc::invalid_argument, {"its elements are not aligned to ", given.alignment,
                                    " bytes. Copy them to memory that is"});
    }
    bytes = end - first;
    view.offset -= span.begin;
  }

  [[nodiscard]] std::byte* address() const {
    return reinterpret_cast<std::byte*>(first);  // NOLINT(performance-no-int-to-ptr)
  }

  layout view;
  std::uintptr_t first = 0;
  std::size_t bytes = 0;
};

/// A block around the backend's memory that `make()` gives. Views of two such blocks overlap if
/// their spaces are equal and their bytes meet, counted from `place`.
template <class Make>
shared<allocation> foreign_block(device_state& device, std::size_t bytes, const void* space,
                                 std::byte* place, const Make& make) {
  shared<allocation> block = device.allocate(0, 1);
  block->memory.reset(new owned_as<decltype(make())>{make});
  block->bytes = block->used_bytes = bytes;
  block->space = space;
  block->borrowed = place;
  return block;
}

/// `doing` names the request.
template <class Way, class B>
region adopt_region(device_state& device, const foreign_view& given, std::string_view doing) {
  auto& opened = opened_as<Way, B>(device, doing);
  refuse_checked<B>(device, doing);
  device.line.refuse_if_inherited();
  if (given.view.size() == 0) return make_region(device, packed(given.view));
  try {
    return adoption<Way>::adopt(device, opened, given);
  } catch (...) {
    rethrow_at({doing, " on ", device.name, ": "});
  }
}

template <class Way, class T, class A, int Rank>
view<T, A, Rank> adopt_view(const queue<A>& device, const void* handle, const extent<Rank>& sizes,
                            std::size_t byte_offset) {
  foreign_view given{const_cast<void*>(handle), packed_layout(sizes, sizeof(T)), std::is_const_v<T>,
                     alignof(T)};
  std::int64_t end = 0;
  if (__builtin_mul_overflow(sizes.size(), sizeof(T), &end) ||
      __builtin_add_overflow(end, byte_offset, &end)) {
    fail(errc::invalid_argument, {"adopt: extent ", extent_text(given.view), " from byte ",
                                  byte_offset, " is more than any memory holds"});
  }
  given.view.offset = static_cast<std::int64_t>(byte_offset);
  return insider::make<view<T, A, Rank>>(
      adopt_region<Way, typename A::backend>(insider::device_for<A>(device), given, "adopt"));
}

}  // namespace berth::detail
