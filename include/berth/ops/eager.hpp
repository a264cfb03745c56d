// Operations on buffers and views: their types pick the kernels, and the rest needs no types.
#pragma once

#include <berth/backends/cpu.hpp>
#include <berth/ops/axis_signatures.hpp>
#include <berth/ops/formulas.hpp>
#include <berth/ops/op_traits/offer.hpp>
#include <berth/ops/operands.hpp>
#include <berth/ops/submit.hpp>
#include <berth/runtime/launch_types.hpp>
#include <berth/runtime/queue.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <source_location>
#include <span>
#include <type_traits>
#include <utility>

namespace berth::detail {

/// The destination comes last. It and the operands that are views have the launch's rank.
template <ops::operation Op, int Rank>
struct elementwise_body {
  BERTH_DETAIL_THROUGH void operator()(auto k, auto x, auto out) const { store(k, out, x); }

  BERTH_DETAIL_THROUGH void operator()(auto k, auto a, auto b, auto out) const {
    store(k, out, a, b);
  }

  BERTH_DETAIL_THROUGH void operator()(auto k, auto a, auto b, auto c, auto out) const {
    store(k, out, a, b, c);
  }

private:
  template <class X, int... Axes>
  BERTH_DETAIL_INLINE static auto at(const auto& k, const X& x,
                                     std::integer_sequence<int, Axes...>) {
    if constexpr (operand<X>) {
      return x;
    } else {
      return x(k.index(axis<Axes>)...);
    }
  }

  template <class Out>
  BERTH_DETAIL_INLINE static void store(const auto& k, const Out& out, const auto&... x) {
    constexpr auto axes = std::make_integer_sequence<int, Rank>{};
    at(k, out, axes) = formula<Op, typename Out::value_type>(at(k, x, axes).get()...);
  }
};

template <class Signature, class B>
constexpr eager_kernel kernel_of(ops::operation op) {
  return {&code_for<Signature, B, native_set<Signature>>, ops::name_of(op).data()};
}

/// For a kernel whose lanes would each follow a row of their own, which is far slower than one
/// lane.
template <class Signature, class B>
inline constexpr kernel_code single_lane_code = [] {
  kernel_code code = make_code<Signature, B, one_lane<true>>();
  code.has_short_loops = false;
  return code;
}();

/// For a kernel that no device with native code is given.
template <class Signature, class B>
inline constexpr kernel_code code_but_native = [] {
  kernel_code code{&trace<Signature>, {}, {}, false};
  if constexpr (facts_of<B>::takes_checked) code.checked = {&run_checked<Signature>};
  return code;
}();

template <class X, int Rank>
using elementwise_parameter =
    std::conditional_t<Buffer<X>, view_parameter<const element_for<X>, Rank, true>,
                       scalar_parameter<element_for<X>>>;

template <ops::operation Op, class Result, int Rank, class... Parameters>
using elementwise_signature = plain_signature<elementwise_body<Op, Rank>, Rank, Parameters...,
                                              view_parameter<Result, Rank, true>>;

/// Between views of the rank and elements of `X`, with any strides.
template <class X>
constexpr eager_kernel copy_kernel_for() {
  constexpr ops::operation op = ops::operation::cast;
  using copies =
      elementwise_signature<op, element_for<X>, X::rank, elementwise_parameter<X, X::rank>>;
  return {kernel_of<copies, typename affinity_of<X>::backend>(op).code, "copy"};
}

template <class X>
constexpr eager_kernel copy_kernel_if_strided() {
  if constexpr (view_for<X>::is_strided) return copy_kernel_for<X>();
  return {};
}

template <class X>
eager_operand eager_operand_of(const X& x) {
  if constexpr (Buffer<X>) {
    return {&insider::region_of(x)};
  } else {
    return {nullptr, to_bits(x)};
  }
}

template <class... X>
consteval bool check_placement() {
  using placed = placement_of<X...>;
  if constexpr (!placed::agrees) rules::enforce(typename placed::affinity{});
  return placed::agrees;
}

/// A destination may have more axes than `Rank` if `Broadcasts`.
template <class To, class Result, int Rank, bool Broadcasts>
consteval bool check_destination_type() {
  static_assert(Buffer<To>, "berth: the first argument of `into` is a buffer or a view to write.");
  if constexpr (Buffer<To>) {
    using whole = view_for<To>;
    require_writable<typename whole::element_type>();
    constexpr bool has_type = std::is_same_v<canonical_t<typename whole::value_type>, Result>;
    static_assert(has_type,
                  "berth: the destination's elements do not have the type of this operation's "
                  "result. Convert with berth::ops::cast<T>.");
    constexpr bool has_rank =
        whole::rank == (std::max)(Rank, 1) || (Broadcasts && whole::rank > Rank);
    static_assert(has_rank,
                  "berth: the destination does not have the rank of this operation's result. "
                  "Reshape it first.");
    return has_type && has_rank && !std::is_const_v<typename whole::element_type>;
  }
  return false;
}

struct eager {
  template <ops::operation Op, class Result, int Rank, class Options, class... X>
  static auto apply(const Options& options, std::source_location, const X&... x) {
    if constexpr (check_placement<X...>()) {
      using made = buffer<Result, typename placement_of<X...>::affinity, (std::max)(Rank, 1)>;
      const eager_operand operands[] = {eager_operand_of(x)...};
      const eager_call call = describe<Op, Rank, made, X...>(options, operands);
      made to = insider::make<made>(make_result(call, sizeof(Result)));
      submit<Op>(call, to, x...);
      return to;
    }
  }

  template <ops::operation Op, class Result, int Rank, class To, class Options, class... X>
  static event apply_into(To& to, const Options& options, const X&... x) {
    if constexpr (!check_destination_type<To, Result, Rank, is_elementwise(Op)>()) {
      return {};
    } else if constexpr (!check_placement<To, X...>()) {
      return {};
    } else {
      const eager_operand operands[] = {eager_operand_of(x)...};
      const eager_call call = describe<Op, Rank, std::remove_const_t<To>, X...>(options, operands);
      check_destination(call, insider::region_of(to));
      return submit<Op>(call, to, x...);
    }
  }

private:
  template <ops::operation Op, class To, class... X>
  static event submit(const eager_call& call, To& to, const X&... x) {
    using backend = backend_of<To>;
    const region& written = insider::region_of(to);
    if constexpr (claims_for<Op, backend>.size() != 0 && (Buffer<X> && ...)) {
      if (!overlaps_any(call.operands, written)) {
        if (const std::optional<event> done = offer<backend, Op>(call.options, x..., to))
          return *done;
      }
    }
    if constexpr (facts_of<backend>::runs_kernels) {
      return submit_operation(call, written);
    } else {
      fail(errc::unsupported, {ops::name_of(Op), " on ", written.memory->device->name,
                               ": it runs no kernels, and its op_traits does not take these "
                               "operands. Copy them to another device"});
    }
  }

  template <ops::operation Op, int Rank, class To, class First, class... Rest, class Options>
  static eager_call describe(const Options& options, std::span<const eager_operand> operands) {
    using backend = backend_of<To>;
    eager_call call{Op, options, scalar_type_of<element_for<First>>, operands, Rank};
    if constexpr (!facts_of<backend>::runs_kernels) {
      static_assert(claims_for<Op, backend>.size() != 0,
                    "berth: this backend runs no kernels, and no op_traits gives it this "
                    "operation. Copy the buffers to another.");
      return call;
    } else if constexpr (is_elementwise(Op)) {
      using types = elementwise_signature<Op, element_for<To>, To::rank,
                                          elementwise_parameter<First, To::rank>,
                                          elementwise_parameter<Rest, To::rank>...>;
      call.kernels[0] = kernel_of<types, backend>(Op);
    } else {
      // Along the last axis, only a GPU's short rows go to a column kernel, and need no strands.
      constexpr bool is_last = Options::known_axis == First::rank - 1;
      add_form<Op, axis_form::rows, backend, First, Rest...>(call);
      if constexpr (!is_last || (has_row_groups(Op) && !std::is_same_v<backend, cpu>))
        add_form<Op, axis_form::columns, backend, First, Rest...>(call);
      if constexpr (!is_last) add_form<Op, axis_form::strands, backend, First, Rest...>(call);
      eager_kernel* next = call.copies;
      *next++ = copy_kernel_if_strided<First>();
      ((*next++ = copy_kernel_if_strided<Rest>()), ...);
      *next = copy_kernel_if_strided<To>();
    }
    return call;
  }

  template <ops::operation Op, axis_form Form, class B, class First, class... Rest>
  static void add_form(eager_call& call) {
    using type = element_for<First>;
    using index = std::conditional_t<Op == ops::operation::gather,
                                     element_for<Rest..., std::int64_t>, std::int64_t>;
    constexpr bool is_rows = Form == axis_form::rows;
    const char* const name = ops::name_of(Op).data();
    eager_kernel& kernel = call.kernels[static_cast<int>(Form)];
    if constexpr (is_rows && Op == ops::operation::scan) {
      kernel = {&single_lane_code<axis_signature<Op, Form, type, index, 1>, B>, name};
    } else if constexpr (is_rows && has_row_groups(Op)) {
      using wide = axis_signature<Op, Form, type, index, strand_count>;
      if constexpr (!std::is_same_v<B, cpu>)
        kernel = call.wide_rows = {&code_but_native<wide, B>, name};
      if constexpr (facts_of<B>::takes_native)
        kernel = kernel_of<axis_signature<Op, Form, type, index, lane_count>, B>(Op);
    } else if constexpr (has_form(Op, Form)) {
      kernel = kernel_of<axis_signature<Op, Form, type, index, 1>, B>(Op);
    }
  }
};

template <Buffer X>
struct operand_family<X> {
  using type = eager;
};

}  // namespace berth::detail
