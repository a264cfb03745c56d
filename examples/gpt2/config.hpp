// A model's config.json.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files.hpp"

namespace gpt2 {

using token = std::int32_t;

enum class activation { gelu_tanh, gelu, relu };

struct config {
  int layers = 0;
  int heads = 0;
  int width = 0;
  int inner_width = 0;
  int context = 0;  ///< The most tokens that the model can see.
  int vocabulary = 0;
  double epsilon = 0;
  gpt2::activation activation = activation::gelu_tanh;
  bool scales_by_head = true;
  bool scales_by_layer = false;
  bool ties_embeddings = true;
  std::vector<token> end_tokens;
};

/// What is missing or null has the default of transformers.
class config_reader {
public:
  explicit config_reader(const std::string& path) : path_(path), object_(read_object(path)) {}

  [[nodiscard]] config read() const {
    check_architecture();
    config found;
    found.layers = size({"num_hidden_layers", "n_layer"}, 12, 1000);
    found.heads = size({"num_attention_heads", "n_head"}, 12, 1 << 16);
    found.width = size({"hidden_size", "n_embd"}, 768, 1 << 16);
    found.inner_width = size({"n_inner"}, 4 * found.width, 1 << 18);
    found.context = size({"max_position_embeddings", "n_positions"}, 1024, 1 << 20);
    found.vocabulary = size({"vocab_size"}, 50257, 1 << 20);
    if (found.width % found.heads != 0) {
      refuse_file(path_, "has n_embd ", found.width, ", which is no multiple of its n_head, ",
                  found.heads);
    }
    found.epsilon = epsilon();
    found.activation = activation_function();
    found.scales_by_head = flag("scale_attn_weights", true);
    found.scales_by_layer = flag("scale_attn_by_inverse_layer_idx", false);
    found.ties_embeddings = flag("tie_word_embeddings", true);
    found.end_tokens = end_tokens();
    return found;
  }

private:
  template <class... Pieces>
  [[noreturn]] void refuse_value(const char* key, const Pieces&... wanted) const {
    refuse_file(path_, "needs ", wanted..., " as its ", key);
  }

  [[nodiscard]] int whole_number(const json& value, const char* key, int least, int most) const {
    const std::optional<std::int64_t> found = value.integer();
    if (found && *found >= least && *found <= most) return static_cast<int>(*found);
    refuse_value(key, "a whole number from ", least, " to ", most);
  }

  [[nodiscard]] int size(std::initializer_list<const char*> keys, int fallback, int most) const {
    for (const char* const key : keys) {
      if (!object_[key].is_null()) return whole_number(object_[key], key, 1, most);
    }
    return fallback;
  }

  [[nodiscard]] bool flag(const char* key, bool fallback) const {
    const json value = object_[key];
    if (!value.is_null() && !value.flag()) refuse_value(key, "true or false");
    return value.flag().value_or(fallback);
  }

  [[nodiscard]] std::string word(const char* key, const char* fallback) const {
    const json value = object_[key];
    if (!value.is_null() && !value.text()) refuse_value(key, "a string");
    return std::string{value.text().value_or(fallback)};
  }

  void check_architecture() const {
    constexpr const char* advice =
        ". gpt2 runs only GPT-2 language models, such as openai-community/gpt2";
    const std::string type = word("model_type", "");
    if (type.empty()) refuse_file(path_, "names no model_type", advice);
    if (type != "gpt2") refuse_file(path_, "has the model_type ", in_quotes(type), advice);
    if (flag("add_cross_attention", false)) refuse_file(path_, "has cross attention", advice);

    for (const json& listed : object_["architectures"].items()) {
      const std::string_view name = listed.text().value_or("");
      // These have a head for another task, such as GPT2ForSequenceClassification.
      if (name.starts_with("GPT2For")) {
        refuse_file(path_, "has the architecture ", in_quotes(name), advice);
      }
    }
  }

  [[nodiscard]] double epsilon() const {
    constexpr const char* key = "layer_norm_epsilon";
    if (object_[key].is_null()) return 1e-5;
    const double found = object_[key].real().value_or(-1);
    if (found < 0 || found > 1) refuse_value(key, "a number from 0 to 1");
    return found;
  }

  [[nodiscard]] activation activation_function() const {
    const std::string name = word("activation_function", "gelu_new");
    if (name == "gelu") return activation::gelu;
    if (name == "relu") return activation::relu;
    if (name == "gelu_new" || name == "gelu_fast" || name == "gelu_pytorch_tanh") {
      return activation::gelu_tanh;
    }
    refuse_file(path_, "has the activation_function ", in_quotes(name),
                ". gpt2 knows gelu_new, gelu_fast, gelu_pytorch_tanh, gelu and relu");
  }

  [[nodiscard]] std::vector<token> end_tokens() const {
    constexpr const char* key = "eos_token_id";
    const json value = object_[key];
    if (value.is_null()) return {};
    std::vector<token> ids;
    for (const json& id : value.is_array() ? value.items() : std::vector{value}) {
      ids.push_back(whole_number(id, key, 0, 1 << 20));
    }
    return ids;
  }

  std::string path_;
  json object_;
};

inline config read_config(const std::string& folder) {
  return config_reader{folder + "/config.json"}.read();
}

}  // namespace gpt2
