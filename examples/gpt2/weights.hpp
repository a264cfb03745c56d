// A model's model.safetensors.
#pragma once

#include <berth/berth.hpp>
#include <berth/io.hpp>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "files.hpp"

namespace gpt2 {

/// Names have no "transformer." in front, which some files have and some do not.
class weights_file {
public:
  explicit weights_file(const std::string& folder)
      : file_(path_in(folder)), prefix_(file_.find("wte.weight") ? "" : "transformer.") {}

  /// Throws unless `read` can give this tensor, with this shape.
  void require(const std::string& name, const std::vector<std::int64_t>& shape) const {
    using berth::scalar_type;
    const berth::io::safetensors_entry* const entry = file_.find(spelled(name));
    if (!entry) refuse_file(file_.path(), "has no tensor ", name, mismatch);
    if (entry->shape != shape) {
      refuse_file(file_.path(), "has ", name, " of shape ", shape_text(entry->shape), ", not ",
                  shape_text(shape), mismatch);
    }
    if (entry->type != scalar_type::float32 && entry->type != scalar_type::half &&
        entry->type != scalar_type::bfloat16) {
      refuse_file(file_.path(), "has ", name, " of type ", in_quotes(entry->dtype),
                  ". Save it as F32, F16 or BF16");
    }
  }

  void require_no_more_layers(int layers) const {
    if (!file_.find(spelled("h." + std::to_string(layers) + ".ln_1.weight"))) return;
    refuse_file(file_.path(), "has more than ", layers, " layers", mismatch);
  }

  /// As floats. If the file holds aligned floats, they are mapped.
  [[nodiscard]] berth::io::shared_array read(const std::string& name) const {
    berth::io::shared_array stored = file_.read(spelled(name));
    if (stored.type() == berth::scalar_type::half) return widened<berth::half>(stored);
    if (stored.type() == berth::scalar_type::bfloat16) return widened<berth::bfloat16>(stored);
    return stored;
  }

private:
  static constexpr const char* mismatch =
      ", so it is not the model that config.json describes. Download both from one model";

  static std::string shape_text(const std::vector<std::int64_t>& shape) {
    std::string sizes;
    for (const std::int64_t size : shape) {
      sizes += (sizes.empty() ? "" : ", ") + std::to_string(size);
    }
    return "(" + sizes + ")";
  }

  static std::string path_in(const std::string& folder) {
    const auto exists = [&](const char* name) {
      std::error_code ignored;
      return std::filesystem::exists(folder + "/" + name, ignored);
    };
    for (const char* const other : {"pytorch_model.bin", "model.safetensors.index.json"}) {
      if (exists("model.safetensors") || !exists(other)) continue;
      refuse_file(folder, "has ", other,
                  " but no model.safetensors. Download that, or save the "
                  "model as one file with save_pretrained of transformers");
    }
    return folder + "/model.safetensors";
  }

  template <class Narrow>
  static berth::io::array widened(const berth::io::shared_array& stored) {
    berth::io::array wide{berth::scalar_type::float32, stored.shape()};
    std::ranges::transform(stored.values<Narrow>(), wide.values<float>().begin(),
                           [](Narrow value) { return berth::cast<float>(value); });
    return wide;
  }

  [[nodiscard]] std::string spelled(const std::string& name) const {
    return name == "lm_head.weight" ? name : prefix_ + name;
  }

  berth::io::safetensors_file file_;
  std::string prefix_;
};

}  // namespace gpt2
