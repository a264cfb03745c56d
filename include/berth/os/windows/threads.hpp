// The classes of posix/threads.hpp, which describes them, for Windows.
#pragma once
#if defined(_WIN32)

#include <berth/os/windows/api.hpp>

namespace berth::detail {

class mutex {
public:
  mutex() = default;
  mutex(const mutex&) = delete;
  mutex& operator=(const mutex&) = delete;
  ~mutex() = default;

  void lock() noexcept { windows::lock(&native_); }
  bool try_lock() noexcept { return windows::try_lock(&native_) != 0; }
  void unlock() noexcept { windows::unlock(&native_); }

private:
  friend class condition;

  void* native_ = nullptr;
};

class condition {
public:
  condition() = default;
  condition(const condition&) = delete;
  condition& operator=(const condition&) = delete;
  ~condition() = default;

  void wait(mutex& guard, long limit = 0) noexcept {
    const auto milliseconds = static_cast<windows::word>((limit + 999'999) / 1'000'000);
    windows::sleep_on(&native_, &guard.native_, limit == 0 ? windows::for_ever : milliseconds, 0);
  }

  void notify_all() noexcept { windows::wake_all(&native_); }

private:
  void* native_ = nullptr;
};

class thread_identity {
public:
  [[nodiscard]] bool is_current() const { return native_ == windows::thread_id(); }

private:
  windows::word native_ = windows::thread_id();
};

class thread {
public:
  bool start(void* (*body)(void*), void* argument) noexcept {
    constexpr unsigned stack_bytes = 8 << 20, only_reserved = 0x10000;
    body_ = body;
    argument_ = argument;
    native_ = windows::begin_thread(nullptr, stack_bytes, &run, this, only_reserved, nullptr);
    return is_started();
  }

  [[nodiscard]] bool is_started() const { return native_ != nullptr; }

  void join() noexcept {
    if (!is_started()) return;
    windows::wait_for(native_, windows::for_ever);
    windows::close_handle(native_);
    native_ = nullptr;
  }

private:
  static unsigned run(void* started) {
    const thread& self = *static_cast<thread*>(started);
    self.body_(self.argument_);
    return 0;
  }

  windows::handle native_ = nullptr;
  void* (*body_)(void*) = nullptr;
  void* argument_ = nullptr;
};

}  // namespace berth::detail

#endif
