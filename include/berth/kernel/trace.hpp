// Runs a kernel on symbols, which gives its IR.
#pragma once

#include <berth/ir/builder.hpp>
#include <berth/kernel/signature.hpp>
#include <berth/kernel/symbols.hpp>

#include <utility>

namespace berth::detail {

template <reduction Op, class X>
void trace_result(builder& out, const X& result) {
  using type = type_of<X>;
  const int slot = out.add_parameter(view_parameter<reduced<Op, type>, 1, false>::description);
  symbols::yield<type>(out, Op, slot, lift<type, symbols>(&out, result).raw);
}

template <reduction... Ops, class Returned, std::size_t... I>
void trace_results(builder& out, reductions<Ops...>, const Returned& returned,
                   std::index_sequence<I...>) {
  (trace_result<Ops>(out, result_at<I>(returned)), ...);
}

/// Fills in all of `kernel` but its name.
template <class Signature>
BERTH_DETAIL_COLD void trace(ir::function& kernel) {
  kernel.rank = Signature::rank;
  kernel.fast_math = !Signature::is_exact;
  builder out{kernel};
  int position = 0;
  for (auto [description, slots] : Signature::declarations) {
    description.position = ++position;
    for (int slot = 0; slot < slots; ++slot) {
      out.add_parameter(description);
    }
  }
  Signature::template with_arguments<symbols>(out, [&out](const auto&... arguments) {
    using reduced_by = typename Signature::reduced_by;
    typename Signature::body run;
    const item<symbols, Signature::rank> k{out};
    if constexpr (reduced_by::count == 0) {
      run(k, arguments...);
    } else {
      trace_results(out, reduced_by{}, run(k, arguments...),
                    std::make_index_sequence<reduced_by::count>{});
    }
  });
  canonicalize(kernel);
}

}  // namespace berth::detail
