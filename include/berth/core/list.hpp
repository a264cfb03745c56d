// A growable array that is quick to compile.
//
// Every program compiles the whole runtime. With the standard containers and smart pointers, two
// thirds of the functions that the compiler had to work through were theirs.
#pragma once

#include <berth/core/compiler.hpp>

#include <cstddef>
#include <initializer_list>

namespace berth::detail {

/// Its members mean what those of std::vector do. `T` is default-constructible.
template <class T>
class list {
public:
  using value_type = T;

  list() = default;
  explicit list(std::size_t count) { resize(count); }
  list(std::initializer_list<T> items) : list() { assign(items.begin(), items.size()); }
  list(const list& other) : list() { assign(other.items_, other.size_); }
  list(list&& other) noexcept { swap(other); }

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

  BERTH_DETAIL_COLD ~list() { delete[] items_; }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  [[nodiscard]] T* data() { return items_; }
  [[nodiscard]] T* begin() { return items_; }
  [[nodiscard]] T* end() { return items_ + size_; }
  [[nodiscard]] T& back() { return items_[size_ - 1]; }
  T& operator[](std::size_t at) { return items_[at]; }

  [[nodiscard]] const T* data() const { return items_; }
  [[nodiscard]] const T* begin() const { return items_; }
  [[nodiscard]] const T* end() const { return items_ + size_; }
  [[nodiscard]] const T& front() const { return items_[0]; }
  [[nodiscard]] const T& back() const { return items_[size_ - 1]; }
  const T& operator[](std::size_t at) const { return items_[at]; }

  void push_back(T item) {
    if (size_ == room_) grow(size_ + 1);
    items_[size_++] = static_cast<T&&>(item);
  }

  void pop_back() { items_[--size_] = T{}; }

  BERTH_DETAIL_COLD void resize(std::size_t count) {
    if (count > room_) grow(count);
    while (size_ > count) {
      pop_back();
    }
    size_ = count;
  }

  void reserve(std::size_t count) {
    if (count > room_) grow(count);
  }

  void clear() { resize(0); }

  /// Room for `count` items that the caller overwrites. Steady work then allocates nothing.
  T* scratch(std::size_t count) {
    if (count > size_) resize(count);
    return items_;
  }

  BERTH_DETAIL_COLD void assign(const T* first, std::size_t count) {
    resize(count);
    for (std::size_t at = 0; at < count; ++at) {
      items_[at] = first[at];
    }
  }

  void swap(list& other) noexcept {
    T* const items = items_;
    const std::size_t size = size_;
    const std::size_t room = room_;
    items_ = other.items_;
    size_ = other.size_;
    room_ = other.room_;
    other.items_ = items;
    other.size_ = size;
    other.room_ = room;
  }

private:
  BERTH_DETAIL_COLD void grow(std::size_t least) {
    const std::size_t room = least > 2 * room_ ? least : 2 * room_;
    T* const items = new T[room]();
    for (std::size_t at = 0; at < size_; ++at) {
      items[at] = static_cast<T&&>(items_[at]);
    }
    delete[] items_;
    items_ = items;
    room_ = room;
  }

  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t room_ = 0;
};

}  // namespace berth::detail
