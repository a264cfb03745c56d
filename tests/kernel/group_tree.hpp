// The order in which a group reduces, from its description and in plain C++.
#pragma once

#include <bit>
#include <cstddef>
#include <vector>

namespace test {

template <class T, class Combine>
T folded(std::vector<T> parts, Combine combine) {
  for (std::size_t distance = std::bit_ceil(parts.size()) / 2; distance > 0; distance /= 2) {
    for (std::size_t j = distance; j < parts.size(); ++j) {
      parts[j - distance] = combine(parts[j - distance], parts[j]);
    }
    parts.resize(distance);
  }
  return parts[0];
}

}  // namespace test
