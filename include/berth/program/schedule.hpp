// A compiled module as plain data: the storage and the commands of each function.
#pragma once

#include <berth/program/graph.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace berth::detail::compiled {

enum class role : std::uint8_t { argument, result, global, constant, temporary };

/// One contiguous block on one device. Memory planning has been done: a temporary holds many values
/// in turn, of any element type, and so may a result before it gets its own. A result therefore
/// overlaps nothing else. Arguments, constants and weights are only read.
struct storage {
  compiled::role role = role::temporary;
  int index = 0;  ///< Among the arguments, the results or the module's globals.
  int ordinal = 0;
  dimension bytes;
  std::shared_ptr<const io::array> data;  ///< Of a constant.
};

/// A view of a storage, or a scalar.
struct operand {
  int storage = -1;  ///< Negative for a scalar.
  scalar_type element = scalar_type::float32;

  // Of a view, in elements. The rank is at least 1, and only a view that is read has a stride of 0.
  dimension offset;
  std::vector<dimension> extents;
  std::vector<dimension> strides;

  // A scalar is `bits`, or else `size` as an int64.
  bool is_size = false;
  std::uint64_t bits = 0;
  dimension size;
};

enum class action : std::uint8_t {
  launch,  ///< `kernel` over `range`, with an operand for each of its parameters.
  copy,    ///< (from, to), on any two devices. Only a device with no kernels gets strided ones.
  fill,    ///< (to, scalar). `to` is contiguous.

  /// (inputs, result). If an `op_traits` takes `op`, the next `replaces` steps are passed over.
  offer,
};

/// `size` over `step`, rounded up.
struct range_axis {
  dimension size;
  std::int64_t step = 1;
};

/// An unknown that no argument has as a size, but that follows from those.
struct quotient {
  dimension unknown;
  range_axis value;
};

struct step {
  compiled::action action = action::launch;
  int ordinal = 0;
  std::vector<operand> operands;
  std::string origin;  ///< For errors, such as "matmul at model.cpp:12".

  int kernel = 0;
  std::vector<range_axis> range;

  ops::operation op = ops::operation::matmul;
  ops::options options;
  std::string toolchain;  ///< The library that must take an offer. If empty, the backend may.
  int replaces = 0;
};

/// The steps run in their order. Any may turn out to be empty.
struct function {
  std::string name;
  std::vector<placed_type> parameters;
  std::vector<placed_type> results;
  std::vector<dimension> not_negative;  ///< What a call's sizes must meet, besides their bounds.
  std::vector<quotient> quotients;
  std::vector<compiled::storage> storage;
  std::vector<step> steps;
};

/// What one run of a code generator made. That of the `c` kind holds many kernels.
struct unit {
  std::string target;  ///< Of the devices that run it, as `parse_target` takes it.
  std::string options;
  std::string source;  ///< Only if there is no binary.
  std::string binary;
};

struct entry {
  int unit = 0;
  std::string name;
  bool is_lowered = false;  ///< A group kernel whose code is that of an ordinary one.
};

struct kernel {
  ir::function code;           ///< What `reference` runs.
  std::vector<entry> entries;  ///< One for each target that it was compiled for.
};

struct program {
  std::vector<graph::global> globals;
  std::vector<function> functions;  ///< The exported ones. Calls are inlined.
  std::vector<kernel> kernels;
  std::vector<unit> units;

  /// Kinds whose kernels the devices are to interpret or generate at load, such as "interpreter".
  std::vector<std::string> late_kinds;
};

}  // namespace berth::detail::compiled
