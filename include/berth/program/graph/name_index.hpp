// Finds a module's globals and functions by name, in constant time.
#pragma once

#include <berth/program/graph/origin.hpp>

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

namespace berth::detail {

class name_index {
public:
  template <class Named>
  explicit name_index(const std::vector<Named>& all) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      positions_.emplace(all[i].name, i);
    }
  }

  [[nodiscard]] bool has(const std::string& name) const { return positions_.contains(name); }

  /// The position of the first of that name, which exists.
  [[nodiscard]] std::size_t operator[](const std::string& name) const {
    return positions_.at(name);
  }

private:
  std::unordered_map<std::string, std::size_t> positions_;
};

}  // namespace berth::detail
