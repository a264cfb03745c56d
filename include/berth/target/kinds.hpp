// Code generators, and the two that only hand over what the host compiler built.
#pragma once

#include <berth/ir/function.hpp>
#include <berth/target/artifact.hpp>
#include <berth/target/target.hpp>

#include <string_view>
#include <type_traits>

namespace berth {

/// Specialized for each code generator:
///   static artifact compile(const ir::module&, const target&);
template <class Kind>
struct kind_traits;

namespace kinds {

struct native {
  static constexpr std::string_view name = "native";
  static constexpr bool takes_native_code = true;
};

struct checked_lane {
  static constexpr std::string_view name = "checked_lane";
  static constexpr bool takes_checked_code = true;
};

}  // namespace kinds

template <>
struct kind_traits<kinds::native> {
  static artifact compile(const ir::module&, const target&) { return {}; }
};

template <>
struct kind_traits<kinds::checked_lane> : kind_traits<kinds::native> {};

namespace detail {

template <class Kind>
concept takes_native_code = Kind::takes_native_code;

template <class Kind>
concept takes_checked_code = Kind::takes_checked_code;

/// Its generator has nothing to add to what the host compiler built.
template <class Kind>
concept is_host_kind =
    std::is_same_v<Kind, kinds::native> || std::is_same_v<Kind, kinds::checked_lane>;

}  // namespace detail
}  // namespace berth
