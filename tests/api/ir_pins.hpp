// The kernel IR, as a code generator uses it.
#pragma once

#include <berth/ir/function.hpp>
#include <berth/ir/interpret.hpp>
#include <berth/ir/lower_groups.hpp>
#include <berth/ir/print.hpp>
#include <berth/ir/verify.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "api/pins.hpp"

namespace pins::intermediate {

namespace ir = berth::ir;

inline void opcodes() {
  using enum ir::opcode;
  // clang-format off
  for (const ir::opcode code : {
           constant, scalar, index, extent, negate, invert, absolute, floor, ceil, rint, sqrt,
           add, subtract, multiply, divide, remainder, minimum, maximum, bit_and, bit_or, bit_xor,
           shift_left, shift_right, equal, not_equal, less, less_equal,
           fma, select, convert, reinterpret, load, load_or, get, store, atomic, variable, set,
           print, yield, when, otherwise, loop, repeat, exit_unless, end,
           item_index, shared, per_item, phase, shared_atomic, reduce}) {
    // clang-format on
    returns<std::string_view>(ir::name_of(code));
  }
  static_assert(ir::is_unary(negate) && ir::is_binary(less) && ir::is_pure(select));
  static_assert(ir::has_effect(store) && ir::touches_view(load) && ir::is_atomic(shared_atomic));
  static_assert(ir::opens_body(otherwise) && ir::closes_body(otherwise));
  static_assert(ir::declares(variable) && ir::has_value(loop));
}

inline void variants(std::uint8_t variant) {
  using update = ir::atomic_kind;
  for (const update kind : {update::add, update::minimum, update::maximum, update::exchange,
                            update::compare_exchange}) {
    returns<bool>(static_cast<update>(variant) == kind);
  }
  using fold = ir::reduction_kind;
  for (const fold kind : {fold::sum, fold::minimum, fold::maximum, fold::argmin, fold::argmax}) {
    returns<bool>(static_cast<fold>(variant) == kind);
  }
}

inline void instructions(const ir::function& kernel, ir::value_id id) {
  const ir::instruction& step = kernel[id];
  returns<ir::opcode>(step.code);
  returns<berth::scalar_type>(step.type);
  returns<std::uint8_t>(step.variant);
  returns<std::uint8_t>(step.operand_count);
  returns<std::int32_t>(step.parameter);
  returns<std::uint64_t>(step.immediate);
  returns<std::int32_t>(step.operand[ir::max_operands - 1]);
  returns<std::span<const ir::value_id>>(step.operands());

  const ir::parameter& given = kernel.parameter_of(step);
  returns<int>(given.rank);
  returns<berth::scalar_type>(given.type);
  returns<std::int64_t>(given.element_size);
  returns<bool>(given.is_strided);
  returns<int>(given.position);
}

inline void functions(const ir::module& code, const berth::launch_range& range,
                      std::span<const berth::host_argument> arguments) {
  const ir::function& kernel = code.functions.front();
  returns<std::string>(kernel.name);
  returns<int>(kernel.rank);
  returns<bool>(kernel.fast_math);
  returns<ir::list<ir::parameter>>(kernel.parameters);
  returns<ir::list<ir::instruction>>(kernel.body);
  returns<ir::list<std::string>>(kernel.formats);
  returns<bool>(kernel.has_groups());
  const ir::group_shape group = kernel.group;
  returns<int>(group.rank);
  returns<std::int64_t>(group.rows * group.columns - group.size());

  ir::verify(kernel);
  ir::interpret(kernel, range, arguments);
  returns<ir::function>(ir::lower_groups(kernel));
  returns<std::string>(ir::to_string(kernel));
}

inline void lists(ir::list<ir::instruction> body, ir::list<ir::instruction> spare) {
  returns<std::size_t>(body.size());
  returns<bool>(body.empty());
  returns<ir::instruction*>(body.data());
  returns<bool>(body.begin() == body.end());
  body[0] = body.back();
  body.reserve(2);
  body.resize(1);
  body.push_back({});
  body.pop_back();
  body.swap(spare);
  body.clear();
}

}  // namespace pins::intermediate
