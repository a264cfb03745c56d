// The run-time form of an affinity, any part of which may still be open.
#pragma once

#include <berth/target/target.hpp>

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace berth {

class virtual_device {
public:
  /// All open.
  virtual_device() = default;

  /// An empty type is open, or else the target's. Throws if the target is for another type.
  explicit virtual_device(std::string_view type, std::optional<int> ordinal = {},
                          std::optional<berth::target> wanted = {})
      : type_(type), ordinal_(ordinal), target_(std::move(wanted)) {
    if (target_ && type_.empty()) type_ = target_->device_type();
    if (!type_.empty() && !detail::is_plain_name(type_))
      refuse({"a device type has only lower-case letters, digits, '_', '-' and '.'"});
    if (ordinal_ && *ordinal_ < 0) refuse({"an ordinal is 0 or more"});
    if (target_ && target_->kind().empty()) refuse({"its target has no kind. Leave it open"});
    if (target_ && target_->device_type() != type_) {
      refuse({"its target is for device type '", target_->device_type(),
              "'. Give the target -device_type=", type_});
    }
  }

  /// Any device of that target.
  virtual_device(berth::target wanted) : virtual_device({}, {}, std::move(wanted)) {}

  /// The device that a queue is bound to.
  template <class Queue>
    requires requires(const Queue& queue) {
      { queue.info().target } -> std::convertible_to<berth::target>;
    }
  static virtual_device of(const Queue& queue) {
    const berth::target& bound = queue.info().target;
    if (bound.kind().empty()) return virtual_device{queue.uri().backend(), queue.ordinal()};
    return virtual_device{{}, queue.ordinal(), bound};
  }

  /// Empty if it is open.
  [[nodiscard]] const std::string& device_type() const { return type_; }
  [[nodiscard]] std::optional<int> ordinal() const { return ordinal_; }
  [[nodiscard]] const std::optional<berth::target>& target() const { return target_; }

  /// Whether no field is set in both, and differs.
  [[nodiscard]] bool can_join(const virtual_device& other) const {
    return conflict_with(other) == nullptr;
  }

  /// What both say. Throws unless `can_join`.
  [[nodiscard]] virtual_device join(const virtual_device& other) const {
    const char* const field = conflict_with(other);
    if (field == nullptr) return with_defaults(other);
    detail::fail(errc::invalid_argument, {"virtual devices ", to_string(), " and ",
                                          other.to_string(), " cannot be one: their ", field,
                                          " differ. Copy between them, or leave one open"});
  }

  /// Fills the open fields from `defaults`, but not with a target of another device type.
  [[nodiscard]] virtual_device with_defaults(const virtual_device& defaults) const {
    virtual_device filled = *this;
    if (type_.empty()) filled.type_ = defaults.type_;
    if (!ordinal_) filled.ordinal_ = defaults.ordinal_;
    if (!target_ && filled.type_ == defaults.type_) filled.target_ = defaults.target_;
    return filled;
  }

  /// Such as "(cuda,3,_)".
  [[nodiscard]] std::string to_string() const {
    return detail::text({"(", type_.empty() ? "_" : type_, ",",
                         ordinal_ ? detail::text({*ordinal_}) : "_", ",",
                         target_ ? target_->to_string() : "_", ")"});
  }

  friend bool operator==(const virtual_device&, const virtual_device&) = default;

private:
  [[nodiscard]] const char* conflict_with(const virtual_device& other) const {
    if (!type_.empty() && !other.type_.empty() && type_ != other.type_) return "device types";
    if (ordinal_ && other.ordinal_ && ordinal_ != other.ordinal_) return "ordinals";
    if (target_ && other.target_ && target_ != other.target_) return "targets";
    return nullptr;
  }

  [[noreturn]] void refuse(detail::text_pieces reason) const {
    detail::fail(errc::invalid_argument,
                 {to_string(), " is no virtual device: ", detail::text(reason)});
  }

  std::string type_;
  std::optional<int> ordinal_;
  std::optional<berth::target> target_;
};

}  // namespace berth
