// What the C++ types of tensors say: element, rank and device, and the mistakes that they show.
#pragma once

#include <berth/core/affinity.hpp>
#include <berth/ops/operands.hpp>
#include <berth/program/capture/capture.hpp>

#include <source_location>
#include <type_traits>
#include <utility>
#include <vector>

namespace berth {

/// In place of an affinity: `arg_device` or device planning chooses.
struct unplaced {};

template <class A>
concept Placement = Affinity<A> || std::is_same_v<A, unplaced>;

template <class T, Placement A = unplaced, int Rank = 1>
class tensor;

namespace detail {

template <class X>
inline constexpr bool is_tensor = false;

template <class T, class A, int Rank>
inline constexpr bool is_tensor<tensor<T, A, Rank>> = true;

}  // namespace detail

template <class X>
concept Tensor = detail::is_tensor<std::remove_cvref_t<X>>;

namespace detail {

template <class A>
inline constexpr int ordinal_of = graph::open;

template <Affinity A>
inline constexpr int ordinal_of<A> = A::ordinal == dynamic ? graph::open : A::ordinal;

template <class X>
concept tensor_or_number = Tensor<X> || Scalar<X>;

struct tensor_access {
  template <Tensor X>
  static const symbol_handle& handle_of(const X& x) {
    return x.handle_;
  }

  template <Tensor X>
  static symbol_handle& variable_of(X& x) {
    return x.handle_;
  }

  template <Tensor X>
  static X make(symbol_handle handle) {
    X made;
    made.handle_ = std::move(handle);
    return made;
  }
};

template <class First, class... Rest>
const auto& first_tensor(const First& first, const Rest&... rest) {
  if constexpr (Tensor<First>) {
    return first;
  } else {
    return first_tensor(rest...);
  }
}

template <Tensor X>
capture_step step_of(const X& x, graph::call_site where) {
  return {tensor_access::handle_of(x).owner, where};
}

template <class T, int Rank>
tensor<T, unplaced, Rank> tensor_from(const capture_step& step, graph::value_id id) {
  return tensor_access::make<tensor<T, unplaced, Rank>>(step.handle(id));
}

template <Tensor X>
graph::value_id value_of_tensor(const capture_step& step, const X& x) {
  return step.value(tensor_access::handle_of(x));
}

/// Carries out the names of berth::ops on tensors.
struct captured_operations {
  template <ops::operation Op, class Result, int Rank, class... X>
  static tensor<Result, unplaced, Rank> apply(const ops::options& given, std::source_location where,
                                              const X&... operands) {
    const capture_step step = step_of(first_tensor(operands...), where);
    const graph::value_id made =
        add_node(step, Op, given, {scalar_type_of<Result>, Rank}, {operand(step, operands)...});
    return tensor_from<Result, Rank>(step, made);
  }

private:
  struct static_type {
    scalar_type element;
    int rank;
  };

  template <class X>
  static graph::value_id operand(const capture_step& step, const X& x) {
    if constexpr (Tensor<X>) {
      return value_of_tensor(step, x);
    } else {
      return step.builder().fill_with_bits({scalar_type_of<X>, {}}, to_bits(x), step.where);
    }
  }

  static graph::value_id add_node(const capture_step& step, ops::operation op,
                                  const ops::options& given, static_type wanted,
                                  std::vector<graph::value_id> operands) {
    graph::builder& out = step.builder();
    if (op == ops::operation::cast) return out.cast(operands[0], wanted.element, step.where);
    const graph::value_id made = out.apply(op, std::move(operands), given, step.where);
    if (out.type_of(made).rank() == wanted.rank) return made;
    // A reduction that keeps its axis.
    std::vector<dimension> kept = out.type_of(made).shape;
    kept.insert(kept.begin() + given.axis, 1);
    return out.reshape(made, std::move(kept), step.where);
  }
};

template <class T, class A, int Rank>
struct operand_family<tensor<T, A, Rank>> {
  using type = captured_operations;
};

}  // namespace detail
}  // namespace berth
