// Turns the nodes that are tagged with a toolchain in line into functions of their own.
#pragma once

#include <berth/program/backend/last_uses.hpp>
#include <berth/program/graph/constants.hpp>
#include <berth/program/graph/node_rules.hpp>
#include <berth/program/graph/splice.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::compiled {

/// A region is a run of neighbouring nodes of one toolchain and device, so no path leaves it and
/// comes back. Nodes with no operands may stand between them.
class outliner {
public:
  /// The new functions and the changed one are appended to `into`. `names` are those that are
  /// taken.
  outliner(const graph::function& source, const std::set<std::string>& kinds,
           std::set<std::string>& names, std::vector<graph::function>& into)
      : source_(source),
        kinds_(kinds),
        names_(names),
        into_(into),
        now_(source),
        made_(source),
        last_use_(last_uses_in(source)) {
    made_.nodes.clear();
  }

  BERTH_DETAIL_COLD void run() && {
    for (graph::value_id id = 0; id < source_.size(); ++id) {
      graph::node step = source_[id];
      if (!step.operands.empty() && !continues_region(step)) end_region(id);
      if (is_tagged(step)) {
        region_.push_back(id);
      } else {
        now_.apply(step.operands);
        now_[id] = made_.add(std::move(step));
      }
    }
    end_region(source_.size());
    now_.apply_to_ends(made_);
    into_.push_back(std::move(made_));
  }

private:
  [[nodiscard]] bool is_tagged(const graph::node& step) const {
    if (step.kind == graph::node_kind::result) return is_tagged(source_[step.operands[0]]);
    return computes(step) && step.toolchain != source_.toolchain && kinds_.contains(step.toolchain);
  }

  [[nodiscard]] bool continues_region(const graph::node& step) const {
    if (region_.empty() || !is_tagged(step)) return false;
    const graph::node& first = source_[region_[0]];
    return step.kind == graph::node_kind::result ||
           (step.toolchain == first.toolchain && step.ordinal == first.ordinal);
  }

  /// Constants go with the region. Arguments of the caller join them to give the unknown sizes.
  [[nodiscard]] std::vector<graph::value_id> inputs_of_region() const {
    std::vector<graph::value_id> inputs;
    std::set<graph::value_id> seen(region_.begin(), region_.end());
    std::set<std::string> given;
    const auto gives_more = [&](graph::value_id id) {
      bool is_more = false;
      for (const dimension& size : source_[id].type.shape) {
        is_more |= size.as_unknown() != nullptr && given.insert(size.as_unknown()->name).second;
      }
      return is_more;
    };
    std::vector<graph::value_id> sized = region_;
    for (const graph::value_id id : region_) {
      for (const graph::value_id used : source_[id].operands) {
        if (!seen.insert(used).second) continue;
        sized.push_back(used);
        if (is_made_anywhere(source_[used])) continue;
        inputs.push_back(used);
        gives_more(used);
      }
    }
    const auto lacks_one = [&](graph::value_id id) {
      return has_other_unknown(source_[id], given);
    };
    for (graph::value_id id = 0; id < source_.parameter_count; ++id) {
      if (std::any_of(sized.begin(), sized.end(), lacks_one) && gives_more(id))
        inputs.push_back(id);
    }
    return inputs;
  }

  static bool has_other_unknown(const graph::node& step, const std::set<std::string>& given) {
    for (const std::vector<dimension>* sizes : {&step.type.shape, &step.sizes}) {
      for (const dimension& size : *sizes) {
        for (const dimension::term& part : size.terms()) {
          for (const dimension::unknown& each : part.unknowns) {
            if (!given.contains(each.name)) return true;
          }
        }
      }
    }
    return false;
  }

  static graph::node beside(const graph::node& model, graph::node_kind kind, std::size_t index) {
    graph::node made;
    made.kind = kind;
    made.type = model.type;
    made.ordinal = model.ordinal;
    made.where = model.where;
    made.index = static_cast<int>(index);
    return made;
  }

  BERTH_DETAIL_COLD void end_region(graph::value_id end) {
    if (region_.empty()) return;
    const graph::node& first = source_[region_[0]];
    graph::function part;
    part.is_exported = false;
    part.toolchain = first.toolchain;
    part.where = first.where;
    do {
      part.name = text({source_.name, ".", first.toolchain, ".", count_++});
    } while (!names_.insert(part.name).second);

    graph::node call = beside(first, graph::node_kind::call, 0);
    call.name = part.name;
    std::map<graph::value_id, graph::value_id> inside;
    for (const graph::value_id id : inputs_of_region()) {
      inside[id] = part.add(beside(source_[id], graph::node_kind::parameter, inside.size()));
      call.operands.push_back(now_[id]);
    }
    part.parameter_count = part.size();
    const graph::value_id called = made_.add(std::move(call));

    for (const graph::value_id id : std::exchange(region_, {})) {
      graph::node step = source_[id];
      for (graph::value_id& used : step.operands) {
        if (!inside.contains(used)) inside[used] = part.add(source_[used]);
        used = inside[used];
      }
      inside[id] = part.add(std::move(step));
      if (last_use_.data()[id] < end) continue;
      graph::node result = beside(source_[id], graph::node_kind::result, part.results.size());
      result.operands = {called};
      now_[id] = made_.add(std::move(result));
      part.results.push_back(inside[id]);
    }
    into_.push_back(std::move(part));
  }

  const graph::function& source_;
  const std::set<std::string>& kinds_;
  std::set<std::string>& names_;
  std::vector<graph::function>& into_;
  value_map now_;
  graph::function made_;
  std::vector<graph::value_id> last_use_;
  std::vector<graph::value_id> region_;
  int count_ = 0;
};

}  // namespace berth::detail::compiled
