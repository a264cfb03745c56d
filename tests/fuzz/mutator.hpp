// Seeded changes to an input, for runs that need no libFuzzer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "fuzz/parser.hpp"

namespace fuzz {

class mutator {
public:
  mutator(const parser& subject, std::uint32_t seed)
      : words_(subject.words), kept_(subject.seeds), random_(seed) {}

  std::string next() {
    std::string input = any_of(kept_);
    for (std::size_t changes = 1 + below(3); changes > 0; --changes) {
      change(input);
    }
    return input;
  }

  /// Inputs that are taken lead further into a parser, so later ones start from them too.
  void keep(const std::string& input) { kept_.push_back(input); }

private:
  std::size_t below(std::size_t end) { return random_() % end; }

  const std::string& any_of(const std::vector<std::string>& all) { return all[below(all.size())]; }

  void change(std::string& input) {
    const std::size_t at = below(input.size() + 1);
    const std::size_t length = 1 + below(8);
    const std::size_t digit = input.find_first_of("0123456789", at);
    const std::string& other = any_of(kept_);
    const std::string& word = any_of(words_);
    const auto byte = static_cast<char>(random_());
    switch (below(8)) {
      case 0: input.replace(at, 1, 1, byte); break;
      case 1: input.erase(at, length); break;
      case 2: input.insert(at, word); break;
      case 3: input.replace(at, word.size(), word); break;
      case 4: input.insert(at, other, below(other.size() + 1), 4 * length); break;
      case 5: input.replace(at, 1, 1, static_cast<char>(length - 1)); break;
      default:
        if (digit != std::string::npos) input[digit] = static_cast<char>('0' + below(10));
    }
  }

  std::vector<std::string> words_;
  std::vector<std::string> kept_;
  std::mt19937 random_;
};

}  // namespace fuzz
