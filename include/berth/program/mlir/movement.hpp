// The operations that only move elements.
#pragma once

#include <berth/program/graph.hpp>
#include <berth/program/mlir/tensors.hpp>

#include <span>
#include <string>
#include <utility>

namespace berth::detail::mlir {

inline scalar_value first_element(std::span<const scalar_value> elements) {
  return elements[0];
}

/// By way of a vector, or of rank 0 for one element. `tensor.reshape` can crash IREE 3.14.
inline value reshape(tensors& t, value x, const tensor_type& to) {
  if (to.size() == 0) return t.empty(to);
  tensor_type flat{to.element, {to.size()}};
  if (to.size() == 1) flat.shape.clear();
  const auto joined_axes = [&flat](const tensor_type& type) {
    std::string axes;
    for (const int axis : every_axis(type.rank())) {
      append_listed(axes, {axis});
    }
    return flat.rank() == 0 ? "[]" : text({"[[", axes, "]]"});
  };
  if (x.type != flat) {
    x = t.define(flat, {"tensor.collapse_shape ", x.name, " ", joined_axes(x.type), " : ",
                        spelling(x.type), " into ", spelling(flat)});
  }
  if (to == flat) return x;
  std::string sizes;
  for (const dimension& axis : to.shape) {
    append_listed(sizes, {t.number_or_index(axis)});
  }
  return t.define(to, {"tensor.expand_shape ", x.name, " ", joined_axes(to), " output_shape [",
                       sizes, "] : ", spelling(flat), " into ", spelling(to)});
}

inline value transpose(tensors& t, const value& x, const graph::node& node) {
  walk loops = every_axis(x.type.rank());
  std::swap(loops[static_cast<std::size_t>(node.options.axis)],
            loops[static_cast<std::size_t>(node.options.other_axis)]);
  return t.map(node.type, {{&x, loops}}, first_element);
}

inline value slice(tensors& t, const value& x, const graph::node& node) {
  const auto along = static_cast<std::size_t>(node.options.axis);
  const dimension& begin = node.sizes[0];
  const dimension& length = node.type.shape[along];
  for (const dimension& part : {begin, length, x.type.shape[along] - begin - length}) {
    if (part.is_fixed()) continue;
    const std::string found = t.index(part);
    t.require("sge", found, t.index(0),
              text({"a slice leaves its tensor, since ", part.to_string(), " is negative"}));
  }
  std::string offsets;
  std::string sizes;
  std::string strides;
  for (std::size_t axis = 0; axis < x.type.shape.size(); ++axis) {
    append_listed(offsets, {t.number_or_index(axis == along ? begin : 0)});
    append_listed(sizes, {t.number_or_index(node.type.shape[axis])});
    append_listed(strides, {1});
  }
  return t.define(node.type, {"tensor.extract_slice ", x.name, "[", offsets, "] [", sizes, "] [",
                              strides, "] : ", spelling(x.type), " to ", spelling(node.type)});
}

inline value concatenate(tensors& t, std::span<const value> parts, const graph::node& node) {
  std::string names;
  std::string types;
  for (const value& part : parts) {
    append_listed(names, {part.name});
    append_listed(types, {spelling(part.type)});
  }
  return t.define(node.type, {"tensor.concat dim(", node.options.axis, ") ", names, " : (", types,
                              ") -> ", spelling(node.type)});
}

inline value gather(tensors& t, const value& table, const value& indices, const graph::node& node) {
  using enum ir::opcode;
  const int along = node.options.axis;
  const int added = indices.type.rank() - 1;
  const dimension& rows = table.type.shape[static_cast<std::size_t>(along)];
  if ((1 - rows).most() > 0) {
    const std::string spare = t.index((rows - 1) * node.type.size());
    t.require("sge", spare, t.index(0), "a gather takes from an empty axis");
  }
  const scalar_value last = t.as_integer(t.index(rows - 1));
  walk loops = every_axis(indices.type.rank());
  for (int& loop : loops) {
    loop += along;
  }
  return t.map(node.type, {{&indices, loops}}, [&](std::span<const scalar_value> x) {
    scalar_value row = t.math.convert(x[0], scalar_type::int64);
    if (is_signed_integer(x[0].type)) row = t.math.binary(maximum, row, 0);
    row = t.math.call("arith.minui", row, last);
    std::string at;
    for (int axis = 0; axis < table.type.rank(); ++axis) {
      const int loop = axis < along ? axis : axis + added;
      append_listed(at, {axis == along ? t.as_index(row) : t.position(loop)});
    }
    return t.element_at(table, at);
  });
}

}  // namespace berth::detail::mlir
