// Which of a compiled kernel's code a device can run.
#pragma once

#include <berth/ir/lower_groups.hpp>
#include <berth/program/schedule.hpp>
#include <berth/target/artifact.hpp>
#include <berth/target/c/features.hpp>
#include <berth/target/compatibility.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::detail::compiled {

/// For each unit, how well it suits a device with the target `wanted`: 0 if it cannot run there. On
/// the host, code of the kind `c` suits if this processor has its instructions, whatever its flags.
BERTH_DETAIL_COLD inline std::vector<std::int64_t> fitness_of_units(const program& code,
                                                                    const target& wanted,
                                                                    bool is_host) {
  const bool is_loaded_here =
      is_host && wanted.kind() == kinds::c::name && wanted.get("output") == "shared";
  std::vector<std::int64_t> all;
  for (const unit& each : code.units) {
    saved_kernel saved;
    saved.target = each.target;
    saved.binary = each.binary.substr(0, 64);
    target device = wanted;
    const std::optional<target> made_for = saved_target(saved, wanted);
    if (is_loaded_here && made_for) device.set("flags", made_for->get("flags").value_or(""));
    std::int64_t score = fitness(saved, device, is_host);
    if (is_loaded_here && score != 0) {
      const std::string_view needed = needed_features(each.binary);
      score = missing_features(needed).empty() ? 1 + std::ssize(needed) : 0;
    }
    all.push_back(score);
  }
  return all;
}

/// Null if none suits.
inline const entry* best_entry(const kernel& code, const std::vector<std::int64_t>& fitness) {
  const entry* best = nullptr;
  std::int64_t highest = 0;
  for (const entry& each : code.entries) {
    const std::int64_t score = fitness[static_cast<std::size_t>(each.unit)];
    if (score <= highest) continue;
    best = &each;
    highest = score;
  }
  return best;
}

/// What a backend's `load` takes. It has a copy of all of the unit.
BERTH_DETAIL_COLD inline artifact artifact_of(const program& all, const kernel& code,
                                              const entry& chosen, const target& wanted) {
  const unit& held = all.units[static_cast<std::size_t>(chosen.unit)];
  artifact made;
  made.source = held.source;
  made.entry = chosen.name;
  made.options = held.options;
  made.binary = held.binary;
  made.kernel = chosen.is_lowered ? ir::lower_groups(code.code) : code.code;
  made.target = wanted;
  return made;
}

/// For an error: the targets that the kernel has code for.
BERTH_DETAIL_COLD inline std::string targets_text(const program& all, const kernel& code) {
  std::string listed;
  for (const entry& each : code.entries) {
    const unit& held = all.units[static_cast<std::size_t>(each.unit)];
    append_listed(listed, {"'", held.target, "'"});
    const std::string missing = missing_features(needed_features(held.binary));
    if (!missing.empty()) append(listed, {" (this processor lacks ", missing, ")"});
  }
  return listed.empty() ? "no target" : listed;
}

}  // namespace berth::detail::compiled
