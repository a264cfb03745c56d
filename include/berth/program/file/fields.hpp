// The fields of a program's sections, in their order. docs/artifacts.md gives the same as tables.
#pragma once

#include <berth/program/schedule.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace berth::detail::compiled {

// One list serves the writer and the reader. `io(fields...)` moves each in its direction.

template <class T, class Record>
concept record_of = std::same_as<std::remove_const_t<T>, Record>;

void fields(auto& io, record_of<tensor_type> auto& each) {
  io(each.element, each.shape);
}

void fields(auto& io, record_of<placed_type> auto& each) {
  io(each.type, each.ordinal);
}

void fields(auto& io, record_of<graph::global> auto& each) {
  io(each.name, each.type, each.ordinal, each.is_state, each.data);
}

void fields(auto& io, record_of<storage> auto& each) {
  io(each.role, each.index, each.ordinal, each.bytes, each.data);
}

void fields(auto& io, record_of<operand> auto& each) {
  io(each.storage, each.element);
  if (each.storage >= 0) {
    io(each.offset, each.extents, each.strides);
  } else {
    io(each.is_size, each.bits, each.size);
  }
}

void fields(auto& io, record_of<range_axis> auto& each) {
  io(each.size, each.step);
}

void fields(auto& io, record_of<quotient> auto& each) {
  io(each.unknown, each.value);
}

void fields(auto& io, record_of<ops::options> auto& each) {
  io(each.axis, each.other_axis, each.epsilon, each.transpose_left, each.transpose_right,
     each.exact);
}

void fields(auto& io, record_of<step> auto& each) {
  io(each.action, each.ordinal, each.origin, each.operands);
  if (each.action == action::launch) io(each.kernel, each.range);
  if (each.action == action::offer) io(each.op, each.options, each.toolchain, each.replaces);
}

void fields(auto& io, record_of<function> auto& each) {
  io(each.name, each.parameters, each.results, each.not_negative, each.quotients, each.storage,
     each.steps);
}

void fields(auto& io, record_of<entry> auto& each) {
  io(each.unit, each.name, each.is_lowered);
}

void fields(auto& io, record_of<kernel> auto& each) {
  io(each.code, each.entries);
}

void fields(auto& io, record_of<unit> auto& each) {
  io(each.target, each.options, each.source, each.binary);
}

void fields(auto& io, record_of<program> auto& each) {
  io(each.globals, each.functions, each.kernels, each.units, each.late_kinds);
}

inline constexpr std::uint64_t program_version = 1;

// A reader refuses more than these, and so a writer does not write it.
inline constexpr std::size_t most_terms = 256;   ///< Of one dimension.
inline constexpr std::size_t most_factors = 16;  ///< Unknowns in one term.

}  // namespace berth::detail::compiled
