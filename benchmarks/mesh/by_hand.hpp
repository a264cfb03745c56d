// The heat example as one would write it with MPI alone: the same planes on each rank, halos that
// travel while the interior is computed, and large pages.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>

namespace bench {

class by_hand {
public:
  /// Every rank has at least two planes.
  explicit by_hand(std::int64_t size);

  void step();

  /// This rank's own planes.
  [[nodiscard]] std::span<float> planes() const;

private:
  struct release {
    void operator()(float* block) const { std::free(block); }
  };

  /// Planes count from the halo before this rank's first.
  void compute(std::int64_t first, std::int64_t end) const;

  std::int64_t size_;
  std::int64_t plane_;
  std::int64_t own_ = 0;
  int before_;
  int after_;
  std::unique_ptr<float, release> block_;
  float* u_ = nullptr;
  float* next_ = nullptr;
};

}  // namespace bench
