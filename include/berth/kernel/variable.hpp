// The only mutable things in a kernel: variables and small private arrays.
#pragma once

#include <berth/kernel/element.hpp>
#include <berth/kernel/value.hpp>

#include <cstdint>

namespace berth::detail {

template <class Set, class T>
class variable : public operand_base {
public:
  using value_set = Set;
  using value_type = T;
  using context = typename Set::context;
  static constexpr spread spreading = spread::varying;

  template <class Raw>
  BERTH_DETAIL_INLINE variable(context& state, const Raw& initial)
      : state_(&state), cells_(Set::template declare<T, 0>(state, initial)) {}

  /// Makes a new variable that starts with the other's value.
  BERTH_DETAIL_INLINE variable(const variable& other) : variable(*other.state_, other.get().raw) {}
  ~variable() = default;

  BERTH_DETAIL_INLINE void operator=(const variable& other) { *this = other.get(); }

  template <operand_or_number X>
  BERTH_DETAIL_INLINE void operator=(const X& x) {
    Set::template store<T>(*state_, place(), lift<T, Set>(anchor(), x).raw);
  }

  template <class X>
  void operator=(const X&) const {
    enforce(rules::mutable_variable<never<X>>{});
  }

  BERTH_DETAIL_INLINE value<Set, T, spreading> get() const {
    return value<Set, T, spreading>{Set::template load<T>(*state_, place())};
  }

  BERTH_DETAIL_INLINE typename Set::anchor anchor() const { return Set::anchor_of(*state_); }

private:
  BERTH_DETAIL_INLINE auto place() const { return Set::template cell<T, 0>(*state_, cells_); }

  context* state_;
  mutable typename Set::template cells<T, 0> cells_;
};

template <class Set, class T, int Length>
class private_array {
public:
  using value_type = T;
  using context = typename Set::context;

  template <class Raw>
  BERTH_DETAIL_INLINE private_array(context& state, const Raw& initial)
      : state_(&state), cells_(Set::template declare<T, Length>(state, initial)) {}

  /// Makes a new array that starts with the other's values.
  BERTH_DETAIL_INLINE private_array(const private_array& other)
      : private_array(*other.state_, other[0].get().raw) {
    for (int i = 1; i < Length; ++i) {
      (*this)[i] = other[i];
    }
  }

  private_array& operator=(const private_array&) = delete;
  ~private_array() = default;

  template <operand_or_number Index>
  BERTH_DETAIL_INLINE auto operator[](const Index& index) {
    return at<T>(index);
  }

  template <operand_or_number Index>
  BERTH_DETAIL_INLINE auto operator[](const Index& index) const {
    return at<const T>(index);
  }

  static constexpr int size() { return Length; }

private:
  template <class Held, class Index>
  BERTH_DETAIL_INLINE auto at(const Index& index) const {
    const auto position = lift_index<Set>(Set::anchor_of(*state_), index);
    auto place = Set::template cell<T, Length>(*state_, cells_, position.raw);
    return element<Set, Held, spread::varying, decltype(place), false>{*state_, place};
  }

  context* state_;
  mutable typename Set::template cells<T, Length> cells_;
};

}  // namespace berth::detail
