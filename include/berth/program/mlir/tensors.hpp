// Tensors within one function: their sizes, and loops over their elements.
#pragma once

#include <berth/program/mlir/arithmetic.hpp>

#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::mlir {

struct value {
  std::string name;
  tensor_type type;

  /// Such as "%3 : tensor<4xf32>".
  [[nodiscard]] std::string typed() const { return text({name, " : ", spelling(type)}); }
};

/// For each axis of an operand, the loop that walks it, or `repeated`.
using walk = std::vector<int>;
inline constexpr int repeated = -1;

inline walk every_axis(int rank) {
  walk loops;
  for (int axis = 0; axis < rank; ++axis) {
    loops.push_back(axis);
  }
  return loops;
}

inline walk all_but(int axis, int rank) {
  walk loops = every_axis(rank);
  loops.erase(loops.begin() + axis);
  return loops;
}

/// Lines up the last axes, and repeats one of size 1.
inline walk broadcast_to(std::span<const dimension> from, std::span<const dimension> to) {
  walk loops;
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    const std::size_t loop = to.size() - from.size() + axis;
    loops.push_back(from[axis] == to[loop] ? static_cast<int>(loop) : repeated);
  }
  return loops;
}

struct walked {
  const value* operand;
  walk loops;
};

/// It is given an element of each input and then of the output.
using formula = std::function<scalar_value(std::span<const scalar_value>)>;

class tensors {
public:
  lines out;
  arithmetic math{out};

  tensors() = default;
  tensors(const tensors&) = delete;
  tensors& operator=(const tensors&) = delete;

  /// Takes each unknown from the first axis that is just that, and checks all other axes.
  void read_sizes(std::span<const value> parameters) {
    std::vector<std::pair<std::string, const dimension*>> others;
    for (const value& parameter : parameters) {
      for (std::size_t axis = 0; axis < parameter.type.shape.size(); ++axis) {
        const dimension& wanted = parameter.type.shape[axis];
        if (wanted.is_fixed()) continue;
        const std::string found = size_of_axis(parameter, axis);
        if (wanted.as_unknown() != nullptr && known(wanted) == nullptr) {
          sizes_.emplace_back(wanted, found);
        } else {
          others.emplace_back(found, &wanted);
        }
      }
    }
    for (const auto& [found, wanted] : others) {
      require("eq", found, index(*wanted),
              text({"the arguments disagree on the size ", wanted->to_string()}));
    }
  }

  /// Stops the call unless the comparison of two indices holds.
  void require(const char* predicate, const std::string& a, const std::string& b,
               const std::string& otherwise) {
    const std::string holds = out.define({"arith.cmpi ", predicate, ", ", a, ", ", b, " : index"});
    out.add({"cf.assert ", holds, ", ", string_literal(otherwise)});
  }

  /// The size as a value of type `index`. It must not be asked for first within a loop.
  std::string index(const dimension& size) {
    if (size.is_fixed()) return out.define({"arith.constant ", size.most(), " : index"});
    if (const std::string* const found = known(size)) return *found;
    if (size.as_unknown() != nullptr) {
      fail(errc::invalid_argument, {"no parameter gives the size ", size.to_string()});
    }
    std::string total;
    for (const dimension::term& term : size.terms()) {
      std::string product = index(term.factor);
      for (const dimension::unknown& factor : term.unknowns) {
        const std::string unknown = index({factor.name, factor.most});
        product = out.define({"arith.muli ", product, ", ", unknown, " : index"});
      }
      total =
          total.empty() ? product : out.define({"arith.addi ", total, ", ", product, " : index"});
    }
    return sizes_.emplace_back(size, total).second;
  }

  /// A number where the size is fixed.
  std::string number_or_index(const dimension& size) {
    return size.is_fixed() ? text({size.most()}) : index(size);
  }

  std::string size_of_axis(const value& x, std::size_t axis) {
    return out.define({"tensor.dim ", x.name, ", ", index(axis), " : ", spelling(x.type)});
  }

  value define(const tensor_type& type, text_pieces operation) {
    return {out.define(operation), type};
  }

  value empty(const tensor_type& type) {
    std::string sizes;
    for (const dimension& axis : type.shape) {
      if (!axis.is_fixed()) append_listed(sizes, {index(axis)});
    }
    return define(type, {"tensor.empty(", sizes, ") : ", spelling(type)});
  }

  value filled(const tensor_type& type, std::uint64_t bits) {
    const scalar_value element = math.from_bits(type.element, bits);
    return define(type, {"linalg.fill ins(", element.name, " : ", spelling(type.element), ") outs(",
                         empty(type).typed(), ") -> ", spelling(type)});
  }

  /// The same tensor, with more or fewer of its sizes in its type.
  value retyped(const value& from, const tensor_type& to) {
    if (spelling(from.type) == spelling(to)) return {from.name, to};
    return define(to, {"tensor.cast ", from.typed(), " to ", spelling(to)});
  }

  /// Runs `loops` nested loops. Those that do not walk the output reduce into it.
  value generic(int loops, const std::vector<walked>& inputs, const walked& output,
                const formula& body) {
    std::string names;
    std::string types;
    std::string maps;
    std::string arguments;
    std::vector<scalar_value> elements;
    const auto take = [&](const walked& each) {
      append_listed(maps, {affine_map(loops, each.loops)});
      elements.push_back({out.fresh(), each.operand->type.element});
      append_listed(arguments, {elements.back().name, ": ", spelling(elements.back().type)});
    };
    for (const walked& input : inputs) {
      append_listed(names, {input.operand->name});
      append_listed(types, {spelling(input.operand->type)});
      take(input);
    }
    take(output);
    std::string iterators;
    for (int loop = 0; loop < loops; ++loop) {
      const bool is_parallel = std::ranges::find(output.loops, loop) != output.loops.end();
      append_listed(iterators, {is_parallel ? "\"parallel\"" : "\"reduction\""});
    }

    const tensor_type& type = output.operand->type;
    value made =
        define(type, {"linalg.generic {indexing_maps = [", maps, "], iterator_types = [", iterators,
                      "]} ", inputs.empty() ? "" : text({"ins(", names, " : ", types, ") "}),
                      "outs(", output.operand->typed(), ") {"});
    out.add({"^element(", arguments, "):"});
    out.enter();
    const scalar_value result = math.convert(body(elements), type.element);
    out.add({"linalg.yield ", result.name, " : ", spelling(type.element)});
    out.leave();
    out.add({"} -> ", spelling(type)});
    return made;
  }

  /// A new tensor, with one loop for each of its axes.
  value map(const tensor_type& type, const std::vector<walked>& inputs, const formula& body) {
    const value room = empty(type);
    return generic(type.rank(), inputs, {&room, every_axis(type.rank())}, body);
  }

  /// The counter of a loop, for a formula.
  std::string position(int loop) { return out.define({"linalg.index ", loop, " : index"}); }

  scalar_value as_integer(const std::string& counted) {
    return {out.define({"arith.index_cast ", counted, " : index to i64"}), scalar_type::int64};
  }

  std::string as_index(const scalar_value& integer) {
    return out.define({"arith.index_cast ", integer.name, " : i64 to index"});
  }

  scalar_value element_at(const value& table, const std::string& indices) {
    return {out.define({"tensor.extract ", table.name, "[", indices, "] : ", spelling(table.type)}),
            table.type.element};
  }

private:
  static std::string affine_map(int loops, const walk& walked_by) {
    std::string from;
    std::string to;
    for (int loop = 0; loop < loops; ++loop) {
      append_listed(from, {"d", loop});
    }
    for (const int loop : walked_by) {
      append_listed(to, {loop == repeated ? "0" : text({"d", loop})});
    }
    return text({"affine_map<(", from, ") -> (", to, ")>"});
  }

  [[nodiscard]] const std::string* known(const dimension& size) const {
    for (const auto& [each, name] : sizes_) {
      if (each == size) return &name;
    }
    return nullptr;
  }

  std::vector<std::pair<dimension, std::string>> sizes_;
};

}  // namespace berth::detail::mlir
