// Names of devices: backend[://path][?key=value&...]
#pragma once

#include <berth/core/error.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace berth {

class device_uri {
public:
  /// Throws if the text is no URI. Whether the device exists is found out when it is opened.
  BERTH_DETAIL_COLD explicit device_uri(std::string_view uri) {
    require_short(uri.size());
    std::string_view query = uri;
    std::string_view location = detail::take_until(query, '?');
    const bool has_path = location.find(':') != std::string_view::npos;
    backend_ = detail::lowered(detail::trimmed(detail::take_until(location, ':')));
    if (backend_.empty()) refuse(uri, "it names no backend");
    if (backend_.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.") !=
        std::string::npos) {
      refuse(uri, "a backend's name has only letters, digits, '_', '-' and '.'");
    }
    if (has_path && !location.starts_with("//")) refuse(uri, "'://' must follow the backend");
    if (has_path) location.remove_prefix(2);
    detail::append(path_, {detail::trimmed(location)});
    if (const auto number = detail::parse_count(path_); number || path_.empty()) {
      path_ = detail::text({number.value_or(0)});
    }
    while (!query.empty()) {
      add_option(uri, detail::trimmed(detail::take_until(query, '&')));
    }
    require_short(to_string().size());
  }

  /// In lower case.
  [[nodiscard]] const std::string& backend() const { return backend_; }

  /// "0" if none was given.
  [[nodiscard]] const std::string& path() const { return path_; }

  /// The path as a number. Throws if it is none.
  [[nodiscard]] std::int64_t index() const {
    const auto number = detail::parse_count(path_);
    if (!number) refuse(to_string(), "the part after '://' must be a device's number");
    return *number;
  }

  /// `key` is in lower case. The result lives as long as this URI.
  [[nodiscard]] BERTH_DETAIL_COLD std::optional<std::string_view> option(
      std::string_view key) const {
    for (std::string_view rest = query_; !rest.empty();) {
      std::string_view value = detail::take_until(rest, '&');
      if (detail::take_until(value, '=') == key) return value;
    }
    return std::nullopt;
  }

  /// Throws if the option is given and is no whole number from `least` to `most`.
  [[nodiscard]] BERTH_DETAIL_COLD std::optional<std::int64_t> number(std::string_view key,
                                                                     std::int64_t least,
                                                                     std::int64_t most) const {
    const auto given = option(key);
    if (!given) return std::nullopt;
    const auto parsed = detail::parse_count(*given);
    if (!parsed || *parsed < least || *parsed > most) {
      detail::fail(errc::invalid_argument, {"option '", key, "' of device '", to_string(),
                                            "' must be a whole number from ", least, " to ", most});
    }
    return parsed;
  }

  /// Throws if the option is given and is none of true, false, 1 and 0.
  [[nodiscard]] BERTH_DETAIL_COLD std::optional<bool> flag(std::string_view key) const {
    const auto given = option(key);
    if (!given) return std::nullopt;
    const std::string word = detail::lowered(*given);
    if (word == "true" || word == "1") return true;
    if (word == "false" || word == "0") return false;
    detail::fail(errc::invalid_argument,
                 {"option '", key, "' of device '", to_string(), "' must be true or false"});
  }

  /// The options as "key=value&key=value".
  [[nodiscard]] const std::string& query() const { return query_; }

  /// Parsing this gives an equal URI.
  [[nodiscard]] BERTH_DETAIL_COLD std::string to_string() const {
    return detail::text({backend_, "://", path_, query_.empty() ? "" : "?", query_});
  }

  friend bool operator==(const device_uri&, const device_uri&) = default;

private:
  static constexpr std::size_t longest = 4096;

  static void require_short(std::size_t length) {
    if (length <= longest) return;
    detail::fail(errc::invalid_argument,
                 {"a device URI has at most ", longest, " characters, but this has ", length});
  }

  [[noreturn]] BERTH_DETAIL_COLD static void refuse(std::string_view uri, const char* reason) {
    detail::fail(errc::invalid_argument,
                 {"'", uri, "' is no device URI: ", reason,
                  ". Write backend[://path][?key=value&...], as in cpu://0?threads=2"});
  }

  BERTH_DETAIL_COLD void add_option(std::string_view uri, std::string_view entry) {
    if (entry.empty()) return;
    const std::string key = detail::lowered(detail::trimmed(detail::take_until(entry, '=')));
    const std::string_view value = detail::trimmed(entry);
    if (key.empty() || value.empty()) refuse(uri, "each option needs a key, '=' and a value");
    if (option(key)) refuse(uri, "an option is given twice");
    detail::append_listed(query_, {key, "=", value}, "&");
  }

  std::string backend_;
  std::string path_;
  std::string query_;
};

}  // namespace berth
