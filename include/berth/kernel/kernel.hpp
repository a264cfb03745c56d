// A kernel: a name, and a body that one item runs.
#pragma once

#include <berth/kernel/rules.hpp>

#include <type_traits>

namespace berth {

// <berth/kernel/groups.hpp> defines these two.
template <int... Sizes>
struct group_t;

namespace detail {

template <class Body, class Shape>
struct grouped;

template <class Body>
inline constexpr bool is_grouped = false;

template <class Body, class Shape>
inline constexpr bool is_grouped<grouped<Body, Shape>> = true;

}  // namespace detail

struct fast_math_t {};

/// Lets devices fuse products into additions. Results then differ between devices in the last bits.
inline constexpr fast_math_t fast_math{};

/// `Body` is a generic lambda that captures nothing.
template <class Body, bool Exact = true>
class kernel {
public:
  using body = Body;
  static constexpr bool is_exact = Exact;

  /// `name` shows in errors and profiles. It is not copied: give a string literal.
  constexpr kernel(const char* name, Body) : name_(name) {}
  constexpr kernel(const char* name, fast_math_t, Body) : name_(name) {}

  /// A group kernel: its body runs once for each group of this shape.
  template <int... Sizes, class Own>
    requires std::is_same_v<Body, detail::grouped<Own, group_t<Sizes...>>>
  constexpr kernel(const char* name, group_t<Sizes...>, Own) : name_(name) {}

  template <int... Sizes, class Own>
    requires std::is_same_v<Body, detail::grouped<Own, group_t<Sizes...>>>
  constexpr kernel(const char* name, group_t<Sizes...>, fast_math_t, Own) : name_(name) {}

  [[nodiscard]] constexpr const char* name() const { return name_; }

private:
  static_assert(sizeof(detail::rules::no_capture < std::is_empty_v<Body> &&
                       std::is_default_constructible_v < Body >>) > 0);

  const char* name_;
};

template <class Body>
kernel(const char*, Body) -> kernel<Body, true>;

template <class Body>
kernel(const char*, fast_math_t, Body) -> kernel<Body, false>;

template <int... Sizes, class Body>
kernel(const char*, group_t<Sizes...>, Body)
    -> kernel<detail::grouped<Body, group_t<Sizes...>>, true>;

template <int... Sizes, class Body>
kernel(const char*, group_t<Sizes...>, fast_math_t, Body)
    -> kernel<detail::grouped<Body, group_t<Sizes...>>, false>;

}  // namespace berth
