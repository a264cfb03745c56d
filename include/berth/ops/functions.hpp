// The types of the operations' names. A call gives a new result, and `into` writes one that exists.
#pragma once

#include <berth/core/extent.hpp>
#include <berth/ops/operands.hpp>

#include <algorithm>
#include <cstdint>
#include <source_location>
#include <type_traits>

namespace berth::ops {

struct keep_axis_t {};

/// Leaves a reduced axis in place with the size 1, so that the result broadcasts with the operand.
inline constexpr keep_axis_t keep_axis{};

}  // namespace berth::ops

namespace berth::detail {

/// `To` is the result's element type, where it is not the operand's.
template <ops::operation Op, class To = void>
struct unary_function {
  template <class X>
  [[nodiscard]] auto operator()(
      const X& x, std::source_location where = std::source_location::current()) const {
    return call(to_new{where}, x);
  }

  template <class Destination, class X>
  auto into(Destination&& to, const X& x) const {
    return call(to_given{to}, x);
  }

private:
  template <class Way, class X>
  static auto call(const Way& way, const X& x) {
    if constexpr (!check_operands<true, X>()) {
      return refused_call{};
    } else if constexpr (!check_elements<Op, X>()) {
      return refused_call{};
    } else {
      using result = std::conditional_t<std::is_void_v<To>, element_for<X>, canonical_t<To>>;
      constexpr bool converts = can_cast(scalar_type_of<element_for<X>>, scalar_type_of<result>);
      static_assert(converts,
                    "berth: half and bfloat16 are made from float alone. Convert with "
                    "berth::ops::cast<float> first.");
      if constexpr (converts) return way.template apply<Op, result, X::rank>({}, x);
    }
  }
};

template <ops::operation Op, bool Swapped = false>
struct binary_function {
  template <class A, class B>
  [[nodiscard]] auto operator()(
      const A& a, const B& b, std::source_location where = std::source_location::current()) const {
    return call(to_new{where}, a, b);
  }

  template <class Destination, class A, class B>
  auto into(Destination&& to, const A& a, const B& b) const {
    return call(to_given{to}, a, b);
  }

private:
  template <class Way, class A, class B>
  static auto call(const Way& way, const A& a, const B& b) {
    if constexpr (!check_operands<false, A, B>()) {
      return refused_call{};
    } else if constexpr (!check_elements<Op, A, B>()) {
      return refused_call{};
    } else {
      using type = element_for<A, B>;
      using result = std::conditional_t<is_comparison(Op), bool, type>;
      constexpr int rank = (std::max)(rank_of_operand<A>, rank_of_operand<B>);
      if constexpr (Swapped) {
        return way.template apply<Op, result, rank>({}, with_element<Op, type>(b),
                                                    with_element<Op, type>(a));
      } else {
        return way.template apply<Op, result, rank>({}, with_element<Op, type>(a),
                                                    with_element<Op, type>(b));
      }
    }
  }
};

struct select_function {
  template <class Condition, class A, class B>
  [[nodiscard]] auto operator()(
      const Condition& condition, const A& if_true, const B& if_false,
      std::source_location where = std::source_location::current()) const {
    return call(to_new{where}, condition, if_true, if_false);
  }

  template <class Destination, class Condition, class A, class B>
  auto into(Destination&& to, const Condition& condition, const A& if_true,
            const B& if_false) const {
    return call(to_given{to}, condition, if_true, if_false);
  }

private:
  template <class Way, class Condition, class A, class B>
  static auto call(const Way& way, const Condition& condition, const A& a, const B& b) {
    constexpr ops::operation op = ops::operation::select;
    if constexpr (!check_operands<false, Condition, A, B>()) {
      return refused_call{};
    } else if constexpr (!std::is_same_v<element_for<Condition>, bool>) {
      static_assert(std::is_same_v<element_for<Condition>, bool>,
                    "berth: the condition of select has elements of bool. Compare it with 0, by "
                    "berth::ops::not_equal.");
      return refused_call{};
    } else if constexpr (!check_elements<op, A, B>()) {
      return refused_call{};
    } else {
      using type = element_for<A, B>;
      constexpr int rank =
          (std::max)({rank_of_operand<Condition>, rank_of_operand<A>, rank_of_operand<B>});
      return way.template apply<op, type, rank>({}, condition, with_element<op, type>(a),
                                                with_element<op, type>(b));
    }
  }
};

template <ops::operation Op>
struct axis_function {
  template <class X, int Axis>
  [[nodiscard]] auto operator()(
      const X& x, axis_t<Axis>,
      std::source_location where = std::source_location::current()) const {
    return call < Axis, is_reduction(Op) ? 1 : 0 > (to_new{where}, x);
  }

  template <class X, int Axis>
    requires(is_reduction(Op))
  [[nodiscard]] auto operator()(
      const X& x, axis_t<Axis>, ops::keep_axis_t,
      std::source_location where = std::source_location::current()) const {
    return call<Axis, 0>(to_new{where}, x);
  }

  /// A reduction keeps the axis if the destination has the operand's rank.
  template <class Destination, class X, int Axis>
  auto into(Destination&& to, const X& x, axis_t<Axis>) const {
    constexpr bool keeps = rank_of_operand<std::remove_cvref_t<Destination>> == rank_of_operand<X>;
    return call<Axis, (is_reduction(Op) && !keeps ? 1 : 0)>(to_given{to}, x);
  }

private:
  template <int Axis, int Dropped, class Way, class X>
  static auto call(const Way& way, const X& x) {
    if constexpr (!check_operands<true, X>()) {
      return refused_call{};
    } else if constexpr (!check_elements<Op, X>() || !check_axis<Axis, X>()) {
      return refused_call{};
    } else {
      using result = std::conditional_t<gives_index(Op), std::int64_t, element_for<X>>;
      return way.template apply<Op, result, X::rank - Dropped>(options_along<Axis>{}, x);
    }
  }
};

inline constexpr double usual_epsilon = 1e-5;

struct layer_norm_function {
  template <class X, class Scale, class Bias>
  [[nodiscard]] auto operator()(
      const X& x, const Scale& scale, const Bias& bias, double epsilon = usual_epsilon,
      std::source_location where = std::source_location::current()) const {
    return call(to_new{where}, x, scale, bias, epsilon);
  }

  template <class Destination, class X, class Scale, class Bias>
  auto into(Destination&& to, const X& x, const Scale& scale, const Bias& bias,
            double epsilon = usual_epsilon) const {
    return call(to_given{to}, x, scale, bias, epsilon);
  }

private:
  template <class Way, class X, class Scale, class Bias>
  static auto call(const Way& way, const X& x, const Scale& scale, const Bias& bias,
                   double epsilon) {
    constexpr ops::operation op = ops::operation::layer_norm;
    if constexpr (!check_operands<true, X, Scale, Bias>()) {
      return refused_call{};
    } else if constexpr (!check_elements<op, X, Scale, Bias>() || !check_axis<X::rank - 1, X>()) {
      return refused_call{};
    } else {
      static_assert(Scale::rank == 1 && Bias::rank == 1,
                    "berth: the scale and the bias of layer_norm have rank 1, with an element for "
                    "each place along the last axis. Reshape them first.");
      options_along<X::rank - 1> options;
      options.epsilon = epsilon;
      return way.template apply<op, element_for<X>, X::rank>(options, x, scale, bias);
    }
  }
};

struct gather_function {
  template <class Table, class Indices, int Axis = 0>
  [[nodiscard]] auto operator()(
      const Table& table, const Indices& indices, axis_t<Axis> = {},
      std::source_location where = std::source_location::current()) const {
    return call<Axis>(to_new{where}, table, indices);
  }

  template <class Destination, class Table, class Indices, int Axis = 0>
  auto into(Destination&& to, const Table& table, const Indices& indices, axis_t<Axis> = {}) const {
    return call<Axis>(to_given{to}, table, indices);
  }

private:
  template <int Axis, class Way, class Table, class Indices>
  static auto call(const Way& way, const Table& table, const Indices& indices) {
    if constexpr (!check_operands<true, Table, Indices>()) {
      return refused_call{};
    } else if constexpr (!check_axis<Axis, Table>()) {
      return refused_call{};
    } else {
      constexpr int rank = Table::rank - 1 + Indices::rank;
      constexpr bool has_indices = is_index_type(scalar_type_of<element_for<Indices>>);
      static_assert(has_indices,
                    "berth: the indices of gather are std::int32_t or std::int64_t. Convert them "
                    "with berth::ops::cast<T>.");
      static_assert(rank <= max_rank,
                    "berth: the result of this gather would have more than 4 axes. Reshape the "
                    "indices to fewer.");
      if constexpr (has_indices && rank <= max_rank) {
        return way.template apply<ops::operation::gather, element_for<Table>, rank>(
            options_along<Axis>{}, table, indices);
      }
    }
  }
};

}  // namespace berth::detail
