// What a backend may assume of a module. docs/programs.md states it.
#pragma once

#include <berth/program/graph/verify.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace berth::detail {

/// Operations that one backend cannot do.
struct lack {
  int ordinal = graph::open;  ///< The device that it serves, or all of them.
  std::string backend;        ///< For errors.
  std::vector<ops::operation> operations;
  std::string toolchain{};  ///< It applies to the nodes that have just this one.
};

/// What forbids `op` in the place of `step`, or null.
inline const lack* find_lack(std::span<const lack> lacks, const graph::node& step,
                             ops::operation op) {
  for (const lack& each : lacks) {
    if (each.ordinal != graph::open && each.ordinal != step.ordinal) continue;
    if (each.toolchain != step.toolchain) continue;
    if (std::find(each.operations.begin(), each.operations.end(), op) != each.operations.end()) {
      return &each;
    }
  }
  return nullptr;
}

class contract_verifier {
public:
  contract_verifier(const graph::module& all, std::span<const lack> lacks)
      : all_(all), lacks_(lacks), globals_(all.globals), functions_(all.functions) {}

  void run() const {
    for (const graph::function& whole : all_.functions) {
      for (const graph::node& step : whole.nodes) {
        check_devices(whole, step);
        check_is_offered(step);
      }
      for (const graph::update& each : whole.updates) {
        check_on(whole[each.value], whole[each.value], all_.globals[globals_[each.name]].ordinal);
      }
    }
    for (const graph::global& each : all_.globals) {
      if (each.ordinal != graph::open) continue;
      fail(errc::invalid_argument, {"global '", each.name, "' has no device", way_out});
    }
  }

private:
  using kind = graph::node_kind;

  static constexpr const char* way_out = ". Put 'plan-devices' in the pipeline";

  static void check_on(const graph::node& user, const graph::node& value, int ordinal) {
    if (value.ordinal == ordinal) return;
    fail_at(user, {"a value on device ", value.ordinal, " is needed on device ", ordinal,
                   ", with no copy between", way_out});
  }

  void check_devices(const graph::function& whole, const graph::node& step) const {
    if (step.ordinal == graph::open || step.kind == kind::on) {
      fail_at(step, {"it has no device yet", way_out});
    }
    if (step.kind == kind::global) check_on(step, step, all_.globals[globals_[step.name]].ordinal);
    graph::value_id position = 0;
    for (const graph::value_id id : step.operands) {
      const graph::node& operand = whole[id];
      if (step.kind == kind::call) {
        check_on(step, operand, callee_of(step)[position++].ordinal);
      } else if (operand.kind == kind::call) {
        const graph::function& callee = callee_of(operand);
        check_on(step, callee[callee.results[static_cast<std::size_t>(step.index)]], step.ordinal);
      } else {
        check_on(step, operand, step.kind == kind::copy ? step.source_ordinal : step.ordinal);
      }
    }
  }

  void check_is_offered(const graph::node& step) const {
    if (step.kind != kind::operation) return;
    if (const lack* found = find_lack(lacks_, step, step.op)) {
      fail_at(step,
              {"the backend '", found->backend, "' of device ", step.ordinal,
               " lacks it, and 'decompose' has not made it of others. Put it on another device "
               "with berth::on"},
              errc::unsupported);
    }
  }

  [[nodiscard]] const graph::function& callee_of(const graph::node& call) const {
    return all_.functions[functions_[call.name]];
  }

  const graph::module& all_;
  std::span<const lack> lacks_;
  name_index globals_;
  name_index functions_;
};

/// Throws unless the module verifies, every value is placed, only copies join devices, and no
/// backend is asked for what it lacks.
BERTH_DETAIL_ROOT
void verify_contract(const graph::module& all, const std::vector<lack>& lacks = {}) {
  graph::verify(all);
  contract_verifier{all, lacks}.run();
}

}  // namespace berth::detail
