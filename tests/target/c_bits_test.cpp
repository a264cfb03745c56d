// Generated C gives the bits of the interpreter, whose arithmetic is the host's C++ and libm.
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <random>
#include <vector>

#include "target/c_harness.hpp"
#include "target/random_ir.hpp"

namespace {

using namespace test;
namespace detail = berth::detail;

template <class T>
std::vector<std::uint64_t> real_edges() {
  using limits = std::numeric_limits<T>;
  const T whole = 1 / limits::epsilon();
  std::vector<std::uint64_t> bits;
  for (const T magnitude : {T{0},
                            limits::denorm_min(),
                            limits::min(),
                            T(0.3),
                            T(0.5),
                            T{1},
                            T(1.5),
                            T(2.5),
                            T(127.5),
                            T(255.9),
                            T(32768),
                            T(65535.5),
                            T(0x1p31),
                            T(0x1.8p31),
                            T(0x1p32),
                            T(0x1p63),
                            T(0x1.8p63),
                            T(0x1p64),
                            whole - T(0.5),
                            whole + 1,
                            limits::max(),
                            limits::infinity(),
                            limits::quiet_NaN()}) {
    bits.insert(bits.end(), {detail::to_bits(magnitude), detail::to_bits(-magnitude)});
  }
  return bits;
}

std::vector<std::uint64_t> edges_of(scalar_type type) {
  if (type == scalar_type::float32) return real_edges<float>();
  if (type == scalar_type::float64) return real_edges<double>();
  const std::uint64_t width = 8 * size_of(type);
  const std::uint64_t top = std::uint64_t{1} << (width - 1);
  std::vector<std::uint64_t> bits;
  // The last two round differently through a double than straight to a float.
  for (const std::uint64_t magnitude :
       std::vector<std::uint64_t>{0, 1, 2, 7, width - 1, width, top - 1, top, top + (top >> 24) + 1,
                                  (top >> 1) + (top >> 25) + 1}) {
    bits.insert(bits.end(),
                {detail::truncated(magnitude, type), detail::truncated(0 - magnitude, type)});
  }
  return bits;
}

/// Compiling every kernel for every target takes a minute, so that is left to longer runs.
std::vector<berth::target> some_of(const std::vector<berth::target>& targets, std::size_t turn,
                                   std::size_t count) {
  if (std::getenv("BERTH_TEST_RANDOM_KERNELS") != nullptr || targets.size() <= count)
    return targets;
  std::vector<berth::target> some{targets[0]};
  while (some.size() < count) {
    some.push_back(targets[1 + (turn * (count - 1) + some.size()) % (targets.size() - 1)]);
  }
  return some;
}

/// Each value that is kept goes to a view of its own.
struct table_kernel : ir_writer {
  explicit table_kernel(std::int64_t count) : range{1, {}, {count}}, item(index(0)) {}

  value_id input(scalar_type type, std::vector<std::uint64_t> bits) {
    arguments.push_back({std::move(bits), range.extents});
    return access(opcode::load, parameter(type, 1), {item});
  }

  void keep(value_id value) {
    arguments.push_back({std::vector<std::uint64_t>(detail::to_bits(range.size())), range.extents});
    access(opcode::store, parameter(kernel[value].type, 1), {item, value});
  }

  void check(const std::vector<berth::target>& targets) const {
    check_against_interpreter(kernel, range, arguments, targets);
  }

  berth::launch_range range;
  value_id item;
  std::vector<host_values> arguments;
};

/// Bits of every magnitude, often with few ones, so that ties and exact results are common.
std::uint64_t sparse_real(std::mt19937_64& random, scalar_type type) {
  const std::uint64_t bits = random();
  const std::uint64_t kept = ~std::uint64_t{0}
                             << random() % (type == scalar_type::float32 ? 24 : 53);
  return detail::truncated(random() % 2 == 0 ? bits : bits & kept, type);
}

}  // namespace

TEST_CASE("every operation and conversion is exact for every pair of edge values") {
  const std::vector<berth::target> targets = c_targets();
  for (const scalar_type type : computing_types) {
    INFO(name_of(type));
    const std::vector<std::uint64_t> edges = edges_of(type);
    std::vector<std::uint64_t> left;
    std::vector<std::uint64_t> right;
    for (std::size_t pair = 0; pair < edges.size() * edges.size() + 3; ++pair) {
      left.push_back(edges[pair % edges.size()]);
      right.push_back(edges[pair / edges.size() % edges.size()]);
    }
    table_kernel table{std::ssize(left)};
    const value_id a = table.input(type, left);
    const value_id b = table.input(type, right);
    for (const opcode code : operations_of(type)) {
      table.keep(berth::ir::is_unary(code) ? table.apply(code, {a}) : table.apply(code, {a, b}));
    }
    for (const scalar_type to : computing_types) {
      table.keep(table.add({opcode::convert, to}, {a}));
      const bool has_bool = to == scalar_type::boolean || type == scalar_type::boolean;
      if (size_of(to) == size_of(type) && !has_bool) {
        table.keep(table.add({opcode::reinterpret, to}, {a}));
      }
    }
    if (detail::is_integer(type)) {
      for (const opcode code : {opcode::divide, opcode::remainder, opcode::shift_right}) {
        table.keep(table.apply(code, {a, table.constant(type, 77)}));
      }
    }
    for (std::uint8_t kind = 0; kind < 5 && size_of(type) >= 4; ++kind) {
      table.input(type, left);
      const int view = static_cast<int>(table.arguments.size() - 1);
      std::vector<value_id> operands{table.item, b};
      if (kind == 4) operands.push_back(table.apply(opcode::maximum, {a, b}));
      if (kind == 4 && detail::is_real(type)) operands.back() = table.constant(type, 0);
      table.keep(table.add({opcode::atomic, type, kind, 0, view}, operands));
    }
    table.check(some_of(targets, static_cast<std::size_t>(type), detail::is_real(type) ? 4 : 2));
  }
}

TEST_CASE("fields may be reached as several types, and halves are only moved") {
  std::mt19937_64 random{4};
  table_kernel table{45};
  std::vector<std::uint64_t> bits(45);
  for (std::uint64_t& word : bits) {
    word = random() & 0x3fff'3fff'3fff'3fff;
  }
  const value_id word = table.input(scalar_type::uint64, bits);
  table.input(scalar_type::uint8, bits);
  table.kernel.parameters.back().element_size = 12;
  table.add({opcode::store, scalar_type::float32, 0, 0, 1, 4},
            {table.item, table.constant(scalar_type::float32, 0)});
  table.add({opcode::store, scalar_type::uint64, 0, 0, 1, 0}, {table.item, word});
  table.keep(table.add({opcode::load, scalar_type::float32, 0, 0, 1, 4}, {table.item}));

  const value_id half = table.input(scalar_type::half, bits);
  const value_id as_number = table.add({opcode::reinterpret, scalar_type::int16}, {half});
  const value_id negated = table.apply(opcode::negate, {as_number});
  const value_id other = table.add({opcode::reinterpret, scalar_type::half}, {negated});
  const value_id is_early = table.apply(opcode::less, {table.item, table.number(21)});
  table.keep(table.add({opcode::select, scalar_type::half}, {is_early, half, other}));
  table.check(c_targets());
}

TEST_CASE("sqrt and fma round once, with the instruction and without") {
  constexpr std::int64_t count = 40'000;
  std::mt19937_64 random{1};
  table_kernel table{count};
  for (const scalar_type type : {scalar_type::float32, scalar_type::float64}) {
    const std::vector<std::uint64_t> edges = edges_of(type);
    const auto draw = [&] {
      return random() % 8 == 0 ? edges[random() % edges.size()] : sparse_real(random, type);
    };
    std::vector<std::uint64_t> a;
    std::vector<std::uint64_t> b;
    std::vector<std::uint64_t> c;
    for (std::int64_t i = 0; i < count; ++i) {
      a.push_back(draw());
      b.push_back(draw());
      // The hard cases have an addend near the product, or some way above or below it.
      const std::uint64_t product = detail::evaluate(opcode::multiply, type, a.back(), b.back());
      const std::uint64_t opposite = detail::evaluate(opcode::negate, type, product, product);
      const std::uint64_t binades = (random() % 120 - 60)
                                    << (type == scalar_type::float32 ? 23 : 52);
      const std::uint64_t choices[] = {draw(), opposite + random() % 5 - 2, opposite + binades,
                                       product + binades};
      c.push_back(detail::truncated(choices[i % 4], type));
    }
    const value_id first = table.input(type, a);
    const value_id second = table.input(type, b);
    const value_id third = table.input(type, c);
    table.keep(table.apply(opcode::sqrt, {first}));
    table.keep(table.apply(opcode::fma, {first, second, third}));
    table.keep(table.apply(opcode::add, {table.apply(opcode::multiply, {first, second}), third}));
  }
  std::vector<berth::target> targets = c_targets();
  // In this mode GCC contracts unless the source forbids it.
  targets.push_back(c_target("gcc", {"-march=native", "-std=gnu11", "-ffp-contract=fast"}));
  table.check(targets);
}

TEST_CASE("reductions follow the fixed tree over blocks and rows of any length") {
  std::mt19937_64 random{2};
  const berth::launch_range range{2, {}, {113, 77}};
  ir_writer writer;
  writer.kernel.rank = 2;
  std::vector<host_values> arguments;
  for (const scalar_type type : {scalar_type::float32, scalar_type::int16}) {
    arguments.push_back({{}, range.extents});
    for (std::int64_t i = 0; i < range.size(); ++i) {
      // Few different numbers make ties, and tenths make sums depend on their order.
      const double number = static_cast<double>(random() % 2000) / 10 - 100;
      arguments.back().bits.push_back(
          detail::evaluate_convert(type, scalar_type::float64, detail::to_bits(number)));
    }
    const value_id value =
        writer.access(opcode::load, writer.parameter(type, 2), {writer.index(0), writer.index(1)});
    for (std::uint8_t op = 0; op < 5; ++op) {
      arguments.push_back({{0, 0, 0}, {3}});
      writer.add({opcode::yield, type, op, 0, writer.parameter(type, 1)}, {value});
      if (op >= 3) writer.kernel.parameters.back().element_size = 16;
    }
  }
  check_against_interpreter(writer.kernel, range, arguments, some_of(c_targets(), 1, 3));
}

TEST_CASE("random kernels give the interpreter's bits") {
  const char* const asked = std::getenv("BERTH_TEST_RANDOM_KERNELS");
  const unsigned long count = asked != nullptr ? std::strtoul(asked, nullptr, 10) : 8;
  const std::vector<berth::target> targets = c_targets();
  for (unsigned seed = 1; seed <= count && !targets.empty(); ++seed) {
    CAPTURE(seed);
    const random_kernel made{seed};
    // Each kernel meets one target. In a long run, each target meets every rank and sort.
    check_against_interpreter(made.kernel, made.range, made.arguments,
                              {targets[(seed + seed / 6) % targets.size()]});
  }
}
