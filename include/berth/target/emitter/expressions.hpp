// The arithmetic of core/arithmetic.hpp as C expressions with no undefined behaviour.
#pragma once

#include <berth/ir/evaluate.hpp>
#include <berth/ir/function.hpp>
#include <berth/target/emitter/dialect.hpp>

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace berth::detail {

constexpr scalar_type unsigned_type(std::size_t bytes) {
  if (bytes <= 2) return bytes == 1 ? scalar_type::uint8 : scalar_type::uint16;
  return bytes == 4 ? scalar_type::uint32 : scalar_type::uint64;
}

/// A bool is a byte in memory, whatever size the device's compiler gives it.
constexpr scalar_type stored_type(scalar_type type) {
  return type == scalar_type::boolean ? scalar_type::uint8 : type;
}

/// The least power of two above every value of the integer type `of`, as the float type `as`.
inline std::uint64_t past_highest_bits(scalar_type of, scalar_type as) {
  const std::uint64_t most = identity_bits(reduction::minimum, of);
  const std::uint64_t half = evaluate_convert(as, scalar_type::uint64, most / 2 + 1);
  return evaluate(ir::opcode::add, as, half, half);
}

inline std::string value_name(ir::value_id id) {
  return text({"v", id});
}

/// Operands may be repeated, so they have no effects, and bind at least as tightly as a cast.
class expressions {
public:
  explicit expressions(const dialect& language) : language_(language) {}

  [[nodiscard]] BERTH_DETAIL_COLD std::string cast(scalar_type to, std::string_view a) const {
    return text({"(", language_.type(to), ")", a});
  }

  /// The value whose bits are the low end of the integer `word`.
  [[nodiscard]] BERTH_DETAIL_COLD std::string from_word(scalar_type to,
                                                        std::string_view word) const {
    if (!is_real(to)) return cast(to, word);
    const scalar_type bits = unsigned_type(size_of(to));
    return reinterpret(to, bits, cast(bits, word));
  }

  /// By its bits, since no literal names a NaN, and a compiler may round decimal digits wrongly.
  [[nodiscard]] BERTH_DETAIL_COLD std::string constant(scalar_type type, std::uint64_t bits) const {
    char digits[16];
    char* const end = std::to_chars(digits, digits + sizeof digits, bits, 16).ptr;
    return from_word(type, text({"0x", std::string_view{digits, end}, "u"}));
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string reinterpret(scalar_type to, scalar_type from,
                                                          std::string_view a) const {
    if (to == from) return text({a});
    if (!is_real(to) && !is_real(from)) return cast(to, a);
    return substitute(language_.bit_cast, {language_.type(to), a});
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string convert(scalar_type to, scalar_type from,
                                                      std::string_view a) const {
    if (to == scalar_type::boolean) return text({a, " != 0"});
    if (!is_integer(to) || !is_real(from)) return cast(to, a);

    const std::uint64_t most = identity_bits(reduction::minimum, to);
    const std::uint64_t least = identity_bits(reduction::maximum, to);
    return substitute(
        "$0 != $0 ? $1 : $0 >= $2 ? $3 : $0 <= $4 ? $5 : $6",
        {a, constant(to, 0), constant(from, past_highest_bits(to, from)), constant(to, most),
         constant(from, evaluate_convert(from, to, least)), constant(to, least), cast(to, a)});
  }

  /// A function of <math.h> whose result IEEE 754 fixes.
  [[nodiscard]] BERTH_DETAIL_COLD std::string call(const char* function, scalar_type type,
                                                   std::string_view arguments) const {
    const bool single = type == scalar_type::float32;
    return substitute(single ? language_.float_function : language_.double_function,
                      {function, arguments});
  }

  /// A unary or binary operation on operands of `type`.
  [[nodiscard]] BERTH_DETAIL_COLD std::string operation(ir::opcode code, scalar_type type,
                                                        std::string_view a,
                                                        std::string_view b) const {
    if (code >= ir::opcode::equal) return text({a, symbol_of(code), b});
    return is_real(type) ? on_reals(code, type, a, b) : on_integers(code, type, a, b);
  }

  /// Equal bits, or two NaNs.
  [[nodiscard]] BERTH_DETAIL_COLD std::string same_value(scalar_type type, std::string_view a,
                                                         std::string_view b) const {
    if (!is_real(type)) return text({"(", a, " == ", b, ")"});
    return substitute("($2 == $3 || ($0 != $0 && $1 != $1))",
                      {a, b, bits_of(type, a), bits_of(type, b)});
  }

  [[nodiscard]] std::string bits_of(scalar_type type, std::string_view a) const {
    return reinterpret(unsigned_type(size_of(type)), type, a);
  }

  /// The operator of a binary instruction, or the comparison of a minimum or maximum.
  static const char* symbol_of(ir::opcode code) {
    constexpr const char* symbols[] = {" + ", " - ", " * ",  " / ",  " % ",  " < ",  " > ", " & ",
                                       " | ", " ^ ", " << ", " >> ", " == ", " != ", " < ", " <= "};
    return symbols[static_cast<int>(code) - static_cast<int>(ir::opcode::add)];
  }

private:
  [[nodiscard]] BERTH_DETAIL_COLD std::string on_reals(ir::opcode code, scalar_type type,
                                                       std::string_view a,
                                                       std::string_view b) const {
    using enum ir::opcode;
    switch (code) {
      case negate: return text({"-", a});
      case absolute: return call("fabs", type, a);
      case floor: return call("floor", type, a);
      case ceil: return call("ceil", type, a);
      case rint: return call("rint", type, a);
      case sqrt: return call("sqrt", type, a);
      case minimum:
      case maximum: break;
      default: return text({a, symbol_of(code), b});
    }
    // fmin and fmax drop a NaN, and may take either zero.
    const std::string tie =
        text({"(", bits_of(type, a), code == minimum ? " | " : " & ", bits_of(type, b), ")"});
    // The usual case is one instruction on a CPU, and the branches around it are easy to predict.
    return substitute("(($0 < $1) | ($1 < $0)) ? ($0$2$1 ? $0 : $1) : $0 != $1 ? $0 + $1 : $3",
                      {a, b, symbol_of(code), from_word(type, tie)});
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string on_integers(ir::opcode code, scalar_type type,
                                                          std::string_view a,
                                                          std::string_view b) const {
    const scalar_type wide = size_of(type) == 8 ? scalar_type::uint64 : scalar_type::uint32;
    const std::string result =
        substitute(integer_pattern(code, type),
                   {a, b, cast(wide, a), cast(wide, b), ir::is_binary(code) ? symbol_of(code) : "",
                    8 * size_of(type) - 1});
    return cast(type, text({"(", result, ")"}));
  }

  /// $2 and $3 are the operands in an unsigned type, which wraps and is not promoted to int. $4 is
  /// the operator, and $5 the largest shift count.
  static const char* integer_pattern(ir::opcode code, scalar_type type) {
    using enum ir::opcode;
    const bool is_signed = is_signed_integer(type);
    switch (code) {
      case negate: return "0 - $2";
      case invert: return type == scalar_type::boolean ? "!$0" : "~$2";
      case absolute: return is_signed ? "$0 < 0 ? 0 - $2 : $2" : "$0";
      case divide:
        return is_signed ? "$1 == 0 ? 0 : $1 == -1 ? 0 - $2 : $0 / $1" : "$1 == 0 ? 0 : $0 / $1";
      case remainder:
        return is_signed ? "$1 == 0 ? $0 : $1 == -1 ? 0 : $0 % $1" : "$1 == 0 ? $0 : $0 % $1";
      case minimum:
      case maximum: return "$0$4$1 ? $0 : $1";
      case shift_left: return "$2 << ($3 & $5)";
      case shift_right: return "$0 >> ($3 & $5)";
      default: return "$2$4$3";
    }
  }

  const dialect& language_;
};

}  // namespace berth::detail
