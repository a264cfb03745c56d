// Seeded modules with every kind of node. support/eager_module.hpp says what they should give.
#pragma once

#include <berth/kernel/trace.hpp>
#include <berth/program/builder.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <vector>

namespace test {

struct graph_recipe {
  int steps = 12;
  int devices = 2;         ///< With 0, nothing is placed.
  bool is_dynamic = true;  ///< The size "n" may then be from 1 to `most_n`.
  bool has_state = true;
  bool has_calls = true;
  bool has_kernels = true;

  /// If empty, all. Casts are added where types need them. Products are exact.
  std::vector<berth::ops::operation> operations{};
};

inline constexpr std::int64_t most_n = 6;

/// Small numbers, so that indices and integer divisions meet their special cases.
inline berth::io::array random_array(const berth::tensor_type& type, std::int64_t n,
                                     std::mt19937& bits) {
  std::vector<std::int64_t> shape;
  shape.reserve(type.shape.size());
  for (const berth::dimension& size : type.shape) {
    shape.push_back(size.evaluate([n](const auto&) { return n; }));
  }
  berth::io::array made{type.element, shape};
  berth::detail::visit_type(type.element, [&]<class T>(T) {
    for (T& each : made.values<T>()) {
      const double number = (static_cast<double>(bits() % 1201) - 500) / 100;
      each = berth::detail::from_bits<T>(berth::detail::bits_of_number(type.element, number));
    }
  });
  return made;
}

inline std::vector<berth::io::array> random_arguments(const berth::graph::function& whole,
                                                      std::int64_t n, unsigned seed) {
  std::mt19937 bits{seed};
  std::vector<berth::io::array> made(static_cast<std::size_t>(whole.parameter_count));
  berth::graph::value_id id = 0;
  for (berth::io::array& each : made) {
    each = random_array(whole[id++].type, n, bits);
  }
  return made;
}

namespace generation {

namespace graph = berth::graph;
using berth::dimension;
using berth::scalar_type;
using berth::ops::operation;
using graph::value_id;

/// Changes the first part of `y`, and writes all of `z`.
struct mix_body {
  void operator()(auto k, auto count, auto x, auto y, auto z) const {
    const auto i = k.index();
    k.when(i < y.size(), [&] { y[i] += x[i]; });
    z[i] = x[i] * berth::cast<float>(count);
  }
};

inline std::shared_ptr<const berth::ir::function> mix_kernel() {
  using namespace berth::detail;
  using written = view_parameter<float, 1, false>;
  auto kernel = std::make_shared<berth::ir::function>();
  kernel->name = "mix";
  trace<signature<mix_body, true, 1, reductions<>, scalar_parameter<std::int64_t>,
                  view_parameter<const float, 1, false>, written, written>>(*kernel);
  return kernel;
}

/// No call has two arguments that draw numbers, so every compiler makes the same function.
class function_maker {
public:
  function_maker(graph::module& all, const std::string& name, const graph_recipe& recipe,
                 std::mt19937& bits)
      : all_(all), recipe_(recipe), bits_(bits), out_(all, name) {}

  void make(int steps, bool is_exported) {
    for (const berth::tensor_type& type : parameter_types()) {
      pool_.push_back(out_.parameter(type, any_ordinal()));
    }
    for (const graph::global& each : all_.globals) {
      if (is_exported || below(2) == 0) pool_.push_back(out_.global(each.name));
    }
    for (int made = 0; made < steps;) {
      try {
        const value_id id = next(any());
        if (type_of(id).size().most() > most_elements) continue;
        pool_.push_back(placed(id));
        ++made;
      } catch (const berth::error&) {
        // The builder has refused operands that do not fit. Others are drawn.
      }
    }
    if (recipe_.has_state && (is_exported || below(2) == 0)) {
      out_.update("state", out_.apply(operation::add, {out_.global("state"), summary_of(any())}));
    }
    const value_id last = pool_.back();
    out_.finish({last, any(), any()}, is_exported);
  }

private:
  static constexpr std::int64_t most_elements = 400;
  static constexpr scalar_type real = scalar_type::float32;

  [[nodiscard]] std::vector<berth::tensor_type> parameter_types() const {
    const dimension n = recipe_.is_dynamic ? dimension{"n", most_n} : dimension{4};
    return {{real, {n, 3}}, {real, {3}}, {scalar_type::int32, {n}}};
  }

  int below(std::int64_t end) { return static_cast<int>(bits_() % static_cast<unsigned>(end)); }
  int any_ordinal() { return below(recipe_.devices + 1) - 1; }
  [[nodiscard]] berth::tensor_type type_of(value_id id) const { return out_.type_of(id); }

  /// Mostly a recent one, which makes chains.
  value_id any() {
    const auto count = std::ssize(pool_);
    return *(pool_.end() - 1 - below(below(2) == 0 ? count : std::min<std::int64_t>(count, 3)));
  }

  value_id placed(value_id id) {
    if (recipe_.devices == 0 || below(3) != 0) return id;
    const int to = below(recipe_.devices);
    return below(2) == 0 ? out_.on(id, to) : out_.copy(id, any_ordinal(), to);
  }

  value_id as(value_id id, scalar_type element) {
    return type_of(id).element == element ? id : out_.cast(id, element);
  }

  /// One from the pool with that shape, or else a constant.
  value_id with_type(const berth::tensor_type& type) {
    for (int tries = 0; tries < 6; ++tries) {
      if (const value_id id = any(); type_of(id).shape == type.shape) return as(id, type.element);
    }
    const auto is_fixed = [](const dimension& size) { return size.is_fixed(); };
    if (!std::all_of(type.shape.begin(), type.shape.end(), is_fixed))
      return out_.fill(type, below(5));
    return out_.constant(random_array(type, 0, bits_));
  }

  /// Its shape broadcasts with that of `x`.
  value_id partner_of(value_id x, scalar_type element) {
    std::vector<dimension> shape = type_of(x).shape;
    if (below(3) == 0) shape.erase(shape.begin(), shape.begin() + below(std::ssize(shape) + 1));
    if (!shape.empty() && below(5) == 0) shape.back() = 1;
    return with_type({element, shape});
  }

  value_id flat(value_id x) { return out_.reshape(as(x, real), {type_of(x).size()}); }
  value_id summary_of(value_id x) { return out_.apply(operation::reduce_sum, {flat(x)}); }

  value_id next(value_id x) {
    const int choice = below(16);
    if (choice == 0 && recipe_.has_kernels) {
      const value_id input = flat(x);
      const dimension count = type_of(x).size();
      const std::vector<value_id> after =
          out_.kernel(mix_kernel(), {count},
                      {out_.size(count), input, flat(any()), out_.uninitialized({real, {count}})});
      pool_.push_back(after[2]);
      return after[3];
    }
    if (choice == 1 && !all_.functions.empty()) {
      std::vector<value_id> arguments;
      for (const berth::tensor_type& type : parameter_types()) {
        arguments.push_back(with_type(type));
      }
      const std::vector<value_id> results = out_.call("helper", arguments);
      return results[static_cast<std::size_t>(below(2))];
    }
    if (choice == 2)
      return below(2) == 0 ? out_.size(type_of(x).size()) : with_type({real, {2, 3}});
    if (!recipe_.operations.empty()) {
      return apply(*(recipe_.operations.begin() + below(std::ssize(recipe_.operations))), x);
    }
    return apply(static_cast<operation>(below(static_cast<int>(berth::detail::last_operation) + 1)),
                 x);
  }

  value_id apply(operation op, value_id x) {
    using namespace berth::detail;
    const bool takes_real = accepts(op, real);
    if (!accepts(op, type_of(x).element) || is_storage_only(type_of(x).element)) {
      x = as(x, takes_real ? real : scalar_type::int32);
    }
    const scalar_type element = type_of(x).element;
    if (op == operation::cast) return out_.cast(x, static_cast<scalar_type>(below(13)));
    if (op == operation::select) {
      return out_.apply(op, {partner_of(x, scalar_type::boolean), x, partner_of(x, element)});
    }
    if (!is_elementwise(op)) return apply_to_shape(op, x);
    if (operand_count_of(op) == 1) return out_.apply(op, {x});
    const value_id y = partner_of(x, element);
    return below(2) == 0 ? out_.apply(op, {x, y}) : out_.apply(op, {y, x});
  }

  value_id apply_to_shape(operation op, value_id x) {
    berth::tensor_type type = type_of(x);
    if (op == operation::broadcast || type.rank() == 0) {
      type.shape.insert(type.shape.begin(), below(2) == 0 ? type_of(2).shape[0] : 2);
      return out_.broadcast(x, type.shape);
    }
    const int along = below(type.rank());
    dimension& size = type.shape[static_cast<std::size_t>(along)];
    const bool has_elements = size.is_fixed() ? size.most() > 0 : size.as_unknown() != nullptr;
    switch (op) {
      case operation::reshape:
        if (below(2) == 0) return out_.reshape(x, {type.size()});
        std::rotate(type.shape.begin(), type.shape.begin() + along, type.shape.end());
        return out_.reshape(x, type.shape);
      case operation::transpose:
        return out_.apply(op, {x}, {.axis = along, .other_axis = below(type.rank())});
      case operation::slice: {
        const int cut = has_elements ? below(3) : 0;
        return out_.slice(x, along, cut == 1 ? 1 : 0, cut == 2 ? size - 1 : size);
      }
      case operation::concatenate:
        if (below(2) == 0) size = 2;
        return out_.apply(op, {x, with_type(type)}, {.axis = along});
      case operation::gather:
        if (!has_elements) return x;
        return out_.apply(op, {x, as(any(), scalar_type::int32)}, {.axis = along});
      case operation::layer_norm: {
        const berth::tensor_type row{type.element, {type.shape.back()}};
        return out_.apply(op, {x, with_type(row), with_type(row)}, {.epsilon = 1e-3});
      }
      case operation::matmul: return product_with(as(x, real));
      default: return out_.apply(op, {x}, {.axis = along});
    }
  }

  value_id product_with(value_id x) {
    const berth::tensor_type type = type_of(x);
    if (below(2) == 0) {
      const bool is_left = below(2) == 0;
      return out_.apply(operation::matmul, {x, with_type(type)},
                        {.transpose_left = is_left, .transpose_right = !is_left, .exact = true});
    }
    return out_.apply(operation::matmul, {x, with_type({real, {type.shape.back(), 3}})},
                      {.exact = true});
  }

  graph::module& all_;
  const graph_recipe& recipe_;
  std::mt19937& bits_;
  graph::builder out_;
  std::vector<value_id> pool_;
};

}  // namespace generation

/// Its last function, "main", is the exported one. Its globals have data.
inline berth::graph::module random_module(unsigned seed, const graph_recipe& recipe = {}) {
  std::mt19937 bits{seed};
  berth::graph::module all;
  const auto add = [&](const char* name, const berth::tensor_type& type, bool is_state) {
    const int ordinal = static_cast<int>(bits() % static_cast<unsigned>(recipe.devices + 1)) - 1;
    auto data = std::make_shared<const berth::io::array>(random_array(type, 0, bits));
    add_global(all, {name, type, ordinal, is_state, std::move(data)});
  };
  add("weight", {berth::scalar_type::float32, {3, 3}}, false);
  if (recipe.has_state) add("state", {berth::scalar_type::float32, {3}}, true);
  if (recipe.has_calls) generation::function_maker{all, "helper", recipe, bits}.make(3, false);
  generation::function_maker{all, "main", recipe, bits}.make(recipe.steps, true);
  return all;
}

}  // namespace test
