// Runs the code generators over a program's kernels.
#pragma once

#include <berth/os/directory.hpp>
#include <berth/os/file.hpp>
#include <berth/program/backend/generator.hpp>
#include <berth/program/backend/target_set.hpp>
#include <berth/target/c/batch.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::compiled {

BERTH_DETAIL_COLD inline void keep_text(const std::string& folder, std::string_view name,
                                        std::string_view words) {
  make_folders(folder);
  output_file file{text({folder, "/", name})};
  file.write(words);
  file.commit();
}

class code_maker {
public:
  /// `keep` is a folder for the C compiler's files, or empty.
  code_maker(program& made, target_set& targets, std::span<const generator> generators,
             std::string keep)
      : made_(made), targets_(targets), generators_(generators), keep_(std::move(keep)) {}

  /// The program's steps count the kernels of `drafted`. It gets those that they still use.
  BERTH_DETAIL_COLD void run(const kernel_list& drafted) && {
    std::map<int, int> numbers;
    std::set<std::pair<int, int>> placed;
    for (function& each : made_.functions) {
      for (step& launch : each.steps) {
        if (launch.action != action::launch) continue;
        const kernel_list::item& source = drafted.items().data()[launch.kernel];
        const auto [place, is_new] = numbers.try_emplace(launch.kernel, std::ssize(made_.kernels));
        if (is_new) made_.kernels.push_back({source.code, {}});
        launch.kernel = place->second;
        if (placed.insert({launch.kernel, launch.ordinal}).second) make(source, launch);
      }
    }
    for (auto& [name, waiting] : batches_) {
      finish(name, waiting);
    }
  }

private:
  struct batch {
    explicit batch(const target& chosen) : files(chosen) {}

    c_batch files;
    std::vector<std::pair<int, entry>> entries;  ///< Their units count the batch's libraries.
  };

  BERTH_DETAIL_COLD void make(const kernel_list::item& source, const step& launch) {
    const generator* const outside = find_generator(generators_, source.toolchain);
    const bool is_external = outside != nullptr && outside->kind->is_external;
    bool is_served = !is_external;
    try {
      for (const target& device : targets_.ordinary(launch.ordinal)) {
        const generator* chosen = find_generator(generators_, device.kind());
        target wanted = device;
        if (is_external) {
          const target own =
              targets_.of_kind(source.toolchain, launch.ordinal).value_or(target{*outside->kind});
          if (own.device_type() == device.device_type()) {
            chosen = outside;
            wanted = own;
          }
          is_served |= chosen == outside || chosen == nullptr;
        }
        if (done_.insert({launch.kernel, device.to_string()}).second)
          make(launch.kernel, device, chosen, wanted);
      }
    } catch (const error& cause) {
      fail(cause.code(), {launch.origin, ": ", cause.what()});
    }
    if (is_served) return;
    fail(errc::invalid_argument,
         {launch.origin, " is for the kind '", source.toolchain, "', but no target of device ",
          launch.ordinal, " has its device type. Give it another -device_type, or move the work"});
  }

  void make(int number, const target& device, const generator* chosen, const target& wanted) {
    kernel& code = made_.kernels.data()[number];
    if (chosen == nullptr) {
      std::vector<std::string>& late = made_.late_kinds;
      if (std::count(late.begin(), late.end(), device.kind()) == 0) late.push_back(device.kind());
    } else if (wanted.kind() == kinds::c::name && wanted.device_type() == kinds::c::device_type &&
               wanted.get("output") == "shared") {
      batch& waiting = batches_.try_emplace(device.to_string(), keeping(wanted)).first->second;
      const c_batch::symbol added = waiting.files.add(code.code);
      waiting.entries.emplace_back(
          number, entry{static_cast<int>(added.library), added.name, code.code.has_groups()});
    } else {
      artifact built = chosen->generate(code.code, keeping(wanted));
      const bool is_lowered = code.code.has_groups() && !built.kernel.has_groups();
      code.entries.push_back({static_cast<int>(made_.units.size()), built.entry, is_lowered});
      if (!keep_.empty() && !built.source.empty())
        keep_text(keep_, text({"kernel-", number, ".", wanted.kind()}), built.source);
      if (!built.binary.empty()) built.source.clear();
      made_.units.push_back({device.to_string(), built.options, built.source, built.binary});
    }
  }

  [[nodiscard]] target keeping(target wanted) const {
    if (!keep_.empty() && wanted.kind() == kinds::c::name) wanted.set("keep", keep_);
    return wanted;
  }

  void finish(const std::string& name, batch& waiting) {
    const int first = static_cast<int>(made_.units.size());
    try {
      for (const c_batch::library& each : waiting.files.build()) {
        made_.units.push_back({name, each.options, {}, each.binary});
      }
    } catch (const error& cause) {
      fail(cause.code(), {"compiling for '", name, "': ", cause.what(),
                          "\nThe target 'interpreter' needs no compiler, and is slow"});
    }
    for (auto& [number, found] : waiting.entries) {
      found.unit += first;
      made_.kernels.data()[number].entries.push_back(std::move(found));
    }
  }

  program& made_;
  target_set& targets_;
  std::span<const generator> generators_;
  std::string keep_;
  std::set<std::pair<int, std::string>> done_;
  std::map<std::string, batch> batches_;
};

}  // namespace berth::detail::compiled
