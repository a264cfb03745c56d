// Runs the conformance suite on a built-in backend or a plug-in, or only compiles its kernels.
#include "compile_only.hpp"
#include "observed.hpp"

#include <berth/backends/cpu_c.hpp>
#include <berth/backends/cuda.hpp>
#include <berth/backends/opencl.hpp>
#include <berth/backends/plugin.hpp>
#include <berth/testing/conformance.hpp>

#include <cstdio>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace {

using any_device = berth::any_of<berth::cpu, berth::reference, berth::opencl, berth::cuda, observed,
                                 berth::plugin>;

constexpr const char* own_help = R"(
berth-conformance knows cpu, cpu://?kind=c, reference, opencl, cuda and plug-ins, and adds:

  --plugin=PATH           take the device from this file (default device: its first)
  --compile-only          compile every kernel of the suite, and use no device
  --target=TARGET         what to compile for, such as 'cuda -arch=sm_90', 'c' or 'opencl'
  --keep=DIR              write each kernel's source and binary there
  --opencl-compiler=PATH  the clang that compiles for the target opencl (default: clang)
)";

struct own_flags {
  std::string plugin;
  bool compiles_only = false;
  compile_options compiling;
  std::vector<const char*> others;  ///< The suite's flags.
};

[[noreturn]] void refuse(const std::string& mistake) {
  throw berth::error{berth::errc::invalid_argument, mistake + ". --help shows the flags"};
}

own_flags take_own_flags(std::span<char*> words) {
  own_flags own;
  for (const char* const word : words) {
    const std::string_view flag = word;
    const std::string name{flag.substr(0, flag.find('='))};
    const auto value = [&] {
      if (flag.size() <= name.size() + 1) refuse(name + " needs a value after '='");
      return flag.substr(name.size() + 1);
    };
    if (flag == "--compile-only") {
      own.compiles_only = true;
    } else if (name == "--plugin") {
      own.plugin = value();
    } else if (name == "--target") {
      own.compiling.target = value();
    } else if (name == "--keep") {
      own.compiling.keep = value();
    } else if (name == "--opencl-compiler") {
      own.compiling.opencl_compiler = value();
    } else {
      own.others.push_back(word);
    }
  }
  return own;
}

int compile_only(const compile_options& options, berth::testing::conformance_options suite) {
  kernel_compiler compiler{options};
  const std::function<void(const berth::ir::function&)> add = [&](const auto& kernel) {
    compiler.add(kernel);
  };
  observed::observer = &add;
  suite.device = "observed://0";
  // The levels below these have no kernels.
  if (suite.levels.empty()) suite.levels = {3, 4, 5, 6};
  const auto report = berth::testing::check_conformance<any_device>(suite);
  observed::observer = nullptr;
  for (const berth::testing::rung_result& rung : report.rungs) {
    if (rung.state != berth::testing::rung_state::failed) continue;
    std::printf("Rung %s, %s: %s\n", rung.number.c_str(), rung.name.c_str(), rung.message.c_str());
  }
  if (report.first_failure() != nullptr) return 1;
  if (compiler.count() == 0) refuse("the chosen rungs have no kernel to compile");
  std::printf("%zu kernel%s compiled for '%s'. None of that code was run.\n", compiler.count(),
              compiler.count() == 1 ? "" : "s", compiler.target().to_string().c_str());
  return 0;
}

int run(std::span<char*> words) {
  const own_flags own = take_own_flags(words);
  auto given = berth::detail::conformance::parse_flags(own.others, {});
  if (given.helps) {
    std::printf("%s%s", berth::detail::conformance::flags_help, own_help);
    return 0;
  }
  berth::testing::conformance_options& suite = given.options;
  if (own.compiles_only && !given.lists) {
    if (own.compiling.target.empty()) refuse("--compile-only needs --target");
    if (!suite.device.empty() || !suite.peer.empty() || !own.plugin.empty()) {
      refuse("--compile-only uses no device, so leave out --device, --peer and --plugin");
    }
    return compile_only(own.compiling, suite);
  }
  if (!own.compiles_only && (!own.compiling.target.empty() || !own.compiling.keep.empty())) {
    refuse("--target and --keep belong to --compile-only");
  }
  if (!own.plugin.empty()) {
    suite.device = berth::plugin_uri(own.plugin, suite.device);
    if (!suite.peer.empty()) suite.peer = berth::plugin_uri(own.plugin, suite.peer);
  }
  return berth::detail::conformance::obey<any_device>(given);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run({argv + (argc > 0 ? 1 : 0), argv + argc});
  } catch (const berth::error& thrown) {
    return berth::detail::conformance::complain(thrown);
  }
}
