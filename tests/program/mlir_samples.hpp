// One module with every operation, and calls of it, for IREE to compile and run.
#pragma once

#include <berth/ops/shape_rules.hpp>
#include <berth/program/builder.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

namespace test::mlir {

using berth::dimension;
using berth::scalar_type;
using berth::graph::builder;
using berth::graph::value_id;
using berth::io::array;
using op = berth::ops::operation;

inline constexpr double infinite = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Converted as berth::cast does, so an infinity gives an integer's greatest or least value.
inline array array_of(scalar_type type, std::vector<std::int64_t> shape,
                      const std::vector<double>& values) {
  array made{type, std::move(shape)};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto one =
        berth::detail::one_element(type, berth::detail::bits_of_number(type, values[i]));
    std::ranges::copy(one->bytes(), made.bytes().data() + i * size_of(type));
  }
  return made;
}

struct sample_call {
  std::string function;
  std::vector<array> arguments;
};

class samples {
public:
  berth::graph::module code;
  std::vector<sample_call> calls;

  samples() {
    for (const scalar_type type : {f32, i32, scalar_type::uint8, scalar_type::boolean}) {
      add_elementwise(type, {});
    }
    add_elementwise(f64, {op::exp, op::log, op::sin, op::cos, op::tanh, op::erf, op::pow});
    add_elementwise(i64, {op::divide, op::remainder, op::abs});
    add_casts();
    add_movement();
    add_along_axes();
    add_products();
    add_module_parts();
  }

private:
  static constexpr scalar_type f32 = scalar_type::float32;
  static constexpr scalar_type f64 = scalar_type::float64;
  static constexpr scalar_type i32 = scalar_type::int32;
  static constexpr scalar_type i64 = scalar_type::int64;

  array random(scalar_type type, const std::vector<std::int64_t>& shape, double scale = 2) {
    std::vector<double> values(static_cast<std::size_t>(array{type, shape}.size()));
    for (double& each : values) {
      each = (static_cast<double>(bits_() % 2001) / 1000 - 1) * scale;
    }
    return array_of(type, shape, values);
  }

  /// All pairs of the values at which arithmetic has rules of its own.
  void add_elementwise(scalar_type type, std::vector<op> wanted) {
    const std::vector<double> edges{0,   -0.0, 1,     -1,       2,         -3,          0.5,
                                    1.5, -2.5, 7.25,  -0.003,   88,        -104,        1000.25,
                                    3e9, 1e30, 1e-30, infinite, -infinite, not_a_number};
    const std::string name = "elementwise_" + std::string{name_of(type)};
    builder made{code, name};
    const value_id a = made.parameter({type, {n_}}, 0);
    const value_id b = made.parameter({type, {n_}}, 1);
    const value_id differ = made.apply(op::not_equal, {a, b});
    std::vector<value_id> results;
    for (int number = 0; number <= static_cast<int>(op::select); ++number) {
      const auto each = static_cast<op>(number);
      if (each == op::cast || !berth::detail::accepts(each, type)) continue;
      if (!wanted.empty() && std::ranges::count(wanted, each) == 0) continue;
      std::vector<value_id> operands{differ, a, b};
      const auto count = static_cast<int>(berth::detail::operand_count_of(each));
      operands.erase(operands.begin(), operands.end() - count);
      results.push_back(made.on(made.apply(each, operands), number % 2));
    }
    made.finish(results);
    std::vector<double> left;
    std::vector<double> right;
    for (const double each : edges) {
      left.insert(left.end(), edges.size(), each);
      right.insert(right.end(), edges.begin(), edges.end());
    }
    const std::int64_t pairs = std::ssize(left);
    calls.push_back({name, {array_of(type, {pairs}, left), array_of(type, {pairs}, right)}});
  }

  void add_casts() {
    using enum scalar_type;
    builder made{code, "casts"};
    const value_id x = made.parameter({f32, {n_}}, 1);
    const value_id wide = made.parameter({f64, {n_}}, 1);
    const value_id whole = made.parameter({i32, {n_}}, 1);
    std::vector<value_id> results;
    for (const scalar_type type : {boolean, int8, uint16, int32, uint32, int64, uint64, half}) {
      results.push_back(made.cast(x, type));
    }
    const auto through = [&](value_id from, scalar_type first, scalar_type second) {
      results.push_back(made.cast(made.cast(from, first), second));
    };
    through(x, bfloat16, f64);
    through(wide, int64, f32);
    through(wide, f32, f64);
    through(whole, uint32, f32);
    through(whole, int8, uint64);
    through(whole, uint8, int16);
    through(whole, boolean, f32);
    made.finish(results);
    const std::vector<double> values{0,      -0.9,     1.9,       127.5,       -128.5, 255,
                                     65536,  -70000,   0x1p31,    -0x1p31,     0x1p32, 0x1p63,
                                     0x1p64, infinite, -infinite, not_a_number};
    calls.push_back({"casts", {}});
    for (const scalar_type type : {f32, f64, i32}) {
      calls.back().arguments.push_back(array_of(type, {std::ssize(values)}, values));
    }
  }

  void add_movement() {
    builder made{code, "movement"};
    const value_id x = made.parameter({f32, {n_, 3, 4}}, 0);
    const value_id at = made.parameter({i32, {m_, 2}}, 1);
    const value_id corner = made.slice(made.slice(at, 0, 0, 1), 1, 1, 2);
    made.finish(
        {made.broadcast(made.reshape(at, {m_, 1, 2}), {2, m_, n_, 2}),
         made.apply(op::subtract, {made.reshape(at, {2 * m_, 1}), made.reshape(at, {2 * m_})}),
         made.reshape(x, {6, 2 * n_}), made.reshape(made.reshape(corner, {}), {1}),
         made.apply(op::transpose, {x}, {.axis = 0, .other_axis = 2}), made.slice(x, 0, n_ - 2, n_),
         made.slice(x, 0, 1, n_),
         made.apply(op::concatenate, {x, made.fill({f32, {m_, 3, 4}}, 7), x}),
         made.apply(op::concatenate, {x, made.slice(x, 2, 1, 3)}, {.axis = 2}),
         made.on(made.apply(op::gather, {x, at}), 1),
         made.on(made.apply(op::gather, {x, made.cast(at, i64)}, {.axis = 1}), 0),
         made.size(n_ * m_ + 1)});
    const array places = array_of(i32, {3, 2}, {1, -1, infinite, -infinite, 2, 5});
    calls.push_back({"movement", {random(f32, {5, 3, 4}), places}});
    calls.push_back({"movement", {random(f32, {2, 3, 4}), places}});

    builder take{code, "take"};
    take.finish(
        {take.apply(op::gather, {take.parameter({f32, {n_}}), take.parameter({i32, {m_}})})});
    calls.push_back({"take", {random(f32, {0}), random(i32, {0})}});
  }

  void add_along_axes() {
    for (const scalar_type type : {f32, i32}) {
      const std::string name = "axes_" + std::string{name_of(type)};
      builder made{code, name};
      const value_id x = made.parameter({type, {4, n_}}, type == f32 ? 1 : 0);
      std::vector<value_id> results;
      for (const op each :
           {op::reduce_sum, op::reduce_min, op::reduce_max, op::argmin, op::argmax, op::scan}) {
        results.push_back(made.apply(each, {x}, {.axis = 1}));
      }
      results.push_back(made.apply(type == f32 ? op::scan : op::argmax, {x}, {.axis = 0}));
      made.finish(results);
      const std::vector<double> ties{
          -0.0, 0, 0, 0, -0.0, -0.0, 2, not_a_number, not_a_number, infinite, infinite, -1};
      calls.push_back({name, {array_of(type, {4, 3}, ties)}});
      calls.push_back({name, {random(type, {4, 37}, type == f32 ? 2 : 2e9)}});
      calls.push_back({name, {random(type, {4, 0})}});
    }
    builder made{code, "normalize"};
    const value_id x = made.parameter({f32, {n_, m_}}, 1);
    const value_id scale = made.parameter({f32, {m_}});
    const value_id bias = made.parameter({f32, {m_}}, 0);
    made.finish(
        {made.apply(op::softmax, {x}, {.axis = 1}), made.apply(op::softmax, {x}, {.axis = 0}),
         made.on(made.apply(op::layer_norm, {x, scale, bias}, {.axis = 1, .epsilon = 100}), 1)});
    calls.push_back(
        {"normalize", {random(f32, {5, 19}, 100), random(f32, {19}), random(f32, {19})}});
  }

  void add_products() {
    builder made{code, "products"};
    const value_id a = made.parameter({f32, {2, 1, n_, 5}}, 0);
    const value_id b = made.parameter({f32, {3, 5, m_}}, 1);
    const value_id w = made.parameter({scalar_type::half, {m_, 5}}, 1);
    const value_id v = made.parameter({f32, {5}}, 1);
    const value_id whole = made.parameter({i32, {n_, m_}}, 0);
    made.finish({made.apply(op::matmul, {a, b}), made.apply(op::matmul, {v, b}),
                 made.apply(op::matmul, {w, v}), made.apply(op::matmul, {v, v}),
                 made.apply(op::matmul, {a, w}, {.transpose_right = true, .exact = true}),
                 made.apply(op::matmul, {whole, whole}, {.transpose_left = true})});
    calls.push_back(
        {"products",
         {random(f32, {2, 1, 4, 5}), random(f32, {3, 5, 7}), random(scalar_type::half, {7, 5}),
          random(f32, {5}), random(i32, {4, 7}, 1e6)}});
  }

  /// Private functions, constants, weights, state, and names that are no identifiers.
  void add_module_parts() {
    const auto held = [this](const std::vector<std::int64_t>& shape) {
      return std::make_shared<const array>(random(f32, shape));
    };
    add_global(code, {"own \"weight\"\\\n", {f32, {2, 4}}, 0, false, held({2, 4})});
    add_global(code, {"h.0.bound", {f32, {4}}, 1, false, nullptr});
    add_global(code, {"total", {f32, {4}}, 1, true, held({4})});
    add_global(code, {"count", {i64, {}}, berth::graph::open, true, nullptr});

    builder helper{code, "global.total"};
    const value_id any = helper.parameter({f32, {n_}});
    const value_id scaled = helper.apply(op::multiply, {any, helper.fill({f32, {}}, 0.1)});
    helper.finish({scaled, helper.apply(op::concatenate, {any, scaled})}, false);

    const std::string name = "2 steps \xC3\xA9\"";
    builder made{code, name};
    const value_id x = made.parameter({f32, {4}}, 0);
    const std::vector<value_id> called = made.call("global.total", {x});
    const value_id sum = made.apply(op::add, {made.global("total"), made.copy(called[0], 0, 1)});
    made.update("total", made.apply(op::multiply, {sum, made.global("h.0.bound")}));
    made.update("count", made.apply(op::add, {made.global("count"), made.fill({i64, {}}, 1)}));
    const value_id mask = made.constant(array_of(scalar_type::boolean, {2, 4}, {1, 0, 0, 1, 1, 1}));
    const value_id numbers = made.constant(random(f32, {4}));
    made.finish({sum, called[1], made.global("count"), x,
                 made.apply(op::select, {mask, made.global(code.globals[0].name), numbers})});
    for (int call = 0; call < 3; ++call) {
      calls.push_back({name, {random(f32, {4})}});
    }
  }

  dimension n_{"n", 1024};
  dimension m_{"m", 64};
  std::mt19937 bits_{7};
};

}  // namespace test::mlir
