// GPT-2's byte-level byte-pair encoding.
#pragma once

#include <cstddef>
#include <functional>
#include <queue>
#include <string_view>
#include <utility>
#include <vector>

#include "vocabulary.hpp"
#include "words.hpp"

namespace gpt2 {

/// Joins neighbours, the lowest rank first and then from the left. A word may be a whole file, so
/// the candidates wait in a heap.
inline void append_word(const vocabulary& known, std::string_view word, std::vector<token>& out) {
  // A part stands at the place of its first byte.
  struct part {
    token id;
    std::size_t previous;
    std::size_t next;
  };
  constexpr token absorbed = -1;
  std::vector<part> parts;
  for (std::size_t at = 0; at < word.size(); ++at) {
    parts.push_back({known.of_byte[static_cast<unsigned char>(word[at])], at - 1, at + 1});
  }

  const auto merge_at = [&](std::size_t at) -> const merge* {
    const std::size_t end = parts.size();
    if (at >= end || parts[at].id == absorbed || parts[at].next == end) return nullptr;
    const auto found = known.merges.find(pair_key(parts[at].id, parts[parts[at].next].id));
    return found == known.merges.end() ? nullptr : &found->second;
  };
  using candidate = std::pair<int, std::size_t>;
  std::priority_queue<candidate, std::vector<candidate>, std::greater<>> candidates;
  const auto consider = [&](std::size_t at) {
    if (const merge* const possible = merge_at(at)) candidates.emplace(possible->rank, at);
  };
  for (std::size_t at = 0; at < parts.size(); ++at) {
    consider(at);
  }

  while (!candidates.empty()) {
    const auto [rank, at] = candidates.top();
    candidates.pop();
    const merge* const chosen = merge_at(at);
    if (!chosen || chosen->rank != rank) continue;
    part& left = parts[at];
    part& right = parts[left.next];
    left.id = chosen->result;
    left.next = right.next;
    right.id = absorbed;
    if (left.next < parts.size()) parts[left.next].previous = at;
    consider(left.previous);
    consider(at);
  }
  for (std::size_t at = 0; at < parts.size(); at = parts[at].next) {
    out.push_back(parts[at].id);
  }
}

/// Takes any bytes. The tokens' bytes, joined, are `text` again.
inline std::vector<token> tokenize(const vocabulary& known, std::string_view text) {
  std::vector<token> tokens;
  while (true) {
    const std::size_t found = known.separator ? text.find(end_of_text) : std::string_view::npos;
    for (std::string_view rest = text.substr(0, found); !rest.empty();) {
      const std::size_t length = first_word_length(rest);
      append_word(known, rest.substr(0, length), tokens);
      rest.remove_prefix(length);
    }
    if (found == std::string_view::npos) return tokens;
    tokens.push_back(*known.separator);
    text.remove_prefix(found + end_of_text.size());
  }
}

}  // namespace gpt2
