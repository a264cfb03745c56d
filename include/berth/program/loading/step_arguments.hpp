// A step of a call as a run of arguments: a head, and then its operands.
#pragma once

#include <berth/ops/op_traits/claim.hpp>
#include <berth/program/schedule.hpp>
#include <berth/runtime/copy.hpp>

#include <cstddef>
#include <cstdint>
#include <span>

namespace berth::detail::loading {

/// The head's view holds a launch's range. Any other step has one item. A step with no items is
/// passed over.
inline launch_range range_in(const any_argument& head) {
  return {head.view.rank, {}, head.view.extents};
}

/// The bits in the head of an offer that is taken.
inline claimed_work* claimed_by(const any_argument& head) {
  return reinterpret_cast<claimed_work*>(head.bits);  // NOLINT(performance-no-int-to-ptr)
}

/// Adds the place in the user's source to the error that is being handled.
[[noreturn]] BERTH_DETAIL_COLD inline void fail_at(const compiled::step& source) {
  rethrow_at({source.origin, source.origin.empty() ? "" : ": "});
}

/// An offer as `op_traits` see it. It has at most `most_claimed_operands`.
class offered_case {
public:
  offered_case(const compiled::step& source, const any_argument* head) : source_(source) {
    for (std::size_t slot = 0; slot < source.operands.size(); ++slot) {
      operands_[slot] = {source.operands[slot].element, head[1 + slot].view};
      memory_[slot] = head[1 + slot].memory;
    }
  }

  [[nodiscard]] op_case asked() const {
    return {source_.op, source_.options, {operands_, source_.operands.size()}};
  }

  [[nodiscard]] std::span<allocation* const> memory() const {
    return {memory_, source_.operands.size()};
  }

private:
  op_operand operands_[most_claimed_operands]{};
  allocation* memory_[most_claimed_operands]{};
  const compiled::step& source_;
};

/// Submits a step as the application would have. A launch comes here only to be recorded.
inline event submit_alone(const compiled::step& source, device_state& device, loaded_kernel* kernel,
                          std::span<const any_argument> arguments) {
  const auto region_at = [&](std::size_t at) {
    return region{shared<allocation>{arguments[at].memory}, arguments[at].view};
  };
  switch (source.action) {
    case compiled::action::copy: return submit_copy(region_at(1), region_at(2));
    case compiled::action::fill: return submit_fill(region_at(1), &arguments[1].bits);
    case compiled::action::launch: break;
    case compiled::action::offer: {
      const offered_case offered{source, arguments.data()};
      return submit_claim(claimed_by(arguments[0])->what, device, offered.asked(),
                          offered.memory());
    }
  }
  const launch_range range = range_in(arguments[0]);
  device.is_recorded({submission::sort::launch, arguments.data() + 1, arguments.size() - 1, nullptr,
                      kernel, &range});
  return event{device.recorded()};
}

}  // namespace berth::detail::loading
