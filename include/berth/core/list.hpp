// A growable array that is quick to compile.
//
// Every program compiles the whole runtime. With the standard containers and smart pointers, two
// thirds of the functions that the compiler had to work through were theirs.
#pragma once

#include <berth/core/compiler.hpp>

#include <cstddef>
#include <initializer_list>
#include <new>
#include <type_traits>

namespace berth::detail {

/// What lists of all types have in common, so that it is compiled once.
struct list_memory {
  void* items = nullptr;
  std::size_t size = 0;
  std::size_t room = 0;

  [[nodiscard]] std::size_t room_for(std::size_t least) const {
    return least > 2 * room ? least : 2 * room;
  }

  BERTH_DETAIL_COLD void reserve(std::size_t least, std::size_t item_bytes) {
    if (least <= room) return;
    const std::size_t wanted = room_for(least);
    if (wanted > ~std::size_t{0} / 2 / item_bytes) throw std::bad_alloc{};
    const std::size_t bytes = wanted * item_bytes;
    void* const larger = ::operator new(bytes);
    if (size > 0) __builtin_memcpy(larger, items, size * item_bytes);
    ::operator delete(items);
    items = larger;
    room = wanted;
  }

  BERTH_DETAIL_COLD void resize(std::size_t count, const void* blank, std::size_t item_bytes) {
    reserve(count, item_bytes);
    if (count > size) {
      char* const first = static_cast<char*>(items) + size * item_bytes;
      const std::size_t bytes = (count - size) * item_bytes;
      __builtin_memcpy(first, blank, item_bytes);
      for (std::size_t done = item_bytes; done < bytes; done *= 2) {
        __builtin_memcpy(first + done, first, done < bytes - done ? done : bytes - done);
      }
    }
    size = count;
  }
};

/// Whether a list may handle its items as bytes.
template <class T>
inline constexpr bool is_plain_item =
    std::is_trivially_copyable_v<T> && alignof(T) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__;

/// Its members mean what those of std::vector do. `T` is default-constructible.
template <class T>
class list {
public:
  using value_type = T;

  list() = default;
  explicit list(std::size_t count) : list() { resize(count); }
  list(std::initializer_list<T> items) : list() { assign(items.begin(), items.size()); }
  list(const list& other) : list() { assign(other.data(), other.size()); }
  list(list&& other) noexcept : memory_(other.memory_) { other.memory_ = {}; }

  // No class of berth's assigns from a parameter that is passed by value. clang 16 takes the copy
  // for one that cannot throw, and in a template never destroys one that is given in braces.
  list& operator=(const list& other) {
    list copy(other);
    swap(copy);
    return *this;
  }

  list& operator=(list&& other) noexcept {
    list taken(static_cast<list&&>(other));
    swap(taken);
    return *this;
  }

  ~list() {
    if constexpr (is_plain_item<T>) {
      ::operator delete(memory_.items);
    } else {
      delete_items();
    }
  }

  [[nodiscard]] std::size_t size() const { return memory_.size; }
  [[nodiscard]] bool empty() const { return memory_.size == 0; }

  [[nodiscard]] T* data() { return static_cast<T*>(memory_.items); }
  [[nodiscard]] T* begin() { return static_cast<T*>(memory_.items); }
  [[nodiscard]] T* end() { return begin() + memory_.size; }
  [[nodiscard]] T& back() { return end()[-1]; }
  T& operator[](std::size_t at) { return static_cast<T*>(memory_.items)[at]; }

  [[nodiscard]] const T* data() const { return static_cast<const T*>(memory_.items); }
  [[nodiscard]] const T* begin() const { return static_cast<const T*>(memory_.items); }
  [[nodiscard]] const T* end() const { return begin() + memory_.size; }
  [[nodiscard]] const T& front() const { return *begin(); }
  [[nodiscard]] const T& back() const { return end()[-1]; }
  const T& operator[](std::size_t at) const { return static_cast<const T*>(memory_.items)[at]; }

  void push_back(T item) {
    if (memory_.size == memory_.room) reserve(memory_.size + 1);
    static_cast<T*>(memory_.items)[memory_.size++] = static_cast<T&&>(item);
  }

  void pop_back() { static_cast<T*>(memory_.items)[--memory_.size] = T{}; }

  void resize(std::size_t count) {
    if constexpr (is_plain_item<T>) {
      const T blank{};
      memory_.resize(count, &blank, sizeof(T));
    } else {
      resize_items(count);
    }
  }

  void reserve(std::size_t count) {
    if constexpr (is_plain_item<T>) {
      memory_.reserve(count, sizeof(T));
    } else {
      reserve_items(count);
    }
  }

  void clear() { resize(0); }

  /// Room for `count` items that the caller overwrites. Steady work then allocates nothing.
  T* scratch(std::size_t count) {
    if (count > memory_.size) resize(count);
    return static_cast<T*>(memory_.items);
  }

  BERTH_DETAIL_COLD void assign(const T* first, std::size_t count) {
    resize(count);
    for (std::size_t at = 0; at < count; ++at) {
      (*this)[at] = first[at];
    }
  }

  void swap(list& other) noexcept {
    const list_memory own = memory_;
    memory_ = other.memory_;
    other.memory_ = own;
  }

private:
  // Items that are not plain fill all the room, and those past the size are as if new.

  BERTH_DETAIL_COLD void delete_items() { delete[] static_cast<T*>(memory_.items); }

  BERTH_DETAIL_COLD void resize_items(std::size_t count) {
    reserve_items(count);
    while (memory_.size > count) {
      pop_back();
    }
    memory_.size = count;
  }

  BERTH_DETAIL_COLD void reserve_items(std::size_t least) {
    if (least <= memory_.room) return;
    const std::size_t room = memory_.room_for(least);
    T* const items = new T[room]();
    for (std::size_t at = 0; at < memory_.size; ++at) {
      items[at] = static_cast<T&&>(static_cast<T*>(memory_.items)[at]);
    }
    delete_items();
    memory_ = {items, memory_.size, room};
  }

  list_memory memory_;
};

}  // namespace berth::detail
