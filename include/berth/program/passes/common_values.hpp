// Computes equal values once.
#pragma once

#include <berth/ir/usage.hpp>
#include <berth/program/graph/constants.hpp>
#include <berth/program/graph/per_value.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

namespace berth::detail {

inline std::string_view bytes_of_constant(const graph::node& step) {
  if (!step.data) return {};
  return {reinterpret_cast<const char*>(step.data->bytes().data()), step.data->bytes().size()};
}

/// Constants are compared by their bits, so 0 is not -0.
inline bool are_same_value(const graph::node& a, const graph::node& b) {
  const auto fields = [](const graph::node& x) {
    return std::tie(x.kind, x.op, x.operands, x.ordinal, x.source_ordinal, x.index, x.options,
                    x.type, x.sizes, x.name, x.toolchain);
  };
  return fields(a) == fields(b) && bytes_of_constant(a) == bytes_of_constant(b);
}

inline std::uint64_t hash_of_value(const graph::node& step) {
  const std::hash<std::string_view> of_text;
  std::uint64_t hash = mixed(of_text(step.name), of_text(bytes_of_constant(step)));
  for (const int word : {static_cast<int>(step.kind), static_cast<int>(step.op), step.ordinal,
                         step.index, step.options.axis, static_cast<int>(step.type.element)}) {
    hash = mixed(hash, to_bits(word));
  }
  for (const graph::value_id id : step.operands) {
    hash = mixed(hash, to_bits(id));
  }
  for (const std::vector<dimension>* sizes : {&step.type.shape, &step.sizes}) {
    for (const dimension& size : *sizes) {
      for (const dimension::term& part : size.terms()) {
        hash = mixed(hash, to_bits(part.factor));
      }
    }
  }
  return hash;
}

/// Kernels and calls may print. A filled tensor is mostly there for a kernel to write, and sharing
/// it would cost a copy.
inline bool may_be_shared(const graph::node& step) {
  if (step.is_scratch || (is_fill(step) && step.type.rank() > 0)) return false;
  return step.kind != graph::node_kind::kernel && step.kind != graph::node_kind::call;
}

inline void merge_common_values(graph::function& whole) {
  std::unordered_multimap<std::uint64_t, graph::value_id> seen;
  remake_nodes(whole, [&](graph::node& step, graph::value_id) {
    if (!may_be_shared(step)) return whole.add(std::move(step));
    const std::uint64_t hash = hash_of_value(step);
    for (auto [each, end] = seen.equal_range(hash); each != end; ++each) {
      if (are_same_value(whole[each->second], step)) return each->second;
    }
    return seen.emplace(hash, whole.add(std::move(step)))->second;
  });
}

}  // namespace berth::detail
