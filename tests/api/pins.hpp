// What the pins share. They are compiled and never run: docs/compatibility.md says why.
#pragma once

#include <berth/berth.hpp>

#include <concepts>
#include <type_traits>

namespace pins {

using host = berth::affinity<0, berth::cpu>;
using other = berth::affinity<1, berth::reference>;
using many = berth::affinity<berth::dynamic, berth::cpu>;

/// The expression has this type, apart from const and references.
template <class Wanted, class Given>
  requires std::same_as<Wanted, std::remove_cvref_t<Given>>
void returns(Given&&) {}

}  // namespace pins
