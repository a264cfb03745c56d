// A row form must cover every value that an operation can give, or a stray index would pass.
#pragma once

#include <berth/mesh/row_forms.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "mesh/support.hpp"

namespace test {

TEST_CASE("random chains of integer operations stay within their forms") {
  using namespace berth::detail;
  using enum berth::ir::opcode;
  using berth::scalar_type;
  const std::vector codes{negate,  invert,     absolute, add,       subtract, multiply,
                          divide,  remainder,  minimum,  maximum,   bit_and,  bit_or,
                          bit_xor, shift_left, equal,    not_equal, less,     less_equal};
  const std::vector types{scalar_type::int64, scalar_type::int8, scalar_type::uint8,
                          scalar_type::uint64};
  struct traced {
    row_form form;
    std::uint64_t bits;
  };
  dice roll;
  const auto pick = [&](const auto& all) {
    return all[to_bits(roll.between(0, std::ssize(all) - 1))];
  };
  int strays = 0;
  int narrow = 0;
  for (int round = 0; round < 10'000; ++round) {
    const std::int64_t row = roll.between(0, 200);
    const row_arithmetic math{row - roll.between(0, 5), row + roll.between(0, 5)};
    const scalar_type type = pick(types);
    const auto converted = [&](const row_form& form, scalar_type from, std::int64_t number) {
      return traced{math.apply({berth::ir::opcode::convert, type}, from, form, form),
                    truncated(to_bits(number), type)};
    };
    const std::int64_t loose = roll.between(-9, 9);
    const std::int64_t number = roll.between(-9, 9);
    std::vector known{converted(math.row(), scalar_type::int64, row),
                      converted({loose - 2, loose + 1}, scalar_type::int64, loose),
                      converted({number, number}, scalar_type::int64, number)};
    for (int length = 0; length < 6; ++length) {
      const berth::ir::opcode code = pick(codes);
      const traced a = pick(known);
      const traced b = berth::ir::is_unary(code) ? a : pick(known);
      const scalar_type given = code >= equal ? scalar_type::boolean : type;
      const row_form form = math.apply({code, given}, type, a.form, b.form);
      const std::uint64_t bits = evaluate_integer(code, type, a.bits, b.bits);
      const wide_integer offset = row_arithmetic::exactly(bits, given).least - form.slope * row;
      strays += offset < form.least || offset > form.most ? 1 : 0;
      narrow += form.most - form.least < 50 ? 1 : 0;
      if (given == type) known.push_back({round % 4 == 0 ? math.either(form, a.form) : form, bits});
    }
  }
  CHECK(strays == 0);
  CHECK(narrow > 30'000);
}

}  // namespace test
