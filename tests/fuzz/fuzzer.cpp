// libFuzzer's way in. tests/fuzz/run builds it once for each family of parsers, and sets:
//   BERTH_FUZZ_PARSER   the parser. Without it, the program lists its parsers.
//   BERTH_FUZZ_FOLDER   where to put its seeds/ and its dictionary
//   BERTH_FUZZ_SECONDS  the processor time after which to stop
#ifndef BERTH_FUZZ_FAMILY
#include "fuzz/text_parsers.hpp"
#define BERTH_FUZZ_FAMILY text_parsers
#endif

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>

#include "fuzz/parser.hpp"

namespace {

constexpr double most_seconds_for_one_input = 3;

bool (*check)(std::string_view) = nullptr;
double seconds_to_run = 0;

/// libFuzzer's own limits go by the wall clock, which says little on a busy machine.
double processor_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

void write_seeds_and_dictionary(const fuzz::parser& chosen, const std::string& folder) {
  for (std::size_t at = 0; at < chosen.seeds.size(); ++at) {
    std::ofstream{folder + "/seeds/" + std::to_string(at), std::ios::binary} << chosen.seeds[at];
  }
  std::ofstream words{folder + "/dictionary"};
  for (const std::string& word : chosen.words) {
    words << '"' << std::hex;
    for (const char c : word) {
      words << "\\x" << (c >> 4 & 15) << (c & 15);
    }
    words << "\"\n";
  }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  const char* const name = std::getenv("BERTH_FUZZ_PARSER");
  const char* const folder = std::getenv("BERTH_FUZZ_FOLDER");
  const char* const seconds = std::getenv("BERTH_FUZZ_SECONDS");
  for (const fuzz::parser& each : fuzz::BERTH_FUZZ_FAMILY()) {
    if (!name) std::puts(each.name.c_str());
    if (!name || each.name != name) continue;
    check = each.check;
    if (folder) write_seeds_and_dictionary(each, folder);
  }
  if (!check) std::exit(name ? 2 : 0);
  if (seconds) seconds_to_run = std::strtod(seconds, nullptr);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  const double start = processor_seconds();
  check({reinterpret_cast<const char*>(bytes), size});
  fuzz::require(processor_seconds() - start < most_seconds_for_one_input, "it ends quickly");
  if (seconds_to_run > 0 && start > seconds_to_run) {
    seconds_to_run = 0;
    std::raise(SIGUSR1);  // libFuzzer then stops, and gives its figures.
  }
  return 0;
}
