// A captured module as plain data: what passes and outside code generators work on.
#pragma once

#include <berth/io/array.hpp>
#include <berth/ir/function.hpp>
#include <berth/ops/operation.hpp>
#include <berth/program/tensor_type.hpp>

#include <cstdint>
#include <memory>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

namespace berth::graph {

/// The position of a node in its function. Operands come before their users.
using value_id = std::int32_t;

/// The ordinal of a value that has no device yet.
inline constexpr int open = -1;

enum class node_kind : std::uint8_t {
  parameter,  ///< The argument `index`. A function's parameters are its first nodes.
  constant,   ///< `data`. With one element, that fills any shape.
  size,       ///< `sizes[0]` as an int64 of rank 0.
  global,     ///< What the global `name` holds when the call begins.
  operation,  ///< `op` with `options`. A slice begins at `sizes[0]`; `type` gives all other sizes.
  kernel,     ///< `kernel` over the range `sizes`. Its values are taken by `result` nodes.
  call,       ///< The function `name`. Its values are taken by `result` nodes.
  result,  ///< (kernel or call). Result `index` of a call, or a kernel's written operand `index`.
  on,      ///< (value). It is computed on `ordinal`. Device planning removes these.
  copy,    ///< (value). From `source_ordinal` to `ordinal`.
};

struct source_line {
  std::string file;
  int line = 0;
};

/// As a default argument, `call_site where = {}` is the line of the caller.
struct call_site {
  call_site(std::source_location given = std::source_location::current()) : location(given) {}

  operator source_line() const { return {location.file_name(), static_cast<int>(location.line())}; }

  std::source_location location;
};

/// Values never change: a kernel that writes an operand gives a new value, and it is left to memory
/// planning to write in place. A kernel has an operand for each parameter, of rank 0 for a scalar.
struct node {
  node_kind kind = node_kind::operation;
  std::vector<value_id> operands;
  tensor_type type;  ///< It means nothing in a kernel or a call.
  int ordinal = open;
  source_line where;

  /// The kind of the target that must build it. If empty, the device's ordinary one does.
  std::string toolchain;

  /// Nodes with one number above 0 become one kernel, of which only the needed values are stored.
  int group = 0;

  /// Of a constant of zeros: nothing depends on its elements, so they need not be written.
  bool is_scratch = false;

  ops::operation op = ops::operation::add;
  ops::options options;
  int index = 0;
  int source_ordinal = open;
  std::string name;
  std::vector<dimension> sizes;
  std::shared_ptr<const io::array> data;
  std::shared_ptr<const ir::function> kernel;
};

/// The global `name` holds `value` once the call has ended.
struct update {
  std::string name;
  value_id value = 0;
};

struct function {
  std::string name;
  bool is_exported = true;
  int parameter_count = 0;
  std::vector<node> nodes;
  std::vector<value_id> results;
  std::vector<update> updates;

  /// As a node's, for a function that was outlined.
  std::string toolchain;
  source_line where;

  [[nodiscard]] const node& operator[](value_id id) const {
    return nodes[static_cast<std::size_t>(id)];
  }

  [[nodiscard]] node& operator[](value_id id) { return nodes[static_cast<std::size_t>(id)]; }

  [[nodiscard]] value_id size() const { return static_cast<value_id>(nodes.size()); }

  value_id add(node made) {
    nodes.push_back(std::move(made));
    return size() - 1;
  }
};

struct global {
  std::string name;
  tensor_type type;  ///< Its sizes are fixed.
  int ordinal = open;
  bool is_state = false;  ///< Calls may update it.

  /// If null, a weight is bound by name at load, and state begins as zeros.
  std::shared_ptr<const io::array> data;
};

/// What a typed parameter or global says of its ordinal: the name of its backend, such as "opencl".
/// `any_of` gives one for each of its backends, in their order.
struct device_hint {
  int ordinal = 0;
  std::string backend;
};

/// A function calls only those before it, and none that reads or updates state.
struct module {
  std::vector<global> globals;
  std::vector<function> functions;
  std::vector<device_hint> devices;
};

}  // namespace berth::graph
