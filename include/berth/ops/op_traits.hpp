// The hook by which hardware or a vendor's library claims one of the library's operations.
// docs/op-traits.md states the contract.
#pragma once

#include <berth/core/element.hpp>
#include <berth/core/layout.hpp>
#include <berth/ops/operation.hpp>
#include <berth/target/target.hpp>

#include <cstddef>
#include <span>
#include <type_traits>

namespace berth {

struct op_operand {
  scalar_type element;
  berth::layout view;
};

/// One use of an operation, without its memory.
///
/// A matmul always has four axes in each operand: two of the batch, rows and columns. Transposes
/// and broadcasts are in the strides, and a vector is one row or one column.
struct op_case {
  ops::operation op = ops::operation::matmul;
  ops::options options{};
  std::span<const op_operand> operands;   ///< The inputs, and then the result.
  const berth::target* target = nullptr;  ///< The device's. `op_traits` never see null.
};

/// The result has elements. In a matmul, so have the inputs, and it overlaps neither.
template <class Memory>
struct op_call : op_case {
  std::span<Memory* const> memory;  ///< One for each operand, whose view lies within it.

  /// For a library on the host or on CUDA: the address of an operand's first element.
  template <class T>
  [[nodiscard]] T* data(std::size_t operand) const
    requires std::is_void_v<Memory>
  {
    void* const first = static_cast<std::byte*>(memory[operand]) + operands[operand].view.offset;
    return static_cast<T*>(first);
  }
};

/// A specialization for a backend has:
///
///     static bool supports(const op_case&);
///     void run(device&, const op_call<memory>&);
///
/// One for a library, which is any other type, has:
///
///     static constexpr std::string_view name;
///     using backend = ...;
///     static void open();                           // optional: throws if the library is missing
///     static bool supports(const op_case&);
///     void run(const op_call<void>&);               // on cuda and opencl, the queue comes first
///
/// Each device makes one object of it before the first `run`, and keeps that until it closes.
template <class BackendOrLibrary, ops::operation Op>
struct op_traits;

}  // namespace berth
