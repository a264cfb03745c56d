// Reductions against the documented tree, for cuts anywhere.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "mesh/support.hpp"

namespace test {

inline float by_adjacent_pairs(std::vector<float> level) {
  while (level.size() > 1) {
    std::vector<float> above;
    for (std::size_t left = 0; left < level.size(); left += 2) {
      above.push_back(left + 1 < level.size() ? level[left] + level[left + 1] : level[left]);
    }
    level = above;
  }
  return level.empty() ? -0.F : level[0];
}

/// As docs/kernel-language.md has it.
inline std::uint32_t bits_of_sum(const std::vector<float>& values) {
  std::vector<float> blocks;
  for (std::size_t first = 0; first < values.size(); first += 4096) {
    std::vector<float> held(64, -0.F);
    for (std::size_t item = first; item < std::min(first + 4096, values.size()); ++item) {
      held[item % 64] += values[item];
    }
    for (std::size_t half = 32; half > 0; half /= 2) {
      for (std::size_t j = 0; j < half; ++j) {
        held[j] += held[j + half];
      }
    }
    blocks.push_back(held[0]);
  }
  return std::bit_cast<std::uint32_t>(by_adjacent_pairs(blocks));
}

TEST_CASE("a reduction has one device's bits, wherever the cuts are", "[ranks]") {
  on_each_mesh([](const mesh& devices) {
    dice roll;
    for (const index count : {0, 1, 3, 63, 4'095, 4'096, 4'097, 8'192, 20'481, 45'000, 300'000}) {
      std::vector<float> values = roll.reals(count + 5);
      // Two are the greatest, and the first of them counts.
      at(values, roll.between(0, count + 4)) = at(values, roll.between(0, count + 4)) = 100'000;
      std::vector<double> weights = roll.weights(devices);
      // The reference would take long.
      if (count > 100'000) weights = std::vector<double>(devices.size(), 1), weights.back() = 99;
      sharded<float> x{devices, berth::extent{count + 5}, {.weights = weights}};
      devices.write(values, x);
      const berth::box range{berth::origin{5}, berth::extent{count}};
      const auto [sum, highest] = devices.reduce(sum_and_argmax, summary, range, x);

      INFO(count << " items");
      values.erase(values.begin(), values.begin() + 5);
      CHECK(std::bit_cast<std::uint32_t>(sum) == bits_of_sum(values));
      CHECK(highest.index == (count == 0 ? -1 : std::ranges::max_element(values) - values.begin()));
      CHECK(highest.value == (count == 0 ? -INFINITY : at(values, highest.index)));
    }
  });
}

// clang-format off
inline constexpr berth::kernel slope{"slope", [](auto k, auto u) {
  auto [row, col] = k.indices();
  return u(row, col) - u(row - 1, col - 1);
}};
// clang-format on

template <class Grid>
void check_slope(const mesh& devices, Grid u) {
  dice roll;
  const auto [rows, cols] = u.extent().sizes();
  std::vector<float> values = roll.reals(rows * cols);
  devices.write(values, u);
  std::vector<float> items;
  for (index row = 1; row < rows; ++row) {
    for (index col = 2; col < cols; ++col) {
      items.push_back(at(values, row * cols + col) - at(values, (row - 1) * cols + col - 1));
    }
  }
  const berth::box range{berth::origin{1, 2}, berth::extent{rows - 1, cols - 2}};
  replicated<float> total{devices, berth::extent{1}};
  devices.reduce_into(total, berth::sum, slope, range, u);
  for (const auto& copy : total.shards()) {
    const float sum = copy.elements.queue().read(copy.elements)[0];
    CHECK(std::bit_cast<std::uint32_t>(sum) == bits_of_sum(items));
  }
}

TEST_CASE("so has that of a stencil, along either axis or replicated", "[ranks]") {
  on_each_mesh([](const mesh& devices) {
    dice roll;
    for (const berth::extent<2>& sizes : {berth::extent{3, 5'003}, {211, 101}, {2, 3}}) {
      check_slope(devices, sharded<float, 2, 0>{devices, sizes, {roll.weights(devices), 1, false}});
      check_slope(devices, sharded<float, 2, 1>{devices, sizes, {roll.weights(devices), 1, false}});
    }
    check_slope(devices, replicated<float, 2>{devices, berth::extent{70, 90}});
  });
}

TEST_CASE("all_reduce adds the devices' copies in adjacent pairs", "[ranks]") {
  on_each_mesh([](const mesh& devices) {
    dice roll;
    constexpr std::size_t width = 50;
    std::vector<std::vector<float>> copies(devices.size());
    std::ranges::generate(copies, [&] { return roll.reals(width); });
    replicated<float> x{devices, berth::extent{width}};
    std::size_t number = devices.first_device();
    for (const auto& copy : x.shards()) {
      copy.elements.queue().write(copies[number++], copy.elements);
    }
    devices.all_reduce(berth::sum, x);
    std::vector<float> expected;
    for (std::size_t place = 0; place < width; ++place) {
      std::vector<float> addends;
      for (const std::vector<float>& copy : copies) {
        addends.push_back(copy[place]);
      }
      expected.push_back(by_adjacent_pairs(addends));
    }
    CHECK(devices.read(x) == expected);
  });
}

}  // namespace test
