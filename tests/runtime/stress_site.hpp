// What the stress test's threads share: kernels, three devices, and some buffers and recordings.
#pragma once

#include <berth/backends/cuda.hpp>
#include <berth/backends/opencl.hpp>
#include <berth/berth.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels.hpp"
#include "support/test_backends.hpp"

namespace stress {

using test::word;
using test::words;

using any_backend = berth::any_of<berth::cpu, berth::opencl, berth::cuda, test::queued_mock>;
using anywhere = berth::affinity<berth::dynamic, any_backend>;
using numbers = berth::buffer<word, anywhere>;
using view = berth::view<word, anywhere>;

/// No buffer is smaller.
inline constexpr std::size_t usual_size = 16;

// Odd factors lose no bit, so a mistake lasts. With the factor 1 they commute, and otherwise not.

inline constexpr berth::kernel step{"step", [](auto k, auto factor, auto addend, auto x) {
                                      auto i = k.index();
                                      x[i] = x[i] * factor + addend;
                                    }};

inline constexpr berth::kernel mix{"mix", [](auto k, auto factor, auto x, auto y) {
                                     auto i = k.index();
                                     y[i] = y[i] * factor + x[i];
                                   }};

inline constexpr berth::kernel weighted{"weighted", [](auto k, auto x) {
                                          auto i = k.index();
                                          return x[i] * berth::cast<word>(2 * i + 1);
                                        }};

namespace model {

inline void step(word factor, word addend, std::span<word> x) {
  for (word& element : x) {
    element = element * factor + addend;
  }
}

inline void mix(word factor, std::span<const word> x, std::span<word> y) {
  for (std::size_t at = 0; at < x.size(); ++at) {
    y[at] = y[at] * factor + x[at];
  }
}

inline word weighted(std::span<const word> x) {
  word total = 0;
  for (std::size_t at = 0; at < x.size(); ++at) {
    total += x[at] * static_cast<word>(2 * at + 1);
  }
  return total;
}

}  // namespace model

/// A buffer, and what the model says that it holds.
struct tracked {
  numbers elements;
  words expected;
  std::size_t device;
};

struct part {
  std::shared_ptr<tracked> owner;
  std::size_t first;
  std::size_t size;

  [[nodiscard]] std::size_t device() const { return owner->device; }
  [[nodiscard]] berth::extent<1> extent() const { return berth::extent{size}; }
  [[nodiscard]] view there() const { return owner->elements.slice(first, first + size); }
  [[nodiscard]] std::span<word> here() const { return {owner->expected.data() + first, size}; }
  [[nodiscard]] words values() const { return {here().begin(), here().end()}; }
  void expect(const words& values) const { std::ranges::copy(values, here().begin()); }
};

/// Its vectors have an element for each device.
struct site {
  static constexpr std::size_t devices = 3;

  static words constant_values() { return test::counting(usual_size, 1000); }

  explicit site(const std::vector<std::string>& uris) : ex(uris), queues(ex.queues(anywhere{})) {
    for (const berth::queue<anywhere>& queue : queues) {
      constants.emplace_back(queue, constant_values());
      totals.emplace_back(queue, berth::extent{usual_size});
      bump.push_back(record_bump(constants.back().all(), totals.back().all()));
      carry.push_back(record_carry(queue));
    }
  }

  berth::executor<anywhere> ex;
  std::vector<berth::queue<anywhere>> queues;
  std::vector<numbers> constants;
  std::vector<numbers> totals;

  /// Adds a number and the constants to the totals.
  std::vector<berth::recording<word>> bump;

  /// Mixes a view of any device into one of this device, through a temporary.
  std::vector<berth::recording<word, view, view>> carry;

private:
  berth::recording<word> record_bump(const view& x, const view& y) {
    berth::slot<word> addend;
    const auto body = [&] {
      ex.launch(step, y.extent(), word{1}, addend, y);
      ex.launch(mix, y.extent(), word{1}, x, y);
    };
    return ex.record(body, addend);
  }

  berth::recording<word, view, view> record_carry(const berth::queue<anywhere>& queue) {
    berth::slot<word> addend;
    berth::slot<view> x;
    berth::slot<view> y;
    const auto body = [&] {
      berth::slot<numbers> temporary{queue, x.extent()};
      ex.copy(x, temporary);
      ex.launch(step, x.extent(), word{3}, addend, temporary);
      ex.launch(mix, x.extent(), word{5}, temporary, y);
    };
    return ex.record(body, addend, x, y);
  }
};

}  // namespace stress
