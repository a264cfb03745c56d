// What the partitioner chooses among, and where it learns the costs.
#pragma once

#include <berth/program/graph.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace berth {

/// A device, and one of the toolchains that can build for it.
struct partition_target {
  int ordinal = 0;

  /// An external kind or a library, such as "cblas". If empty, the device's ordinary target.
  std::string toolchain{};

  /// Which operations and kernels it is offered. If empty, all: what it cannot build costs
  /// infinity. A toolchain with this set is also offered any connected group of what it takes.
  std::function<bool(const graph::node&)> takes{};

  /// In one candidate. More than 64 count as 64.
  int most_operations = 64;

  /// Such as "device 1" or "cblas on device 0".
  [[nodiscard]] std::string to_string() const {
    return detail::text({toolchain, toolchain.empty() ? "" : " on ", "device ", ordinal});
  }
};

/// Which groups of operations are candidates, besides each operation alone.
enum class partition_grouping : std::uint8_t {
  largest,  ///< Each is made as large as it can be, and none overlaps another.
  every,    ///< Also the 256 smallest that begin with each operation. They all have to be measured.
};

struct partition_options {
  /// If empty, each of the executor's devices, and each library or external kind that serves it.
  std::vector<partition_target> targets{};

  /// The bytes that may be used on each ordinal. Otherwise, what the device says it has.
  std::map<int, std::uint64_t> memory{};

  /// The value of each unknown size at which to plan for speed. Otherwise, its bound.
  std::map<std::string, std::int64_t> sizes{};

  /// How often each function is called, beside the others. Otherwise, once.
  std::map<std::string, double> calls{};

  /// Costs are read from here, and new ones added. It need not exist.
  std::string cost_file{};

  partition_grouping grouping = partition_grouping::largest;
};

/// Each gives seconds, or infinity for what cannot be done. A `berth::error` counts as infinity.
struct cost_estimator {
  /// One call of a module's only function, whose sizes are fixed and which is all on the target.
  std::function<double(const graph::module&, const partition_target&)> run{};

  /// If empty, copies are free.
  std::function<double(int from, int to, std::uint64_t bytes)> copy{};

  /// As `run`, for a function that has been placed. If set, a plan must beat the single targets
  /// that come near it in this too.
  std::function<double(const graph::module&)> run_placed{};

  /// What its costs are kept under. If empty, `partition_target::to_string`.
  std::function<std::string(const partition_target&)> name{};
};

}  // namespace berth
