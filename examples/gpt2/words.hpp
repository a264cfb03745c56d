// Cuts text into the words within which tokens merge, as GPT-2's regular expression does:
//   's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>

#include "character_runs.hpp"
#include "utf8.hpp"

namespace gpt2 {

/// Bytes that are not UTF-8 count as punctuation.
inline character_class class_of(const character& found) {
  if (found.state != encoding::whole) return character_class::other;
  const auto* const after = std::ranges::upper_bound(character_runs, found.code * 4 + 3);
  return static_cast<character_class>(*std::prev(after) % 4);
}

/// In bytes. `text` is not empty.
inline std::size_t first_word_length(std::string_view text) {
  for (const std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
    if (text.starts_with(ending)) return ending.size();
  }

  // A word of any class may begin with one plain space.
  std::size_t end = text.size() > 1 && text[0] == ' ' ? 1 : 0;
  const character_class kind = class_of(first_character(text.substr(end)));
  std::size_t last_start = end;
  while (end < text.size()) {
    const character next = first_character(text.substr(end));
    if (class_of(next) != kind) break;
    last_start = end;
    end += next.length;
  }

  // Of several spaces, the last is left to what follows.
  const bool leaves_last = kind == character_class::space && end < text.size() && last_start > 0;
  return leaves_last ? last_start : end;
}

}  // namespace gpt2
