// Host memory for peers, and the output that every contender must arrive at.
#pragma once

#include <berth/backends/host_block.hpp>
#include <berth/testing/trial.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

namespace berth::detail {

/// Allocated as a cpu buffer is, so that peers get the same alignment and page size.
template <class T>
class peer_array {
public:
  /// Element i is `element(i)`.
  template <class Element>
  peer_array(std::int64_t count, Element element)
      : size_(static_cast<std::size_t>(count)), block_(size_ * sizeof(T)) {
    for (std::int64_t i = 0; i < count; ++i) {
      data()[i] = static_cast<T>(element(i));
    }
  }

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(block_.data()); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::span<T> span() const { return {data(), size_}; }

private:
  std::size_t size_;
  host_block block_;
};

/// Bits that look random, and are the same in every run.
constexpr std::uint32_t scrambled(std::int64_t index, std::uint32_t seed) {
  std::uint32_t bits = static_cast<std::uint32_t>(index) * 0x9E3779B9U + seed * 0x7F4A7C15U;
  bits = (bits ^ bits >> 16) * 0x85EBCA6BU;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35U;
  return bits ^ bits >> 16;
}

/// Whole numbers from -4 to 4. Their sums and products are exact in any order, with or without fma.
struct small_numbers {
  std::uint32_t seed;

  float operator()(std::int64_t i) const { return static_cast<float>(scrambled(i, seed) % 9) - 4; }
};

/// The output of a workload. Peers on the host write `values`, and others are read back into it.
template <class T>
class outcome {
public:
  /// `initial(i)` is what element i holds before a round.
  template <class Initial>
  outcome(std::int64_t count, Initial initial)
      : values_(count, initial), initial_(count, initial), expected_(count, initial) {}

  /// Starts from a value that no workload gives, so that an element left unwritten shows.
  explicit outcome(std::int64_t count) : outcome(count, [](std::int64_t) { return -12345; }) {}

  double tolerance = 0;           ///< Relative, and absolute below 1.
  std::size_t most_outliers = 0;  ///< For chaotic work, in which one rounding changes an answer.

  [[nodiscard]] std::span<T> values() const { return values_.span(); }

  /// It starts as the initial values. A trusted loop turns it into the right answer.
  [[nodiscard]] T* expected() const { return expected_.data(); }

  void reset() const { std::copy_n(initial_.data(), initial_.size(), values_.data()); }

  [[nodiscard]] bool is_right() const {
    if (std::memcmp(values_.data(), expected(), values().size_bytes()) == 0) return true;
    std::size_t outliers = 0;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const auto wanted = static_cast<double>(expected()[i]);
      const double distance = std::abs(static_cast<double>(values_.data()[i]) - wanted);
      const bool is_close = distance <= tolerance * (std::max)(1.0, std::abs(wanted));
      if (!is_close) ++outliers;
    }
    return outliers <= most_outliers;
  }

  /// A contender whose `run` writes `values`.
  [[nodiscard]] testing::contender on_host(std::string name, std::string variant,
                                           std::function<void(std::int64_t)> run) const {
    return {std::move(name), std::move(variant), [this] { reset(); }, std::move(run),
            [this] { return is_right(); }};
  }

  /// The contender "berth", whose `run` writes `output`.
  template <class Buffer>
  [[nodiscard]] testing::contender on_device(Buffer& output, std::function<void(std::int64_t)> run,
                                             std::string variant = {}) const {
    const auto restore = [this, &output] {
      output.queue().write(initial_.span(), output);
      output.queue().wait();
    };
    const auto check = [this, &output] {
      output.queue().read(output, values());
      return is_right();
    };
    return {"berth", std::move(variant), restore, std::move(run), check};
  }

private:
  peer_array<T> values_;
  peer_array<T> initial_;
  peer_array<T> expected_;
};

}  // namespace berth::detail
