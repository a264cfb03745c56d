// Lets a function take a `berth::module` or a `graph::module`, and include only the second.
#pragma once

#include <berth/program/graph.hpp>

#include <concepts>

namespace berth::detail {

template <class M>
concept has_graph = std::same_as<M, graph::module> || requires(const M& captured) {
  { captured.graph() } -> std::same_as<const graph::module&>;
};

template <has_graph M>
const graph::module& graph_of(const M& captured) {
  if constexpr (std::same_as<M, graph::module>) {
    return captured;
  } else {
    return captured.graph();
  }
}

}  // namespace berth::detail
