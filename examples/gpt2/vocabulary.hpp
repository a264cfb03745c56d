// A model's vocab.json and merges.txt: the bytes of each token, and which pairs join.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "config.hpp"
#include "files.hpp"
#include "utf8.hpp"

namespace gpt2 {

inline constexpr std::string_view end_of_text = "<|endoftext|>";

struct merge {
  int rank = 0;  ///< Lower ones come first.
  token result = 0;
};

struct vocabulary {
  std::vector<std::string> bytes;  ///< Of each token. A model may have tokens with none.
  std::array<token, 256> of_byte{};
  std::unordered_map<std::uint64_t, merge> merges;  ///< By `pair_key`.
  std::optional<token> separator;                   ///< The token that is spelled `end_of_text`.
};

inline std::uint64_t pair_key(token left, token right) {
  return static_cast<std::uint64_t>(left) << 32 | static_cast<std::uint64_t>(right);
}

/// The files spell a printable byte as its Latin-1 character, and the others, in order, as U+0100
/// and up. A special token may have other characters, and then stands for itself.
inline std::string bytes_spelled_as(std::string_view spelling) {
  std::string bytes;
  for (std::string_view rest = spelling; !rest.empty();) {
    const character next = first_character(rest);
    const char32_t code = next.code;
    if ((code > 0x20 && code < 0x7F) || (code > 0xA0 && code <= 0xFF && code != 0xAD)) {
      bytes += static_cast<char>(code);
    } else if (code >= 0x100 && code <= 0x120) {
      bytes += static_cast<char>(code - 0x100);
    } else if (code >= 0x121 && code <= 0x142) {
      bytes += static_cast<char>(code - 0x121 + 0x7F);
    } else if (code == 0x143) {
      bytes += '\xAD';
    } else {
      return std::string{spelling};
    }
    rest.remove_prefix(next.length);
  }
  return bytes;
}

inline std::string_view trimmed(std::string_view words) {
  constexpr const char* spaces = " \t\n\v\f\r";
  words.remove_prefix(std::min(words.find_first_not_of(spaces), words.size()));
  return words.substr(0, words.find_last_not_of(spaces) + 1);
}

/// Removes the next `end` and all before it, and gives that part, trimmed.
inline std::string_view take_until(std::string_view& rest, char end) {
  const std::string_view taken = rest.substr(0, rest.find(end));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return trimmed(taken);
}

class vocabulary_reader {
public:
  vocabulary_reader(const std::string& folder, int size)
      : tokens_path_(folder + "/vocab.json"),
        merges_path_(folder + "/merges.txt"),
        spellings_(static_cast<std::size_t>(size)) {}

  [[nodiscard]] vocabulary read() && {
    read_tokens();
    read_merges();
    check_merges_are_complete();
    return std::move(found_);
  }

private:
  void read_tokens() {
    const json listed = read_object(tokens_path_);
    found_.bytes.resize(spellings_.size());
    found_.of_byte.fill(-1);
    const std::vector<json> ids = listed.items();
    for (std::size_t at = 0; at < ids.size(); ++at) {
      add_token(listed.keys()[at], ids[at]);
    }
    const auto missing = std::ranges::find(found_.of_byte, -1);
    if (missing != found_.of_byte.end()) {
      refuse_file(tokens_path_, "has no token for the byte ", missing - found_.of_byte.begin(),
                  ", so it is not a byte-level vocabulary as GPT-2's is");
    }
  }

  void add_token(const std::string& spelling, const json& id) {
    const auto place = static_cast<std::size_t>(id.integer().value_or(-1));
    if (place >= spellings_.size()) {
      refuse_file(tokens_path_, "needs a whole number below ", spellings_.size(),
                  ", the vocab_size of config.json, for ", in_quotes(spelling));
    }
    if (spelling.empty()) refuse_file(tokens_path_, "has an empty token. Download it again");
    if (!spellings_[place].empty()) {
      refuse_file(tokens_path_, "gives the id ", place, " to both ", in_quotes(spellings_[place]),
                  " and ", in_quotes(spelling));
    }
    const auto added = static_cast<token>(place);
    spellings_[place] = spelling;
    ids_[spelling] = added;
    const std::string& bytes = found_.bytes[place] = bytes_spelled_as(spelling);
    const bool is_raw = spelling.size() == 1 && (spelling[0] <= ' ' || spelling[0] > '~');
    if (bytes.size() == 1 && !is_raw) found_.of_byte[static_cast<unsigned char>(bytes[0])] = added;
    if (spelling == end_of_text) found_.separator = added;
  }

  void read_merges() {
    const std::string contents = berth::io::read_text(merges_path_);
    std::string_view rest = contents;
    const char line_end = rest.find('\n') == std::string_view::npos ? '\r' : '\n';
    for (int number = 1; !rest.empty(); ++number) {
      const std::string_view line = take_until(rest, line_end);
      if (!line.empty() && !line.starts_with("#version:")) add_merge(line, number);
    }
  }

  void add_merge(std::string_view line, int number) {
    const auto id_of = [&](const std::string& spelling) {
      const auto known = ids_.find(spelling);
      if (known != ids_.end()) return known->second;
      refuse_file(merges_path_, "has ", in_quotes(line), " in line ", number,
                  ", which is not two tokens of vocab.json that join into a third. "
                  "Download both files again, and keep them in UTF-8");
    };
    std::string_view rest = line;
    const std::string left{take_until(rest, ' ')};
    const std::string right{trimmed(rest)};
    // A special token stands for itself, and so does not join as its spelling does.
    const std::string both = left + right;
    const bool joins = bytes_spelled_as(both) == bytes_spelled_as(left) + bytes_spelled_as(right);
    found_.merges[pair_key(id_of(left), id_of(right))] = {number, id_of(joins ? both : "")};
  }

  /// A file that was cut at the end of a line would otherwise just give other tokens.
  void check_merges_are_complete() const {
    std::vector<bool> is_made(spellings_.size());
    for (const auto& [pair, joined] : found_.merges) {
      is_made[static_cast<std::size_t>(joined.result)] = true;
    }
    for (std::size_t id = 0; id < spellings_.size(); ++id) {
      const std::string& bytes = found_.bytes[id];
      const bool is_special = bytes.starts_with('<') || bytes.starts_with('[');
      if (is_made[id] || bytes.size() < 2 || is_special) continue;
      refuse_file(merges_path_, "has no line that makes the token ", in_quotes(bytes),
                  " of vocab.json, so it may be cut short. Download it again");
    }
  }

  std::string tokens_path_;
  std::string merges_path_;
  std::vector<std::string> spellings_;
  std::unordered_map<std::string, token> ids_;
  vocabulary found_;
};

inline vocabulary read_vocabulary(const std::string& folder, int size) {
  return vocabulary_reader{folder, size}.read();
}

}  // namespace gpt2
