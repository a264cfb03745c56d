// Code that a generator has made, for a backend to load.
#pragma once

#include <berth/core/layout.hpp>
#include <berth/ir/function.hpp>
#include <berth/target/target.hpp>

#include <cstdint>
#include <string>

namespace berth {
namespace detail {

class monitor;

/// A kernel built with one lane whose every access goes through a monitor.
struct checked_code {
  void (*run)(monitor& watching, const launch_range& range) = nullptr;

  /// `run` interprets the IR, so there is no second form to hold it against.
  bool is_interpreted = false;
};

}  // namespace detail

/// A kernel as the program's own compiler built it.
struct native_code {
  /// Runs the items from `begin` up to `end`. Calls for different items may run at the same time.
  void (*run)(const host_argument* arguments, const launch_range& range, std::int64_t begin,
              std::int64_t end) = nullptr;

  /// `begin` must be a multiple of this, and so must `end` unless it is the range's size.
  std::int64_t grain = 1;

  /// Null, or the same one item at a time, which suits some kernels better. Its atomics are plain.
  /// It adds to a private copy of each view whose `bits` are 1, and to the view itself at the end.
  decltype(run) run_singly = nullptr;

  /// Null, or `run` for the words that the entry point of the `c` kind takes.
  void (*run_packed)(const std::uint64_t* words, std::int64_t begin, std::int64_t end) = nullptr;
};

struct artifact {
  std::string source{};   ///< For the device's compiler.
  std::string entry{};    ///< The name of the kernel's function in `source`.
  std::string options{};  ///< For the device's compiler.
  std::string binary{};   ///< What a compiler made of `source`, if the generator ran one.

  // The library fills these in after the generator has run.
  ir::function kernel{};
  berth::target target{};
  native_code native{};            ///< Only for the kind `native`.
  detail::checked_code checked{};  ///< Only for the kind `checked_lane`.
};

}  // namespace berth
