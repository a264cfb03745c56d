// What `compile` is told besides the module.
#pragma once

#include <berth/target/virtual_device.hpp>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

struct compile_options {
  /// A bare target serves every ordinal. With no ordinary one, they follow from the arguments.
  std::vector<virtual_device> targets{};

  /// The frontend's passes, with commas between them. With none, it runs its usual ones.
  std::optional<std::string> pipeline{};

  /// For the values that nothing places. With none, it is the lowest that the module names.
  std::optional<int> default_ordinal{};

  /// Is shown the module as text at "input", after each pass, and after "frontend" and "backend".
  std::function<void(std::string_view stage, std::string_view text)> debug{};

  /// A folder that gets those texts, each generated source, and the C compiler's files.
  std::string keep{};
};

}  // namespace berth
