// The operations that only move the elements of buffers and views. Each gives a new buffer, where
// the members of a view give another view of the same memory.
#pragma once

#include <berth/ops/eager.hpp>
#include <berth/ops/names.hpp>

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace berth::detail {

template <class X, int Rank = X::rank>
using buffer_like = buffer<typename X::value_type, typename X::affinity_type, Rank>;

template <class X>
concept number_buffer = Buffer<X> && Scalar<typename X::value_type>;

template <class Parts>
concept buffer_range = std::ranges::forward_range<const Parts> &&
                       std::is_reference_v<std::ranges::range_reference_t<const Parts>> &&
                       number_buffer<std::ranges::range_value_t<const Parts>>;

template <class Parts>
std::vector<eager_operand> eager_operands_of(const Parts& parts) {
  std::vector<eager_operand> made;
  for (const auto& part : parts) {
    made.push_back(eager_operand_of(part));
  }
  return made;
}

template <class A, class B>
consteval bool check_joinable() {
  static_assert(A::rank == B::rank,
                "berth: the parts of a concatenation have one rank. Reshape one of them first.");
  return A::rank == B::rank && check_elements<ops::operation::concatenate, A, B>() &&
         check_placement<A, B>();
}

/// `X` is the type of a part.
template <int Axis, class X>
buffer_like<X> joined(std::span<const eager_operand> parts) {
  if constexpr (check_axis<Axis, X>()) {
    const layout shape = layout_of(shape_of_joined(parts, Axis, nullptr), sizeof(element_for<X>));
    region to = make_region(*parts[0].elements->memory->device, shape);
    submit_joined(copy_kernel_for<X>(), parts, Axis, to);
    return insider::make<buffer_like<X>>(std::move(to));
  }
  return {};
}

template <int Axis, class X, class To>
event join_into(To& to, std::span<const eager_operand> parts) {
  if constexpr (check_axis<Axis, X>() &&
                check_destination_type<To, element_for<X>, X::rank, false>() &&
                check_placement<To, X>()) {
    shape_of_joined(parts, Axis, &insider::region_of(to));
    return submit_joined(copy_kernel_for<X>(), parts, Axis, insider::region_of(to));
  }
  return {};
}

/// Uninitialized room for what `op` makes of `x`.
template <int Rank, class X>
buffer_like<X, Rank> room_beside(ops::operation op, const X& x, const extent<Rank>& sizes) {
  const eager_operand operand = eager_operand_of(x);
  return insider::make<buffer_like<X, Rank>>(make_region(
      device_of(op, {&operand, 1}, nullptr), packed_layout(sizes, sizeof(element_for<X>))));
}

template <class X>
buffer_like<X> packed_copy(ops::operation op, const X& x) {
  buffer_like<X> made = room_beside(op, x, x.extent());
  copy_eagerly(copy_kernel_if_strided<X>(), insider::region_of(x), insider::region_of(made));
  return made;
}

}  // namespace berth::detail

namespace berth::ops {

/// Repeats `x` along the axes that it lacks, and those where it has the size 1.
template <detail::number_buffer X, int Rank>
[[nodiscard]] detail::buffer_like<X, Rank> broadcast(const X& x, const extent<Rank>& sizes) {
  static_assert(Rank >= X::rank, "berth: broadcast adds axes, and cannot take any away.");
  const detail::eager_shape own = detail::shape_of(detail::insider::region_of(x).view);
  const detail::eager_shape wanted = detail::shape_of(detail::packed_layout(sizes, 1));
  if (detail::broadcast_together(operation::broadcast, own, wanted) != wanted) {
    detail::refuse_operands(operation::broadcast,
                            {"cannot shrink the shape ", detail::sizes_text(own), " to ",
                             detail::sizes_text(wanted), ". Slice it first"});
  }
  detail::buffer_like<X, Rank> made = detail::room_beside(operation::broadcast, x, sizes);
  cast<typename X::value_type>.into(made, x);
  return made;
}

/// The same elements in row-major order. `x` may be strided.
template <detail::number_buffer X, int Rank>
[[nodiscard]] detail::buffer_like<X, Rank> reshape(const X& x, const extent<Rank>& sizes) {
  const layout shape =
      detail::reshaped(detail::packed(detail::insider::region_of(x).view),
                       detail::packed_layout(sizes, sizeof(detail::element_for<X>)));
  const detail::buffer_like<X> copy = detail::packed_copy(operation::reshape, x);
  return detail::insider::make<detail::buffer_like<X, Rank>>(
      detail::region{detail::insider::region_of(copy).memory, shape});
}

/// Swaps two axes: the last two, if none are named.
template <detail::number_buffer X, int First = X::rank - 2, int Second = X::rank - 1>
[[nodiscard]] detail::buffer_like<X> transpose(const X& x, axis_t<First> first = {},
                                               axis_t<Second> second = {}) {
  return detail::packed_copy(operation::transpose, x.transpose(first, second));
}

/// From `begin` up to, but not including, `end`.
template <detail::number_buffer X, int Axis>
[[nodiscard]] detail::buffer_like<X> slice(const X& x, axis_t<Axis> along, std::int64_t begin,
                                           std::int64_t end) {
  return detail::packed_copy(operation::slice, x.slice(along, begin, end));
}

template <detail::number_buffer A, detail::number_buffer B, int Axis>
[[nodiscard]] detail::buffer_like<A> concatenate(const A& first, const B& second, axis_t<Axis>) {
  if constexpr (detail::check_joinable<A, B>()) {
    const detail::eager_operand parts[] = {detail::eager_operand_of(first),
                                           detail::eager_operand_of(second)};
    return detail::joined<Axis, A>(parts);
  }
  return {};
}

/// `parts` is a range, such as a vector, of at least one buffer or view.
template <detail::buffer_range Parts, int Axis, class X = std::ranges::range_value_t<const Parts>>
[[nodiscard]] detail::buffer_like<X> concatenate(const Parts& parts, axis_t<Axis>) {
  return detail::joined<Axis, X>(detail::eager_operands_of(parts));
}

template <Buffer Destination, detail::number_buffer A, detail::number_buffer B, int Axis>
event concatenate_into(Destination&& to, const A& first, const B& second, axis_t<Axis>) {
  if constexpr (detail::check_joinable<A, B>()) {
    const detail::eager_operand parts[] = {detail::eager_operand_of(first),
                                           detail::eager_operand_of(second)};
    return detail::join_into<Axis, A>(to, parts);
  }
  return {};
}

template <Buffer Destination, detail::buffer_range Parts, int Axis>
event concatenate_into(Destination&& to, const Parts& parts, axis_t<Axis>) {
  return detail::join_into<Axis, std::ranges::range_value_t<const Parts>>(
      to, detail::eager_operands_of(parts));
}

}  // namespace berth::ops
