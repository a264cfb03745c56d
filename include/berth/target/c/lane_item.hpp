// Writes the statements that LANES neighbouring items run together.
#pragma once

#include <berth/target/c/lane_memory.hpp>
#include <berth/target/emitter/item.hpp>
#include <berth/target/emitter/seldom.hpp>

#include <string>

namespace berth::detail {

/// The statements find the indices of lane 0 in index0, index1, ... A body in which no lane is on
/// is skipped, so what is uniform can be left to the code for one item.
class lane_emitter {
public:
  lane_emitter(const ir::function& kernel, const lane_shapes& shapes, source_writer& out)
      : kernel_(kernel),
        shapes_(shapes),
        item_(kernel, c_dialect, out),
        branches_(kernel),
        spell_(out),
        values_(kernel, shapes, out),
        memory_(kernel, shapes, values_, spell_, out),
        out_(out) {}

  /// At least one lane of `mask` is on. An empty mask has them all on.
  BERTH_DETAIL_COLD void write(const registers& mask) {
    bodies_ = {{-1, mask}};
    for (ir::value_id id = 0; id < static_cast<ir::value_id>(kernel_.body.size()); ++id) {
      if (!branches_.is_in_branch(id)) write_step(id);
    }
  }

private:
  using lanes = lane_expressions;

  struct body {
    ir::value_id opener = -1;
    registers mask;
  };

  [[nodiscard]] const registers& mask() const { return bodies_.back().mask; }

  [[nodiscard]] registers operand(const ir::instruction& step, int which) const {
    return values_.of(step.operand[which]);
  }

  [[nodiscard]] registers within_mask(const registers& condition) const {
    return mask().empty() ? condition : each({"($0 & $1)"}, mask(), condition);
  }

  BERTH_DETAIL_COLD void write_step(ir::value_id id) {
    using enum ir::opcode;
    const ir::instruction& step = kernel_[id];
    if (step.code >= when) return write_control(id);
    if (step.code == yield && shapes_.spreads_items()) return memory_.write_yield(id, mask());
    const bool is_scalar =
        ir::has_value(step.code) ? !shapes_.is_varying(id) : shapes_.has_uniform_operands(step);
    if (is_scalar) {
      item_.write(id);
      values_.define_step(id);
    } else if (ir::touches_view(step.code)) {
      write_access(id);
    } else if (step.code == variable) {
      write_variable(id);
    } else if ((step.code == get || step.code == set) && shapes_.is_uniform(step.operand[0])) {
      write_shared_cell(id);
    } else if (step.code == get || step.code == set) {
      write_cell(id);
    } else if (is_seldom(step)) {
      write_seldom(id);
    } else if (needs_divider(step)) {
      open_block(id);
      write_each_lane(id);
      out_.close();
    } else {
      spell_.declare(step.type, value_name(id), value(step));
    }
  }

  /// No vector unit divides integers, but compilers multiply for a constant.
  [[nodiscard]] bool needs_divider(const ir::instruction& step) const {
    const bool divides = step.code == ir::opcode::divide || step.code == ir::opcode::remainder;
    if (!divides || is_real(step.type)) return false;
    const ir::instruction& by = kernel_[step.operand[1]];
    return by.code != ir::opcode::constant || widened(by.immediate, by.type) <= 0;
  }

  BERTH_DETAIL_COLD registers value(const ir::instruction& step) {
    using enum ir::opcode;
    const scalar_type from = kernel_[step.operand[0]].type;
    const registers a = operand(step, 0);
    const ir::value_id last = step.operand[step.operand_count - 1];
    switch (step.code) {
      case fma:
        return each({"fma_", lane_name(from), "v($0, $1, $2)"}, a, operand(step, 1),
                    operand(step, 2));
      case select: return lanes::blend(step.type, a, operand(step, 1), operand(step, 2));
      case reinterpret:
        if (from != scalar_type::boolean && step.type != scalar_type::boolean) {
          return lanes::wrapped(step.type, a);
        }
        [[fallthrough]];
      case convert:
        if (shapes_.is_varying(last) || !is_integer(step.type) || size_of(step.type) == 8) {
          return spell_.convert(step.type, from, a);
        }
        return lanes::wrapped(step.type,
                              each(step.type, {"ramp32((u32)", value_name(last), ", (u32)",
                                               values_.step_of(last), ", $3)"}));
      case shift_left:
      case shift_right:
        if (!shapes_.is_uniform(last)) break;
        return lanes::shift(step.code, from, a, each(from, {"(int)", value_name(last)}));
      default: break;
    }
    return lanes::operation(step.code, from, a, values_.of(last));
  }

  BERTH_DETAIL_COLD void write_seldom(ir::value_id select) {
    const ir::instruction& step = kernel_[select];
    const registers result = spell_.declare(step.type, value_name(select), operand(step, 2));
    out_.open({"if (!USUALLY(!", lane_values::any_of(within_mask(operand(step, 0))), "))"});
    for (ir::value_id id = branches_.first(select); id != seldom_branches::none;
         id = branches_.next(id)) {
      write_step(id);
    }
    spell_.assign(result, value(step));
    out_.close();
  }

  /// Declares the instruction's registers, and opens a block that sets them.
  void open_block(ir::value_id id, std::string_view head = {}) {
    if (ir::has_value(kernel_[id].code)) spell_.declare(kernel_[id].type, value_name(id));
    out_.open({head});
  }

  void write_each_lane(ir::value_id id) {
    values_.open_each_lane(id, mask());
    item_.write(id);
    values_.close_each_lane(id);
  }

  BERTH_DETAIL_COLD void write_access(ir::value_id id) {
    if (!may_be_run(kernel_, shapes_, kernel_[id])) {
      open_block(id);
      write_each_lane(id);
    } else if (const std::string test = memory_.run_condition(kernel_[id], mask()); test.empty()) {
      open_block(id);
      memory_.write_run(id, mask());
    } else {
      open_block(id, text({"if (USUALLY(", test, "))"}));
      memory_.write_run(id, mask());
      out_.reopen({"else"});
      write_each_lane(id);
    }
    out_.close();
  }

  BERTH_DETAIL_COLD void write_variable(ir::value_id id) {
    const ir::instruction& step = kernel_[id];
    if (step.immediate == 0)
      return void(spell_.declare(step.type, value_name(id), operand(step, 0)));
    out_.line({lane_name(step.type), "_lanes ", value_name(id), "[", step.immediate, "];"});
    out_.open({"for (int i = 0; i < ", step.immediate, "; ++i)"});
    spell_.assign(each(step.type, {value_name(id), "[i].part[$3]"}), operand(step, 0));
    out_.close();
  }

  /// A `get` or `set` of a variable that exists once for all lanes.
  BERTH_DETAIL_COLD void write_shared_cell(ir::value_id id) {
    open_block(id);
    if (memory_.is_run_of_cells(kernel_[id], mask())) {
      memory_.write_run_of_cells(id, mask());
    } else {
      write_each_lane(id);
    }
    out_.close();
  }

  /// The same of a variable that each lane has.
  BERTH_DETAIL_COLD void write_cell(ir::value_id id) {
    const ir::instruction& step = kernel_[id];
    const ir::value_id variable = step.operand[0];
    const scalar_type type = kernel_[variable].type;
    const ir::value_id index = step.operand[step.operand_count - 1];
    const bool is_array = kernel_[variable].immediate != 0;
    if (is_array && !shapes_.is_uniform(index)) return write_cell_of_each_lane(id);

    const registers cell =
        is_array ? each(type, {"v", variable, "[v", index, "].part[$3]"}) : values_.of(variable);
    if (step.code == ir::opcode::get) return void(spell_.declare(type, value_name(id), cell));
    // Lanes that are off where the variable is declared never read it.
    const bool is_shared = shapes_.region_of(id) != shapes_.region_of(variable);
    const registers given = operand(step, 1);
    spell_.assign(cell, is_shared ? lanes::blend(type, mask(), given, cell) : given);
  }

  BERTH_DETAIL_COLD void write_cell_of_each_lane(ir::value_id id) {
    const ir::instruction& step = kernel_[id];
    const ir::value_id variable = step.operand[0];
    const scalar_type type = kernel_[variable].type;
    const std::string cell =
        text({"v", variable, "[v", step.operand[step.operand_count - 1], "].lane[n]"});
    open_block(id);
    values_.open_each_lane(id, mask());
    if (step.code == ir::opcode::get) {
      out_.line({substitute("const $0 v$1 = ($0)$2;", {c_dialect.type(type), id, cell})});
    } else {
      out_.line({cell, " = ", lanes::to_lane(type, value_name(step.operand[1])), ";"});
    }
    values_.close_each_lane(id);
    out_.close();
  }

  BERTH_DETAIL_COLD void write_control(ir::value_id id) {
    using enum ir::opcode;
    const ir::instruction& step = kernel_[id];
    const ir::value_id opener = bodies_.back().opener;
    if (shapes_.spreads(id)) return open_spread_loop(id);
    if (ir::closes_body(step.code)) bodies_.pop_back();
    if (step.code == end && shapes_.spreads(opener)) return out_.close();
    if (!shapes_.diverges(ir::opens_body(step.code) ? id : opener)) {
      if (ir::opens_body(step.code)) bodies_.push_back({id, mask()});
      return item_.write(id);
    }
    if (ir::closes_body(step.code)) close_diverging(opener);
    switch (step.code) {
      case when: return open_branch(id, operand(step, 0));
      case otherwise: return open_branch(id, each({"~$0"}, operand(kernel_[opener], 0)));
      case loop: return open_loop(id);
      case repeat:
        enter(id, lanes::splat(scalar_type::boolean, "1"));
        return out_.open({"for (;;)"});
      case exit_unless: return leave_unless(operand(step, 0));
      default: return;
    }
  }

  void enter(ir::value_id opener, const registers& condition) {
    bodies_.push_back({opener, spell_.declare(scalar_type::boolean, text({"on", opener}),
                                              within_mask(condition))});
  }

  void open_branch(ir::value_id id, const registers& condition) {
    enter(id, condition);
    out_.open({"if (", lane_values::any_of(mask()), ")"});
  }

  BERTH_DETAIL_COLD void open_loop(ir::value_id id) {
    const ir::instruction& step = kernel_[id];
    enter(id, lanes::splat(scalar_type::boolean, "1"));
    if (shapes_.is_varying(id)) {
      spell_.declare(step.type, value_name(id), operand(step, 0));
    } else {
      out_.line({"i64 ", value_name(id), " = ", value_name(step.operand[0]), ";"});
      values_.define_step(id);
    }
    out_.open({"for (;;)"});
    leave_unless(lanes::compare(ir::opcode::less, step.type, values_.of(id), operand(step, 1)));
  }

  BERTH_DETAIL_COLD void open_spread_loop(ir::value_id id) {
    const std::string count = value_name(kernel_[id].operand[1]);
    out_.open({substitute("for (i64 v$0 = 0; v$0 < $1; v$0 += LANES)", {id, count})});
    if (!shapes_.diverges(id)) return bodies_.push_back({id, {}});
    enter(id, each(scalar_type::boolean, {"(ramp32((u32)v", id, ", 1, $3) < (i32)", count, ")"}));
  }

  void leave_unless(const registers& condition) {
    spell_.assign(mask(), within_mask(condition));
    out_.line({"if (!", lane_values::any_of(mask()), ") break;"});
  }

  /// The counters of lanes that have left go on, and may wrap.
  BERTH_DETAIL_COLD void close_diverging(ir::value_id opener) {
    if (kernel_[opener].code == ir::opcode::loop && shapes_.is_varying(opener)) {
      spell_.write(each({"$0 = (i64v)((u64v)$0 + 1);"}, values_.of(opener)));
    } else if (kernel_[opener].code == ir::opcode::loop) {
      out_.line({substitute("v$0 = (i64)((u64)v$0 + 1);", {opener})});
    }
    out_.close();
  }

  const ir::function& kernel_;
  const lane_shapes& shapes_;
  item_emitter item_;
  seldom_branches branches_;
  lane_expressions spell_;
  lane_values values_;
  lane_memory memory_;
  source_writer& out_;
  list<body> bodies_;  ///< The open ones, inside one for the whole item.
};

}  // namespace berth::detail
