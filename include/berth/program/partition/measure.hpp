// Costs from real runs: a sample is compiled, loaded, given made-up inputs and timed.
#pragma once

#include <berth/os/machine.hpp>
#include <berth/program/builder.hpp>
#include <berth/program/compile_options.hpp>
#include <berth/program/load.hpp>
#include <berth/program/partition/options.hpp>
#include <berth/target/c_kind.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail {
namespace partitioning {

/// An executor, with the kinds and libraries that its type and the caller name.
struct test_bench {
  list<bound_device> devices;
  std::vector<virtual_device> configured;
  std::function<loaded_module(const graph::module&, const weights&)> build;

  [[nodiscard]] device_state& device(int ordinal) const {
    std::string all;
    for (const bound_device& each : devices) {
      if (each.device->ordinal == ordinal) return *each.device;
      append_listed(all, {each.device->name});
    }
    fail(errc::no_device, {"cannot measure on device ", ordinal, ": the executor has only ", all});
  }
};

/// Zeros for integers, which may be indices, and 0.5 for floats.
inline io::array made_up(const tensor_type& type) {
  io::array values{type.element, most_of(type.shape)};
  if (type.element == scalar_type::float32) std::ranges::fill(values.values<float>(), 0.5F);
  if (type.element == scalar_type::float64) std::ranges::fill(values.values<double>(), 0.5);
  if (type.element == scalar_type::half) std::ranges::fill(values.values<half>(), half{0x3800});
  if (type.element == scalar_type::bfloat16) {
    std::ranges::fill(values.values<bfloat16>(), bfloat16{0x3f00});
  }
  return values;
}

/// Of one `call`: the median of 3 to 15 rounds, as many as `patience` has room for. Rounds are
/// lengthened until the clock and the first, cold calls no longer show in them.
inline double median_seconds(const std::function<void()>& call, double patience) {
  using clock = std::chrono::steady_clock;
  std::vector<double> all;
  int calls = 1;
  for (double total = 0; all.size() < 3 || (total < patience && all.size() < 15);) {
    const clock::time_point start = clock::now();
    for (int left = calls; left > 0; --left) {
      call();
    }
    const double seconds = std::chrono::duration<double>{clock::now() - start}.count();
    if (all.empty() && seconds < patience / 30) {
      calls *= 2;
    } else {
      all.push_back(seconds / calls);
      total += seconds;
    }
  }
  std::ranges::sort(all);
  return all[all.size() / 2];
}

enum class timing : std::uint8_t { operation, copy, whole_call };

/// Within a program, an operation is not waited for, so short ones are timed several in a row.
inline double time_function(const test_bench& bench, const graph::module& sample, timing what) {
  const weights values{[&sample](const std::string& name) {
    return made_up(std::ranges::find(sample.globals, name, &graph::global::name)->type);
  }};
  const loaded_module loaded = bench.build(sample, values);
  const any_function function = loaded.function(sample.functions[0].name);
  std::vector<any_buffer> arguments;
  for (const placed_type& each : function.signature().parameters) {
    arguments.push_back(insider::make<any_buffer>(bench.device(each.ordinal), made_up(each.type)));
  }
  const std::vector<any_buffer> results = function(arguments);
  int calls = 1;
  const auto round = [&] {
    for (int call = 0; call < calls; ++call) {
      function.into(results, arguments);
    }
    report_first_failure(bench.devices);
  };
  round();
  if (what != timing::operation) return median_seconds(round, what == timing::copy ? 0.01 : 0.2);
  const double alone = median_seconds(round, 0.02);
  if (alone > 500e-6) return alone;
  calls = 16;
  return median_seconds(round, 0.02) / calls;
}

/// A program takes these as views of their operand.
inline bool only_rearranges(const graph::function& sample) {
  return std::ranges::none_of(sample.nodes, [](const graph::node& step) {
    const bool is_view = step.op >= ops::operation::broadcast && step.op <= ops::operation::slice;
    return step.kind == graph::node_kind::kernel ||
           (step.kind == graph::node_kind::operation && !is_view);
  });
}

inline graph::module copy_sample(int from, int to, std::uint64_t bytes) {
  graph::module sample;
  graph::builder made{sample, "copy"};
  made.finish({made.copy(made.parameter({scalar_type::uint8, {bytes}}, from), from, to)});
  return sample;
}

/// All that a cost depends on, but the ordinal.
inline std::string name_on(const test_bench& bench, const partition_target& on) {
  const device_state& device = bench.device(on.ordinal);
  std::string name =
      text({on.toolchain, on.toolchain.empty() ? "" : " for ", device.info.target.to_string(),
            " on ", device.info.name, " (", device.info.uri, device.uri.query().empty() ? "" : "?",
            device.uri.query(), ")"});
  if (device.info.is_host) append(name, {", ", usable_cores(), " cores"});
  for (const virtual_device& each : bench.configured) {
    append(name, {" with ", each.to_string()});
  }
  return name;
}

}  // namespace partitioning

BERTH_DETAIL_ROOT cost_estimator measuring_estimator(const partitioning::test_bench& bench) {
  using namespace partitioning;
  return {
      .run =
          [bench](const graph::module& sample, const partition_target& on) {
            const bool is_free = on.toolchain.empty() && only_rearranges(sample.functions[0]);
            return is_free ? 0 : time_function(bench, sample, timing::operation);
          },
      .copy =
          [bench](int from, int to, std::uint64_t bytes) {
            return time_function(bench, copy_sample(from, to, bytes), timing::copy);
          },
      .run_placed =
          [bench](const graph::module& sample) {
            return time_function(bench, sample, timing::whole_call);
          },
      .name = [bench](const partition_target& on) { return name_on(bench, on); },
  };
}

/// Throws unless the toolchain is one of the libraries or kinds, or the device's own. Any other
/// would only fail to build, and so be left out of the plan without a word.
BERTH_DETAIL_COLD inline void check_toolchain(const partitioning::test_bench& bench,
                                              const partition_target& on,
                                              std::span<const claim> claims,
                                              std::span<const kind_description* const> kinds) {
  const device_state& device = bench.device(on.ordinal);
  std::set<std::string, std::less<>> known{device.info.target.kind()};
  if (known.contains(kinds::native::name)) known.emplace(kinds::c::name);
  for (const claim& each : claims) {
    known.emplace(each.library);
  }
  for (const kind_description* const each : kinds) {
    known.emplace(each->name);
  }
  for (const virtual_device& each : bench.configured) {
    if (each.target()) known.emplace(each.target()->kind());
  }
  if (on.toolchain.empty() || known.contains(on.toolchain)) return;
  std::string names;
  for (const std::string& name : known) {
    if (!name.empty()) append_listed(names, {name});
  }
  fail(errc::invalid_argument,
       {"cannot partition: there is no toolchain '", on.toolchain, "' for ", device.name, ", only ",
        names.empty() ? "its own" : names,
        ". Name its library or kind, as in berth::partition<berth::cblas>(...)"});
}

/// Each device's ordinary target, and each library or external kind that serves it.
BERTH_DETAIL_ROOT std::vector<partition_target> usual_targets(
    const partitioning::test_bench& bench, std::span<const claim> claims,
    std::span<const kind_description* const> kinds) {
  std::vector<partition_target> all;
  for (const bound_device& bound : bench.devices) {
    const shared<device_state>& device = bound.device;
    all.push_back({device->ordinal});
    for (const claim& first : claims) {
      const bool is_listed = std::ranges::any_of(all, [&](const partition_target& each) {
        return each.ordinal == device->ordinal && each.toolchain == first.library;
      });
      if (is_listed || !first.is_for(*device)) continue;
      const auto takes = [claims, library = first.library](const graph::node& step) {
        return step.kind == graph::node_kind::operation &&
               std::ranges::any_of(claims, [&](const claim& each) {
                 return each.library == library && each.op == step.op;
               });
      };
      all.push_back({device->ordinal, std::string{first.library}, takes, 1});
    }
    for (const kind_description* const kind : kinds) {
      if (!kind->is_external || kind->device_type != device->info.target.device_type()) continue;
      all.push_back({device->ordinal, std::string{kind->name}});
    }
  }
  return all;
}

}  // namespace berth::detail
