// How a recording takes what a thread submits. Programs that record nothing compile only this.
#pragma once

#include <berth/runtime/task.hpp>

#include <cstddef>
#include <cstdint>
#include <span>

namespace berth::detail {

struct family;

/// What an event has in place of a position, if its work was recorded.
inline constexpr ticket recorded_ticket = ~ticket{0};

/// Work that is the application's own, such as a host task. A recording submits it many times.
struct outside_work : counted {
  /// An argument that is no view has no memory.
  virtual milestone submit(device_state& device, std::span<const any_argument> arguments) = 0;
};

/// A checked request, before it becomes tasks.
struct submission {
  enum class sort : std::uint8_t { launch, fill, write, copy, begin_copy, end_copy, call };

  sort what;
  const any_argument* arguments;  ///< A transfer's source comes before its destination.
  std::size_t count;              ///< 0 for a launch over nothing.

  /// A fill's element, a write's elements, what joins the two halves of a copy, or a call's work.
  const void* host = nullptr;

  loaded_kernel* kernel = nullptr;
  const launch_range* range = nullptr;
};

class interceptor {
public:
  virtual void take(device_state& device, const submission& offered) = 0;

  /// Throws if work that is not being recorded uses a buffer that has no memory yet.
  virtual void refuse_unmade(const submission& offered) const = 0;

  /// Whether it takes the calling thread's work for these devices, or for any if that is null.
  [[nodiscard]] virtual bool is_current(const family* kin) const = 0;

  /// `block` has been made without memory.
  virtual void adopt(allocation& block) = 0;

protected:
  ~interceptor() = default;
};

BERTH_DETAIL_VIRTUAL_CALL inline void offer_to(interceptor& taker, device_state& device,
                                               const submission& offered) {
  taker.take(device, offered);
}

BERTH_DETAIL_VIRTUAL_CALL inline void offer_to(interceptor& taker, allocation& block) {
  taker.adopt(block);
}

/// An interceptor's place in one timeline's list.
struct interception {
  interceptor* taker;
  interception* next;
};

}  // namespace berth::detail
