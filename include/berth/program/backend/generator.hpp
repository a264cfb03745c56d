// A kind's code generator with its type erased, so that `compile` is no template on kinds.
#pragma once

#include <berth/program/graph.hpp>
#include <berth/target/kinds.hpp>

#include <span>
#include <string_view>

namespace berth::detail::compiled {

/// What `kind_traits` lacks is null.
struct generator {
  const kind_description* kind = nullptr;
  void (*lower_function)(graph::function&) = nullptr;
  void (*lower_module)(graph::module&) = nullptr;
  artifact (*generate)(const ir::function&, const target&) = nullptr;
  std::span<const ops::operation> lacks{};
};

template <Kind K>
constexpr generator generator_of() {
  using own = kind_traits<K>;
  constexpr bool lowers_functions = requires { &own::lower_function; };
  constexpr bool compiles = requires { &own::compile; };
  static_assert(compiles || declared_kind<K>::description.is_external,
                "berth: this kind's kind_traits have no compile, so it can only serve another "
                "target. Give the kind `static constexpr bool is_external = true`.");
  generator made{&declared_kind<K>::description};
  if constexpr (lowers_functions) made.lower_function = &own::lower_function;
  if constexpr (has_module_pass<K>) made.lower_module = &own::lower_module;
  if constexpr (compiles) made.generate = &berth::generate<K>;
  if constexpr (requires { K::lacks; }) made.lacks = K::lacks;
  return made;
}

inline const generator* find_generator(std::span<const generator> all, std::string_view kind) {
  for (const generator& each : all) {
    if (each.kind->name == kind) return &each;
  }
  return nullptr;
}

}  // namespace berth::detail::compiled
