// The values that a captured function computes with.
#pragma once

#include <berth/core/affinity.hpp>
#include <berth/program/capture/capture.hpp>
#include <berth/program/capture/device_hints.hpp>
#include <berth/program/capture/tensor_operators.hpp>
#include <berth/program/shape.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace berth {

/// Stands for elements, and has none: so a captured function is right for every input. Copies
/// stand for the same value, and assigning to one leaves the others as they were.
template <class T, Placement A, int Rank>
class tensor : detail::tensor_operators<tensor<T, A, Rank>> {
  static_assert(Scalar<T>,
                "berth: a tensor's elements are numbers, with no const. Give each member of a "
                "struct a tensor of its own.");
  static_assert(Rank >= 0 && Rank <= max_rank, "berth: a tensor's rank is from 0 to 4.");

public:
  using value_type = T;
  using affinity_type = A;
  static constexpr int rank = Rank;

  /// It can only be assigned to.
  tensor() = default;

  /// Forgets where a tensor is, or puts an unplaced one, and what uses it, on `A`.
  template <Placement Other>
    requires(!std::is_same_v<Other, A>)
  tensor(const tensor<T, Other, Rank>& other, graph::call_site where = {})
      : handle_(detail::tensor_access::handle_of(other)) {
    static_assert(std::is_same_v<Other, unplaced> || std::is_same_v<A, unplaced>,
                  "berth: this tensor is on another device. Move it with berth::copy<Affinity>.");
    if constexpr (detail::ordinal_of<A> != graph::open) {
      const detail::capture_step step{handle_.owner, where};
      handle_ =
          step.handle(step.builder().copy(step.value(handle_), A::ordinal, A::ordinal, where));
      detail::note_device<A>(*this, where);
    }
  }

  [[nodiscard]] shape<Rank> extent() const {
    return [&]<int... Axes>(std::integer_sequence<int, Axes...>) {
      return shape<Rank>{extent(Axes)...};
    }(std::make_integer_sequence<int, Rank>{});
  }

  /// Throws if there is no such axis.
  [[nodiscard]] dimension extent(int along, graph::call_site where = {}) const {
    const detail::capture_step is_assigned{handle_.owner, where};
    if (along < 0 || along >= Rank) {
      detail::fail(errc::invalid_argument,
                   {"extent at ", graph::to_string(where), ": there is no axis ", along,
                    " at rank ", Rank, ". Axes count from 0"});
    }
    return handle_.shape[static_cast<std::size_t>(along)];
  }

  [[nodiscard]] tensor_type type() const { return {scalar_type_of<T>, extent().sizes()}; }

  /// The number of elements.
  [[nodiscard]] dimension size() const { return type().size(); }

private:
  friend detail::tensor_access;

  detail::symbol_handle handle_;
};

}  // namespace berth
