// What the file of costs calls a timed function.
#pragma once

#include <berth/ir/canonical.hpp>
#include <berth/program/graph/constants.hpp>
#include <berth/program/graph/node_rules.hpp>
#include <berth/target/checksum.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace berth::detail::partitioning {

/// Equal for functions that differ only in names, source lines and the contents of tensors. Files
/// hold it, so it rests on no enumerator's number, and on no text that is meant for people.
inline std::uint64_t fingerprint(const graph::function& sample) {
  std::string all;
  const auto add_sizes = [&all](const std::vector<dimension>& sizes) {
    for (const dimension& size : sizes) {
      append(all, {size.most(), "x"});
    }
  };
  for (const graph::node& step : sample.nodes) {
    append(all, {graph::name_of(step.kind), " ", step.index, " ", name_of(step.type.element)});
    add_sizes(step.type.shape);
    append(all, {" ", step.ordinal, " ", step.toolchain, " "});
    add_sizes(step.sizes);
    if (step.kind == graph::node_kind::operation) {
      const ops::options& given = step.options;
      append(all, {ops::name_of(step.op), given.axis, " ", given.other_axis, " ",
                   int{given.transpose_left}, int{given.transpose_right}, int{given.exact}});
    }
    if (is_fill(step)) append(all, {bits_at(*step.data, 0), " ", int{step.is_scratch}});
    if (step.kernel) all += canonical_text(*step.kernel);
    for (const graph::value_id operand : step.operands) {
      append(all, {"%", operand});
    }
    all += '\n';
  }
  for (const graph::value_id id : sample.results) {
    append(all, {"%", id});
  }
  return checksum(all);
}

/// For people who read the file of costs, such as "add, relu: float[4]".
inline std::string summary(const graph::function& sample) {
  std::string names;
  for (const graph::node& step : sample.nodes) {
    if (computes(step)) append_listed(names, {step.kernel ? step.kernel->name : name_of(step.op)});
  }
  return text({names, ": ", sample.nodes.back().type.to_string()});
}

}  // namespace berth::detail::partitioning
