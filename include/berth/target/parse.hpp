// Reads a target from text: kind [-key=value]...
#pragma once

#include <berth/target/kinds.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace berth {
namespace detail {

class target_parser {
public:
  explicit target_parser(std::span<const kind_description* const> kinds) : kinds_(kinds) {}

  [[nodiscard]] BERTH_DETAIL_COLD target parse(std::string_view words) const {
    require_short(words.size());
    target made;
    try {
      made = read(words, false);
    } catch (const error& cause) {
      fail(cause.code(), {"'", words, "' is no target: ", cause.what()});
    }
    // Files hold this spelling, which may have more quotes.
    require_short(made.to_string().size());
    return made;
  }

private:
  static constexpr std::size_t longest = 16384;

  static void require_short(std::size_t length) {
    if (length <= longest) return;
    fail(errc::invalid_argument,
         {"a target has at most ", longest, " characters, but this has ", length});
  }

  static std::string_view next_word(std::string_view& rest) {
    rest = trimmed(rest);
    return take_word(rest, spaces);
  }

  [[nodiscard]] target read(std::string_view rest, bool is_host) const {
    target made{kind_named(lowered(next_word(rest)))};
    std::string seen = " ";
    while (!trimmed(rest).empty()) {
      std::string_view value = next_word(rest);
      if (!value.starts_with('-')) {
        fail(errc::invalid_argument,
             {"'", value, "' is no attribute. Write -key=value, and quote a value with spaces"});
      }
      value.remove_prefix(value.starts_with("--") ? 2 : 1);
      const bool is_bare = value.find('=') == std::string::npos;
      const std::string key = lowered(take_until(value, '='));
      if (seen.find(text({" ", key, " "})) != std::string::npos)
        fail(errc::invalid_argument, {"attribute '", key, "' is given twice. Give it once"});
      append(seen, {key, " "});
      if (key != "host") {
        set(made, key, is_bare ? "true" : value, is_bare);
      } else if (is_host) {
        fail(errc::invalid_argument, {"its host has a host. Leave that out"});
      } else {
        made.set_host(read(unquoted(value), true));
      }
    }
    return made;
  }

  static void set(target& made, const std::string& key, std::string_view value, bool is_bare) {
    const attribute* found = nullptr;
    for (const attribute& declared : made.attributes()) {
      if (declared.name == key) found = &declared;
    }
    if (is_bare && (found ? found->type != attribute_type::flag : key == "device_type"))
      fail(errc::invalid_argument, {"attribute '", key, "' needs a value: -", key, "=VALUE"});
    const bool is_list = found && found->type == attribute_type::list;
    made.set(key, is_list ? value : unquoted(value));
  }

  [[nodiscard]] const kind_description& kind_named(const std::string& name) const {
    std::string names;
    for (const kind_description* kind : kinds_) {
      if (kind->name == name) return *kind;
      append_listed(names, {kind->name});
    }
    if (name.empty()) fail(errc::invalid_argument, {"it names no kind. The kinds: ", names});
    fail(errc::invalid_argument, {"there is no kind '", name, "'. The kinds: ", names});
  }

  std::span<const kind_description* const> kinds_;
};

template <Kind... Kinds>
inline constexpr const kind_description* descriptions_of[] = {
    &declared_kind<Kinds>::description...};

}  // namespace detail

/// Reads text such as "cuda -arch=sm_90 -host=c". It knows the built-in kinds, and `Own`.
template <Kind... Own>
target parse_target(std::string_view words) {
  const auto& known = detail::descriptions_of<Own..., kinds::c, kinds::checked_lane, kinds::cuda,
                                              kinds::interpreter, kinds::native, kinds::opencl>;
  return detail::target_parser{known}.parse(words);
}

}  // namespace berth
