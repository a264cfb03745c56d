// The first half of device planning: a device for each value.
#pragma once

#include <berth/program/graph/constants.hpp>
#include <berth/program/graph/name_index.hpp>
#include <berth/program/graph/node_rules.hpp>
#include <berth/program/passes/device_classes.hpp>
#include <berth/program/passes/value_order.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

namespace berth::detail {

class device_choice {
public:
  device_choice(const graph::module& all, int default_ordinal)
      : globals_(all.globals), functions_(all.functions), default_(default_ordinal) {
    for (const graph::global& each : all.globals) {
      classes_.suggest(classes_.add(1), each.ordinal);
    }
    // Callees come first, so their own bodies decide before any caller does.
    for (const graph::function& whole : all.functions) {
      const std::size_t nodes = classes_.add(whole.nodes.size());
      firsts_.push_back({nodes, classes_.add(whole.results.size())});
      const std::vector<graph::value_id> order = reading_order(whole);
      take_what_is_said(whole, order);
      join_users_with_operands(whole, order);
    }
  }

  int of_global(const std::string& name) { return settled(globals_[name]); }

  int of_value(std::size_t function, graph::value_id id) {
    return settled(firsts_[function].node + static_cast<std::size_t>(id));
  }

  int of_parameter(const std::string& callee, graph::value_id id) {
    return of_value(functions_[callee], id);
  }

  int of_result(std::size_t function, std::size_t index) {
    return settled(firsts_[function].result + index);
  }

private:
  using kind = graph::node_kind;

  /// Where a function's members begin among the classes. The globals' begin at 0.
  struct first_members {
    std::size_t node;
    std::size_t result;
  };

  /// What is known of the function at hand.
  struct facts {
    const graph::function& whole;
    value_map originals;
    per_value<bool> is_resident;  ///< It is a global, or comes from globals alone.
    std::unordered_set<std::uint64_t> copies;
  };

  int settled(std::size_t member) {
    const int ordinal = classes_.ordinal_of(member);
    return ordinal == graph::open ? default_ : ordinal;
  }

  [[nodiscard]] std::size_t member(graph::value_id id) const {
    return firsts_.back().node + static_cast<std::size_t>(id);
  }

  void take_what_is_said(const graph::function& whole, const std::vector<graph::value_id>& order) {
    for (graph::value_id id = 0; id < whole.size(); ++id) {
      const graph::node& step = whole[id];
      if (step.kind == kind::global) classes_.join(member(id), globals_[step.name]);
      if (step.kind == kind::result) classes_.join(member(id), source_of_result(whole, step));
      if (step.kind != kind::on) classes_.suggest(member(id), step.ordinal);
    }
    for (const graph::value_id id : order) {
      const graph::node& step = whole[id];
      if (!only_places(step.kind)) continue;
      const int source = step.kind == kind::on ? step.ordinal : step.source_ordinal;
      classes_.suggest(member(step.operands[0]), source);
    }
    std::size_t result = firsts_.back().result;
    for (const graph::value_id id : whole.results) {
      if (whole[id].kind == kind::on) {
        classes_.suggest(result++, whole[id].ordinal);
      } else {
        classes_.join(result++, member(id));
      }
    }
  }

  [[nodiscard]] std::size_t source_of_result(const graph::function& whole,
                                             const graph::node& step) const {
    const graph::node& source = whole[step.operands[0]];
    if (source.kind == kind::kernel) return member(step.operands[0]);
    return firsts_[functions_[source.name]].result + static_cast<std::size_t>(step.index);
  }

  void join_users_with_operands(const graph::function& whole,
                                const std::vector<graph::value_id>& order) {
    facts known{whole, originals_of(whole), {whole, false}, {}};
    for (const graph::value_id id : order) {
      const graph::node& step = whole[id];
      known.is_resident[id] = is_resident(known, step);
      if (step.kind == kind::call) {
        std::size_t parameter = firsts_[functions_[step.name]].node;
        for (const graph::value_id operand : step.operands) {
          join_with_operand(known, parameter++, operand);
        }
      } else if (computes(step)) {
        classes_.suggest(member(id), cheapest_device(known, step));
        for (const graph::value_id operand : step.operands) {
          join_with_operand(known, member(id), operand);
        }
      }
    }
    for (const graph::update& each : whole.updates) {
      join_with_operand(known, globals_[each.name], each.value);
    }
  }

  static bool is_resident(const facts& known, const graph::node& step) {
    if (step.kind == kind::result) {
      const graph::node& source = known.whole[step.operands[0]];
      return source.kind == kind::kernel &&
             known.is_resident[source.operands[static_cast<std::size_t>(step.index)]];
    }
    bool has_resident = step.kind == kind::global;
    for (const graph::value_id id : step.operands) {
      if (!known.is_resident[id] && !is_made_anywhere(known.whole[id])) return false;
      has_resident = has_resident || known.is_resident[id];
    }
    return has_resident;
  }

  void join_with_operand(facts& known, std::size_t user, graph::value_id operand) {
    if (is_made_anywhere(known.whole[operand])) return;
    classes_.join(user, member(operand));
    const int ordinal = classes_.ordinal_of(user);
    if (ordinal == classes_.ordinal_of(member(operand))) return;
    known.copies.insert(value_on_device(known.originals[operand], ordinal));
  }

  int device_of_operand(const facts& known, graph::value_id id) {
    return is_made_anywhere(known.whole[id]) ? graph::open : classes_.ordinal_of(member(id));
  }

  /// Of the operands' devices, the first to which the fewest bytes must go. Any number of other
  /// bytes is better than moving a weight or state in every call.
  int cheapest_device(const facts& known, const graph::node& step) {
    std::vector<int> devices;
    for (const graph::value_id id : step.operands) {
      const int ordinal = device_of_operand(known, id);
      const bool is_new = std::find(devices.begin(), devices.end(), ordinal) == devices.end();
      if (ordinal != graph::open && is_new) devices.push_back(ordinal);
    }
    if (devices.empty()) return graph::open;
    return *std::min_element(devices.begin(), devices.end(), [&](int a, int b) {
      return bytes_to_move(known, step, a) < bytes_to_move(known, step, b);
    });
  }

  /// Those of globals, and the others.
  std::array<double, 2> bytes_to_move(const facts& known, const graph::node& step, int to) {
    std::array<double, 2> total{};
    for (const graph::value_id id : step.operands) {
      const int from = device_of_operand(known, id);
      if (from == graph::open || from == to) continue;
      if (known.copies.contains(value_on_device(known.originals[id], to))) continue;
      const tensor_type& type = known.whole[id].type;
      auto bytes = static_cast<double>(size_of(type.element));
      for (const dimension& size : type.shape) {
        bytes *= static_cast<double>(size.most());
      }
      total[known.is_resident[id] ? 0 : 1] += bytes;
    }
    return total;
  }

  name_index globals_;
  name_index functions_;
  int default_;
  device_classes classes_;
  std::vector<first_members> firsts_;
};

}  // namespace berth::detail
