// Reading a decimal number, with no locale, on every standard library.
#pragma once

#include <berth/core/element.hpp>
#include <berth/core/text.hpp>

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

namespace berth::detail {

/// It looks at the bits, which -ffast-math cannot assume anything about.
inline bool is_finite_number(double number) {
  std::uint64_t bits = to_bits(number);
  asm("" : "+r"(bits));
  return (bits >> 52 & 0x7ff) != 0x7ff;
}

/// `parse_real` for libc++, whose from_chars reads no floats before version 20 and macOS 26. strtod
/// is given the number without its point, which is all that a locale changes.
BERTH_DETAIL_COLD inline std::optional<double> parse_real_by_strtod(std::string_view rest) {
  const auto take = [&rest](std::string_view any_of, std::size_t most) {
    const std::string_view taken = rest.substr(0, most).substr(0, rest.find_first_not_of(any_of));
    rest.remove_prefix(taken.size());
    return taken;
  };
  const auto take_digits = [&] { return take("0123456789", rest.size()); };
  const std::string_view sign = take("-", 1);
  const std::string_view whole = take_digits();
  const std::string_view fraction = take(".", 1).empty() ? "" : take_digits();
  std::int64_t exponent = 0;
  if (!take("eE", 1).empty()) {
    const bool is_negative = take("+-", 1) == "-";
    const bool has_zeros = !take("0", rest.size()).empty();
    const std::string_view size = take_digits();
    if (size.empty() && !has_zeros) return std::nullopt;
    exponent = size.empty() ? 0 : parse_count(size).value_or(std::int64_t{1} << 60);
    if (is_negative) exponent = -exponent;
  }
  const std::string digits = text({whole, fraction});
  if (digits.empty() || !rest.empty()) return std::nullopt;
  exponent -= static_cast<std::int64_t>(fraction.size());
  const double number = std::strtod(text({sign, digits, "e", exponent}).c_str(), nullptr);
  const bool is_lost = number == 0 && digits.find_first_not_of('0') != std::string::npos;
  if (is_lost || !is_finite_number(number)) return std::nullopt;
  return number;
}

/// The nearest double, if all of the text is a finite number that is neither too large nor too
/// small.
inline std::optional<double> parse_real(std::string_view words) {
#if defined(__cpp_lib_to_chars)
  double number = 0;
  const char* const end = words.data() + words.size();
  const auto [stop, problem] = std::from_chars(words.data(), end, number);
  if (stop != end || problem != std::errc{} || !is_finite_number(number)) return std::nullopt;
  return number;
#else
  return parse_real_by_strtod(words);
#endif
}

}  // namespace berth::detail
