// Level 4, first part: integer arithmetic where C leaves the result open.
#pragma once

#include <berth/testing/conformance/rig.hpp>

#include <cstdint>
#include <iterator>
#include <vector>

namespace berth::detail::conformance {

/// The rows of an integer table: two operands, and a result for each operation.
inline constexpr const char* integer_rows[] = {
    "a",         "b",     "a + b", "a - b",     "a * b",  "-a",     "abs(a)", "~a",
    "a & b",     "a | b", "a ^ b", "a ^ least", "a < b",  "a <= b", "a == b", "min(a, b)",
    "max(a, b)", "a / b", "a % b", "a / 4",     "a << b", "a >> b"};

struct row_range {
  std::int64_t begin;
  std::int64_t end;
};

inline constexpr row_range wrapping_rows{2, 17};
inline constexpr row_range dividing_rows{17, 20};
inline constexpr row_range shifting_rows{20, 22};

template <class Index, class View>
void compute_integers(Index i, View x) {
  using T = typename View::value_type;
  const auto a = x(0, i);
  const auto b = x(1, i);
  int row = 2;
  const auto put = [&](const auto& result) { x(row++, i) = result; };
  put(a + b);
  put(a - b);
  put(a * b);
  put(-a);
  put(berth::abs(a));
  put(~a);
  put(a & b);
  put(a | b);
  put(a ^ b);
  put(a ^ lowest<T>);
  put(cast<T>(a < b));
  put(cast<T>(a <= b));
  put(cast<T>(a == b));
  put((berth::min)(a, b));
  put((berth::max)(a, b));
  put(a / b);
  put(a % b);
  put(a / T{4});
  put(a << b);
  put(a >> b);
}

// clang-format off
namespace kernels {

inline constexpr kernel integers{"integers", [](auto k, auto... tables) {
  (compute_integers(k.index(), tables), ...);
}};

}  // namespace kernels
// clang-format on

/// One column of a table, worked out on signs and magnitudes, and not yet cut to the type's width.
inline std::vector<std::uint64_t> integer_column(scalar_type type, std::uint64_t a,
                                                 std::uint64_t b) {
  const std::uint64_t width = 8 * size_of(type);
  const bool is_signed = is_signed_integer(type);
  a = to_bits(widened(a, type));
  b = to_bits(widened(b, type));
  const bool a_is_negative = is_signed && a >> 63 != 0;
  const bool b_is_negative = is_signed && b >> 63 != 0;
  const auto negated_if = [](bool negates, std::uint64_t n) { return negates ? 0 - n : n; };
  const std::uint64_t a_size = negated_if(a_is_negative, a);
  const std::uint64_t b_size = negated_if(b_is_negative, b);
  const bool is_less = a_is_negative != b_is_negative ? a_is_negative : a < b;
  const std::uint64_t least = is_signed ? std::uint64_t{1} << (width - 1) : 0;
  const std::uint64_t quotient =
      b == 0 ? 0 : negated_if(a_is_negative != b_is_negative, a_size / b_size);
  const std::uint64_t remainder = b == 0 ? a : negated_if(a_is_negative, a_size % b_size);
  const std::uint64_t quarter = negated_if(a_is_negative, a_size / 4);
  const std::uint64_t lesser = is_less ? a : b;
  const std::uint64_t greater = is_less ? b : a;
  const std::uint64_t left = a << b % width;
  const std::uint64_t right = a_is_negative ? ~(~a >> b % width) : a >> b % width;
  return {a,      b,      a + b,   a - b,    a * b,     0 - a,   a_size,
          ~a,     a & b,  a | b,   a ^ b,    a ^ least, is_less, is_less || a == b,
          a == b, lesser, greater, quotient, remainder, quarter, left,
          right};
}

inline constexpr std::int64_t integer_edges = 14;

/// Every pair of edge values, and then the noise that the table began with.
inline constexpr extent<2> integer_table{std::size(integer_rows),
                                         integer_edges* integer_edges + 61};

inline void prepare_integers(guarded_bytes& table) {
  const std::uint64_t width = 8 * size_of(table.type());
  const std::uint64_t top = std::uint64_t{1} << (width - 1);
  const std::uint64_t ones = ~std::uint64_t{0};
  const std::uint64_t edges[integer_edges] = {
      0, 1, 2, 7, ones, ones - 1, ones - 6, top, top - 1, top + 1, width - 1, width, width + 1, 65};
  for (std::int64_t column = 0; column < integer_edges * integer_edges; ++column) {
    write_bits(table.expected_at({0, column}), table.type(), edges[column / integer_edges]);
    write_bits(table.expected_at({1, column}), table.type(), edges[column % integer_edges]);
  }
  table.send();
}

inline void check_integers(guarded_bytes& table, row_range rows) {
  const scalar_type type = table.type();
  table.fetch({"arithmetic on ", name_of(type)});
  for (std::int64_t column = 0; column < integer_table[1]; ++column) {
    const std::uint64_t a = read_bits(table.expected_at({0, column}), type);
    const std::uint64_t b = read_bits(table.expected_at({1, column}), type);
    const std::vector<std::uint64_t> results = integer_column(type, a, b);
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const std::uint64_t wanted = truncated(results.data()[row], type);
      const std::uint64_t found = read_bits(table.found_at({row, column}), type);
      if (found == wanted) continue;
      throw flaw{text({name_of(type), " ", integer_rows[row], " is ", value_text(type, found),
                       " and not ", value_text(type, wanted), ", for a = ", value_text(type, a),
                       " and b = ", value_text(type, b)})};
    }
  }
}

template <class... T, class B>
void integer_tables(rig<B>& on, row_range rows) {
  const auto launch_with = [&](auto... tables) {
    (prepare_integers(tables), ...);
    on.device.launch(kernels::integers, extent{integer_table[1]}, tables.all()...);
    (check_integers(tables, rows), ...);
  };
  launch_with(guarded<T, B, 2>{on.device, "table", integer_table}...);
}

template <class B>
void all_integers(rig<B>& on, row_range rows) {
  integer_tables<std::int32_t, std::uint32_t, std::int64_t, std::uint64_t>(on, rows);
  integer_tables<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t>(on, rows);
}

template <class B>
rungs<B> integer_rungs() {
  return {
      {"integers wrap", [](rig<B>& on) { all_integers(on, wrapping_rows); },
       "Integer results wrap to their own type, with no promotion and no trap."},
      {"integer division", [](rig<B>& on) { all_integers(on, dividing_rows); },
       "Division rounds towards zero. x / 0 is 0, x % 0 is x, MIN / -1 is MIN, and MIN % -1 is 0."},
      {"shifts", [](rig<B>& on) { all_integers(on, shifting_rows); },
       "A shift's count is taken modulo the type's width, and >> keeps a signed value's sign."},
  };
}

}  // namespace berth::detail::conformance
