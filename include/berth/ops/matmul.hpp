// Matrix products of buffers and views. docs/matmul.md gives the rules and the error bound.
#pragma once

#include <berth/ops/matmul/submit.hpp>
#include <berth/runtime/executor.hpp>

#include <type_traits>

namespace berth {
namespace detail {

template <class X>
using factor_type = canonical_t<typename std::remove_cvref_t<X>::value_type>;

template <class Left, class Right>
struct matrix_product {
  static constexpr bool has_types = [] {
    if constexpr (Scalar<factor_type<Left>> && Scalar<factor_type<Right>>) {
      return can_multiply(scalar_type_of<factor_type<Left>>, scalar_type_of<factor_type<Right>>);
    } else {
      return false;
    }
  }();

  using element =
      std::conditional_t<storage_only<factor_type<Left>>, float, typename Left::value_type>;

  /// A vector loses its axis, but a buffer has at least one.
  static constexpr int rank = [] {
    const int most = Left::rank > Right::rank ? Left::rank : Right::rank;
    return (Left::rank == 1 || Right::rank == 1) && most > 1 ? most - 1 : most;
  }();

  using type = buffer<element, typename placement_of<Left, Right>::affinity, rank>;
};

/// Reports the first mistake, if there is one, and returns whether the product can be compiled.
template <class Library, class Left, class Right, class... Destination>
consteval bool check_matmul() {
  using placed = placement_of<Left, Right, Destination...>;
  constexpr bool is_library = std::is_void_v<Library> || requires {
    typename op_traits<Library, ops::operation::matmul>::backend;
  };
  if constexpr (!placed::agrees) rules::enforce(typename placed::affinity{});
  static_assert(matrix_product<Left, Right>::has_types,
                "berth: matmul takes one type of number, or any two of float, half and bfloat16. "
                "Convert one operand with berth::ops::cast<T>.");
  static_assert(is_library,
                "berth: this type is no library that multiplies matrices. Include its header, or "
                "specialize berth::op_traits for it.");
  return placed::agrees && matrix_product<Left, Right>::has_types && is_library;
}

}  // namespace detail

namespace ops {

/// As `matmul`, into a view with the result's extent that overlaps neither operand.
template <class Library = void, Buffer Destination, Buffer Left, Buffer Right>
event matmul_into(Destination&& destination, const Left& left, const Right& right,
                  const options& how = {}) {
  using namespace detail;
  using whole = view_for<Destination>;
  if constexpr (check_matmul<Library, Left, Right, whole>()) {
    using result = canonical_t<typename matrix_product<Left, Right>::element>;
    require_writable<typename whole::element_type>();
    static_assert(std::is_same_v<factor_type<whole>, result>,
                  "berth: matmul's destination has the wrong element type. It is that of the "
                  "operands, or float for half and bfloat16.");
    static_assert(whole::rank == matrix_product<Left, Right>::rank,
                  "berth: matmul's destination has the wrong rank. It is that of the larger "
                  "operand, and one less where the other is a vector.");
    using backend = backend_of<Left, Right>;
    return submit_matmul(
        matmul_means_for<Library, backend, factor_type<Left>, factor_type<Right>, result>,
        insider::region_of(left), insider::region_of(right), insider::region_of(destination), how);
  } else {
    return {};
  }
}

/// The product, by NumPy's rules, in a new buffer on the operands' device. Does not wait.
/// `how` may set `transpose_left`, `transpose_right` and `exact`. A `Library`, such as
/// `berth::cblas`, does the work in the backend's place, and the call throws if it cannot.
template <class Library = void, Buffer Left, Buffer Right>
[[nodiscard]] auto matmul(const Left& left, const Right& right, const options& how = {}) {
  using namespace detail;
  if constexpr (check_matmul<Library, Left, Right>()) {
    using product = matrix_product<Left, Right>;
    auto made = insider::make<typename product::type>(
        matmul_result(insider::region_of(left), insider::region_of(right), how,
                      scalar_type_of<canonical_t<typename product::element>>));
    matmul_into<Library>(made, left, right, how);
    return made;
  } else {
    return 0;
  }
}

}  // namespace ops
}  // namespace berth
