// The names that a kernel's values have in SIMD code, and the way back to one lane at a time.
#pragma once

#include <berth/target/c/lane_expressions.hpp>
#include <berth/target/c/shapes.hpp>

#include <string>

namespace berth::detail {

/// A uniform value is the scalar `vN`, as in the code for one item. So is lane 0 of a contiguous or
/// linear one. A varying value is in the registers `vN_0`, `vN_1`, ... An empty mask has every lane
/// on.
class lane_values {
public:
  lane_values(const ir::function& kernel, const lane_shapes& shapes, source_writer& out)
      : kernel_(kernel), shapes_(shapes), spell_(out), out_(out) {}

  [[nodiscard]] BERTH_DETAIL_COLD registers of(ir::value_id id) const {
    const scalar_type type = kernel_[id].type;
    if (shapes_.is_uniform(id)) return lane_expressions::splat(type, value_name(id));
    if (shapes_.is_varying(id)) return each(type, {value_name(id), "_$3"});
    return each(type, {"ramp64(", value_name(id), ", ", step_of(id), ", $3)"});
  }

  /// What a value that is not varying grows by from lane to lane.
  [[nodiscard]] std::string step_of(ir::value_id id) const {
    return shapes_.is_uniform(id) ? "0" : shapes_.is_contiguous(id) ? "1" : text({"s", id});
  }

  /// Does nothing unless the value is linear.
  BERTH_DETAIL_COLD void define_step(ir::value_id id) const {
    if (shapes_.of(id) != lane_shape::linear) return;
    const ir::instruction& step = kernel_[id];
    const bool scales = step.code == ir::opcode::multiply || step.code == ir::opcode::shift_left;
    const auto term = [&](int which) {
      const ir::value_id of = step.operand[which];
      return scales && shapes_.is_uniform(of) ? value_name(of) : step_of(of);
    };
    const std::string value =
        step.code == ir::opcode::loop
            ? term(0)
            : expressions{c_dialect}.operation(step.code, scalar_type::uint64, term(0),
                                               term(step.operand_count - 1));
    out_.line({"const u64 ", step_of(id), " = ", value, ";"});
  }

  static std::string bits_of(const registers& mask) {
    return text({"lane_bits(", mask[0], ", ", mask[1], ")"});
  }

  static std::string any_of(const registers& mask) {
    return text({"any_lane(", mask[0], ", ", mask[1], ")"});
  }

  /// Opens a loop over the lanes `n` that are on, in which the operands of `id` are scalars.
  BERTH_DETAIL_COLD void open_each_lane(ir::value_id id, const registers& mask) const {
    const ir::instruction& step = kernel_[id];
    list<std::string> scalars;
    for (int i = 0; i < step.operand_count; ++i) {
      if (needs_scalar(step, i)) scalars.push_back(take_apart(step.operand[i]));
    }
    if (ir::has_value(step.code)) {
      out_.line({lane_name(step.type), "_lanes result;"});
      if (!mask.empty()) spell_.assign(result(step.type), lane_expressions::splat(step.type, "0"));
    }
    if (mask.empty()) {
      out_.open({"for (int n = 0; n < LANES; ++n)"});
    } else {
      out_.open({"for (u32 rest = ", bits_of(mask), "; rest != 0; rest &= rest - 1)"});
      out_.line({"const int n = __builtin_ctz(rest);"});
    }
    spell_.write(scalars);
  }

  /// Gathers the scalar `vN` of each lane into the registers of `id`, if it has a value.
  BERTH_DETAIL_COLD void close_each_lane(ir::value_id id) const {
    const ir::instruction& step = kernel_[id];
    if (!ir::has_value(step.code)) return out_.close();
    out_.line({"result.lane[n] = ", lane_expressions::to_lane(step.type, value_name(id)), ";"});
    out_.close();
    spell_.assign(of(id), result(step.type));
  }

private:
  static registers result(scalar_type type) { return each(type, {"result.part[$3]"}); }

  [[nodiscard]] bool needs_scalar(const ir::instruction& step, int which) const {
    const ir::value_id id = step.operand[which];
    for (int before = 0; before < which; ++before) {
      if (step.operand[before] == id) return false;
    }
    return !shapes_.is_uniform(id) && kernel_[id].code != ir::opcode::variable;
  }

  /// Gives the declaration of the value's scalar for lane `n`.
  [[nodiscard]] BERTH_DETAIL_COLD std::string take_apart(ir::value_id id) const {
    const scalar_type type = kernel_[id].type;
    if (!shapes_.is_varying(id)) {
      out_.line({"const u64 first", id, " = (u64)", value_name(id), ";"});
      return substitute("const i64 v$0 = (i64)(first$0 + (u64)n * $1);", {id, step_of(id)});
    }
    out_.line({lane_name(type), "_lanes all", id, ";"});
    spell_.assign(each(type, {"all", id, ".part[$3]"}), of(id));
    return substitute("const $1 v$0 = ($1)all$0.lane[n];", {id, c_dialect.type(type)});
  }

  const ir::function& kernel_;
  const lane_shapes& shapes_;
  lane_expressions spell_;
  source_writer& out_;
};

}  // namespace berth::detail
