// Tests a backend's or a library's `op_traits` for matmul.
#pragma once

#include <berth/ops/op_traits/claims.hpp>
#include <berth/testing/conformance/products.hpp>

#include <array>
#include <cstdint>
#include <type_traits>

namespace berth::testing {

struct matmul_trials {
  int count = 300;
  std::int64_t most_multiplications = 1'000'000;  ///< In one case.
  std::uint64_t first_seed = 1;
};

/// Offers products of all types, sizes and layouts to the queue's backend, or else to `Library`.
/// Returns how many it took. Throws `errc::wrong_result` at the first that is outside the error
/// bound, that differs in exact mode, or that touches other memory.
template <class Library = void, Affinity A>
[[nodiscard]] int check_claimed_matmul(const queue<A>& device, const matmul_trials& trials = {}) {
  using namespace detail;
  using claimer = std::conditional_t<std::is_void_v<Library>, typename A::backend, Library>;
  if (trials.most_multiplications < 1)
    fail(errc::invalid_argument, {"most_multiplications must be at least 1"});
  device_state& state = insider::device_for<A>(device);
  int taken = 0;
  for (const claim& each : claims_for<ops::operation::matmul, claimer>) {
    if (!each.is_for(state)) continue;
    each.open();
    const auto submit = [&](const op_case& asked, const std::array<region, 3>& views) {
      allocation* const memory[] = {views[0].memory.get(), views[1].memory.get(),
                                    views[2].memory.get()};
      submit_claim(each, state, asked, memory);
      return true;
    };
    for (int number = 0; number < trials.count; ++number) {
      conformance::product_trial trial{trials.first_seed + to_bits(number),
                                       trials.most_multiplications};
      if (takes(each, trial.asked(), state.info.target) && trial.run(state, submit)) ++taken;
    }
  }
  return taken;
}

}  // namespace berth::testing
