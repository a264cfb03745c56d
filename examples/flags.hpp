// Reading a command line of --name=value and --name value.
#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace examples {

struct usage_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Steps through the words after the program's name. Each fault is a `usage_error`.
class flags {
public:
  explicit flags(std::span<char* const> words) : rest_(words) {}

  /// False after the last word.
  bool next() {
    if (rest_.empty()) return false;
    name_ = take_word();
    attached_.reset();
    if (const std::size_t equals = name_.find('='); is_flag() && equals != std::string::npos) {
      attached_ = name_.substr(equals + 1);
      name_.erase(equals);
    }
    return true;
  }

  /// Such as "--steps", or the whole of a word that is no flag.
  [[nodiscard]] const std::string& name() const { return name_; }

  [[nodiscard]] bool is_flag() const { return name_.starts_with('-'); }
  [[nodiscard]] bool is(std::string_view wanted) const { return name_ == wanted; }

  /// As `is`, for a flag that has no value.
  [[nodiscard]] bool is_switch(std::string_view wanted) const {
    if (is(wanted) && attached_) throw usage_error{name_ + " takes no value"};
    return is(wanted);
  }

  /// Whether the word has an equals sign.
  [[nodiscard]] bool has_value() const { return attached_.has_value(); }

  /// The flag's value, which may be empty.
  std::string text() {
    if (attached_) return *attached_;
    if (rest_.empty() || std::string_view{rest_[0]}.starts_with("--")) refuse_as_empty();
    return take_word();
  }

  std::string value() {
    std::string given = text();
    if (given.empty()) refuse_as_empty();
    return given;
  }

  /// `wanted` says in words what may be given.
  template <class Number>
  Number number(Number least, Number most, const char* wanted) {
    const std::string given = value();
    Number found{};
    const char* const end = given.data() + given.size();
    const std::from_chars_result parsed = std::from_chars(given.data(), end, found);
    const bool is_number = parsed.ec == std::errc{} && parsed.ptr == end;
    if (is_number && found >= least && found <= most) return found;
    throw usage_error{name_ + " cannot be '" + given + "'. Give " + wanted};
  }

  [[noreturn]] void refuse() const { throw usage_error{"there is no option " + name_}; }

private:
  [[noreturn]] void refuse_as_empty() const {
    throw usage_error{name_ + " needs a value. Write " + name_ + "=VALUE"};
  }

  std::string take_word() {
    const char* const word = rest_[0];
    rest_ = rest_.subspan(1);
    return word;
  }

  std::span<char* const> rest_;
  std::string name_;
  std::optional<std::string> attached_;
};

}  // namespace examples
