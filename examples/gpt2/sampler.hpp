// Choosing the next token from its logits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <stdexcept>
#include <vector>

#include "config.hpp"

namespace gpt2 {

struct sampling {
  double temperature = 0;  ///< 0 takes the likeliest token.
  int top_k = 0;           ///< 0 keeps all.
  double top_p = 1;
  std::uint64_t seed = 0;
};

/// Applies the temperature, then top_k, then top_p, as transformers does.
class sampler {
public:
  sampler(const sampling& chosen, int vocabulary_size) : chosen_(chosen), random_(chosen.seed) {
    if (chosen.temperature > 0) candidates_.reserve(static_cast<std::size_t>(vocabulary_size));
  }

  /// It allocates nothing.
  token choose(std::span<const float> logits) {
    const std::size_t best = likeliest(logits);
    if (chosen_.temperature == 0) return static_cast<token>(best);

    candidates_.clear();
    for (std::size_t id = 0; id < logits.size(); ++id) {
      const double weight = std::exp((double{logits[id]} - logits[best]) / chosen_.temperature);
      candidates_.push_back({weight, static_cast<token>(id)});
    }
    keep_top_k();
    if (chosen_.top_p < 1) keep_top_p();

    // The standard fixes the engine's numbers, but not those of its distributions.
    const double fraction = static_cast<double>(random_() >> 11) * 0x1p-53;
    return candidates_[place_past(fraction * total_weight())].id;
  }

private:
  struct candidate {
    double weight;
    token id;

    /// The likelier comes first.
    bool operator<(const candidate& other) const {
      return weight != other.weight ? weight > other.weight : id < other.id;
    }
  };

  static std::size_t likeliest(std::span<const float> logits) {
    std::size_t best = 0;
    float highest = logits[0];
    bool is_sound = true;
    for (std::size_t id = 0; id < logits.size(); ++id) {
      is_sound &= std::isfinite(logits[id]);
      if (logits[id] <= highest) continue;
      best = id;
      highest = logits[id];
    }
    if (is_sound) return best;
    throw std::runtime_error{
        "the model gave NaN or infinity, so the weights in model.safetensors are probably damaged. "
        "Download it again"};
  }

  [[nodiscard]] double total_weight() const {
    double total = 0;
    for (const candidate& each : candidates_) {
      total += each.weight;
    }
    return total;
  }

  /// The first candidate with which the weights add up to more than `goal`, or else the last.
  [[nodiscard]] std::size_t place_past(double goal) const {
    double total = 0;
    for (std::size_t at = 0; at < candidates_.size(); ++at) {
      total += candidates_[at].weight;
      if (total > goal) return at;
    }
    return candidates_.size() - 1;
  }

  void keep_top_k() {
    const auto count = static_cast<std::size_t>(chosen_.top_k);
    if (count == 0 || count >= candidates_.size()) return;
    std::partial_sort(candidates_.begin(), candidates_.begin() + chosen_.top_k, candidates_.end());
    candidates_.resize(count);
  }

  void keep_top_p() {
    const double total = total_weight();
    // All that are lighter than this together weigh less than what is left out, so need no sorting.
    const double least = (1 - chosen_.top_p) * total / static_cast<double>(candidates_.size());
    std::erase_if(candidates_, [&](const candidate& each) { return each.weight < least; });
    std::sort(candidates_.begin(), candidates_.end());
    candidates_.resize(place_past(chosen_.top_p * total) + 1);
  }

  sampling chosen_;
  std::mt19937_64 random_;
  std::vector<candidate> candidates_;
};

}  // namespace gpt2
