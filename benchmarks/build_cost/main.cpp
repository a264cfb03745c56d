// Measures what berth costs to compile, and denoise's peak memory. The target build_cost runs it.
#include <berth/os/file.hpp>
#include <berth/testing/result_text.hpp>

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

extern char** environ;

namespace {

namespace testing = berth::testing;
using command = std::vector<std::string>;

constexpr int runs = 5;

/// Noise only adds, so the least of several runs is kept.
struct cost {
  double seconds = std::numeric_limits<double>::infinity();  ///< Of the processor.
  double peak_bytes = std::numeric_limits<double>::infinity();
};

double seconds_of(timeval time) {
  return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
}

void run_once(command words, cost& least) {
  std::vector<char*> arguments;
  for (std::string& word : words) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  pid_t child = 0;
  if (const int cause =
          posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ)) {
    throw std::runtime_error{"cannot run '" + words[0] + "': " + std::strerror(cause)};
  }
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) != child || status != 0) {
    throw std::runtime_error{"'" + words[0] + "' failed"};
  }
#if defined(__APPLE__)
  constexpr double unit = 1;
#else
  constexpr double unit = 1024;
#endif
  least.seconds = std::min(least.seconds, seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime));
  least.peak_bytes = std::min(least.peak_bytes, unit * static_cast<double>(usage.ru_maxrss));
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
