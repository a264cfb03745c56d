// Chooses a device and a toolchain for each part of a module. docs/partitioning.md describes it.
#pragma once

#include <berth/program/compile.hpp>
#include <berth/program/partition/measure.hpp>
#include <berth/program/partition/planner.hpp>

#include <tuple>
#include <type_traits>
#include <utility>

namespace berth {
namespace detail::partitioning {

template <class X>
concept has_generator = requires { sizeof(kind_traits<X>); };

/// A tuple of pointers to those that are kinds and not libraries.
template <class... Own>
using kinds_among = decltype(std::tuple_cat(
    std::conditional_t<has_generator<Own>, std::tuple<Own*>, std::tuple<>>{}...));

template <class... Own, class... Kinds, class Executor>
test_bench bench_for(const Executor& ex, const compile_options& options, std::tuple<Kinds*...>) {
  const auto build = [ex, options](const graph::module& code, const weights& values) {
    return berth::load<Own...>(berth::compile<Kinds...>(code, ex, options), ex, values);
  };
  return {insider::devices_of(ex), options.targets, build};
}

template <class... Kinds>
std::vector<const kind_description*> descriptions(std::tuple<Kinds*...>) {
  return {&declared_kind<Kinds>::description...};
}

}  // namespace detail::partitioning

/// With the costs that an estimator gives. It needs no device. Takes a `berth::module` or a
/// `graph::module`, and keeps what that has placed. Throws `errc::out_of_memory` if no plan fits.
template <detail::has_graph Module>
[[nodiscard]] partition_plan partition(const Module& captured, const cost_estimator& estimator,
                                       const partition_options& options) {
  return detail::plan_partition(detail::graph_of(captured), options, estimator);
}

/// With costs measured on the executor's devices, which should be idle. `Own` are the kinds that
/// `compile` would be given, and the libraries that `load` would.
template <class... Own, detail::has_graph Module, Affinity First, Affinity... Others>
[[nodiscard]] partition_plan partition(const Module& captured, const executor<First, Others...>& ex,
                                       partition_options options = {},
                                       const compile_options& compiling = {}) {
  using namespace detail::partitioning;
  ex.wait();
  const test_bench bench = bench_for<Own...>(ex, compiling, kinds_among<Own...>{});
  const std::span<const detail::claim> claims = detail::claims_of<Own...>();
  const auto own_kinds = descriptions(kinds_among<Own...>{});
  if (options.targets.empty()) options.targets = detail::usual_targets(bench, claims, own_kinds);
  for (const partition_target& each : options.targets) {
    detail::check_toolchain(bench, each, claims, own_kinds);
    const std::uint64_t bytes = bench.device(each.ordinal).info.memory_bytes;
    if (bytes != 0) options.memory.try_emplace(each.ordinal, bytes);
  }
  return berth::partition(captured, detail::measuring_estimator(bench), options);
}

}  // namespace berth
