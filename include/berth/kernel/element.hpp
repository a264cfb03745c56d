// What `x[i]` gives: the value that was loaded there, and the place that a store goes to.
#pragma once

#include <berth/kernel/value.hpp>

#include <type_traits>

namespace berth::detail {

/// `T` is const in a const buffer. `InBuffer` is false in a private array.
template <class Set, class T, spread Spread, class Place, bool InBuffer = true>
class element : public operand_base {
public:
  using value_set = Set;
  using value_type = canonical_t<T>;
  using context = typename Set::context;
  static constexpr spread spreading = Spread;
  static constexpr bool in_buffer = InBuffer;

  /// Loads at once, so that a later store cannot change the value. An unused load is dropped.
  BERTH_DETAIL_INLINE element(context& state, const Place& place)
      : state_(&state), place_(place), loaded_(Set::template load<value_type>(state, place)) {}

  element(const element&) = default;
  ~element() = default;

  BERTH_DETAIL_INLINE void operator=(const element& other) && { store(other); }

  template <operand_or_number X>
  BERTH_DETAIL_INLINE void operator=(const X& x) && {
    store(x);
  }

  /// Once it has a name, it is a value like any other.
  template <class X>
  void operator=(const X&) const& {
    enforce(rules::immutable<never<X>>{});
  }

  BERTH_DETAIL_INLINE value<Set, value_type, Spread> get() const {
    return value<Set, value_type, Spread>{Set::template use<value_type>(*state_, place_, loaded_)};
  }

  BERTH_DETAIL_INLINE typename Set::anchor anchor() const { return Set::anchor_of(*state_); }

  BERTH_DETAIL_INLINE const Place& place_to_write() const {
    enforce(rules::writable<!std::is_const_v<T>>{});
    return place_;
  }

private:
  template <class X>
  BERTH_DETAIL_INLINE void store(const X& x) {
    Set::template store<value_type>(*state_, place_to_write(),
                                    lift<value_type, Set>(anchor(), x).raw);
  }

  context* state_;
  Place place_;
  decltype(Set::template load<value_type>(*state_, place_)) loaded_;
};

}  // namespace berth::detail
