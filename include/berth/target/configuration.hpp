// The targets that a program is compiled for, with its host and its default device.
#pragma once

#include <berth/target/kinds.hpp>
#include <berth/target/virtual_device.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth {

class configuration {
public:
  /// Each device is a target, which serves every ordinal that has none of its own, or a virtual
  /// device with an ordinal and a target. Their order does not matter.
  ///
  /// The default device is otherwise of the only device type, or a cpu. The host is otherwise the
  /// one that the targets name, or the cpu's target, or `native`.
  explicit configuration(std::vector<virtual_device> devices,
                         const virtual_device& default_device = {}, std::optional<target> host = {})
      : devices_(std::move(devices)) {
    if (devices_.empty()) refuse({"it has no targets. Give at least one, such as 'c'"});
    std::ranges::sort(devices_, {}, &virtual_device::to_string);
    for (std::size_t at = devices_.size(); at-- > 0;) {
      if (!devices_[at].target()) refuse({devices_[at].to_string(), " has no target. Give it one"});
      const auto here = devices_.begin() + static_cast<std::ptrdiff_t>(at);
      if (std::find(devices_.begin(), here, *here) != here) devices_.erase(here);
    }
    for (const virtual_device& device : devices_) {
      check(device);
    }
    choose_default(default_device);
    choose_host(std::move(host));
  }

  [[nodiscard]] const std::vector<virtual_device>& devices() const { return devices_; }
  [[nodiscard]] const target& host() const { return host_; }

  /// No field of it is open.
  [[nodiscard]] const virtual_device& default_device() const { return default_; }

  /// The target of that kind, or nothing. Throws if there are several, and `device` does not
  /// choose.
  [[nodiscard]] std::optional<target> find(std::string_view kind,
                                           const virtual_device& device = {}) const {
    return only(device, [kind](const target& each) { return each.kind() == kind; });
  }

  /// What the kind's generator is to see: its configured target, or else its defaults.
  template <Kind K>
  [[nodiscard]] target target_for(const virtual_device& device = {}) const {
    return find(K::name, device).value_or(target::of<K>());
  }

  /// The device's target that is not external. Throws if it has none, or if that is not clear.
  [[nodiscard]] target at(const virtual_device& device) const {
    if (std::optional<target> found = only(device, is_ordinary)) return std::move(*found);
    detail::fail(errc::invalid_argument,
                 {"no target is configured for ", device.to_string(), ". There are: ", listing()});
  }

  [[nodiscard]] target at(std::string_view device_type) const {
    return at(virtual_device{device_type});
  }

  friend bool operator==(const configuration&, const configuration&) = default;

private:
  static bool is_ordinary(const target& each) { return !each.is_external(); }

  [[nodiscard]] std::string listing() const {
    std::string all;
    for (const virtual_device& device : devices_) {
      detail::append_listed(all, {device.to_string()});
    }
    return all;
  }

  [[noreturn]] static void refuse(detail::text_pieces reason) {
    detail::fail(errc::invalid_argument,
                 {"a configuration cannot be made: ", detail::text(reason)});
  }

  /// The wanted targets for the device. One for its very ordinal hides one for any ordinal.
  template <class Wanted>
  [[nodiscard]] std::vector<target> all_for(const virtual_device& device,
                                            const Wanted& is_wanted) const {
    std::vector<target> general;
    std::vector<target> exact;
    for (const virtual_device& each : devices_) {
      if (!is_wanted(*each.target()) || !each.can_join(device)) continue;
      std::vector<target>& found = device.ordinal() && each.ordinal() ? exact : general;
      if (std::ranges::find(found, *each.target()) == found.end()) found.push_back(*each.target());
    }
    return exact.empty() ? general : exact;
  }

  template <class Wanted>
  [[nodiscard]] std::optional<target> only(const virtual_device& device,
                                           const Wanted& is_wanted) const {
    const std::vector<target> found = all_for(device, is_wanted);
    if (found.size() <= 1) return found.empty() ? std::nullopt : std::optional{found[0]};
    detail::fail(
        errc::invalid_argument,
        {"both '", found[0].to_string(), "' and '", found[1].to_string(), "' fit ",
         device.to_string(), ". Name a device's type and ordinal. There are: ", listing()});
  }

  void check(const virtual_device& device) const {
    const target& own = *device.target();
    for (const virtual_device& other : devices_) {
      const bool has_same_place = other.device_type() == device.device_type() &&
                                  other.ordinal() == device.ordinal() && &other != &device;
      const bool has_same_job =
          own.is_external() ? other.target()->kind() == own.kind() : is_ordinary(*other.target());
      if (!has_same_place || !has_same_job) continue;
      refuse({device.to_string(), " and ", other.to_string(),
              " are for the same devices. Give each an ordinal or a device type of its own"});
    }
    if (!all_for(virtual_device{device.device_type(), device.ordinal()}, is_ordinary).empty())
      return;
    refuse({"'", own.to_string(), "' is external, and needs an ordinary target of device type '",
            device.device_type(), "' to serve. There are: ", listing()});
  }

  void choose_default(const virtual_device& given) {
    std::string type = given.device_type();
    if (type.empty()) {
      // Sorting has put equal types side by side.
      type = devices_.front().device_type();
      if (type != devices_.back().device_type()) type = "cpu";
    }
    std::optional<int> lowest;
    for (const virtual_device& each : devices_) {
      const int ordinal = each.ordinal().value_or(0);
      if (!is_ordinary(*each.target()) || !each.can_join(given.with_defaults(virtual_device{type})))
        continue;
      if (!lowest || ordinal < *lowest) lowest = ordinal;
    }
    const virtual_device place{type, given.ordinal() ? given.ordinal() : lowest};
    if (!lowest || (given.target() && at(place) != *given.target())) {
      refuse({"its default device ", given.with_defaults(place).to_string(),
              " has no target. Name one of these as the default: ", listing()});
    }
    default_ = place.join(at(place));
  }

  void choose_host(std::optional<target> chosen) {
    for (const virtual_device& each : devices_) {
      const std::optional<target> named = each.target()->host();
      if (named && chosen && named != chosen) {
        refuse({"it has two hosts, '", chosen->to_string(), "' and '", named->to_string(),
                "'. Name one"});
      }
      if (named) chosen = named;
    }
    const std::vector<target> processors = all_for(virtual_device{"cpu"}, is_ordinary);
    host_ = chosen.value_or(processors.size() == 1 ? processors[0] : target::of<kinds::native>());
  }

  std::vector<virtual_device> devices_;
  virtual_device default_;
  target host_;
};

}  // namespace berth
