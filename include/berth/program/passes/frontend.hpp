// The passes that all backends share, by name.
#pragma once

#include <berth/program/graph/contract.hpp>
#include <berth/program/graph/print.hpp>
#include <berth/program/passes/common_values.hpp>
#include <berth/program/passes/dead_code.hpp>
#include <berth/program/passes/decompose.hpp>
#include <berth/program/passes/fold.hpp>
#include <berth/program/passes/fuse.hpp>
#include <berth/program/passes/inline_calls.hpp>
#include <berth/program/passes/plan_devices.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::detail {

/// Planning comes first, so that a function has one device signature for all its callers. It comes
/// again to drop the copies that the passes between have made needless.
inline constexpr std::string_view default_pipeline =
    "plan-devices,inline,decompose,fold,cse,plan-devices,dce,fuse";

struct frontend_options {
  /// Names of passes, with commas between.
  std::string pipeline{default_pipeline};

  /// Where what nothing places goes. If open, it is the lowest ordinal that the module names.
  int default_ordinal = graph::open;

  std::vector<lack> lacks{};

  /// Is given the module as text: at the stage "input", and then after each pass, by its name.
  std::function<void(std::string_view stage, std::string_view text)> debug{};
};

enum class pass : std::uint8_t {
  plan_devices,
  inline_calls,
  inline_all,
  decompose,
  fold,
  cse,
  dce,
  fuse
};

inline constexpr std::string_view pass_names[] = {
    "plan-devices", "inline", "inline-all", "decompose", "fold", "cse", "dce", "fuse"};

inline pass pass_named(std::string_view name) {
  std::string known;
  for (std::size_t i = 0; i < std::size(pass_names); ++i) {
    if (pass_names[i] == name) return static_cast<pass>(i);
    append_listed(known, {pass_names[i]});
  }
  constexpr std::size_t most_shown = 60;
  fail(errc::invalid_argument, {"the pipeline names the pass '", name.substr(0, most_shown),
                                "', but the passes are: ", known});
}

inline std::vector<pass> parse_pipeline(std::string_view names) {
  std::vector<pass> passes;
  for (bool has_more = !trimmed(names).empty(); has_more;) {
    has_more = names.find(',') != std::string_view::npos;
    passes.push_back(pass_named(trimmed(take_until(names, ','))));
  }
  return passes;
}

inline void run_pass(pass which, graph::module& all, const frontend_options& given) {
  if (which == pass::plan_devices) return plan_devices(all, given.default_ordinal);
  if (which == pass::inline_calls) return inline_calls(all, false);
  if (which == pass::inline_all) return inline_calls(all, true);
  if (which == pass::dce) return remove_dead_code(all);
  for (graph::function& whole : all.functions) {
    if (which == pass::decompose) decompose_lacked(whole, given.lacks);
    if (which == pass::fold) fold_constants(whole);
    if (which == pass::cse) merge_common_values(whole);
    if (which == pass::fuse) fuse_elementwise(whole);
  }
}

/// Verifies the module and runs the pipeline. A pipeline may leave values unplaced, so a backend
/// calls `verify_contract` on the result.
BERTH_DETAIL_ROOT
graph::module run_frontend(graph::module all, const frontend_options& given = {}) {
  const std::vector<pass> passes = parse_pipeline(given.pipeline);
  if (given.debug) given.debug("input", to_string(all));
  graph::verify(all);
  for (const pass each : passes) {
    run_pass(each, all, given);
    if (given.debug) given.debug(pass_names[static_cast<int>(each)], to_string(all));
  }
  return all;
}

}  // namespace berth::detail
