// berth-bench-cuda: holds the CUDA backend against hand-written CUDA and cuBLAS.
#include <berth/testing/report_file.hpp>

#include <cstdio>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workloads.hpp"

namespace bench {
namespace {

using berth::detail::print_now;
using berth::detail::text;

constexpr const char* usage = R"(Usage: berth-bench-cuda [OPTION]...
  --device=URI    default: cuda://0
  --filter=TEXT   only workloads whose label holds one of these texts, separated by commas
  --json=FILE     also write the results there, for berth-bench --compare
  --quick         small sizes, results checked, nothing timed
  --no-cublas     leave cuBLAS out
)";

struct options {
  std::string device = "cuda://0";
  std::string json;
  berth::testing::benchmark_options settings;
  bool wants_cublas = true;
};

/// Nothing if a word is no option.
std::optional<options> parse(const std::vector<std::string_view>& words) {
  options chosen;
  for (const std::string_view word : words) {
    std::string_view value = word;
    const std::string_view key = berth::detail::take_until(value, '=');
    if (key == "--device" && !value.empty()) {
      chosen.device = value;
    } else if (key == "--filter" && !value.empty()) {
      chosen.settings.filter = value;
    } else if (key == "--json" && !value.empty()) {
      chosen.json = value;
    } else if (word == "--quick") {
      chosen.settings.is_quick = true;
    } else if (word == "--no-cublas") {
      chosen.wants_cublas = false;
    } else {
      std::fprintf(stderr, "berth-bench-cuda: '%s' is no option.\n%s", std::string{word}.c_str(),
                   usage);
      return std::nullopt;
    }
  }
  return chosen;
}

void open_cublas(std::optional<cublas>& library, const raw_cuda& raw, const berth::target& target) {
  const cu::current entered{raw.where};
  const std::string name = text({"libcublas.so.", target.number("nvrtc")});
  std::string reason;
  for (const std::string& place : {name, "/usr/local/cuda/lib64/" + name}) {
    try {
      library.emplace(place, raw.stream());
      return;
    } catch (const berth::error& absence) {
      if (reason.empty()) reason = absence.what();
    }
  }
  print_now(text({"Leaving out cuBLAS: ", reason, "\n"}));
}

void run(const options& chosen) {
  if (!chosen.json.empty()) berth::detail::check_writable(chosen.json);
  const berth::queue<gpu> queue = berth::executor<gpu>{chosen.device};
  const berth::device_info& info = queue.info();
  const raw_cuda raw{queue.uri(), info.target};
  berth::testing::report all = berth::testing::make_report(
      text({info.name, " (", info.target.to_string(), "; driver of CUDA ",
            raw.where.source->version_text(), ")"}),
      "");
  print_now(text({"machine:  ", all.machine, "\ncompiler: ", all.compiler,
                  "\ndevice:   ", all.device, "\n\n"}));
  std::optional<cublas> library;
  if (chosen.wants_cublas) open_cublas(library, raw, info.target);

  berth::testing::benchmark bench{chosen.settings};
  const stage on{bench, queue, raw, library ? &*library : nullptr};
  // 256 MiB an array, as in BabelStream, and several times any GPU's cache.
  const unsigned count = bench.is_quick() ? 3 << 12 : 1 << 26;
  run_triad(on, "triad", count, false);
  run_triad(on, "saxpy", count, true);
  run_dot(on, count);
  run_launch(on);
  run_overhead(on);
  run_replay(on, "replay", false);
  run_replay(on, "replay-changed", true);

  all.results = bench.results();
  if (all.results.empty()) {
    berth::detail::fail(
        berth::errc::invalid_argument,
        {"no label holds '", chosen.settings.filter, "'. Try triad, saxpy, dot, launch or replay"});
  }
  print_now("\nEvery result was correct.\n");
  if (!chosen.json.empty()) berth::testing::write_report(chosen.json, all);
}

}  // namespace
}  // namespace bench

int main(int count, char** words) try {
  if (count == 2 && std::string_view{words[1]} == "--help") {
    std::fputs(bench::usage, stdout);
    return 0;
  }
  const std::optional<bench::options> chosen = bench::parse({words + 1, words + count});
  if (!chosen) return 2;
  bench::run(*chosen);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "berth-bench-cuda: %s\n", error.what());
  return 1;
}
