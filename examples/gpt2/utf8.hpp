// UTF-8 that may be invalid, or may arrive a few bytes at a time.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gpt2 {

enum class encoding { whole, unfinished, invalid };

struct character {
  char32_t code = 0;
  std::size_t length = 1;  ///< If it is not whole, of the bytes that could have begun one.
  encoding state = encoding::invalid;
};

/// `bytes` is not empty.
inline character first_character(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return {lead, 1, encoding::whole};
  if (lead < 0xC2 || lead > 0xF4) return {};
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  char32_t code = lead & (0x7FU >> length);

  // The second byte's range shuts out overlong forms, surrogates, and all above U+10FFFF.
  int least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  int most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (std::size_t at = 1; at < length; ++at, least = 0x80, most = 0xBF) {
    if (at == bytes.size()) return {0, at, encoding::unfinished};
    const auto next = static_cast<unsigned char>(bytes[at]);
    if (next < least || next > most) return {0, at, encoding::invalid};
    code = code << 6 | (next & 0x3FU);
  }
  return {code, length, encoding::whole};
}

/// Turns tokens' bytes into whole characters. What is not UTF-8 becomes U+FFFD, as in Python.
class character_stream {
public:
  /// The characters that `bytes` complete. The view lasts until the next call.
  std::string_view add(std::string_view bytes) {
    waiting_ += bytes;
    ready_.clear();
    std::string_view rest = waiting_;
    while (!rest.empty()) {
      const character next = first_character(rest);
      if (next.state == encoding::unfinished) break;
      ready_ += next.state == encoding::whole ? rest.substr(0, next.length) : replacement;
      rest.remove_prefix(next.length);
    }
    waiting_.erase(0, waiting_.size() - rest.size());
    return ready_;
  }

  /// What stands for a last character that was never finished.
  [[nodiscard]] std::string_view end() const { return waiting_.empty() ? "" : replacement; }

private:
  static constexpr std::string_view replacement = "\xEF\xBF\xBD";

  std::string waiting_;
  std::string ready_;
};

}  // namespace gpt2
