// Memory planning: no more than the live tensors need, and never one place for two of them.
#pragma once

#include <berth/program/backend/arena.hpp>

#include <random>

#include "io/scratch.hpp"
#include "program/compile/support.hpp"

namespace compile_test {

/// Those of the arguments, the results and the temporaries, where the one unknown is `size`.
inline std::int64_t bytes_of_call(const berth::compiled_module& code, std::int64_t size) {
  std::int64_t total = 0;
  for (const compiled::storage& each : program_of(code)->functions[0].storage) {
    if (each.role != compiled::role::global)
      total += each.bytes.evaluate([size](const dimension::unknown&) { return size; });
  }
  return total;
}

TEST_CASE("a chain of 100 layers takes the memory of its live tensors") {
  enum class form { even, growing, random, residual };
  std::mt19937 random{6};
  for (const form widths : {form::even, form::growing, form::random, form::residual}) {
    for (const dimension& rows : {dimension{40}, dimension{"n", 1 << 20}}) {
      graph::module m;
      graph::builder b{m, "f"};
      constexpr std::int64_t first = 64;
      value_id x = b.parameter(f32({rows, first}));
      const auto times_weight = [&](value_id in, std::int64_t out) {
        const std::string name = berth::detail::text({"w", m.globals.size()});
        graph::add_global(m, {name, f32({b.type_of(in).shape[1], out}), 0, false, {}});
        return b.apply(operation::matmul, {in, b.global(name)});
      };
      // The most columns that are alive at one time, besides the argument's.
      std::int64_t peak = 0;
      std::int64_t before = 0;
      for (int layer = 0; layer < 100; ++layer) {
        std::int64_t width = widths == form::growing ? first + 7 * layer : first;
        if (widths >= form::random) width = 8 + static_cast<std::int64_t>(random() % 500);
        if (widths == form::residual) {
          x = b.apply(operation::add, {x, times_weight(times_weight(x, width), first)});
          peak = std::max({peak, 2 * first + width, 3 * first});
        } else {
          if (layer == 99 && widths != form::even) width = 10;
          x = times_weight(x, width);
          peak = std::max(peak, before + width);
          before = width;
        }
      }
      b.finish({x});
      const berth::compiled_module code = interpreted(m);
      for (const std::int64_t size : {1, 40, 1 << 20}) {
        const std::int64_t live = 4 * (first + peak) * (rows.is_fixed() ? 40 : size);
        INFO("form " << static_cast<int>(widths) << " with " << rows.to_string() << " rows");
        CHECK(bytes_of_call(code, size) >= live);
        CHECK(bytes_of_call(code, size) <= live * 6 / 5);
      }
    }
  }
}

TEST_CASE("sums and scans take scratch memory by a call's sizes, and not by their bounds") {
  graph::module m;
  graph::builder b{m, "f"};
  // By this bound, no machine would have the memory.
  const value_id x = b.parameter(f32({dimension{"n", std::int64_t{1} << 56}, 2}));
  const value_id turned = b.apply(operation::transpose, {x}, {.other_axis = 1});
  b.finish({b.apply(operation::reduce_sum, {x}),
            b.apply(operation::reduce_sum, {turned}, {.axis = 1}), b.apply(operation::scan, {x}),
            b.apply(operation::scan, {turned}, {.axis = 1})});
  const test::scratch_folder folder;
  interpreted(m).save(folder.path("sums"));
  const auto f = load_on(berth::compiled_module::load(folder.path("sums"))).function("f");
  for (const std::int64_t n : {1, 0, 257, 4097}) {
    INFO(n);
    const std::vector<array> found =
        f.run({array_of({n, 2}, floats(static_cast<std::size_t>(2 * n), 1))});
    const auto total = static_cast<float>(n);
    CHECK(values_of(found[0]) == floats{total, total});
    CHECK(values_of(found[1]) == floats{total, total});
    if (n == 0) continue;
    CHECK(values_of(found[2]).back() == total);
    CHECK(values_of(found[3]).back() == total);
  }
}

TEST_CASE("blocks that are alive together never overlap, and are aligned") {
  std::mt19937 random{7};
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  for (int round = 0; round < 200; ++round) {
    std::vector<berth::detail::arena_block> blocks(1 + random() % 40);
    for (berth::detail::arena_block& each : blocks) {
      each.alignment = 1 << below(4);
      each.size = each.alignment * (1 + below(20));
      each.first = below(30);
      each.last = each.first + below(8);
    }
    const std::int64_t room = berth::detail::place_blocks(blocks);
    bool is_sound = true;
    for (const berth::detail::arena_block& a : blocks) {
      is_sound &= a.offset >= 0 && a.offset + a.size <= room && a.offset % a.alignment == 0;
      for (const berth::detail::arena_block& b : blocks) {
        is_sound &= &a == &b || a.last < b.first || b.last < a.first ||
                    a.offset + a.size <= b.offset || b.offset + b.size <= a.offset;
      }
    }
    REQUIRE(is_sound);
  }
}

}  // namespace compile_test
