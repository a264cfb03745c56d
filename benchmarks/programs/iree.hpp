// IREE's compiler and its own benchmark program, run as other processes.
#pragma once

#include <berth/io/json.hpp>
#include <berth/os/tool.hpp>

#include <string>
#include <vector>

namespace bench {

struct iree_tools {
  std::string compiler = "iree-compile";
  std::string benchmark = "iree-benchmark-module";
};

class iree_module {
public:
  iree_module(const iree_tools& tools, const std::string& mlir) : tools_(tools) {
    berth::run_tool(
        {tools.compiler, files_.write("m.mlir", mlir), "-o", "m.vmfb",
         "--iree-hal-target-device=local", "--iree-opt-level=O3",
         "--iree-hal-local-target-device-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=host"},
        files_);
  }

  /// Of each of five rounds of calls of `f`, in seconds. One thread needs no task system, and the
  /// caching allocator spares each result new pages: both are IREE at its quickest.
  [[nodiscard]] std::vector<double> seconds(const std::vector<std::string>& inputs,
                                            int threads) const {
    std::vector<std::string> words{tools_.benchmark,
                                   "--module=m.vmfb",
                                   "--function=f",
                                   threads == 1 ? "--device=local-sync" : "--device=local-task",
                                   "--task_topology_group_count=" + std::to_string(threads),
                                   "--device_allocator=caching",
                                   "--time_unit=ns",
                                   "--benchmark_min_time=0.05s",
                                   "--benchmark_repetitions=5",
                                   "--benchmark_format=json"};
    for (const std::string& each : inputs) {
      words.push_back("--input=" + each);
    }
    const berth::detail::json report =
        berth::detail::parse_json(berth::run_tool(words, files_).output, "IREE's report");
    std::vector<double> rounds;
    for (const berth::detail::json& round : member(report, "benchmarks").items) {
      if (member(round, "run_type").string == "iteration")
        rounds.push_back(member(round, "real_time").real * 1e-9);
    }
    return rounds;
  }

private:
  static const berth::detail::json& member(const berth::detail::json& object, const char* key) {
    if (const berth::detail::json* const found = object.find(key)) return *found;
    berth::detail::fail(berth::errc::bad_file, {"IREE's report has no ", key});
  }

  iree_tools tools_;
  berth::temporary_folder files_;
};

}  // namespace bench
