// What code is generated for: a kind of code generator, and attributes that steer it.
#pragma once

#include <berth/core/list.hpp>
#include <berth/core/text.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace berth {

class target {
public:
  target() = default;
  explicit target(std::string_view kind) : kind_(kind) {}

  [[nodiscard]] const std::string& kind() const { return kind_; }

  /// Adds the attribute, or replaces its value.
  BERTH_DETAIL_COLD target& set(std::string_view key, std::string_view value) {
    if (!get(key)) attributes_.push_back({std::string{key}, {}});
    for (std::size_t at = attributes_.size(); at-- > 0;) {
      if (at > 0 && attributes_[at].key < attributes_[at - 1].key)
        std::swap(attributes_[at], attributes_[at - 1]);
      if (attributes_[at].key == key) attributes_[at].value = value;
    }
    return *this;
  }

  /// The result lives until the target is changed.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view key) const {
    for (const attribute& entry : attributes_) {
      if (entry.key == key) return entry.value;
    }
    return std::nullopt;
  }

  /// Such as "opencl -fp64=true". Attributes are sorted, so equal targets give equal text.
  [[nodiscard]] BERTH_DETAIL_COLD std::string to_string() const {
    std::string out = kind_;
    for (const attribute& entry : attributes_) {
      const char* const quote = entry.value.find(' ') == std::string::npos ? "" : "'";
      detail::append(out, {" -", entry.key, "=", quote, entry.value, quote});
    }
    return out;
  }

  friend bool operator==(const target& a, const target& b) {
    return a.to_string() == b.to_string();
  }

private:
  struct attribute {
    std::string key;
    std::string value;
  };

  std::string kind_;
  detail::list<attribute> attributes_;
};

}  // namespace berth
