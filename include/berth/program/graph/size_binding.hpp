// What a called function's unknown sizes stand for in its caller.
#pragma once

#include <berth/program/graph/origin.hpp>

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail {

class size_binding {
public:
  /// Throws unless the call's operands fit the callee's parameters, whatever the caller is given.
  size_binding(const graph::function& caller, const graph::node& call,
               const graph::function& callee) {
    if (std::ssize(call.operands) != callee.parameter_count) {
      fail_at(call, {"it takes ", callee.parameter_count, " arguments, but was given ",
                     call.operands.size(), ". Pass one for each parameter"});
    }
    const auto given = [&](int i) -> const tensor_type& {
      return caller[call.operands[static_cast<std::size_t>(i)]].type;
    };
    for (int i = 0; i < callee.parameter_count; ++i) {
      if (given(i).rank() == callee[i].type.rank()) bind(call, callee[i].type, given(i));
    }
    for (int i = 0; i < callee.parameter_count; ++i) {
      const tensor_type wanted = (*this)(callee[i].type);
      if (wanted == given(i)) continue;
      fail_at(call,
              {"argument ", i, " is ", given(i).to_string(), ", but must be ", wanted.to_string()});
    }
  }

  dimension operator()(const dimension& size) const {
    if (size.is_fixed()) return size;
    dimension total;
    for (const dimension::term& part : size.terms()) {
      dimension product = part.factor;
      for (const dimension::unknown& each : part.unknowns) {
        const dimension* bound = find(each);
        product = product * (bound != nullptr ? *bound : dimension{each.name, each.most});
      }
      total = total + product;
    }
    return total;
  }

  std::vector<dimension> operator()(std::vector<dimension> sizes) const {
    for (dimension& size : sizes) {
      size = (*this)(size);
    }
    return sizes;
  }

  tensor_type operator()(const tensor_type& type) const {
    return {type.element, (*this)(type.shape)};
  }

private:
  [[nodiscard]] const dimension* find(const dimension::unknown& size) const {
    for (const auto& [each, value] : bound_) {
      if (each == size) return &value;
    }
    return nullptr;
  }

  void bind(const graph::node& call, const tensor_type& parameter, const tensor_type& argument) {
    for (std::size_t a = 0; a < parameter.shape.size(); ++a) {
      const dimension::unknown* size = parameter.shape[a].as_unknown();
      if (size == nullptr || find(*size) != nullptr) continue;
      if (argument.shape[a].most() > size->most) {
        fail_at(call, {"its size '", size->name, "' is at most ", size->most, ", but is given ",
                       argument.shape[a].to_string(), ", which can be ", argument.shape[a].most(),
                       ". Raise the bound"});
      }
      bound_.emplace_back(*size, argument.shape[a]);
    }
  }

  std::vector<std::pair<dimension::unknown, dimension>> bound_;
};

}  // namespace berth::detail
