// What code is generated for: a kind of code generator, and checked attributes that steer it.
#pragma once

#include <berth/core/error.hpp>
#include <berth/target/attribute.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {
namespace detail {

/// A target without its host. Every program copies targets, and strings are cheap to compile.
struct target_part {
  target_part() = default;
  target_part(const target_part&) = default;
  target_part(target_part&&) = default;
  BERTH_DETAIL_COLD target_part& operator=(const target_part&) = default;
  target_part& operator=(target_part&&) = default;
  ~target_part() = default;

  const kind_description* declared = nullptr;
  std::string kind;
  std::string given;  ///< Keys in order, each followed by a zero byte, its value and a zero byte.
};

}  // namespace detail

class target {
public:
  class scope;

  /// Of no kind.
  target() = default;

  /// With the kind's defaults.
  template <Kind K>
  static target of() {
    return target{detail::declared_kind<K>::description};
  }

  /// For a kind that this program knows by name only. It takes any attribute, as text.
  BERTH_DETAIL_COLD static target undeclared(std::string_view kind) {
    require_plain(kind, "a kind");
    target made;
    made.own_.kind = kind;
    return made;
  }

  explicit target(const detail::kind_description& kind) {
    own_.declared = &kind;
    detail::append(own_.kind, {kind.name});
  }

  /// That of the innermost scope on this thread. Throws if none is open.
  static const target& current() {
    if (const target* const found = current_if_any()) return *found;
    detail::fail(errc::invalid_argument,
                 {"there is no current target on this thread. Call the code generator through "
                  "berth::generate, or open a berth::target::scope"});
  }

  /// Null if no scope is open.
  static const target* current_if_any() { return innermost(); }

  [[nodiscard]] const std::string& kind() const { return own_.kind; }
  [[nodiscard]] std::string_view device_type() const { return get("device_type").value_or(kind()); }

  /// It generates some of the code for the ordinary target of its device type.
  [[nodiscard]] bool is_external() const { return own_.declared && own_.declared->is_external; }

  /// Those that the kind declares. Every kind also has `device_type`.
  [[nodiscard]] std::span<const attribute> attributes() const {
    return own_.declared ? own_.declared->attributes : std::span<const attribute>{};
  }

  /// Text is taken as it is. A list has commas between its items, and quotes where one has a comma.
  /// Throws if the kind lacks the attribute or the value has another type, and changes nothing.
  BERTH_DETAIL_COLD target& set(std::string_view key, std::string_view value) {
    const attribute_type type = type_of(key);
    std::string spelled;
    try {
      if (value.find('\0') != std::string::npos)
        detail::fail(errc::invalid_argument, {"its value has a zero byte"});
      if (key == "device_type") require_plain(value, "a device type");
      spelled = detail::canonical_value(type, value);
    } catch (const error& cause) {
      detail::fail(cause.code(), {"attribute '", key, "' of kind '", kind(), "': ", cause.what()});
    }
    std::string before;
    std::string after;
    for_each_given([&](std::string_view known, std::string_view held) {
      if (known != key) detail::append(known < key ? before : after, {known, zero, held, zero});
    });
    own_.given = detail::text({before, key, zero, spelled, zero, after});
    return *this;
  }

  /// Puts one item at the end of a list, whatever characters it has.
  target& add(std::string_view key, std::string_view item) {
    require_type(key, attribute_type::list);
    return set(key, detail::text({get(key).value_or(""), ",", detail::quoted_word(item)}));
  }

  /// Its value as `set` takes it, or else its default. It lives until the target is changed.
  [[nodiscard]] BERTH_DETAIL_COLD std::optional<std::string_view> get(std::string_view key) const {
    const std::optional<std::string_view> found = given(key);
    return found ? found : default_of(key);
  }

  // These throw if the kind has no such attribute. Without a value they give false, 0 or no items.

  [[nodiscard]] bool flag(std::string_view key) const {
    return typed(key, attribute_type::flag, "false") == "true";
  }

  [[nodiscard]] std::int64_t number(std::string_view key) const {
    std::int64_t found = 0;
    detail::read_number(typed(key, attribute_type::number, "0"), found);
    return found;
  }

  BERTH_DETAIL_ROOT
  [[nodiscard]] std::vector<std::string> list(std::string_view key) const {
    std::vector<std::string> items;
    detail::for_each_item(typed(key, attribute_type::list, ""),
                          [&items](const std::string& item) { items.push_back(item); });
    return items;
  }

  /// Calls `visit(key, value)` for each attribute that was given a value, in the order of keys.
  template <class Visit>
  void for_each_given(const Visit& visit) const {
    for (std::string_view rest = own_.given; !rest.empty();) {
      const std::string_view key = detail::take_until(rest, '\0');
      visit(key, detail::take_until(rest, '\0'));
    }
  }

  /// The target of the code that drives this one's device.
  [[nodiscard]] std::optional<target> host() const {
    if (host_.kind.empty()) return std::nullopt;
    target found;
    found.own_ = host_;
    return found;
  }

  target& set_host(const target& driving) {
    if (driving.host()) {
      detail::fail(errc::invalid_argument,
                   {"the host '", driving.to_string(), "' has a host of its own. Leave that out"});
    }
    host_ = driving.own_;
    return *this;
  }

  /// What this target was given comes first, then what the device says, then the kind's defaults.
  [[nodiscard]] BERTH_DETAIL_COLD target completed_by(target queried) const {
    if (queried.kind() != kind()) {
      detail::fail(errc::invalid_argument, {"target '", to_string(), "' is for another kind than '",
                                            queried.to_string(), "', which the device has"});
    }
    for_each_given([&](std::string_view key, std::string_view value) { queried.set(key, value); });
    if (host()) queried.host_ = host_;
    return queried;
  }

  /// Such as "cuda -arch=sm_90 -host=c". `parse_target` gives an equal target for it.
  [[nodiscard]] std::string to_string() const { return spelled(true); }

  /// An attribute that was given its default is as good as one that was not given.
  friend bool operator==(const target& a, const target& b) {
    return a.spelled(false) == b.spelled(false);
  }

private:
  friend struct std::hash<target>;

  static constexpr std::string_view zero{"\0", 1};

  /// Shared libraries that hide their symbols still agree on it, where the system can do that.
  [[gnu::visibility("default")]] static const target*& innermost() {
    static thread_local const target* open = nullptr;
    return open;
  }

  BERTH_DETAIL_COLD static void require_plain(std::string_view name, const char* what) {
    if (detail::is_plain_name(name)) return;
    detail::fail(errc::invalid_argument, {"'", name, "' cannot name ", what,
                                          ". Use lower-case letters, digits, '_', '-' and '.'"});
  }

  [[nodiscard]] BERTH_DETAIL_COLD attribute_type type_of(std::string_view key) const {
    if (key == "host") detail::fail(errc::invalid_argument, {"a host is set with set_host"});
    if (key == "device_type") return attribute_type::text;
    if (own_.declared == nullptr) {
      require_plain(kind(), "a kind");
      require_plain(key, "an attribute");
      return attribute_type::text;
    }
    std::string names;
    for (const attribute& declared : attributes()) {
      if (declared.name == key) return declared.type;
      detail::append(names, {declared.name, ", "});
    }
    detail::fail(errc::invalid_argument, {"kind '", kind(), "' has no attribute '", key,
                                          "'. Its attributes: ", names, "device_type, host"});
  }

  void require_type(std::string_view key, attribute_type wanted) const {
    constexpr const char* names[] = {"a flag", "a number", "text", "a list"};
    const attribute_type type = type_of(key);
    if (type == wanted || own_.declared == nullptr) return;
    detail::fail(errc::invalid_argument,
                 {"attribute '", key, "' of kind '", kind(), "' is ", names[static_cast<int>(type)],
                  ", not ", names[static_cast<int>(wanted)]});
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string typed(std::string_view key, attribute_type type,
                                                    std::string_view otherwise) const {
    require_type(key, type);
    return detail::canonical_value(type, get(key).value_or(otherwise));
  }

  [[nodiscard]] std::optional<std::string_view> given(std::string_view key) const {
    std::optional<std::string_view> found;
    for_each_given([&](std::string_view known, std::string_view value) {
      if (known == key) found = value;
    });
    return found;
  }

  [[nodiscard]] std::optional<std::string_view> default_of(std::string_view key) const {
    if (key == "device_type") return own_.declared ? own_.declared->device_type : kind();
    for (const attribute& declared : attributes()) {
      if (declared.name == key && declared.default_value != nullptr) return declared.default_value;
    }
    return std::nullopt;
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string spelled(bool keeps_defaults) const {
    std::string out = kind();
    for_each_given([&](std::string_view key, std::string_view value) {
      const attribute_type type = type_of(key);
      const std::optional<std::string_view> usual = default_of(key);
      if (!keeps_defaults && usual && detail::canonical_value(type, *usual) == value) return;
      const bool is_list = type == attribute_type::list;
      detail::append(out, {" -", key, "=", is_list ? value : detail::quoted_word(value)});
    });
    if (host())
      detail::append(out, {" -host=", detail::quoted_word(host()->spelled(keeps_defaults))});
    return out;
  }

  detail::target_part own_;
  detail::target_part host_;
};

/// Makes a copy of the target current on this thread, until it is destroyed.
class [[nodiscard]] target::scope {
public:
  explicit scope(const target& opened) : opened_(opened), outer_(innermost()) {
    innermost() = &opened_;
  }
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
  ~scope() { innermost() = outer_; }

private:
  target opened_;
  const target* outer_;
};

}  // namespace berth

template <>
struct std::hash<berth::target> {
  std::size_t operator()(const berth::target& hashed) const {
    return std::hash<std::string>{}(hashed.spelled(false));
  }
};
