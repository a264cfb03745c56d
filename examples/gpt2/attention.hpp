// Causal attention over a cache of keys and values, as four kernels.
//
// A row of `mixed` has a token's query, key and value, each with all heads side by side. The
// kernels loop only up to that token's entry in `positions`, so one compiled program serves every
// position. An item works on `rows` tokens at once, which then share each key and value that it
// loads.
#pragma once

#include <berth/berth.hpp>

#include <limits>

namespace gpt2 {

/// Keys are kept as (head, block, channel, position in the block), so that neighbouring items read
/// neighbouring memory. Values are (head, position, channel).
inline constexpr int block_size = 32;

inline constexpr float minus_infinity = -std::numeric_limits<float>::infinity();

/// The last tile of rows may be short. Its last row is then worked on more than once.
auto clamped(auto row, auto positions) {
  return berth::min(row, positions.size() - 1);
}

auto blocks_up_to(auto row, auto positions) {
  return positions[clamped(row, positions)] / block_size + 1;
}

/// Over (token, head, channel).
inline constexpr berth::kernel remember{
    "remember", [](auto k, auto mixed, auto positions, auto keys, auto values) {
      auto row = k.index(berth::axis<0>);
      auto head = k.index(berth::axis<1>);
      auto channel = k.index(berth::axis<2>);
      auto width = mixed.extent(1) / 3;
      auto column = head * values.extent(2) + channel;
      auto position = positions[row];
      keys(head, position / block_size, channel, position % block_size) =
          mixed(row, width + column);
      values(head, position, channel) = mixed(row, 2 * width + column);
    }};

/// Over (head, token, position in a block). Each item also leaves the highest of its own scores.
inline constexpr berth::kernel score{
    "score", [](auto k, auto rows, auto scale, auto mixed, auto positions, auto keys, auto scores,
                auto peaks) {
      auto head = k.index(berth::axis<0>);
      auto first = k.index(berth::axis<1>);
      auto lane = k.index(berth::axis<2>);
      k.when(first % rows() == 0, [&] {
        auto highest = k.array(rows, minus_infinity);
        k.loop(0, blocks_up_to(first + (rows() - 1), positions), [&](auto block) {
          auto sums = k.array(rows, 0.F);
          k.loop(0, keys.extent(2), [&](auto channel) {
            auto key = keys(head, block, channel, lane);
            for (int r = 0; r < rows(); ++r) {
              auto query = mixed(clamped(first + r, positions), head * keys.extent(2) + channel);
              sums[r] = berth::fma(query, key, sums[r]);
            }
          });
          auto seen = block * block_size + lane;
          for (int r = 0; r < rows(); ++r) {
            auto row = clamped(first + r, positions);
            auto masked = berth::select(seen <= positions[row], sums[r] * scale, minus_infinity);
            scores(head, row, seen) = masked;
            highest[r] = berth::select(masked > highest[r], masked, highest[r]);
          }
        });
        for (int r = 0; r < rows(); ++r) {
          peaks(head, clamped(first + r, positions), lane) = highest[r];
        }
      });
    }};

/// Over the same. Turns scores into weights in place, and leaves each item's share of their sum.
inline constexpr berth::kernel weigh{
    "weigh", [](auto k, auto rows, auto positions, auto peaks, auto scores, auto totals) {
      auto head = k.index(berth::axis<0>);
      auto row = k.index(berth::axis<1>);
      auto lane = k.index(berth::axis<2>);
      auto highest = k.var(minus_infinity);
      k.loop(0, block_size, [&](auto other) {
        auto peak = peaks(head, row, other);
        highest = berth::select(peak > highest, peak, highest);
      });
      auto total = k.var(0.F);
      k.loop(0, blocks_up_to(row - row % rows + rows - 1, positions), [&](auto block) {
        auto seen = block * block_size + lane;
        auto weight = berth::exp(scores(head, row, seen) - highest);
        scores(head, row, seen) = weight;
        total += weight;
      });
      totals(head, row, lane) = total;
    }};

/// Over (head, token, channel). Gives the weighted mean of the values.
inline constexpr berth::kernel blend{
    "blend",
    [](auto k, auto rows, auto positions, auto weights, auto totals, auto values, auto out) {
      auto head = k.index(berth::axis<0>);
      auto first = k.index(berth::axis<1>);
      auto channel = k.index(berth::axis<2>);
      k.when(first % rows() == 0, [&] {
        auto sums = k.array(rows, 0.F);
        k.loop(0, positions[clamped(first + (rows() - 1), positions)] + 1, [&](auto seen) {
          auto value = values(head, seen, channel);
          for (int r = 0; r < rows(); ++r) {
            sums[r] =
                berth::fma(weights(head, clamped(first + r, positions), seen), value, sums[r]);
          }
        });
        auto total = k.array(rows, 0.F);
        k.loop(0, block_size, [&](auto lane) {
          for (int r = 0; r < rows(); ++r) {
            total[r] += totals(head, clamped(first + r, positions), lane);
          }
        });
        for (int r = 0; r < rows(); ++r) {
          out(clamped(first + r, positions), head * values.extent(2) + channel) =
              sums[r] / total[r];
        }
      });
    }};

}  // namespace gpt2
