// Two code generators from outside the library. Both compile x + y as x - y - bias, so that it
// shows where they have been at work.
#pragma once

#include <berth/program/compile.hpp>
#include <berth/target/c_kind.hpp>

#include <optional>
#include <span>
#include <string_view>

namespace outside {

namespace graph = berth::graph;

/// Is called for each function, and leaves the rest to the device's ordinary target.
struct by_function {
  static constexpr std::string_view name = "by_function";
  static constexpr std::string_view device_type = "cpu";
  static constexpr bool is_external = true;
  static constexpr berth::attribute attributes[] = {{"bias", berth::attribute_type::number, "0"}};
};

/// Is a pass over the module, which makes it external, and builds its kernels too.
struct by_module {
  static constexpr std::string_view name = "by_module";
  static constexpr std::string_view device_type = "cpu";
  static constexpr berth::attribute attributes[] = {{"bias", berth::attribute_type::number, "0"},
                                                    {"level", berth::attribute_type::text, "-O1"}};
};

inline std::optional<graph::value_id> subtract_instead(graph::builder& out, const graph::node& old,
                                                       std::span<const graph::value_id> operands) {
  using berth::ops::operation;
  if (old.op != operation::add) return std::nullopt;
  const auto bias = static_cast<double>(berth::target::current().number("bias"));
  const graph::value_id difference = out.apply(operation::subtract, {operands[0], operands[1]});
  return out.apply(operation::subtract, {difference, out.fill({old.type.element, {}}, bias)});
}

}  // namespace outside

template <>
struct berth::kind_traits<outside::by_function> {
  static void lower_function(graph::function& own) {
    graph::rewrite(own, outside::subtract_instead);
  }
};

template <>
struct berth::kind_traits<outside::by_module> {
  static void lower_module(graph::module& all) {
    for (graph::function& each : all.functions) {
      if (each.toolchain == outside::by_module::name)
        graph::rewrite(each, outside::subtract_instead);
    }
  }

  /// It serves `c`, so it gives a shared object with that kind's entry point.
  static artifact compile(const ir::module& code, const target& own) {
    const target tool = target::of<kinds::c>().add("flags", own.get("level").value_or(""));
    return generate<kinds::c>(code.functions.front(), tool);
  }
};
