// A GPT-2 model that is compiled for its devices and loaded on them.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config.hpp"

namespace gpt2 {

struct planning {
  std::string cost_file;
  std::string explanation_file;  ///< It gets a table, or a picture if its name ends in ".dot".
  int prompt_tokens = 1;
  int steps = 1;
};

struct placement {
  std::vector<std::string> devices;
  std::optional<planning> plan{};  ///< With none, the layers go to the devices in even runs.
};

class model {
public:
  model(const std::string& folder, const config& sizes, const placement& where);
  ~model();

  /// A line for each device, with what it holds.
  [[nodiscard]] const std::string& description() const;

  /// The logits of what follows `tokens`, valid until the next call. The first of the tokens is at
  /// `position`; earlier calls have fed all before it, and the last lies within the context.
  std::span<const float> feed(std::span<const token> tokens, int position);

private:
  struct loaded;
  std::unique_ptr<loaded> loaded_;
};

}  // namespace gpt2
