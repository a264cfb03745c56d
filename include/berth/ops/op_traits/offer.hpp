// Offers an eager operation to the `op_traits` of its buffers' backend.
#pragma once

#include <berth/ops/op_traits/claims.hpp>

#include <optional>

namespace berth::detail {

template <class X>
op_operand op_operand_of(const X& elements) {
  return {scalar_type_of<canonical_t<typename X::value_type>>, insider::region_of(elements).view};
}

/// Gives nothing if no claim takes it. The views are the inputs and then the result, and are known
/// to be on one device, which is of the backend `B`.
template <class B, ops::operation Op, class... Views>
std::optional<event> offer([[maybe_unused]] const ops::options& options,
                           [[maybe_unused]] const Views&... views) {
  if constexpr (claims_for<Op, B>.size() != 0) {
    const op_operand operands[] = {op_operand_of(views)...};
    allocation* const memory[] = {insider::region_of(views).memory.get()...};
    const op_case asked{Op, options, operands};
    device_state& device = *memory[0]->device;
    if (const claim* const taker = find_claim(claims_for<Op, B>, device, asked))
      return submit_claim(*taker, device, asked, memory);
  }
  return std::nullopt;
}

}  // namespace berth::detail
