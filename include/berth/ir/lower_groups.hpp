// Turns a group kernel into an ordinary one, whose item does the work of a whole group.
#pragma once

#include <berth/ir/builder.hpp>
#include <berth/ir/function.hpp>
#include <berth/ir/groups.hpp>

#include <cstdint>
#include <initializer_list>

namespace berth::detail {

/// A phase becomes a loop for each axis of the group, and what the group owns private arrays.
class group_lowering {
public:
  group_lowering(const ir::function& kernel, ir::function& lowered)
      : kernel_(kernel), out_(lowered) {}

  BERTH_DETAIL_COLD void run() {
    list<ir::opcode> open;
    for (const ir::instruction& original : kernel_.body) {
      ir::instruction step = original;
      for (int i = 0; i < step.operand_count; ++i) {
        step.operand[i] = renamed_.data()[step.operand[i]];
      }
      if (ir::closes_body(step.code)) {
        if (open.back() == ir::opcode::phase && kernel_.group.rank == 2) close();
        open.pop_back();
      }
      if (ir::opens_body(step.code)) open.push_back(step.code);
      renamed_.push_back(lower(step, kernel_[original.operand[0]]));
    }
  }

private:
  using id = ir::value_id;
  using enum ir::opcode;
  static constexpr scalar_type position = scalar_type::int64;

  /// `place` is its first operand, as that was declared.
  BERTH_DETAIL_COLD id lower(ir::instruction step, const ir::instruction& place) {
    switch (step.code) {
      case item_index: return indices_[step.immediate];
      case shared: return array(step, number(0, step.type));
      case per_item: return array(step, step.operand[0]);
      case phase: return begin_phase(!has_shared_atomics(renamed_.size()));
      case shared_atomic: return update(step);
      case reduce: return fold(step);
      default: break;
    }
    if ((step.code == get || step.code == set) && place.code == per_item) {
      // Neighbouring items have neighbouring cells, which suits a vectorizing compiler.
      if (place.immediate == 0) step.operand[step.operand_count++] = number(0);
      id& at = step.operand[step.operand_count - 1];
      at = scaled_sum(at, kernel_.group.size(), item_);
    }
    const std::size_t count = step.operand_count;
    step.operand_count = 0;
    return out_.add(step, step.operand, count);
  }

  BERTH_DETAIL_COLD id write(ir::opcode code, scalar_type type, std::initializer_list<id> operands,
                             std::uint64_t immediate = 0) {
    return out_.add({.code = code, .type = type, .immediate = immediate}, operands.begin(),
                    operands.size());
  }

  id number(std::int64_t bits, scalar_type type = position) {
    return write(constant, type, {}, to_bits(bits));
  }

  BERTH_DETAIL_COLD id scaled_sum(id a, std::int64_t scale, id b) {
    return write(add, position, {write(multiply, position, {a, number(scale)}), b});
  }

  BERTH_DETAIL_COLD id count_to(std::int64_t count, bool is_independent = false) {
    const id bounds[] = {number(0), number(count)};
    return out_.add({loop, position, static_cast<std::uint8_t>(is_independent)}, bounds, 2);
  }

  void close() { write(end, scalar_type::boolean, {}); }

  id array(const ir::instruction& declaration, id initial) {
    return write(variable, declaration.type, {initial}, cells_of(declaration, kernel_.group));
  }

  /// In the phase that begins at `at`.
  [[nodiscard]] BERTH_DETAIL_COLD bool has_shared_atomics(std::size_t at) const {
    while (++at < kernel_.body.size() && kernel_.body[at].code != phase) {
      if (kernel_.body[at].code == shared_atomic) return true;
    }
    return false;
  }

  BERTH_DETAIL_COLD id begin_phase(bool is_independent) {
    const ir::group_shape& group = kernel_.group;
    if (group.rank == 2) indices_[0] = count_to(group.rows);
    item_ = indices_[group.rank - 1] = count_to(group.columns, is_independent);
    if (group.rank == 2) item_ = scaled_sum(indices_[0], group.columns, item_);
    return item_;
  }

  /// No other item runs meanwhile.
  BERTH_DETAIL_COLD id update(const ir::instruction& step) {
    const id at = step.operand[step.operand_count - 1];
    const id old = write(get, step.type, {step.operand[0], at});
    const auto kind = static_cast<ir::atomic_kind>(step.variant);
    id stored = step.operand[1];
    if (kind == ir::atomic_kind::compare_exchange) {
      const scalar_type bits = size_of(step.type) == 4 ? scalar_type::uint32 : scalar_type::uint64;
      const id is_expected =
          write(equal, scalar_type::boolean,
                {write(reinterpret, bits, {old}), write(reinterpret, bits, {step.operand[2]})});
      stored = write(select, step.type, {is_expected, stored, old});
    } else if (kind != ir::atomic_kind::exchange) {
      const ir::opcode extreme = kind == ir::atomic_kind::minimum ? minimum : maximum;
      stored = write(kind == ir::atomic_kind::add ? add : extreme, step.type, {old, stored});
    }
    write(set, step.type, {step.operand[0], stored, at});
    return old;
  }

  BERTH_DETAIL_COLD id fold(const ir::instruction& step) {
    const scalar_type type = step.type;
    const ir::opcode combine = opcode_of(operation_of(static_cast<reduction>(step.variant)));
    std::int64_t count = kernel_.group.size();
    const id parts = write(variable, type, {number(0, type)}, to_bits(count));
    const id item = count_to(count);
    write(set, type, {parts, write(get, type, {step.operand[0], item}), item});
    close();
    for (std::int64_t distance = first_fold(count); distance > 0; count = distance, distance /= 2) {
      const id near_part = count_to(count - distance);
      const id far_part = write(add, position, {near_part, number(distance)});
      const id both =
          write(combine, type,
                {write(get, type, {parts, near_part}), write(get, type, {parts, far_part})});
      write(set, type, {parts, both, near_part});
      close();
    }
    return write(get, type, {parts, number(0)});
  }

  const ir::function& kernel_;
  builder out_;
  list<id> renamed_;

  // In the current phase: the item's indices, and its number in row-major order.
  id indices_[2]{};
  id item_ = 0;
};

}  // namespace berth::detail

namespace berth::ir {

/// A kernel without groups that takes the same parameters and range, and gives the same results.
BERTH_DETAIL_COLD inline function lower_groups(const function& kernel) {
  function lowered = kernel;
  if (!kernel.has_groups()) return lowered;
  lowered.group = {};
  lowered.body.clear();
  detail::group_lowering{kernel, lowered}.run();
  detail::canonicalize(lowered);
  return lowered;
}

}  // namespace berth::ir
