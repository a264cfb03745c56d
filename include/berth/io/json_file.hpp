// JSON files for applications, such as the configuration that lies beside a model's weights.
#pragma once

#include <berth/io/json.hpp>
#include <berth/io/json_value.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::io {

class json;

json read_json(const std::string& path);

/// One value of a document, which never changes. Each value keeps the whole document alive, and its
/// views last as long as that.
class json {
public:
  /// Null.
  json() = default;

  [[nodiscard]] bool is_null() const { return !value_ || is(type::null); }
  [[nodiscard]] bool is_array() const { return is(type::array); }
  [[nodiscard]] bool is_object() const { return is(type::object); }

  // Each of these is empty for a value of another type.

  [[nodiscard]] std::optional<bool> flag() const {
    if (!is(type::boolean)) return std::nullopt;
    return value_->integer != 0;
  }

  /// Of a number that has no fraction or exponent, and that fits.
  [[nodiscard]] std::optional<std::int64_t> integer() const {
    if (!is(type::integer)) return std::nullopt;
    return value_->integer;
  }

  /// Of any number.
  [[nodiscard]] std::optional<double> real() const {
    if (!is(type::real) && !is(type::integer)) return std::nullopt;
    return value_->real;
  }

  [[nodiscard]] std::optional<std::string_view> text() const {
    if (!is(type::string)) return std::nullopt;
    return value_->string;
  }

  /// An object's keys, in the order of the file.
  [[nodiscard]] std::span<const std::string> keys() const {
    if (!is_object()) return {};
    return value_->keys;
  }

  /// An array's items, or an object's values in the order of `keys()`.
  [[nodiscard]] std::vector<json> items() const {
    std::vector<json> found;
    if (!value_) return found;
    for (const detail::json& item : value_->items) {
      found.push_back(part(&item));
    }
    return found;
  }

  /// Null if this is no object, or has no such member. It searches the keys in order.
  [[nodiscard]] json operator[](std::string_view key) const {
    return part(value_ ? value_->find(key) : nullptr);
  }

private:
  friend json read_json(const std::string& path);

  using type = detail::json_type;

  explicit json(std::shared_ptr<const detail::json> held) : value_(std::move(held)) {}

  [[nodiscard]] bool is(type wanted) const { return value_ && value_->type == wanted; }
  [[nodiscard]] json part(const detail::json* inner) const {
    return json{std::shared_ptr<const detail::json>{value_, inner}};
  }

  std::shared_ptr<const detail::json> value_;
};

/// Throws `errc::io_failed`, or `errc::bad_file` with the line, the column and the cause.
inline json read_json(const std::string& path) {
  return json{std::make_shared<const detail::json>(detail::read_json(path))};
}

}  // namespace berth::io
