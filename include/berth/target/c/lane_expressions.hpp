// The language's arithmetic on SIMD registers, as C expressions over those of lane_prelude.hpp.
#pragma once

#include <berth/core/list.hpp>
#include <berth/target/c/dialect.hpp>
#include <berth/target/emitter/expressions.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace berth::detail {

/// One value for every lane: an expression with no effects for each of its registers. A mask is a
/// bool value, which has all ones for true.
using registers = list<std::string>;

/// Narrow types are held in 32 bits, so that there are only two widths.
constexpr scalar_type lane_type(scalar_type type) {
  if (size_of(type) >= 4) return type;
  return is_signed_integer(type) || type == scalar_type::boolean ? scalar_type::int32
                                                                 : scalar_type::uint32;
}

constexpr std::size_t register_count(scalar_type type) {
  return size_of(type) == 8 ? 4 : 2;
}

/// The C type of one lane. With a "v" it is that of a register.
constexpr const char* lane_name(scalar_type type) {
  return c_dialect.type(lane_type(type));
}

/// Fills in $0, $1 and $2 with each register of the operands, and $3 with its number.
BERTH_DETAIL_COLD inline registers each(text_pieces pattern, const registers& a,
                                        const registers& b = {}, const registers& c = {}) {
  registers out = a;
  for (std::size_t part = 0; part < a.size(); ++part) {
    out[part] = substitute(text(pattern),
                           {a[part], (b.empty() ? a : b)[part], (c.empty() ? a : c)[part], part});
  }
  return out;
}

/// The same with no operands.
inline registers each(scalar_type type, text_pieces pattern) {
  return each(pattern, registers(register_count(type)));
}

class lane_expressions {
public:
  explicit lane_expressions(source_writer& out) : out_(out) {}

  /// Declares variables whose names begin with `name`. They are left unset if `value` is empty.
  BERTH_DETAIL_COLD registers declare(scalar_type type, text_piece name,
                                      const registers& value = {}) const {
    registers names = each(type, {name, "_$3"});
    write(each({lane_name(type), value.empty() ? "v $0;" : "v $0 = $1;"}, names, value));
    return names;
  }

  /// Gives a name to a value that is used more than once.
  registers named(scalar_type type, const registers& value) {
    return declare(type, text({"t", ++temporaries_}), value);
  }

  void assign(const registers& to, const registers& value) const {
    write(each({"$0 = $1;"}, to, value));
  }

  BERTH_DETAIL_COLD void write(const registers& statements) const {
    for (const std::string& statement : statements) {
      out_.line({statement});
    }
  }

  static std::string to_lane(scalar_type type, std::string_view scalar) {
    return text({type == scalar_type::boolean ? "-(i32)" : "", scalar});
  }

  static registers splat(scalar_type type, std::string_view scalar) {
    return each(type, {"splat_", lane_name(type), "(", to_lane(type, scalar), ")"});
  }

  static registers splat_bits(scalar_type type, std::uint64_t bits) {
    return splat(type, expressions{c_dialect}.constant(type, bits));
  }

  /// The mask in lanes as wide as those of `type`.
  static registers fitted(scalar_type type, const registers& mask) {
    if (size_of(type) != 8) return mask;
    return each({"widen$0($1)"}, {"0", "1", "0", "1"}, {mask[0], mask[0], mask[1], mask[1]});
  }

  static registers blend(scalar_type type, const registers& mask, const registers& a,
                         const registers& b) {
    return each({"pick_", lane_name(type), "($0, $1, $2)"}, fitted(type, mask), a, b);
  }

  /// Takes any registers of the right width for `type`, and brings narrow integers into its range.
  BERTH_DETAIL_COLD static registers wrapped(scalar_type type, const registers& a) {
    if (size_of(type) >= 4 || type == scalar_type::boolean) {
      return each({"(", lane_name(type), "v)($0)"}, a);
    }
    const std::size_t spare = 32 - 8 * size_of(type);
    return each({"((", lane_name(type), "v)((u32v)($0) << ", spare, ") >> ", spare, ")"}, a);
  }

  BERTH_DETAIL_COLD static registers compare(ir::opcode code, scalar_type type, const registers& a,
                                             const registers& b) {
    // All ones is above false only without a sign.
    const char* const as = type == scalar_type::boolean ? "(u32v)" : "";
    const registers truth = each({"(", as, "$0", expressions::symbol_of(code), as, "$1)"}, a, b);
    return size_of(type) == 8 ? narrowed(truth) : wrapped(scalar_type::int32, truth);
  }

  /// Equal bits, or two NaNs.
  BERTH_DETAIL_COLD static registers same_value(scalar_type type, const registers& a,
                                                const registers& b) {
    if (!is_real(type)) return compare(ir::opcode::equal, type, a, b);
    const scalar_type bits = unsigned_type(size_of(type));
    return each(
        {"($0 | ($1 & $2))"}, compare(ir::opcode::equal, bits, wrapped(bits, a), wrapped(bits, b)),
        compare(ir::opcode::not_equal, type, a, a), compare(ir::opcode::not_equal, type, b, b));
  }

  /// A unary or binary operation. Integers are divided only by positive numbers.
  BERTH_DETAIL_COLD static registers operation(ir::opcode code, scalar_type type,
                                               const registers& a, const registers& b) {
    if (code >= ir::opcode::equal) return compare(code, type, a, b);
    return is_real(type) ? on_reals(code, type, a, b) : on_integers(code, type, a, b);
  }

  /// `count` may also hold one scalar for all lanes, which is quicker.
  BERTH_DETAIL_COLD static registers shift(ir::opcode code, scalar_type type, const registers& a,
                                           const registers& count) {
    const registers places = each({"($0 & ", 8 * size_of(type) - 1, ")"}, count);
    if (code == ir::opcode::shift_right) return each({"($0 >> $1)"}, a, places);
    return wrapped(type, each({bits_cast(type), "$0 << $1"}, a, places));
  }

  BERTH_DETAIL_COLD registers convert(scalar_type to, scalar_type from, const registers& a) {
    using enum scalar_type;
    if (to == boolean) return compare(ir::opcode::not_equal, from, a, splat_bits(from, 0));
    if (from == boolean) return blend(to, a, splat(to, "1"), splat(to, "0"));
    if (is_real(from) && !is_real(to)) return saturated(to, from, a);
    // More instruction sets convert signed numbers.
    if (size_of(from) < 4) return wrapped(to, cast(lane_type(to), int32, wrapped(int32, a)));
    return wrapped(to, cast(lane_type(to), from, a));
  }

private:
  static const char* bits_cast(scalar_type type) {
    return size_of(type) == 8 ? "(u64v)" : "(u32v)";
  }

  static registers narrowed(const registers& wide) {
    return each({"narrow((i64v)$0, (i64v)$1)"}, {wide[0], wide[2]}, {wide[1], wide[3]});
  }

  /// Converts each lane as C would. Both types are those of lanes.
  BERTH_DETAIL_COLD static registers cast(scalar_type to, scalar_type from, const registers& a) {
    const char* const name = lane_name(to);
    if (size_of(to) == size_of(from)) return each({"CONVERT($0, ", name, "v)"}, a);
    if (size_of(to) > size_of(from)) {
      return each({"CONVERT(HALF$0($1), ", name, "v)"}, {"0", "1", "0", "1"},
                  {a[0], a[0], a[1], a[1]});
    }
    if (!is_real(to) && !is_real(from)) return narrowed(a);
    const registers halves = each({"CONVERT($0, ", name, "h)"}, a);
    return each({"JOIN($0, $1)"}, {halves[0], halves[2]}, {halves[1], halves[3]});
  }

  BERTH_DETAIL_COLD registers saturated(scalar_type to, scalar_type from, const registers& a) {
    using enum ir::opcode;
    const registers least =
        splat_bits(from, evaluate_convert(from, to, identity_bits(reduction::maximum, to)));
    const registers past_most = splat_bits(from, past_highest_bits(to, from));
    const registers raised = blend(from, compare(less, from, a, least), least, a);
    const registers fitting =
        named(from, blend(from, compare(less, from, a, past_most), raised, splat_bits(from, 0)));
    const registers whole = cast(size_of(to) < 4 ? scalar_type::int32 : to, from, fitting);
    return blend(to, compare(less_equal, from, past_most, a),
                 splat_bits(to, identity_bits(reduction::minimum, to)),
                 wrapped(lane_type(to), whole));
  }

  BERTH_DETAIL_COLD static registers on_reals(ir::opcode code, scalar_type type, const registers& a,
                                              const registers& b) {
    using enum ir::opcode;
    const char* const name = lane_name(type);
    switch (code) {
      case negate: return each({"(-$0)"}, a);
      case absolute: return each({"fabs_", name, "v($0)"}, a);
      case floor: return each({"floor_", name, "v($0)"}, a);
      case ceil: return each({"ceil_", name, "v($0)"}, a);
      case rint: return each({"rint_", name, "v($0)"}, a);
      case sqrt: return each({"sqrt_", name, "v($0)"}, a);
      case minimum: return each({"min_", name, "v($0, $1)"}, a, b);
      case maximum: return each({"max_", name, "v($0, $1)"}, a, b);
      default: return each({"($0", expressions::symbol_of(code), "$1)"}, a, b);
    }
  }

  BERTH_DETAIL_COLD static registers on_integers(ir::opcode code, scalar_type type,
                                                 const registers& a, const registers& b) {
    using enum ir::opcode;
    const char* const bits = bits_cast(type);
    if (type == scalar_type::boolean && code == minimum) code = bit_and;
    if (type == scalar_type::boolean && code == maximum) code = bit_or;
    switch (code) {
      case negate: return wrapped(type, each({"-", bits, "$0"}, a));
      case invert: return wrapped(type, each({"~$0"}, a));
      case absolute:
        return on_integers(maximum, type, a,
                           is_signed_integer(type) ? on_integers(negate, type, a, a) : a);
      case minimum:
      case maximum:
        return each({"pick_", lane_name(type), "((i", 8 * size_of(lane_type(type)), "v)($0",
                     expressions::symbol_of(code), "$1), $0, $1)"},
                    a, b);
      case shift_left:
      case shift_right: return shift(code, type, a, b);
      case divide:
      case remainder: return each({"($0", expressions::symbol_of(code), "$1)"}, a, b);
      default:
        return wrapped(type, each({bits, "$0", expressions::symbol_of(code), bits, "$1"}, a, b));
    }
  }

  source_writer& out_;
  int temporaries_ = 0;
};

}  // namespace berth::detail
