// Scalar arithmetic on bits whose type is known only at run time.
#pragma once

#include <berth/core/arithmetic.hpp>
#include <berth/core/text.hpp>
#include <berth/ir/function.hpp>

#include <cstdint>
#include <string>

namespace berth::detail {

inline std::uint64_t truncated(std::uint64_t bits, scalar_type type) {
  return type == scalar_type::boolean ? bits & 1
                                      : bits & ~std::uint64_t{0} >> (64 - 8 * size_of(type));
}

/// An integer's value. That of a uint64 may wrap.
inline std::int64_t widened(std::uint64_t bits, scalar_type type) {
  const std::size_t spare = is_signed_integer(type) ? 64 - 8 * size_of(type) : 0;
  return static_cast<std::int64_t>(bits << spare) >> spare;
}

/// Calls `visitor` with the value as a float, double, int64 or uint64. Narrow integers give the
/// same results there once those are truncated, which saves compiling every operation nine times.
template <class Visitor>
auto visit_widened(scalar_type type, std::uint64_t a, std::uint64_t b, Visitor visitor) {
  if (type == scalar_type::float32) return visitor(from_bits<float>(a), from_bits<float>(b));
  if (type == scalar_type::float64) return visitor(from_bits<double>(a), from_bits<double>(b));
  if (!is_signed_integer(type)) return visitor(a, b);
  return visitor(widened(a, type), widened(b, type));
}

template <class T>
std::uint64_t evaluate_as(ir::opcode code, T a, T b) {
  using enum ir::opcode;
  switch (code) {
    case negate: return to_bits(compute<unary::negate>(a));
    case absolute: return to_bits(compute<unary::absolute>(a));
    case add: return to_bits(compute<binary::add>(a, b));
    case subtract: return to_bits(compute<binary::subtract>(a, b));
    case multiply: return to_bits(compute<binary::multiply>(a, b));
    case divide: return to_bits(compute<binary::divide>(a, b));
    case minimum: return to_bits(compute<binary::minimum>(a, b));
    case maximum: return to_bits(compute<binary::maximum>(a, b));
    case equal: return to_bits(compute<binary::equal>(a, b));
    case not_equal: return to_bits(compute<binary::not_equal>(a, b));
    case less: return to_bits(compute<binary::less>(a, b));
    case less_equal: return to_bits(compute<binary::less_equal>(a, b));
    default: break;
  }
  if constexpr (real<T>) {
    if (code == floor) return to_bits(compute<unary::floor>(a));
    if (code == ceil) return to_bits(compute<unary::ceil>(a));
    return to_bits(code == rint ? compute<unary::rint>(a) : compute<unary::sqrt>(a));
  } else {
    switch (code) {
      case invert: return to_bits(compute<unary::invert>(a));
      case remainder: return to_bits(compute<binary::remainder>(a, b));
      case bit_and: return to_bits(compute<binary::bit_and>(a, b));
      case bit_or: return to_bits(compute<binary::bit_or>(a, b));
      case bit_xor: return to_bits(compute<binary::bit_xor>(a, b));
      case shift_left: return to_bits(compute<binary::shift_left>(a, b));
      default: return to_bits(compute<binary::shift_right>(a, b));
    }
  }
}

/// As `evaluate`, for integers and bool. Every program compiles this one.
BERTH_DETAIL_COLD inline std::uint64_t evaluate_integer(ir::opcode code, scalar_type type,
                                                        std::uint64_t a, std::uint64_t b) {
  if (code == ir::opcode::shift_left || code == ir::opcode::shift_right) b %= 8 * size_of(type);
  if (!is_signed_integer(type)) return truncated(evaluate_as(code, a, b), type);
  return truncated(evaluate_as(code, widened(a, type), widened(b, type)), type);
}

/// A unary or binary operation on operands of `type`.
inline std::uint64_t evaluate(ir::opcode code, scalar_type type, std::uint64_t a, std::uint64_t b) {
  if (type == scalar_type::float32)
    return evaluate_as(code, from_bits<float>(a), from_bits<float>(b));
  if (type == scalar_type::float64)
    return evaluate_as(code, from_bits<double>(a), from_bits<double>(b));
  return evaluate_integer(code, type, a, b);
}

inline std::uint64_t evaluate_fma(scalar_type type, std::uint64_t a, std::uint64_t b,
                                  std::uint64_t c) {
  const auto apply = [&]<class T>(T) {
    return to_bits(fused_multiply_add(from_bits<T>(a), from_bits<T>(b), from_bits<T>(c)));
  };
  return type == scalar_type::float32 ? apply(float{}) : apply(double{});
}

inline std::uint64_t evaluate_convert(scalar_type to, scalar_type from, std::uint64_t bits) {
  return visit_widened(from, bits, 0, [to](auto number, auto) {
    return visit_type(to, [number]<class To>(To) -> std::uint64_t {
      if constexpr (storage_only<To>) {
        return 0;
      } else {
        return to_bits(convert<To>(number));
      }
    });
  });
}

inline bool is_nan(scalar_type type, std::uint64_t bits) {
  if (type == scalar_type::half) return (bits & 0x7fff) > 0x7c00;
  if (type == scalar_type::bfloat16) return (bits & 0x7fff) > 0x7f80;
  return visit_widened(type, bits, bits, [](auto a, auto b) { return a != b; });
}

/// Equal bits, except that NaNs may differ in sign and payload.
inline bool same_value(scalar_type type, std::uint64_t a, std::uint64_t b) {
  return a == b || (is_nan(type, a) && is_nan(type, b));
}

inline std::uint64_t identity_bits(reduction op, scalar_type type) {
  return visit_type(type, [op]<class T>(T) { return to_bits(identity_of<T>(op)); });
}

inline std::uint64_t read_bits(const std::byte* at, scalar_type type) {
  return visit_type(type, [at]<class T>(T) { return to_bits(read_scalar<T>(at)); });
}

inline void write_bits(std::byte* at, scalar_type type, std::uint64_t bits) {
  visit_type(type, [at, bits]<class T>(T) {
    const T value = from_bits<T>(bits);
    std::memcpy(at, &value, sizeof value);
  });
}

inline std::string value_text(scalar_type type, std::uint64_t bits) {
  if (type == scalar_type::half || type == scalar_type::bfloat16) {
    return text({name_of(type), "{", bits, "}"});
  }
  return visit_widened(type, bits, 0, []<class T>(T number, T) {
    if constexpr (real<T>) {
      return real_text(number);
    } else {
      return text({number});
    }
  });
}

}  // namespace berth::detail
