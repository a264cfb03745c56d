// Prints digests that must be the same with every compiler, library, processor and system.
//
// Each line has a part's name and the digests of its results on cpu and on reference. Most parts
// also check their results against plain C++. The part `traces` is for the kernels' IR, from which
// all code for other devices is generated, and by which saved code is found.
#include "number_parts.hpp"
#include "structure_parts.hpp"

#include <berth/ir/print.hpp>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

using namespace platforms;

/// Of all kernels that the executor has met. With BERTH_DIGEST_SHOW_IR set, it prints them too.
void traces(const executor& ex, report& found) {
  std::vector<std::string> texts;
  const auto note = [&](const berth::detail::loaded_kernel& loaded) {
    texts.push_back(to_string(loaded.built.kernel));
  };
  berth::detail::insider::device_for<device>(ex).kernels.for_each(note);
  std::sort(texts.begin(), texts.end());
  for (const std::string& text : texts) {
    found.add(std::vector<unsigned char>{text.begin(), text.end()});
    if (std::getenv("BERTH_DIGEST_SHOW_IR") != nullptr) std::fputs(text.c_str(), stderr);
  }
}

struct part {
  const char* name;
  void (*run)(const executor&, report&);
};

// What comes after `traces` has kernels that differ from device to device.
constexpr part parts[] = {{"integers", integers},
                          {"reals", reals},
                          {"casts", casts},
                          {"halves", halves},
                          {"math", math},
                          {"math_edges", math_at_edges},
                          {"random", random_numbers},
                          {"control", control_flow},
                          {"gathers", gathers},
                          {"reductions", reductions},
                          {"groups", groups},
                          {"traces", traces},
                          {"recording", recording},
                          {"operations", operations}};

}  // namespace

int main() {
  const executor devices[] = {executor{"cpu://?threads=2"}, executor{"reference://0"}};
  int faults = 0;
  for (const part& each : parts) {
    std::printf("%-11s", each.name);
    for (const executor& ex : devices) {
      report found{each.name};
      try {
        each.run(ex, found);
      } catch (const berth::error& failure) {
        found.fail(failure.what());
      }
      std::printf(" %016" PRIx64, found.digest());
      faults += found.faults();
    }
    std::puts("");
  }
  return faults == 0 ? 0 : 1;
}
