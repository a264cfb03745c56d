// Loads, stores and the accumulators of reductions in SIMD code. A lane that is off touches
// nothing.
#pragma once

#include <berth/target/c/lane_values.hpp>
#include <berth/target/emitter/memory.hpp>

#include <string>

namespace berth::detail {

/// Whether the lanes of an access may find their elements side by side.
inline bool may_be_run(const ir::function& kernel, const lane_shapes& shapes,
                       const ir::instruction& access) {
  const ir::parameter& view = kernel.parameter_of(access);
  const int axis = shapes.moving_axis(access);
  return access.code != ir::opcode::atomic && axis >= 0 &&
         (view.is_strided || axis == view.rank - 1) &&
         to_bits(view.element_size) == size_of(access.type);
}

class lane_memory {
public:
  lane_memory(const ir::function& kernel, const lane_shapes& shapes, const lane_values& values,
              lane_expressions& spell, source_writer& out)
      : kernel_(kernel), shapes_(shapes), values_(values), spell_(spell), out_(out) {}

  /// For an access that `may_be_run`: the test that it is one, or nothing if it always is.
  [[nodiscard]] BERTH_DETAIL_COLD std::string run_condition(const ir::instruction& step,
                                                            const registers& mask) const {
    const ir::parameter& view = kernel_.parameter_of(step);
    const int axis = shapes_.moving_axis(step);
    const ir::value_id index = step.operand[axis];
    std::string all;
    const auto require = [&all](text_pieces part) { append_listed(all, part, " && "); };
    if (view.is_strided) require({word(entry_word::role::stride, step, axis), " == 1"});
    if (!mask.empty() && size_of(step.type) < 4) require({is_full(mask)});
    if (shapes_.is_varying(index)) {
      // A clamped or wrapped index is a run everywhere but at the edges.
      require({substitute("is_run(v$0_0, v$0_1, v$0_2, v$0_3)", {index})});
    } else if (!shapes_.is_contiguous(index)) {
      require({values_.step_of(index), " == 1"});
    }
    for (int a = 0; step.code == ir::opcode::load_or && a < view.rank; ++a) {
      const std::string first = first_lane(step.operand[a]);
      const char* const pattern = a == axis ? "$0 >= 0 && $0 <= $1 - LANES" : "(u64)$0 < (u64)$1";
      require({substitute(pattern, {first, word(entry_word::role::extent, step, a)})});
    }
    return all;
  }

  /// Stands in a block of its own, where the condition holds.
  BERTH_DETAIL_COLD void write_run(ir::value_id id, const registers& mask) const {
    const ir::instruction& step = kernel_[id];
    const ir::value_id index = step.operand[shapes_.moving_axis(step)];
    if (shapes_.is_varying(index)) out_.line({"const i64 v", index, " = ", first_lane(index), ";"});
    out_.line({"u8* const at = ", memory_emitter{kernel_, c_dialect, out_}.address(step), ";"});

    const bool stores = step.code == ir::opcode::store;
    move_run(step.type, stores, values_.of(stores ? step.operand[step.operand_count - 1] : id),
             mask);
  }

  /// Whether a `get` or `set` of an array that all lanes share has its cells side by side.
  [[nodiscard]] bool is_run_of_cells(const ir::instruction& step, const registers& mask) const {
    return kernel_[step.operand[0]].immediate != 0 &&
           shapes_.is_contiguous(step.operand[step.operand_count - 1]) &&
           (mask.empty() || size_of(kernel_[step.operand[0]].type) >= 4);
  }

  BERTH_DETAIL_COLD void write_run_of_cells(ir::value_id id, const registers& mask) const {
    const ir::instruction& step = kernel_[id];
    out_.line({"u8* const at = (u8*)(v", step.operand[0], " + v",
               step.operand[step.operand_count - 1], ");"});
    const bool stores = step.code == ir::opcode::set;
    move_run(kernel_[step.operand[0]].type, stores, values_.of(stores ? step.operand[1] : id),
             mask);
  }

  /// Lane 0 has the item `lead`, which is a multiple of LANES. The arrays are those that
  /// reduction_emitter declares.
  BERTH_DETAIL_COLD void write_yield(ir::value_id id, const registers& mask) const {
    using lanes = lane_expressions;
    const ir::instruction& step = kernel_[id];
    const scalar_type type = step.type;
    const auto op = static_cast<reduction>(step.variant);
    const std::string place = accumulators("values", id);
    const registers value = values_.of(step.operand[0]);
    const registers own = spell_.named(type, load(type, place));
    const registers best =
        spell_.named(type, lanes::operation(opcode_of(operation_of(op)), type, own, value));
    store(type, place, mask.empty() ? best : lanes::blend(type, mask, best, own));
    if (!keeps_index(op)) return;

    constexpr scalar_type number = scalar_type::uint64;
    const std::string items = accumulators("items", id);
    const registers own_item = spell_.named(number, load(number, items));
    const registers item = each(number, {"(u64v)ramp64(lead, 1, $3)"});
    registers wins = each({"($0 & ($1 | ~$2))"}, lanes::same_value(type, best, value),
                          lanes::compare(ir::opcode::less, number, item, own_item),
                          lanes::same_value(type, best, own));
    if (!mask.empty()) wins = each({"$0 & $1"}, wins, mask);
    store(number, items,
          lanes::blend(number, spell_.named(scalar_type::boolean, wins), item, own_item));
  }

private:
  static std::string word(entry_word::role holds, const ir::instruction& step, int axis) {
    return entry_word{holds, step.parameter, axis}.name();
  }

  static std::string is_full(const registers& mask) {
    return text({lane_values::bits_of(mask), " == ALL_LANES"});
  }

  static std::string accumulators(const char* array, ir::value_id id) {
    return text({"(u8*)(", array, id, " + (lead & ", block_accumulators - 1, "))"});
  }

  [[nodiscard]] std::string first_lane(ir::value_id id) const {
    return text({value_name(id), shapes_.is_varying(id) ? "_0[0]" : ""});
  }

  static registers load(scalar_type type, std::string_view at) {
    const registers loaded =
        each(type, {"load_", c_dialect.type(stored_type(type)), "(", at, ", $3)"});
    return type == scalar_type::boolean ? each({"(i32v)($0 != 0)"}, loaded) : loaded;
  }

  void store(scalar_type type, std::string_view at, const registers& value) const {
    const char* const stored = type == scalar_type::boolean ? "(u32v)$0 & 1" : "$0";
    spell_.write(each(
        {"store_", c_dialect.type(stored_type(type)), "(", at, ", $3, ", stored, ");"}, value));
  }

  /// Between `value` and the bytes at `at`. Narrow types come here only with every lane on.
  BERTH_DETAIL_COLD void move_run(scalar_type type, bool stores, const registers& value,
                                  const registers& mask) const {
    const bool is_masked = !mask.empty() && size_of(type) >= 4;
    if (is_masked) out_.open({"if (USUALLY(", is_full(mask), "))"});
    if (stores) {
      store(type, "at", value);
    } else {
      spell_.assign(value, load(type, "at"));
    }
    if (!is_masked) return;

    out_.reopen({"else"});
    const std::size_t bits = 8 * size_of(type);
    const registers on = lane_expressions::fitted(type, mask);
    if (stores) {
      spell_.write(each({"store_masked", bits, "(at, $3, $0, (i", bits, "v)$1);"}, on, value));
    } else {
      const registers loaded = each({"load_masked", bits, "(at, $3, $0)"}, on);
      spell_.assign(value, lane_expressions::wrapped(type, loaded));
    }
    out_.close();
  }

  const ir::function& kernel_;
  const lane_shapes& shapes_;
  const lane_values& values_;
  lane_expressions& spell_;
  source_writer& out_;
};

}  // namespace berth::detail
