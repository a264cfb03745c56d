// Runs a graph one node at a time with the eager operations on `reference`, whatever its devices.
#pragma once

#include <berth/ops/matmul/shape.hpp>
#include <berth/program/graph/constants.hpp>
#include <berth/program/graph/origin.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "support/evaluate.hpp"

namespace test {

using arrays = std::vector<berth::io::array>;

/// Empty if the types, shapes and bits are equal. All NaNs count as one.
inline std::string difference_of(const arrays& got, const arrays& wanted) {
  using namespace berth::detail;
  if (got.size() != wanted.size()) return text({got.size(), " arrays for ", wanted.size()});
  for (std::size_t a = 0; a < got.size(); ++a) {
    const berth::scalar_type type = got[a].type();
    if (type != wanted[a].type() || got[a].shape() != wanted[a].shape()) {
      return text({"array ", a, " is ", name_of(type), shape_text(got[a].shape()), ", not ",
                   name_of(wanted[a].type()), shape_text(wanted[a].shape())});
    }
    const auto is_nan = [type](std::uint64_t bits) {
      return visit_type(type, [&]<class T>(T) {
        return __builtin_isnan(berth::cast<double>(from_bits<T>(bits))) != 0;
      });
    };
    for (std::size_t i = 0; i < static_cast<std::size_t>(got[a].size()); ++i) {
      const std::uint64_t x = bits_at(got[a], i);
      const std::uint64_t y = bits_at(wanted[a], i);
      if (x == y || (is_nan(x) && is_nan(y))) continue;
      return text({"element ", i, " of array ", a, " is ", value_text(type, x), ", not ",
                   value_text(type, y)});
    }
  }
  return "";
}

class eager_module {
public:
  using array = berth::io::array;
  using place = berth::affinity<0, berth::reference>;

  /// Sharing an executor shares its kernels. Both must outlive this. Weights must have data.
  eager_module(berth::executor<place>& ex, const berth::graph::module& all) : ex_(ex), all_(all) {
    for (const berth::graph::global& each : all.globals) {
      globals[each.name] =
          each.data ? *each.data : array{each.type.element, sized(each.type.shape, {})};
    }
  }

  std::map<std::string, array> globals;

  /// Products are exact, and of floats.
  arrays call(const std::string& name, const arrays& arguments) {
    const berth::graph::function& whole =
        *(all_.functions.begin() + berth::detail::position_of_name(all_.functions, name));
    unknowns known;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      for (std::size_t a = 0; a < arguments[i].shape().size(); ++a) {
        const auto* size = whole.nodes[i].type.shape[a].as_unknown();
        if (size != nullptr) known[size->name] = arguments[i].shape()[a];
      }
    }
    std::vector<arrays> values;
    const auto taken = [&](const std::vector<berth::graph::value_id>& ids) {
      arrays found;
      for (const berth::graph::value_id id : ids) {
        const arrays& each = values[static_cast<std::size_t>(id)];
        found.insert(found.end(), each.begin(), each.end());
      }
      return found;
    };
    for (const berth::graph::node& step : whole.nodes) {
      const bool is_parameter = step.kind == berth::graph::node_kind::parameter;
      values.push_back(run(step, is_parameter ? arguments : taken(step.operands), known));
    }
    for (const berth::graph::update& each : whole.updates) {
      globals[each.name] = taken({each.value})[0];
    }
    return taken(whole.results);
  }

private:
  using unknowns = std::map<std::string, std::int64_t>;
  using sizes = std::vector<std::int64_t>;

  static sizes sized(const std::vector<berth::dimension>& shape, const unknowns& known) {
    sizes made;
    for (const berth::dimension& size : shape) {
      made.push_back(size.evaluate([&](const auto& each) { return known.at(each.name); }));
    }
    return made;
  }

  arrays run(const berth::graph::node& step, arrays operands, const unknowns& known) {
    using kind = berth::graph::node_kind;
    const sizes shape = sized(step.type.shape, known);
    const sizes own = sized(step.sizes, known);
    switch (step.kind) {
      case kind::parameter:
      case kind::result: return {operands[static_cast<std::size_t>(step.index)]};
      case kind::constant: return {repeated(*step.data, shape)};
      case kind::size:
        return {*berth::detail::one_element(step.type.element, berth::detail::to_bits(own[0]))};
      case kind::global: return {globals.at(step.name)};
      case kind::call: return call(step.name, operands);
      case kind::kernel: launch(*step.kernel, own, operands); return operands;
      case kind::operation: break;
      default: return operands;
    }
    if (step.op == berth::ops::operation::matmul) return {product(operands, step.options, shape)};
    return {evaluate(berth::queue<place>{ex_}, step.op, step.options, operands,
                     {step.type.element, shape, own.empty() ? 0 : own[0]})};
  }

  static array repeated(const array& data, const sizes& shape) {
    array made{data.type(), shape};
    for (std::size_t i = 0; i < made.bytes().size(); ++i) {
      made.bytes()[i] = data.bytes()[i % data.bytes().size()];
    }
    return made;
  }

  static sizes strides_of(const array& data) {
    sizes strides(data.shape().size(), 1);
    for (std::size_t a = strides.size(); a-- > 1;) {
      strides[a - 1] = strides[a] * data.shape()[a];
    }
    return strides;
  }

  static void launch(const berth::ir::function& kernel, const sizes& extents, arrays& operands) {
    std::vector<berth::host_argument> arguments;
    for (array& each : operands) {
      berth::host_argument& made = arguments.emplace_back();
      if (each.shape().empty()) {
        made.bits = berth::detail::bits_at(each, 0);
      } else {
        made.memory = each.bytes().data();
        made.view =
            berth::detail::layout_of(each.shape(), static_cast<std::int64_t>(size_of(each.type())));
      }
    }
    berth::launch_range range{};
    range.rank = kernel.rank;
    std::copy(extents.begin(), extents.end(), range.extents.begin());
    berth::ir::interpret(kernel, range, arguments);
  }

  static array product(const arrays& operands, const berth::ops::options& options,
                       const sizes& shape) {
    const auto view_of = [](const array& x) {
      return berth::detail::matmul_view_of(x.shape(), strides_of(x));
    };
    const berth::detail::matmul_form<std::int64_t> form{view_of(operands[0]), view_of(operands[1]),
                                                        options};
    array made{berth::scalar_type::float32, shape};
    std::int64_t position = 0;
    for (float& sum : made.values<float>()) {
      const float* left = operands[0].values<float>().data();
      const float* right = operands[1].values<float>().data();
      std::int64_t rest = position++;
      for (std::size_t a = 4; a-- > 0 && form.left.extents[3] > 0; rest /= form.result.extents[a]) {
        if (a != 3) left += rest % form.result.extents[a] * form.left.strides[a];
        if (a != 2) right += rest % form.result.extents[a] * form.right.strides[a];
      }
      for (std::int64_t k = 0; k < form.left.extents[3]; ++k) {
        // The compiler must round the product before it adds.
        const volatile float term =
            left[k * form.left.strides[3]] * right[k * form.right.strides[2]];
        sum += term;
      }
    }
    return made;
  }

  berth::executor<place>& ex_;
  const berth::graph::module& all_;
};

}  // namespace test
