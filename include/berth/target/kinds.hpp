// The built-in code generators' tags, and the trait that a generator specializes.
#pragma once

#include <berth/ir/function.hpp>
#include <berth/ir/lower_groups.hpp>
#include <berth/target/artifact.hpp>
#include <berth/target/target.hpp>

#include <string_view>
#include <type_traits>

namespace berth {

/// docs/targets.md says what the attributes mean. The generators of `c`, `opencl` and `cuda` are in
/// headers of their own.
namespace kinds {

struct native {
  static constexpr std::string_view name = "native";
  static constexpr std::string_view device_type = "cpu";
  static constexpr bool takes_native_code = true;
  static constexpr bool takes_groups = true;
};

struct checked_lane {
  static constexpr std::string_view name = "checked_lane";
  static constexpr std::string_view device_type = "reference";
  static constexpr bool takes_checked_code = true;
  static constexpr bool takes_groups = true;
};

struct interpreter {
  static constexpr std::string_view name = "interpreter";
  static constexpr std::string_view device_type = "cpu";
};

struct c {
  static constexpr std::string_view name = "c";
  static constexpr std::string_view device_type = "cpu";
  static constexpr attribute attributes[] = {
      {"compiler", attribute_type::text, "cc"},      {"flags", attribute_type::list},
      {"output", attribute_type::text, "shared"},    {"keep", attribute_type::text},
      {"time_limit", attribute_type::number, "120"},
  };
};

struct opencl {
  static constexpr std::string_view name = "opencl";
  static constexpr bool takes_groups = true;
  static constexpr attribute attributes[] = {
      {"model", attribute_type::text},
      {"exact_division", attribute_type::flag, "true"},
  };
};

struct cuda {
  static constexpr std::string_view name = "cuda";
  static constexpr bool takes_groups = true;
  static constexpr attribute attributes[] = {
      {"arch", attribute_type::text, "sm_75"},
      {"libs", attribute_type::list},
      {"max_threads", attribute_type::number, "1024"},
      {"nvrtc", attribute_type::number, "0"},
  };
};

}  // namespace kinds

template <>
struct kind_traits<kinds::native> {
  static artifact compile(const ir::module&, const target&) { return {}; }
};

template <>
struct kind_traits<kinds::checked_lane> : kind_traits<kinds::native> {};

template <>
struct kind_traits<kinds::interpreter> : kind_traits<kinds::native> {};

namespace detail {

template <class K>
concept takes_native_code = K::takes_native_code;

template <class K>
concept takes_checked_code = K::takes_checked_code;

template <class K>
concept takes_groups = K::takes_groups;

/// Its generator has nothing to add to what the host compiler built.
template <class K>
concept is_host_kind = std::is_same_v<K, kinds::native> || std::is_same_v<K, kinds::checked_lane>;

/// A kind that wraps another names that as its `generator`.
template <class K>
struct generator_for {
  using type = K;
};

template <class K>
  requires requires { typename K::generator; }
struct generator_for<K> : generator_for<typename K::generator> {};

/// A kind with no name has no targets of its own, and takes any.
template <class K>
target as_target_of(const target& wanted) {
  if constexpr (Kind<K>) {
    return wanted.kind() == K::name ? wanted.completed_by(target::of<K>()) : target::of<K>();
  } else {
    return wanted;
  }
}

}  // namespace detail

/// Runs a kind's code generator on one kernel, with `wanted` as the current target. A target of
/// another kind, or of none, stands for the kind's defaults. Unless the kind `takes_groups`, it
/// is given a group kernel as an ordinary one.
template <class K>
BERTH_DETAIL_COLD artifact generate(const ir::function& kernel, const target& wanted = {}) {
  static_assert(
      requires { sizeof(kind_traits<K>); },
      "berth: this kind has no code generator. Include its header, such as "
      "<berth/target/c_kind.hpp>, or specialize berth::kind_traits for it.");
  const target::scope open{detail::as_target_of<K>(wanted)};
  ir::module code{{kernel}};
  if constexpr (!detail::takes_groups<K>) code.functions[0] = ir::lower_groups(kernel);
  artifact made = kind_traits<K>::compile(code, target::current());
  made.kernel = code.functions.front();
  made.target = target::current();
  return made;
}

}  // namespace berth
