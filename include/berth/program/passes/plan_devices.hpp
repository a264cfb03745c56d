// Device planning: places every value, and adds the copies that this needs.
#pragma once

#include <berth/program/passes/choose_devices.hpp>

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <utility>

namespace berth::detail {

/// Makes one function anew, with each value on its chosen device.
class copy_insertion {
public:
  copy_insertion(graph::function& whole, std::size_t position, device_choice& chosen)
      : whole_(whole),
        position_(position),
        chosen_(chosen),
        originals_(originals_of(whole)),
        now_(whole) {
    old_.nodes = std::exchange(whole.nodes, {});
    whole.nodes.reserve(old_.nodes.size());
  }

  void run() {
    for (graph::value_id id = 0; id < old_.size(); ++id) {
      const graph::node& step = old_[id];
      if (step.kind == graph::node_kind::copy || is_made_anywhere(step)) {
        // What has a device stays where it was written, so that planning again moves nothing.
        if (step.ordinal != graph::open) fetch(id, step.ordinal, step.where);
      } else if (step.kind != graph::node_kind::on) {
        place(id);
      }
    }
    for (std::size_t i = 0; i < whole_.results.size(); ++i) {
      graph::value_id& id = whole_.results[i];
      id = fetch(id, chosen_.of_result(position_, i), whole_.where);
    }
    for (graph::update& each : whole_.updates) {
      each.value = fetch(each.value, chosen_.of_global(each.name), whole_.where);
    }
  }

private:
  void place(graph::value_id id) {
    graph::node step = std::move(old_[id]);
    step.ordinal = chosen_.of_value(position_, id);
    graph::value_id parameter = 0;
    for (graph::value_id& operand : step.operands) {
      if (step.kind == graph::node_kind::result) {
        operand = now_[operand];
      } else if (step.kind == graph::node_kind::call) {
        operand = fetch(operand, chosen_.of_parameter(step.name, parameter++), step.where);
      } else {
        operand = fetch(operand, step.ordinal, step.where);
      }
    }
    now_[id] = whole_.add(std::move(step));
  }

  /// The old value `id` on that device. It always comes straight from where it was computed.
  graph::value_id fetch(graph::value_id id, int ordinal, const graph::source_line& where) {
    const graph::value_id original = originals_[id];
    const graph::value_id placed = now_[original];
    if (placed >= 0 && whole_[placed].ordinal == ordinal) return placed;
    const auto [entry, is_new] =
        made_.try_emplace(value_on_device(original, ordinal), whole_.size());
    if (!is_new) return entry->second;

    graph::node made;
    if (placed < 0) {
      made = old_[original];
    } else {
      made.kind = graph::node_kind::copy;
      made.operands = {placed};
      made.type = whole_[placed].type;
      made.source_ordinal = whole_[placed].ordinal;
      made.where = where;
    }
    made.ordinal = ordinal;
    return whole_.add(std::move(made));
  }

  graph::function& whole_;
  std::size_t position_;
  device_choice& chosen_;
  value_map originals_;
  value_map now_;  ///< Negative for constants and sizes, which each device makes for itself.
  graph::function old_;
  std::unordered_map<std::uint64_t, graph::value_id> made_;
};

/// The lowest ordinal that the module names, or 0.
inline int lowest_ordinal(const graph::module& all) {
  int lowest = graph::open;
  const auto note = [&lowest](int ordinal) {
    if (ordinal != graph::open && (lowest == graph::open || ordinal < lowest)) lowest = ordinal;
  };
  for (const graph::global& each : all.globals) {
    note(each.ordinal);
  }
  for (const graph::function& whole : all.functions) {
    for (const graph::node& step : whole.nodes) {
      note(step.ordinal);
      note(step.source_ordinal);
    }
  }
  return lowest == graph::open ? 0 : lowest;
}

/// For a module that verifies. What nothing places goes to `default_ordinal`, or, if that is open,
/// to the lowest ordinal that the module names. A node that has a device keeps it.
BERTH_DETAIL_ROOT
void plan_devices(graph::module& all, int default_ordinal = graph::open) {
  if (default_ordinal < graph::open) {
    fail(errc::invalid_argument,
         {"the default device cannot be ", default_ordinal, ": ordinals are from 0 up"});
  }
  if (default_ordinal == graph::open) default_ordinal = lowest_ordinal(all);
  device_choice chosen{all, default_ordinal};
  for (graph::global& each : all.globals) {
    each.ordinal = chosen.of_global(each.name);
  }
  for (std::size_t i = 0; i < all.functions.size(); ++i) {
    copy_insertion{all.functions[i], i, chosen}.run();
  }
}

}  // namespace berth::detail
