// Measures what berth costs to compile, and denoise's peak memory. The target build_cost runs it.
#include <berth/os/file.hpp>
#include <berth/os/tool.hpp>
#include <berth/testing/result_text.hpp>

#include <algorithm>
#include <cstdio>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

namespace testing = berth::testing;
using command = std::vector<std::string>;

constexpr int runs = 5;

/// Noise only adds, so the least of several runs is kept.
struct cost {
  double seconds = std::numeric_limits<double>::infinity();  ///< Of the processor.
  double peak_bytes = std::numeric_limits<double>::infinity();
};

void run_once(const command& words, cost& least) {
  const berth::process_end end = berth::run_tool(words, {.time_limit = 600}).end;
  least.seconds = std::min(least.seconds, end.processor_seconds);
  least.peak_bytes = std::min(least.peak_bytes, static_cast<double>(end.peak_bytes));
}

void report(const char* name, std::int64_t size, const testing::verdict& figure) {
  std::fputs(berth::detail::verdict_line({name, size}, figure).c_str(), stdout);
  std::fflush(stdout);
}

void measure_compiling(const std::string& root, const command& compiler) {
  const auto compiling = [&](const std::string& name) {
    command words = compiler;
    words.insert(words.end(), {"-std=c++20", "-I", root + "/include", "-o", name + ".o", "-c",
                               root + "/benchmarks/build_cost/" + name + ".cpp"});
    return words;
  };
  cost baseline;
  cost one_kernel;
  for (int run = 0; run < runs; ++run) {
    run_once(compiling("baseline"), baseline);
    run_once(compiling("one_kernel"), one_kernel);
  }
  std::printf("one kernel compiles in %.2f s, and the standard headers in %.2f s\n",
              one_kernel.seconds, baseline.seconds);
  report("compile-time", 1,
         {"time over the standard headers", one_kernel.seconds / baseline.seconds,
          testing::bound::at_most, 3});
}

void measure_memory(const std::string& denoise) {
  constexpr int side = 2048;
  // A child starts from this process's peak, so the picture is written a row at a time.
  berth::detail::output_file picture{"stripes.pgm"};
  picture.write(berth::detail::text({"P5 ", side, " ", side, " 255\n"}));
  for (int row = 0; row < side; ++row) {
    picture.write(std::string(side, static_cast<char>(row % 128)));
  }
  picture.commit();

  cost least;
  for (int run = 0; run < 3; ++run) {
    run_once({denoise, "stripes.pgm", "--device=cpu", "--output=stripes.npy"}, least);
  }
  report("denoise-memory", side,
         {"peak over the float image", least.peak_bytes / (sizeof(float) * side * side),
          testing::bound::at_most, 3.5});
}

}  // namespace

int main(int count, char** words) try {
  if (count < 4) {
    std::fputs(
        "Usage: berth-build-cost SOURCE_FOLDER DENOISE COMPILER [FLAG]...\n"
        "It writes its files into the working folder.\n",
        stderr);
    return 2;
  }
  measure_memory(words[2]);
  measure_compiling(words[1], {words + 3, words + count});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "berth-build-cost: %s\n", error.what());
  return 1;
}
