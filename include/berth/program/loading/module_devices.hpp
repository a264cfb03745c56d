// The devices that stand for a loaded module's ordinals.
#pragma once

#include <berth/ops/op_traits/claim.hpp>
#include <berth/program/loading/device_kernels.hpp>
#include <berth/program/signature.hpp>
#include <berth/runtime/executor.hpp>

#include <map>
#include <span>
#include <string>
#include <vector>

namespace berth::detail::loading {

struct offered_device {
  int ordinal;  ///< In the module.
  shared<device_state> device;
  bool is_plugin;
};

class module_devices {
public:
  module_devices(const compiled::program& code, const std::vector<offered_device>& offered,
                 std::span<const claim> table, bool may_compile)
      : claims(table) {
    if (offered.empty()) fail(errc::no_device, {"load was given no queue. Give it at least one"});
    for (const offered_device& each : offered) {
      if (each.device->kin.get() != offered[0].device->kin.get()) {
        fail(errc::invalid_argument, {"load was given queues of two executors, between which "
                                      "nothing can be copied. Take them all from one"});
      }
      each.device->line.refuse_if_inherited();
      bound_.emplace(each.ordinal,
                     bound{each.device, {code, *each.device, each.is_plugin, may_compile}});
    }
  }

  [[nodiscard]] device_state& at(int ordinal) const { return *bound_.at(ordinal).device; }
  [[nodiscard]] device_kernels& kernels(int ordinal) { return bound_.at(ordinal).kernels; }

  /// It serves what is asked of the executor as a whole.
  [[nodiscard]] device_state& first() const { return *bound_.begin()->second.device; }

  /// As an executor's.
  void wait() const {
    list<bound_device> all;
    for (const auto& [ordinal, each] : bound_) {
      all.push_back({each.device, 0, nullptr});
    }
    report_first_failure(all);
  }

  /// Empty if every ordinal of the function has a device.
  [[nodiscard]] std::string lack(const compiled::function& source) const {
    for (const int ordinal : ordinals_of(source)) {
      if (bound_.contains(ordinal)) continue;
      std::string given;
      for (const auto& [number, each] : bound_) {
        append_listed(given, {number, " (", each.device->info.uri, ")"});
      }
      return text({"function '", source.name, "' needs a device for ordinal ", ordinal,
                   ", but the module was loaded only on ", given,
                   ". Give it a device for each ordinal; one may be named twice"});
    }
    return {};
  }

  const std::span<const claim> claims;

private:
  struct bound {
    shared<device_state> device;
    device_kernels kernels;
  };

  std::map<int, bound> bound_;
};

}  // namespace berth::detail::loading
