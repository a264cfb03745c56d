// A module as MLIR text, which IREE compiles. docs/mlir.md says what becomes of each part.
#pragma once

#include <berth/program/graph/graph_of.hpp>
#include <berth/program/mlir/function.hpp>
#include <berth/program/passes/frontend.hpp>

#include <algorithm>
#include <concepts>
#include <string>

namespace berth {
namespace detail {
namespace mlir {

inline bool names_a_device(const graph::module& given) {
  const auto is_placed = [](const auto& each) { return each.ordinal != graph::open; };
  const auto has_placed = [&](const graph::function& each) {
    return std::ranges::any_of(each.nodes, is_placed);
  };
  return std::ranges::any_of(given.globals, is_placed) ||
         std::ranges::any_of(given.functions, has_placed);
}

inline std::string global_line(const graph::module& all, const graph::global& each,
                               bool is_placed) {
  const std::string place = is_placed && each.ordinal != graph::open
                                ? text({" {stream.affinity = ", promise(each.ordinal), "}"})
                                : "";
  const std::string contents =
      each.data || each.is_state
          ? dense(each.data.get(), each.type)
          : text({"#flow.parameter.named<\"model\"::", string_literal(each.name),
                  "> : ", spelling(each.type)});
  return text({"  util.global private ", each.is_state ? "mutable " : "",
               global_symbol(all, each.name), place, " = ", contents, "\n"});
}

}  // namespace mlir

BERTH_DETAIL_ROOT std::string mlir_text(const graph::module& given) {
  const bool is_placed = mlir::names_a_device(given);
  const graph::module planned = run_frontend(given, {.pipeline = "plan-devices"});
  std::string out = "module @module {\n";
  for (const graph::global& each : planned.globals) {
    out += mlir::global_line(planned, each, is_placed);
  }
  for (const graph::function& each : planned.functions) {
    const auto before = std::ranges::find(given.functions, each.name, &graph::function::name);
    out += mlir::function_writer{planned, each, *before, is_placed}.write();
  }
  return out + "}\n";
}

}  // namespace detail

/// Takes a `berth::module` or a `graph::module`. Throws `errc::unsupported`, with its name and
/// source line, for a kernel of the user's own.
template <detail::has_graph Module>
std::string export_mlir(const Module& captured) {
  return detail::mlir_text(detail::graph_of(captured));
}

}  // namespace berth
