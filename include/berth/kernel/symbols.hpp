// The set of values that computes nothing, and writes down each operation as IR.
#pragma once

#include <berth/core/extent.hpp>
#include <berth/ir/builder.hpp>
#include <berth/kernel/value.hpp>

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace berth::detail {

/// It carries its builder, since a thread_local one would differ between shared libraries.
struct symbol {
  builder* out;
  ir::value_id id;
};

/// The operations of a trace that need no C++ type. Each is compiled once, and not for each kernel.
struct symbol_writer {
  /// An element of a view, a variable, or an element of a private or shared array.
  struct place {
    bool is_cell;
    int parameter;
    std::uint64_t field_offset;
    int count;
    ir::value_id operands[max_rank];
  };

  static symbol write(builder* out, const ir::instruction& step,
                      std::initializer_list<ir::value_id> operands) {
    return {out, out->add(step, operands.begin(), operands.size())};
  }

  BERTH_DETAIL_COLD static symbol leaf(builder* out, ir::opcode code, scalar_type type,
                                       std::uint64_t immediate, int parameter = -1) {
    return write(out, {.code = code, .type = type, .parameter = parameter, .immediate = immediate},
                 {});
  }

  BERTH_DETAIL_COLD static symbol operation(ir::opcode code, scalar_type type, symbol a) {
    return write(a.out, {code, type}, {a.id});
  }

  BERTH_DETAIL_COLD static symbol operation(ir::opcode code, scalar_type type, symbol a, symbol b) {
    return write(a.out, {code, type}, {a.id, b.id});
  }

  BERTH_DETAIL_COLD static symbol operation(ir::opcode code, scalar_type type, symbol a, symbol b,
                                            symbol c, std::uint8_t variant = 0) {
    return write(a.out, {code, type, variant}, {a.id, b.id, c.id});
  }

  BERTH_DETAIL_COLD static void marker(builder* out, ir::opcode code) { write(out, {code}, {}); }

  /// An instruction whose operands are the place's indices and then `more`.
  BERTH_DETAIL_COLD static symbol access(builder* out, ir::opcode code, scalar_type type,
                                         const place& at, std::initializer_list<ir::value_id> more,
                                         std::uint8_t variant = 0) {
    ir::value_id operands[ir::max_operands]{};
    std::size_t count = 0;
    // A cell's index comes last, so that `set` has its value in one position either way.
    const int leading = at.is_cell ? 1 : at.count;
    for (int i = 0; i < leading; ++i) {
      operands[count++] = at.operands[i];
    }
    for (const ir::value_id id : more) {
      operands[count++] = id;
    }
    if (leading < at.count) operands[count++] = at.operands[1];
    const ir::instruction step{code, type, variant, 0, at.parameter, at.field_offset};
    return {out, out->add(step, operands, count)};
  }

  BERTH_DETAIL_COLD static void print_values(builder* out, const char* format,
                                             std::initializer_list<ir::value_id> values) {
    if (gaps_in(format) != values.size())
      out->refuse("needs one {} in k.print's format for each value");
    write(out, {.code = ir::opcode::print, .immediate = out->add_format(format)}, values);
  }
};

struct symbols : private symbol_writer {
  template <class T, spread>
  using raw = symbol;

  using anchor = builder*;
  using context = builder;

  static constexpr bool is_packed = false;

  static anchor anchor_of(symbol value) { return value.out; }
  static anchor anchor_of(context& state) { return &state; }

  template <class T>
  static symbol constant(anchor out, T number) {
    return leaf(out, ir::opcode::constant, scalar_type_of<T>, to_bits(number));
  }

  template <unary Op, class T>
  static symbol apply(symbol a) {
    return operation(opcode_of(Op), scalar_type_of<T>, a);
  }

  template <binary Op, class T>
  static symbol apply(symbol a, symbol b) {
    return operation(opcode_of(Op), scalar_type_of<binary_result<Op, T>>, a, b);
  }

  template <class T>
  static symbol fma(symbol a, symbol b, symbol c) {
    return operation(ir::opcode::fma, scalar_type_of<T>, a, b, c);
  }

  template <class T>
  static symbol select(symbol condition, symbol a, symbol b) {
    return operation(ir::opcode::select, scalar_type_of<T>, condition, a, b);
  }

  template <class T, class Function, class... Inputs>
  static symbol seldom(symbol condition, symbol usual, Function function, const Inputs&... inputs) {
    const symbol rare = function(inputs...).raw;
    return operation(ir::opcode::select, scalar_type_of<T>, condition, rare, usual, 1);
  }

  template <class To, class From>
  static symbol convert(symbol a) {
    return operation(ir::opcode::convert, scalar_type_of<To>, a);
  }

  template <class To, class From>
  static symbol reinterpret(symbol a) {
    return operation(ir::opcode::reinterpret, scalar_type_of<To>, a);
  }

  // Arguments

  template <int Axis, bool Last>
  static symbol index(context& state) {
    return leaf(&state, ir::opcode::index, scalar_type::int64, Axis);
  }

  template <class T>
  static symbol scalar(context& state, int slot) {
    return leaf(&state, ir::opcode::scalar, scalar_type_of<T>, 0, slot);
  }

  template <class T, int Rank, bool Strided>
  static int view(context&, int slot) {
    return slot;
  }

  BERTH_DETAIL_COLD static symbol extent(context& state, int view, int axis) {
    if (axis < 0 || axis >= state.kernel().parameters[static_cast<std::size_t>(view)].rank) {
      state.refuse("asks for the extent of an axis that its buffer lacks. Axes count from 0");
    }
    return leaf(&state, ir::opcode::extent, scalar_type::int64, to_bits(axis), view);
  }

  // Memory

  template <class... Indices>
  static place locate(context&, int view, Indices... indices) {
    return {false, view, 0, sizeof...(Indices), {indices.id...}};
  }

  static place field(place element, std::int64_t offset) {
    element.field_offset += to_bits(offset);
    return element;
  }

  template <class T>
  static symbol load(context& state, const place& at) {
    return access(&state, at.is_cell ? ir::opcode::get : ir::opcode::load, scalar_type_of<T>, at,
                  {});
  }

  template <class T>
  static symbol use(context&, const place&, symbol loaded) {
    return loaded;
  }

  template <class T, class... Indices>
  static symbol load_or(context& state, int view, symbol fallback, Indices... indices) {
    const place at = locate(state, view, indices...);
    return access(&state, ir::opcode::load_or, scalar_type_of<T>, at, {fallback.id});
  }

  template <class T>
  static void store(context& state, const place& at, symbol stored) {
    const ir::opcode code = at.is_cell ? ir::opcode::set : ir::opcode::store;
    access(&state, code, scalar_type_of<T>, at, {stored.id});
  }

  template <atomic Op, class T>
  static symbol update(context& state, const place& at, symbol operand, symbol expected) {
    constexpr auto variant = static_cast<std::uint8_t>(Op);
    const ir::opcode code = at.is_cell ? ir::opcode::shared_atomic : ir::opcode::atomic;
    if constexpr (Op == atomic::compare_exchange) {
      return access(&state, code, scalar_type_of<T>, at, {operand.id, expected.id}, variant);
    } else {
      return access(&state, code, scalar_type_of<T>, at, {operand.id}, variant);
    }
  }

  // Variables and private arrays

  template <class T, int Length>
  using cells = symbol;

  template <class T, int Length>
  static symbol declare(context& state, symbol initial) {
    return write(&state,
                 {.code = ir::opcode::variable, .type = scalar_type_of<T>, .immediate = Length},
                 {initial.id});
  }

  template <class T, int Length, class... Index>
  static place cell(context&, symbol variable, Index... index) {
    return {true, -1, 0, 1 + sizeof...(Index), {variable.id, index.id...}};
  }

  // Control

  template <class Then, class Otherwise>
  static void when(context& state, symbol condition, Then& then, Otherwise& otherwise) {
    operation(ir::opcode::when, scalar_type::boolean, condition);
    then();
    if constexpr (!std::is_same_v<Otherwise, no_body>) {
      marker(&state, ir::opcode::otherwise);
      otherwise();
    }
    marker(&state, ir::opcode::end);
  }

  template <class Body>
  static void loop(context& state, symbol begin, symbol end, const Body& body) {
    body(operation(ir::opcode::loop, scalar_type::int64, begin, end));
    marker(&state, ir::opcode::end);
  }

  template <class Condition, class Body>
  static void loop_while(context& state, const Condition& condition, Body& body) {
    marker(&state, ir::opcode::repeat);
    operation(ir::opcode::exit_unless, scalar_type::boolean, condition());
    body();
    marker(&state, ir::opcode::end);
  }

  template <class... T, class... Values>
  static void print(context& state, const char* format, Values... values) {
    print_values(&state, format, {values.id...});
  }

  template <class T>
  static void yield(context& state, reduction op, int slot, symbol result) {
    const auto variant = static_cast<std::uint8_t>(op);
    write(&state, {ir::opcode::yield, scalar_type_of<T>, variant, 0, slot}, {result.id});
  }
};

}  // namespace berth::detail
