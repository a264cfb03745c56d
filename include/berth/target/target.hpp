// What code is generated for: a kind of code generator, and attributes that steer it.
#pragma once

#include <berth/core/text.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

class target {
public:
  target() = default;
  explicit target(std::string_view kind) : kind_(kind) {}

  [[nodiscard]] const std::string& kind() const { return kind_; }

  /// Adds the attribute, or replaces its value.
  BERTH_DETAIL_COLD target& set(std::string_view key, std::string_view value) {
    auto at = attributes_.begin();
    while (at != attributes_.end() && at->key < key) {
      ++at;
    }
    if (at == attributes_.end() || at->key != key) {
      at = attributes_.insert(at, {std::string{key}, {}});
    }
    at->value = value;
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

  friend bool operator==(const target&, const target&) = default;

private:
  struct attribute {
    std::string key;
    std::string value;

    friend bool operator==(const attribute&, const attribute&) = default;
  };

  std::string kind_;
  std::vector<attribute> attributes_;
};

}  // namespace berth
