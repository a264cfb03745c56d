// The data of constant nodes.
#pragma once

#include <berth/io/array.hpp>
#include <berth/kernel/cast.hpp>
#include <berth/kernel/operators.hpp>
#include <berth/program/graph.hpp>

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

namespace berth::detail {

/// An array of rank 0.
inline std::shared_ptr<const io::array> one_element(scalar_type type, std::uint64_t bits) {
  io::array made{type, {}};
  visit_type(type, [&]<class T>(T) { made.values<T>()[0] = from_bits<T>(bits); });
  return std::make_shared<const io::array>(std::move(made));
}

/// As berth::cast converts it, by way of float for the 16-bit floats.
template <Scalar T, class Number>
std::uint64_t bits_as(Number value) {
  if constexpr (storage_only<T> && !std::is_same_v<T, Number>) {
    return to_bits(berth::cast<T>(berth::cast<float>(value)));
  } else {
    return to_bits(berth::cast<T>(value));
  }
}

inline std::uint64_t bits_of_number(scalar_type type, double value) {
  return visit_type(type, [&]<class T>(T) { return bits_as<T>(value); });
}

inline std::uint64_t bits_at(const io::array& data, std::size_t position) {
  const std::byte* first = data.bytes().data() + position * size_of(data.type());
  return visit_type(data.type(), [&]<class T>(T) { return to_bits(read_scalar<T>(first)); });
}

/// Whether it is one number, whatever its shape.
inline bool is_fill(const graph::node& step) {
  return step.kind == graph::node_kind::constant && step.data->size() == 1;
}

/// It costs less to make again than to copy.
inline bool is_made_anywhere(const graph::node& step) {
  return step.kind == graph::node_kind::constant || step.kind == graph::node_kind::size;
}

}  // namespace berth::detail
