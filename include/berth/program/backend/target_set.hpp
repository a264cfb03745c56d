// Which targets each ordinal of a module is compiled for.
#pragma once

#include <berth/program/backend/step_writer.hpp>
#include <berth/program/graph.hpp>
#include <berth/target/c/features.hpp>
#include <berth/target/kinds.hpp>
#include <berth/target/nvrtc.hpp>
#include <berth/target/virtual_device.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::detail::compiled {

/// Stands for a backend whose `kind` is void.
inline constexpr std::string_view no_kind = "void";

/// Unlike a `configuration`, it may have several ordinary targets for one device: the artifact then
/// has code for each.
class target_set {
public:
  /// With no ordinary target given, each ordinal gets that of its backend, or else the processor's.
  BERTH_DETAIL_COLD target_set(const std::vector<virtual_device>& given,
                               const graph::module& code) {
    for (const virtual_device& each : given) {
      if (!each.target()) {
        fail(errc::invalid_argument,
             {"cannot compile for ", each.to_string(), ", which has no target. Give it one"});
      }
      add(each.ordinal(), *each.target());
      follows_hints_ &= each.target()->is_external();
    }
    if (!follows_hints_) return;
    for (const graph::device_hint& hint : code.devices) {
      const bool is_one_choice =
          std::ranges::count(code.devices, hint.ordinal, &graph::device_hint::ordinal) > 1;
      if (hint.backend != "cuda" || !is_one_choice || has_nvrtc())
        add(hint.ordinal, usual_target_of(hint.backend));
    }
  }

  [[nodiscard]] const std::vector<virtual_device>& devices() const { return devices_; }

  /// Throws if there is none.
  BERTH_DETAIL_COLD const std::vector<target>& ordinary(int ordinal) {
    std::vector<target>& found = ordinary_[ordinal];
    if (found.empty())
      found = serving(ordinal, [](const target& own) { return !own.is_external(); });
    if (found.empty() && follows_hints_) found = {for_this_processor()};
    if (!found.empty()) return found;
    fail(errc::invalid_argument, {"the module uses device ", ordinal,
                                  ", but no target is for that ordinal. There are: ", listing(),
                                  ". Add one, or place the values elsewhere"});
  }

  /// Throws if several of that kind are for the ordinal.
  [[nodiscard]] BERTH_DETAIL_COLD std::optional<target> of_kind(std::string_view kind,
                                                                int ordinal) const {
    const std::vector<target> found =
        serving(ordinal, [kind](const target& own) { return own.kind() == kind; });
    if (found.size() <= 1) return found.empty() ? std::nullopt : std::optional{found[0]};
    fail(errc::invalid_argument, {"both '", found[0].to_string(), "' and '", found[1].to_string(),
                                  "' are for device ", ordinal, ". Give each an ordinal"});
  }

  BERTH_DETAIL_COLD device_traits traits_of(int ordinal) {
    device_traits traits{.has_kernels = false};
    for (const target& each : ordinary(ordinal)) {
      traits.has_kernels |= each.kind() != no_kind;
      traits.is_gpu |= each.kind() == kinds::opencl::name || each.kind() == kinds::cuda::name;
    }
    return traits;
  }

private:
  /// A compiled module has no lambdas for the program's own compiler, so `native` means this.
  static target for_this_processor() {
    target made = target::of<kinds::c>();
    if (!processor_level_flag().empty()) made.add("flags", processor_level_flag());
    return made;
  }

  static bool has_nvrtc() try {
    nvrtc::find(0);
    return true;
  } catch (const error&) {
    return false;
  }

  /// PTX serves every GPU from the oldest on.
  static target usual_target_of(std::string_view backend) {
    if (backend == "opencl") return target::of<kinds::opencl>();
    if (backend == "cuda") return target::of<kinds::cuda>().set("arch", "compute_75");
    if (backend == "reference") return target::of<kinds::checked_lane>();
    if (backend == "cpu" || !is_plain_name(backend)) return target::of<kinds::native>();
    return target::undeclared(backend);
  }

  void add(std::optional<int> ordinal, const target& wanted) {
    const bool is_native = wanted.kind() == kinds::native::name;
    devices_.emplace_back(std::string_view{}, ordinal, is_native ? for_this_processor() : wanted);
  }

  /// One for the very ordinal hides those of its device type that are for any.
  template <class Wanted>
  [[nodiscard]] std::vector<target> serving(int ordinal, const Wanted& is_wanted) const {
    std::vector<target> found;
    for (const virtual_device& each : devices_) {
      const auto hides = [&](const virtual_device& other) {
        return other.ordinal() == ordinal && other.device_type() == each.device_type() &&
               is_wanted(*other.target());
      };
      const bool serves = each.ordinal() ? each.ordinal() == ordinal
                                         : std::none_of(devices_.begin(), devices_.end(), hides);
      const bool is_new = std::find(found.begin(), found.end(), *each.target()) == found.end();
      if (serves && is_new && is_wanted(*each.target())) found.push_back(*each.target());
    }
    return found;
  }

  [[nodiscard]] std::string listing() const {
    std::string all;
    for (const virtual_device& each : devices_) {
      append_listed(all, {each.to_string()});
    }
    return all;
  }

  std::vector<virtual_device> devices_;
  bool follows_hints_ = true;
  std::map<int, std::vector<target>> ordinary_;
};

}  // namespace berth::detail::compiled
