// Backends written from the public trait alone: the smallest one, and mocks that a test steers.
#pragma once

#include <berth/berth.hpp>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace test {

struct acme {};          ///< Five functions and nothing else.
struct mock {};          ///< The same, on the boards of a `machine`.
struct queued_mock {};   ///< With a queue of its own, which runs only when it is asked about.
struct storage_mock {};  ///< Runs no kernels.

}  // namespace test

template <>
struct berth::backend_traits<test::acme> {
  static constexpr std::string_view name = "acme";
  using kind = berth::kinds::native;
  struct device {};
  using memory = std::vector<std::byte>;
  using executable = berth::native_code;

  static std::vector<berth::device_info> enumerate() {
    berth::device_info info;
    info.uri = "acme://0";
    info.name = "Acme accelerator";
    return {info};
  }

  static device open(const berth::device_uri&) { return {}; }
  static memory allocate(device&, std::size_t bytes) { return memory(bytes); }
  static executable load(device&, const berth::artifact& code) { return code.native; }

  static void dispatch(device&, std::span<const berth::command<test::acme>> commands) {
    for (const auto& next : commands) {
      run(next);
    }
  }

  template <class Command>
  static void run(const Command& next) {
    std::byte* to = next.destination ? next.destination->data() + next.destination_offset : nullptr;
    const std::byte* from = next.source ? next.source->data() + next.source_offset : nullptr;
    switch (next.type) {
      case berth::command_type::launch: {
        std::vector<berth::host_argument> arguments;
        for (const auto& given : next.arguments) {
          arguments.push_back(given.with(given.memory ? given.memory->data() : nullptr));
        }
        next.executable->run(arguments.data(), next.range, 0, next.range.size());
        break;
      }
      case berth::command_type::fill:
        for (std::size_t at = 0; at < next.bytes; ++at) {
          to[at] = next.host_source[at % next.host_source.size()];
        }
        break;
      case berth::command_type::upload: std::memcpy(to, next.host_source.data(), next.bytes); break;
      case berth::command_type::download:
        std::memcpy(next.host_destination.data(), from, next.bytes);
        break;
      case berth::command_type::copy: std::memcpy(to, from, next.bytes); break;
    }
  }
};

namespace test {

/// One mock device, as the test sees it. Set it up before an executor opens it.
class board {
public:
  berth::device_info info;
  std::size_t capacity = std::size_t{1} << 30;
  std::function<void()> on_open;
  std::function<void()> on_load;
  std::function<void()> on_launch;  ///< Runs first, and may throw.
  std::function<void()> on_transfer;
  std::atomic<int> wrong_byte{-1};  ///< A launch spoils this byte of each memory that it writes.

  std::atomic<int> open_queues{0};
  std::atomic<int> loads{0};
  std::atomic<int> allocations{0};
  std::atomic<int> launches{0};
  std::atomic<int> transfers{0};
  std::atomic<std::size_t> bytes_in_use{0};
  std::atomic<std::thread::id> last_thread;

  /// How the library broke the contract, if it did.
  std::atomic<const char*> breach{""};

  /// The device stands still until `release`.
  void hold() { set_held(true); }
  void release() { set_held(false); }
  [[nodiscard]] bool is_held() const { return is_held_; }

  /// Blocks until some thread is kept waiting by `hold`.
  void await_arrival() {
    std::unique_lock lock{mutex_};
    wait_until(lock, [this] { return waiting_ > 0; });
  }

  void pass() {
    std::unique_lock lock{mutex_};
    ++waiting_;
    changed_.notify_all();
    wait_until(lock, [this] { return !is_held_; });
    --waiting_;
  }

  /// Only the next launch fails.
  void fail_once(berth::errc code = berth::errc::device_failed, const char* why = "overheated") {
    on_launch = [code, why, has_failed = false]() mutable {
      if (!std::exchange(has_failed, true)) throw berth::error{code, why};
    };
  }

  void require(bool holds, const char* rule) {
    if (!holds) breach = rule;
  }

private:
  void set_held(bool held) {
    const std::lock_guard lock{mutex_};
    is_held_ = held;
    changed_.notify_all();
  }

  /// The limit only turns a deadlock into a failure.
  void wait_until(std::unique_lock<std::mutex>& lock, const std::function<bool()>& condition) {
    if (changed_.wait_for(lock, std::chrono::seconds{20}, condition)) return;
    breach = "a call that should not wait for the device waited";
    is_held_ = false;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> is_held_{false};
  int waiting_ = 0;
};

/// While it lives, its boards are devices 0, 1, ... of every mock backend. It must outlive them.
class machine {
public:
  explicit machine(std::size_t count = 1) : boards(count) { current = this; }
  machine(const machine&) = delete;
  machine& operator=(const machine&) = delete;
  ~machine() { current = nullptr; }

  board& operator[](std::size_t index) { return boards[index]; }

  /// Empty if the library kept the contract.
  [[nodiscard]] std::string breaches() const {
    std::string all;
    for (const board& each : boards) {
      all += each.breach.load();
    }
    return all;
  }

  std::deque<board> boards;
  static inline machine* current = nullptr;
};

/// It cannot be moved, and begins with rubbish, as a real device's does.
class mock_memory {
public:
  mock_memory(board& owner, std::size_t bytes) : owner_(owner), bytes_(bytes, std::byte{0xa5}) {
    owner_.bytes_in_use += bytes;
  }

  mock_memory(const mock_memory&) = delete;
  mock_memory& operator=(const mock_memory&) = delete;

  ~mock_memory() {
    owner_.require(owner_.open_queues > 0, "memory outlived its device");
    owner_.bytes_in_use -= bytes_.size();
  }

  std::byte* data() { return bytes_.data(); }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }

private:
  board& owner_;
  std::vector<std::byte> bytes_;
};

struct mock_device {
  explicit mock_device(board& opened) : on(opened) {
    if (on.on_open) on.on_open();
    ++on.open_queues;
  }

  ~mock_device() { --on.open_queues; }

  board& on;
  std::mutex mutex;
  std::deque<std::function<void()>> waiting;  ///< The own queue of a queued_mock.
};

template <class Backend>
struct mock_traits {
  using kind = berth::kinds::native;
  using device = mock_device;
  using memory = mock_memory;
  using executable = berth::native_code;

  static std::vector<berth::device_info> enumerate() {
    const std::string name{berth::backend_traits<Backend>::name};
    if (machine::current == nullptr) throw berth::error{berth::errc::no_device, "it is unplugged"};
    std::vector<berth::device_info> found;
    for (const board& each : machine::current->boards) {
      found.push_back(each.info);
      found.back().uri = name + "://" + std::to_string(found.size() - 1);
    }
    return found;
  }

  static device open(const berth::device_uri& uri) {
    return device{(*machine::current)[static_cast<std::size_t>(uri.index())]};
  }

  static memory allocate(device& opened, std::size_t bytes) {
    board& on = opened.on;
    on.require(bytes > 0, "an empty allocation");
    if (on.bytes_in_use + bytes > on.capacity) throw std::bad_alloc{};
    ++on.allocations;
    return {on, bytes};
  }

  static executable load(device& opened, const berth::artifact& code) {
    if (opened.on.on_load) opened.on.on_load();
    ++opened.on.loads;
    return code.native;
  }

  static void dispatch(device& opened, std::span<const berth::command<Backend>> commands) {
    const std::unique_lock alone{opened.mutex, std::try_to_lock};
    opened.on.require(alone.owns_lock(), "two dispatches at once");
    opened.on.pass();
    for (const auto& next : commands) {
      run(opened.on, next);
    }
  }

  static void run(board& on, const berth::command<Backend>& next) {
    on.last_thread = std::this_thread::get_id();
    if (next.type != berth::command_type::launch) return transfer(on, next);
    on.require(next.range.size() > 0, "an empty launch");
    if (on.on_launch) on.on_launch();
    berth::backend_traits<acme>::run(next);
    ++on.launches;
    for (const auto& given : next.arguments) {
      if (given.is_written && on.wrong_byte >= 0) {
        given.memory->data()[on.wrong_byte] ^= std::byte{1};
      }
    }
  }

  static void transfer(board& on, const berth::command<Backend>& next) {
    const std::size_t from = next.source_offset;
    const std::size_t to = next.destination_offset;
    on.require(next.bytes > 0, "an empty transfer");
    on.require((from | to | next.bytes) % on.info.copy_alignment == 0, "an unaligned transfer");
    on.require(!next.source || from + next.bytes <= next.source->size(), "a read past the end");
    on.require(!next.destination || to + next.bytes <= next.destination->size(),
               "a write past the end");
    on.require(
        next.source != next.destination || from + next.bytes <= to || to + next.bytes <= from,
        "an overlapping copy");
    if (next.type == berth::command_type::fill) {
      const std::size_t pattern = next.host_source.size();
      on.require(8 % pattern == 0 && (to | next.bytes) % pattern == 0, "an odd fill pattern");
    }
    if (on.on_transfer) on.on_transfer();
    berth::backend_traits<acme>::run(next);
    ++on.transfers;
  }
};

}  // namespace test

template <>
struct berth::backend_traits<test::mock> : test::mock_traits<test::mock> {
  static constexpr std::string_view name = "mock";
};

template <>
struct berth::backend_traits<test::storage_mock> : test::mock_traits<test::storage_mock> {
  static constexpr std::string_view name = "storage";
  using kind = void;
};

template <>
struct berth::backend_traits<test::queued_mock> : test::mock_traits<test::queued_mock> {
  static constexpr std::string_view name = "queued";
  using order = berth::command<test::queued_mock>;

  struct outcome {
    bool is_done = false;
    std::exception_ptr failure;
  };

  using fence = std::shared_ptr<outcome>;

  static fence enqueue(device& opened, std::span<const order> commands) {
    fence end = std::make_shared<outcome>();
    for (const order& next : commands) {
      add(opened, next, end, &next == &commands.back());
    }
    // The host's memory is valid only during this call.
    for (const order& next : commands) {
      if (next.type == command_type::upload || next.type == command_type::download) {
        wait(opened, end);
      }
    }
    return end;
  }

  static bool is_reached(device& opened, const fence& end) {
    const std::lock_guard lock{opened.mutex};
    while (!end->is_done && !opened.on.is_held()) {
      opened.waiting.front()();
      opened.waiting.pop_front();
    }
    if (end->failure) std::rethrow_exception(end->failure);
    return end->is_done;
  }

  static void wait(device& opened, const fence& end) {
    while (!is_reached(opened, end)) {
      opened.on.pass();
    }
  }

private:
  static void add(device& opened, order next, fence end, bool is_last) {
    const std::vector arguments(next.arguments.begin(), next.arguments.end());
    const std::vector bytes(next.host_source.begin(), next.host_source.end());
    const std::lock_guard lock{opened.mutex};
    opened.waiting.push_back([&on = opened.on, next, end, is_last, arguments, bytes]() mutable {
      next.arguments = arguments;
      next.host_source = bytes;
      try {
        if (!end->failure) run(on, next);
      } catch (...) {
        end->failure = std::current_exception();
      }
      end->is_done = is_last;
    });
  }
};
