// Owning pointers that are quick to compile, for the reason that list.hpp gives.
#pragma once

#include <berth/core/compiler.hpp>

#include <cstddef>

namespace berth::detail {

/// As std::unique_ptr.
template <class T>
class owner {
public:
  owner() = default;
  explicit owner(T* object) : object_(object) {}
  owner(owner&& other) noexcept : object_(other.release()) {}
  owner(const owner&) = delete;
  owner& operator=(const owner&) = delete;
  ~owner() { delete object_; }

  owner& operator=(owner&& other) noexcept {
    reset(other.release());
    return *this;
  }

  [[nodiscard]] T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }

  T* release() {
    T* const object = object_;
    object_ = nullptr;
    return object;
  }

  void reset(T* object = nullptr) {
    T* const old = object_;
    object_ = object;
    delete old;
  }

private:
  T* object_ = nullptr;
};

/// The base of what `shared` points to.
class counted {
public:
  counted(const counted&) = delete;
  counted& operator=(const counted&) = delete;

  [[nodiscard]] long owners() const { return __atomic_load_n(&owners_, __ATOMIC_ACQUIRE); }

  void add_owner() { __atomic_add_fetch(&owners_, 1, __ATOMIC_RELAXED); }

  BERTH_DETAIL_VIRTUAL_CALL void drop_owner() noexcept {
    if (__atomic_sub_fetch(&owners_, 1, __ATOMIC_ACQ_REL) == 0) retire();
  }

  virtual ~counted() = default;

protected:
  counted() = default;

private:
  /// Called when the last owner goes.
  BERTH_DETAIL_VIRTUAL_CALL virtual void retire() noexcept { delete this; }

  long owners_ = 0;
};

/// As std::shared_ptr, with the count in the object, so that a plain pointer can be shared again.
template <class T>
class shared {
public:
  shared() = default;

  explicit shared(T* object) : object_(object) {
    if (object_ != nullptr) object_->add_owner();
  }

  shared(const shared& other) : shared(other.object_) {}
  shared(shared&& other) noexcept : object_(other.object_) { other.object_ = nullptr; }

  shared& operator=(const shared& given) noexcept {
    shared other{given};
    return *this = static_cast<shared&&>(other);
  }

  shared& operator=(shared&& given) noexcept {
    shared other{static_cast<shared&&>(given)};
    T* const old = object_;
    object_ = other.object_;
    other.object_ = old;
    return *this;
  }

  ~shared() {
    if (object_ != nullptr) object_->drop_owner();
  }

  [[nodiscard]] T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }

private:
  T* object_ = nullptr;
};

}  // namespace berth::detail
