// A kernel: a name, and a body that one item runs.
#pragma once

#include <berth/kernel/rules.hpp>

#include <type_traits>

namespace berth {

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

}  // namespace berth
