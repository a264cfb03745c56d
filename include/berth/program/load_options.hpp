// What `load` is told besides the module, its devices and its weights.
#pragma once

#include <string>
#include <vector>

namespace berth {

struct load_options {
  /// Only these are loaded, with the weights that they use. If empty, all that have their devices.
  std::vector<std::string> functions{};

  /// A device that the module has no code for compiles the kernels now, and `cpu` interprets them.
  bool compile_missing = false;

  /// Takes the temporaries of the greatest sizes now. Otherwise they grow with the calls.
  bool reserve_memory = false;
};

}  // namespace berth
