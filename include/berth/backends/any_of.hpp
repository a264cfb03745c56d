// A backend that is chosen when the executor binds.
#pragma once

#include <berth/runtime/backend.hpp>

namespace berth {

/// The one that the URI names, or else the first that has a device left.
template <class... Backends>
struct any_of {};

template <class First, class... Rest>
struct backend_traits<any_of<First, Rest...>> {
  using alternatives = backend_list<First, Rest...>;
};

}  // namespace berth
