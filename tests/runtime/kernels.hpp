// The few kernels that the runtime's tests share, since each one costs compile time.
#pragma once

#include <berth/berth.hpp>

#include <cstdint>
#include <vector>

namespace test {

using word = std::uint32_t;
using words = std::vector<word>;

/// Steps do not commute, so the result tells which ran, and in what order.
inline constexpr berth::kernel step{"step", [](auto k, auto digit, auto x) {
                                      auto i = k.index();
                                      x[i] = x[i] * 10u + digit;
                                    }};

inline constexpr berth::kernel add{"add", [](auto k, auto x, auto y) {
                                     auto i = k.index();
                                     y[i] = y[i] + x[i];
                                   }};

inline constexpr berth::kernel element{"element", [](auto k, auto x) { return x[k.index()]; }};

template <berth::Buffer X>
berth::event append_digit(X& x, word digit) {
  return x.queue().launch(step, x.extent(), digit, x);
}

inline words counting(std::size_t count, word first = 0) {
  words numbers(count);
  for (word& number : numbers) {
    number = first++;
  }
  return numbers;
}

}  // namespace test
