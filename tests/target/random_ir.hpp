// Seeded random IR, with every instruction and type, and values of every shape across SIMD lanes.
#pragma once

#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "target/c_harness.hpp"

namespace test {

inline const std::vector<scalar_type> computing_types{
    scalar_type::boolean, scalar_type::int8,    scalar_type::int16,  scalar_type::int32,
    scalar_type::int64,   scalar_type::uint8,   scalar_type::uint16, scalar_type::uint32,
    scalar_type::uint64,  scalar_type::float32, scalar_type::float64};

/// The unary and binary operations that a type has.
inline std::vector<opcode> operations_of(scalar_type type) {
  using enum opcode;
  std::vector<opcode> all{minimum, maximum, equal, not_equal, less, less_equal};
  if (type != scalar_type::boolean) {
    all.insert(all.end(), {negate, absolute, add, subtract, multiply, divide});
  }
  if (berth::detail::is_real(type)) {
    all.insert(all.end(), {floor, ceil, rint, sqrt});
  } else {
    all.insert(all.end(), {invert, bit_and, bit_or, bit_xor});
  }
  if (berth::detail::is_integer(type)) all.insert(all.end(), {remainder, shift_left, shift_right});
  return all;
}

/// The bits of small and large numbers alike.
inline std::uint64_t random_bits(std::mt19937_64& random, scalar_type type) {
  const auto bits = static_cast<std::int64_t>(random());
  const auto whole = static_cast<std::uint64_t>(bits >> random() % 64);
  if (!berth::detail::is_real(type) || random() % 8 == 0) {
    return berth::detail::truncated(whole, type);
  }
  return berth::detail::evaluate_convert(
      type, scalar_type::float64, berth::detail::to_bits(static_cast<double>(bits >> 52) / 8));
}

class random_kernel : ir_writer {
public:
  explicit random_kernel(unsigned seed) : random_(seed) {
    kernel.name = "random";
    kernel.rank = range.rank = 1 + static_cast<int>(seed % 4);
    const bool reduces = seed % 3 == 0;
    item_ = number(0);
    for (int axis = 0; axis < range.rank; ++axis) {
      const bool is_last = axis == range.rank - 1;
      const std::int64_t size = range.extents.data()[axis] =
          is_last ? 33 + below(40) : 1 + below(3);
      const std::int64_t origin = range.origin.data()[axis] = below(9) - 4;
      values_.push_back(index(axis));
      const value_id at = apply(opcode::subtract, {values_.back(), number(origin)});
      item_ = apply(opcode::add, {apply(opcode::multiply, {item_, number(size)}), at});
    }
    values_.push_back(item_);
    types_ = {scalar_type::int64, scalar_type::boolean, pick(computing_types),
              pick(computing_types), seed % 2 == 0 ? scalar_type::float32 : scalar_type::float64};
    for (const scalar_type type : types_) {
      add_views(type);
    }
    write_body(40, 0);
    for (const value_id variable : variables_) {
      store(read(variable));
    }
    for (int count = 0; reduces && count < 2; ++count) {
      yield();
    }
  }

  using ir_writer::kernel;
  berth::launch_range range{};
  std::vector<host_values> arguments;

private:
  static constexpr std::int64_t rows = 64;

  struct views {
    int input;
    int output;
  };

  std::int64_t below(std::size_t count) { return static_cast<std::int64_t>(random_() % count); }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices.data()[below(choices.size())];
  }

  int add_argument(scalar_type type, int rank, berth::detail::per_axis extents, std::int64_t count,
                   std::int64_t stride = 1) {
    arguments.push_back({{}, extents, stride});
    while (count-- > 0) {
      arguments.back().bits.push_back(random_bits(random_, type));
    }
    return parameter(type, rank, rank == 1 && (stride != 1 || below(3) == 0));
  }

  void add_views(scalar_type type) {
    const std::int64_t items = range.size();
    const auto stride = pick<std::int64_t>({1, 1, 1, -1, 2});
    const int input = add_argument(type, 1, {items}, stride == 2 ? 2 * items - 1 : items, stride);
    views_.push_back({input, add_argument(type, 2, {rows, items}, rows * items)});
    values_.push_back(access(opcode::load, input, {item_}));
    values_.push_back(access(opcode::scalar, add_argument(type, 0, {}, 1), {}));
    values_.push_back(constant(type, random_bits(random_, type)));
    declare(type);
  }

  [[nodiscard]] views views_of(scalar_type type) const {
    std::size_t at = 0;
    while (types_[at] != type) {
      ++at;
    }
    return views_[at];
  }

  /// Recent values are the likelier.
  value_id any(scalar_type type) {
    for (;;) {
      for (std::size_t at = values_.size(); at-- > 0;) {
        if (kernel[values_[at]].type == type && below(3) == 0) return values_[at];
      }
    }
  }

  value_id up_to_three() { return apply(opcode::bit_and, {any(scalar_type::int64), number(3)}); }

  /// Often a neighbour or a multiple of the item's number.
  value_id any_index() {
    if (below(3) == 0) return any(scalar_type::int64);
    const value_id base = below(4) == 0 ? any(scalar_type::int64) : item_;
    const auto how = pick<opcode>({opcode::add, opcode::add, opcode::subtract, opcode::multiply,
                                   opcode::shift_left, opcode::divide});
    const value_id by = number(below(5) - 1);
    return below(4) == 0 ? apply(how, {by, base}) : apply(how, {base, by});
  }

  void declare(scalar_type type) {
    const std::uint64_t length = below(3) == 0 ? 4 : 0;
    variables_.push_back(add({opcode::variable, type, 0, 0, -1, length}, {any(type)}));
  }

  value_id touch(opcode code, std::vector<value_id> operands) {
    const berth::ir::instruction variable = kernel[operands[0]];
    if (variable.immediate != 0) operands.push_back(up_to_three());
    return add({code, variable.type}, operands);
  }

  value_id read(value_id variable) { return touch(opcode::get, {variable}); }

  void store(value_id value) {
    access(opcode::store, views_of(kernel[value].type).output,
           {number(stores_++ % rows), item_, value});
  }

  value_id compute(scalar_type type) {
    const int input = views_of(type).input;
    switch (below(12)) {
      case 0: return access(opcode::load_or, input, {any_index(), any(type)});
      case 1: {
        const value_id raised = apply(opcode::maximum, {any_index(), number(0)});
        return access(opcode::load, input,
                      {apply(opcode::minimum, {raised, number(range.size() - 1)})});
      }
      case 2: return access(opcode::load, input, {item_});
      case 3: return add({opcode::convert, type}, {any(pick(types_))});
      case 4: return any_index();
      case 5: return read(pick(variables_));
      case 6: {
        const auto is_seldom = static_cast<std::uint8_t>(below(2));
        return add(
            {opcode::select, type, is_seldom},
            {any(scalar_type::boolean), apply(opcode::maximum, {any(type), any(type)}), any(type)});
      }
      default: break;
    }
    const opcode code = pick(operations_of(type));
    return berth::ir::is_unary(code) ? apply(code, {any(type)})
                                     : apply(code, {any(type), any(type)});
  }

  void write_body(int length, int depth) {
    while (length-- > 0) {
      const std::int64_t choice = below(depth < 3 ? 12 : 10);
      if (choice < 7) {
        values_.push_back(compute(pick(types_)));
        if (below(2) == 0) store(values_.back());
      } else if (choice < 9) {
        const value_id variable = pick(variables_);
        touch(opcode::set, {variable, any(kernel[variable].type)});
      } else if (choice == 9) {
        declare(pick(types_));
      } else {
        nest(depth + 1);
      }
    }
  }

  void write_scope(int depth, value_id also = -1) {
    const std::size_t values = values_.size();
    const std::size_t variables = variables_.size();
    if (also >= 0) values_.push_back(also);
    write_body(4, depth);
    values_.resize(values);
    variables_.resize(variables);
  }

  void nest(int depth) {
    constexpr scalar_type int64 = scalar_type::int64;
    const std::int64_t choice = below(4);
    if (choice < 2) {
      add({opcode::when}, {any(scalar_type::boolean)});
      write_scope(depth);
      if (choice == 0) add({opcode::otherwise});
      if (choice == 0) write_scope(depth);
    } else if (choice == 2) {
      const value_id begin = below(2) == 0 ? number(0) : any_index();
      const value_id end = apply(opcode::add, {begin, below(2) == 0 ? number(2) : up_to_three()});
      write_scope(depth, add({opcode::loop, int64}, {begin, end}));
    } else {
      const value_id left = add({opcode::variable, int64}, {up_to_three()});
      add({opcode::repeat});
      write_scope(depth + 1);
      add({opcode::exit_unless}, {apply(opcode::less, {number(0), read(left)})});
      touch(opcode::set, {left, apply(opcode::subtract, {read(left), number(1)})});
      write_scope(depth);
    }
    add({opcode::end});
  }

  void yield() {
    scalar_type type = pick(types_);
    if (type == scalar_type::boolean) type = scalar_type::int64;
    const auto op = static_cast<berth::ir::reduction_kind>(below(5));
    const int results = add_argument(type, 1, {1}, 1);
    kernel.parameters.back().is_strided = false;
    if (berth::detail::keeps_index(op)) kernel.parameters.back().element_size = 16;
    add({opcode::yield, type, static_cast<std::uint8_t>(op), 0, results}, {any(type)});
  }

  std::mt19937_64 random_;
  value_id item_ = 0;  ///< Counts from 0 in row-major order.
  std::int64_t stores_ = 0;
  std::vector<scalar_type> types_;
  std::vector<views> views_;
  std::vector<value_id> values_;
  std::vector<value_id> variables_;
};

}  // namespace test
