// Wraps a mock backend, through the public trait, so that any of its calls can be made to fail.
#pragma once

#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "support/faults/injector.hpp"
#include "support/test_backends.hpp"

namespace test::faults {

template <class Inner>
struct faulty {};

using blocking = faulty<mock>;
using queued = faulty<queued_mock>;

/// What a call that is struck throws.
inline berth::errc planted_code = berth::errc::device_failed;

inline void driver_call(const char* name) {
  if (strikes(site::driver, name)) throw berth::error{planted_code, "a planted fault"};
}

/// Its commands can fail as they run, which on `queued` is long after they were accepted.
struct faulty_machine : machine {
  faulty_machine() : machine(2) {
    for (board& each : boards) {
      each.on_launch = [] { driver_call("a running launch"); };
      each.on_transfer = [] { driver_call("a running transfer"); };
    }
  }

  /// Open queues and bytes of memory.
  long live_objects() const {
    long count = 0;
    for (const board& each : boards) {
      count += each.open_queues + static_cast<long>(each.bytes_in_use);
    }
    return count;
  }
};

template <class Inner>
struct faulty_traits {
  using inner = berth::backend_traits<Inner>;
  using kind = typename inner::kind;
  using device = typename inner::device;
  using memory = typename inner::memory;
  using executable = typename inner::executable;
  using commands = std::span<const berth::command<faulty<Inner>>>;

  static constexpr std::string_view name = inner::name;

  static std::vector<berth::device_info> enumerate() {
    driver_call("enumerate");
    return inner::enumerate();
  }

  static device open(const berth::device_uri& uri) {
    const exempt inside;
    driver_call("open");
    return inner::open(uri);
  }

  static memory allocate(device& on, std::size_t bytes) {
    driver_call("allocate");
    return inner::allocate(on, bytes);
  }

  static executable load(device& on, const berth::artifact& code) {
    driver_call("load");
    return inner::load(on, code);
  }

  static void dispatch(device& on, commands given) {
    const exempt inside;
    driver_call("dispatch");
    inner::dispatch(on, unwrapped(given));
  }

  static std::vector<berth::command<Inner>> unwrapped(commands given) {
    std::vector<berth::command<Inner>> all;
    for (const auto& each : given) {
      berth::command<Inner>& own = all.emplace_back(each.template as<Inner>());
      own.executable = each.executable;
      own.arguments = each.arguments;
      own.source = each.source;
      own.destination = each.destination;
    }
    return all;
  }
};

}  // namespace test::faults

template <>
struct berth::backend_traits<test::faults::blocking> : test::faults::faulty_traits<test::mock> {};

template <>
struct berth::backend_traits<test::faults::queued>
    : test::faults::faulty_traits<test::queued_mock> {
  using fence = inner::fence;

  static fence enqueue(device& on, commands given) {
    const test::faults::exempt inside;
    test::faults::driver_call("enqueue");
    return inner::enqueue(on, unwrapped(given));
  }

  static bool is_reached(device& on, const fence& end) {
    const test::faults::exempt inside;
    return inner::is_reached(on, end);
  }

  static void wait(device& on, const fence& end) {
    const test::faults::exempt inside;
    inner::wait(on, end);
  }
};
