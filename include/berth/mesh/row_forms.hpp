// What can be said of an integer in a kernel, for the items of some rows.
#pragma once

#include <berth/ir/evaluate.hpp>
#include <berth/ir/function.hpp>

#include <algorithm>
#include <cstdint>

namespace berth::detail {

/// Holds every value of every integer type, and their sums.
__extension__ using wide_integer = __int128;

/// `slope * row`, plus something from `least` to `most`.
struct row_form {
  wide_integer least = 0;
  wide_integer most = 0;
  wide_integer slope = 0;

  [[nodiscard]] bool is_exact() const { return slope == 0 && least == most; }
};

/// Each result covers all that the operation can give for the rows from `first` to `last`.
struct row_arithmetic {
  std::int64_t first;
  std::int64_t last;

  static row_form any(scalar_type type) {
    if (!is_integer(type)) return {0, 1};
    const wide_integer count = wide_integer{1} << (8 * size_of(type));
    return is_signed_integer(type) ? row_form{-count / 2, count / 2 - 1} : row_form{0, count - 1};
  }

  static row_form exactly(std::uint64_t bits, scalar_type type) {
    if (type > scalar_type::uint64) return any(type);
    bits = truncated(bits, type);
    const wide_integer number =
        is_signed_integer(type) ? wide_integer{widened(bits, type)} : wide_integer{bits};
    return {number, number};
  }

  [[nodiscard]] row_form row() const {
    return first == last ? row_form{first, first} : row_form{0, 0, 1};
  }

  [[nodiscard]] row_form with_slope(const row_form& x, wide_integer slope) const {
    const wide_integer at_first = (x.slope - slope) * first;
    const wide_integer at_last = (x.slope - slope) * last;
    return {x.least + (std::min)(at_first, at_last), x.most + (std::max)(at_first, at_last), slope};
  }

  [[nodiscard]] row_form values(const row_form& x) const { return with_slope(x, 0); }

  [[nodiscard]] row_form either(const row_form& a, const row_form& b) const {
    const row_form x = with_slope(a, common_slope(a, b));
    const row_form y = with_slope(b, x.slope);
    return {(std::min)(x.least, y.least), (std::max)(x.most, y.most), x.slope};
  }

  /// The counter of a loop.
  [[nodiscard]] row_form between(const row_form& begin, const row_form& end) const {
    const wide_integer slope = common_slope(begin, end);
    const wide_integer least = with_slope(begin, slope).least;
    return {least, (std::max)(least, with_slope(end, slope).most - 1), slope};
  }

  /// What `a - b` can be, if nothing wraps.
  [[nodiscard]] row_form gap(const row_form& a, const row_form& b) const {
    return values(sum(a, scaled_by(b, -1)));
  }

  /// A unary or binary operation, or a conversion, whose operands have the type `from`.
  [[nodiscard]] row_form apply(const ir::instruction& step, scalar_type from, const row_form& a,
                               const row_form& b) const {
    using enum ir::opcode;
    if (from > scalar_type::uint64 || step.type > scalar_type::uint64) return any(step.type);
    if (step.code == convert || step.code == reinterpret) {
      if (step.type == scalar_type::boolean) return compared(not_equal, values(a));
      return a.is_exact() ? exactly(bits_in(a, scalar_type::uint64), step.type)
                          : unless_wrapped(a, step.type);
    }
    if (a.is_exact() && b.is_exact())
      return exactly(evaluate_integer(step.code, from, bits_in(a, from), bits_in(b, from)),
                     step.type);
    const bool is_truth = from == scalar_type::boolean;
    if (step.code >= equal && step.code <= less_equal) return compared(step.code, gap(a, b));
    if (step.code == minimum || (step.code == bit_and && is_truth)) return lesser(a, b);
    if (step.code == maximum || (step.code == bit_or && is_truth))
      return scaled_by(lesser(scaled_by(a, -1), scaled_by(b, -1)), -1);
    if (step.code == invert && is_truth) return sum({1, 1}, scaled_by(a, -1));
    if (step.code == add) return unless_wrapped(sum(a, b), from);
    if (step.code == subtract) return unless_wrapped(sum(a, scaled_by(b, -1)), from);
    if (step.code == negate) return unless_wrapped(scaled_by(a, -1), from);
    if (step.code == absolute) return unless_wrapped(magnitude(a), from);
    const bool commutes = step.code == multiply || (step.code >= bit_and && step.code <= bit_xor);
    if (b.is_exact()) return with_number(step.code, from, a, b.least);
    return a.is_exact() && commutes ? with_number(step.code, from, b, a.least) : any(step.type);
  }

private:
  /// Below this, no product leaves 128 bits.
  static constexpr wide_integer modest = wide_integer{1} << 61;

  static std::uint64_t bits_in(const row_form& x, scalar_type type) {
    return truncated(static_cast<std::uint64_t>(x.least), type);
  }

  static wide_integer common_slope(const row_form& a, const row_form& b) {
    return a.slope == 1 || b.slope == 1 ? 1 : a.slope == b.slope ? a.slope : 0;
  }

  static row_form sum(const row_form& a, const row_form& b) {
    return {a.least + b.least, a.most + b.most, a.slope + b.slope};
  }

  static row_form scaled_by(const row_form& x, wide_integer factor) {
    if (factor < 0) return {x.most * factor, x.least * factor, x.slope * factor};
    return {x.least * factor, x.most * factor, x.slope * factor};
  }

  static row_form compared(ir::opcode code, const row_form& gap) {
    using enum ir::opcode;
    const bool is_zero = gap.least == 0 && gap.most == 0;
    const bool may_be_zero = gap.least <= 0 && gap.most >= 0;
    if (code == equal) return {is_zero, may_be_zero};
    if (code == not_equal) return {!may_be_zero, !is_zero};
    if (code == less) return {gap.most < 0, gap.least < 0};
    return {gap.most <= 0, gap.least <= 0};
  }

  [[nodiscard]] row_form unless_wrapped(const row_form& x, scalar_type type) const {
    if (x.slope > modest || x.slope < -modest) return any(type);
    const row_form all = values(x);
    return all.least >= any(type).least && all.most <= any(type).most ? x : any(type);
  }

  [[nodiscard]] row_form lesser(const row_form& a, const row_form& b) const {
    if (gap(a, b).most <= 0) return a;
    if (gap(a, b).least >= 0) return b;
    const wide_integer slope = a.slope != 0 ? a.slope : b.slope;
    const row_form x = with_slope(a, slope);
    const row_form y = with_slope(b, slope);
    return {(std::min)(x.least, y.least), (std::min)(x.most, y.most), slope};
  }

  [[nodiscard]] row_form magnitude(const row_form& x) const {
    const row_form all = values(x);
    if (all.least >= 0) return x;
    return all.most <= 0 ? scaled_by(x, -1) : row_form{0, (std::max)(-all.least, all.most)};
  }

  [[nodiscard]] row_form with_number(ir::opcode code, scalar_type type, const row_form& x,
                                     wide_integer number) const {
    using enum ir::opcode;
    const row_form all = values(x);
    if (number > modest || number < -modest) return any(type);
    const auto is_modest = [](const row_form& y) { return y.least >= -modest && y.most <= modest; };
    if (code == multiply && is_modest(x) && is_modest(all) && is_modest({x.slope, x.slope}))
      return unless_wrapped(scaled_by(x, number), type);
    if (number < 0) {
      // It clears some of the bits that `number` lacks.
      return code == bit_and ? unless_wrapped(sum(x, {number + 1, 0}), type) : any(type);
    }
    if (code == bit_xor) return unless_wrapped(sum(x, {-number, number}), type);
    if (code == bit_or) return unless_wrapped(sum(x, {0, number}), type);
    if (code == bit_and && (number & (number + 1)) != 0) return {0, number};
    if (code == bit_and) return rest_of(x, number + 1, true);
    if (code == remainder && number > 0) return rest_of(x, number, false);
    if (code == divide && number > 0) return {all.least / number, all.most / number};
    return any(type);
  }

  /// A mask rounds down, and `%` towards zero.
  [[nodiscard]] row_form rest_of(const row_form& x, wide_integer divisor, bool rounds_down) const {
    const auto quotient = [=](wide_integer y) {
      return (rounds_down && y < 0 ? y - divisor + 1 : y) / divisor;
    };
    const row_form all = values(x);
    const wide_integer taken = quotient(all.least) * divisor;
    if (quotient(all.least) == quotient(all.most)) return sum(x, {-taken, -taken});
    return {all.least >= 0 || rounds_down ? 0 : 1 - divisor, divisor - 1};
  }
};

}  // namespace berth::detail
