// The command line of berth-run-module.
#pragma once

#include "../flags.hpp"

#include <berth/io/text_file.hpp>
#include <berth/io/whole_file.hpp>
#include <berth/testing/array_comparison.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace run_module {

inline constexpr const char* help =
    R"(Runs one function of a compiled berth module. A module holds native code: trust it as a library.

  berth-run-module --module=FILE --function=NAME --input=VALUE... --device=URI...

  --module=FILE            what compiled_module::save wrote; - is standard input
  --function=NAME          may be left out if the module has one function
  --device=URI             the nth is ordinal n: cpu, reference, opencl://0, cuda://0, a plug-in's
                           name, or NAME://0?plugin=FILE (default: BERTH_DEVICES, or cpu for all)
  --parameters=FILE        weights by name, from a .safetensors file; a later file comes first
  --compile_missing        compile for a device that the module has no code for

  --input=VALUE            one for each parameter:
                             2x2xf32=1,2,3,4   2x2xi32=[[1 2][3 4]]   4xf32=7 (all 7)   4xf32 (zeros)
                             f32=2.5 or 2.5 (rank 0)   @a.npy   +a.npy (its next array)
                             *a.npy (all that are left)   2x2xf32=@raw.bin
  --output=PLACE           one for each result: @FILE.npy, +FILE.npy (added at the end), @FILE.bin,
                           +FILE.bin, - (printed) or nothing (dropped)
  --output_max_element_count=N   print at most N elements of a result (default: 1024)

  --expected_output=VALUE  one for each result, spelled as an input, or (ignored)
  --compare_with_reference run on reference too, and compare
                           Values must be equal, and NaN equals NaN. For floats, instead:
  --expected_ulps=N        at most N steps apart
  --equality_mode=MODE     exact: equal bits. approximate: |actual - expected| <= threshold +
                           rtol * |expected|. These set it too, and have these defaults:
                             --expected_f16_threshold=0.001  --expected_bf16_threshold=0.01
                             --expected_f32_threshold=0.0001 --expected_f64_threshold=0.0001
                             --expected_rtol=0.00001

  --list_functions         show the module's functions
  --list_devices           show this machine's devices
  --print_statistics       show the time of the load and of the call, on standard error
  --flagfile=FILE          take flags from a file, one on each line
  --help

The exit status is 1 if the run fails or a result differs, and 2 for a mistake in the flags.
)";

struct options {
  std::string module_file;
  std::string function;
  std::vector<std::string> devices;
  std::vector<std::string> parameters;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> expected;
  std::int64_t most_shown = 1024;

  bool compiles_missing = false;
  bool compares_with_reference = false;
  bool lists_functions = false;
  bool lists_devices = false;
  bool prints_statistics = false;
  bool helps = false;

  std::string equality_mode;
  std::optional<std::uint64_t> ulps;
  std::map<berth::scalar_type, double> thresholds;
  std::optional<double> relative;

  /// Text can hardly be expected to say -0, but the reference can.
  [[nodiscard]] berth::testing::tolerance tolerance_for(berth::scalar_type type,
                                                        bool is_reference) const {
    using berth::scalar_type;
    if (equality_mode == "exact") return {};
    berth::testing::tolerance allowed{ulps || is_reference ? ulps : 0};
    if (equality_mode.empty() && thresholds.empty() && !relative) return allowed;
    const double usual = type == scalar_type::half       ? 1e-3
                         : type == scalar_type::bfloat16 ? 1e-2
                                                         : 1e-4;
    allowed.absolute = thresholds.contains(type) ? thresholds.at(type) : usual;
    allowed.relative = relative.value_or(1e-5);
    return allowed;
  }
};

class option_reader {
public:
  options read(std::span<char* const> words) {
    take_all(words, 0);
    return chosen_;
  }

private:
  static constexpr int most_nested_files = 8;
  static constexpr int most_files = 64;
  static constexpr std::size_t most_file_bytes = 16 << 20;

  /// IREE's names for the host stand for berth's.
  static std::string device_named(const std::string& uri) {
    if (uri == "local-task" || uri == "local-task://") return "cpu";
    return uri == "local-sync" || uri == "local-sync://" ? "cpu://?threads=1" : uri;
  }

  static std::string one_of(examples::flags& flag, const std::string& a, const std::string& b) {
    std::string given = flag.value();
    if (given == a || given == b) return given;
    throw examples::usage_error{flag.name() + " cannot be '" + given + "'. Give " + a + " or " + b};
  }

  static double bound(examples::flags& flag) {
    return flag.number(0.0, std::numeric_limits<double>::max(), "a number of at least 0");
  }

  void take_all(std::span<char* const> words, int depth) {
    for (examples::flags flag{words}; flag.next();) {
      if (!flag.is_flag()) {
        throw examples::usage_error{berth::detail::excerpt(flag.name(), 80) +
                                    " is no flag. Write --module=FILE, and "
                                    "put an --input that has spaces in quotes"};
      }
      std::string name = flag.name().substr(flag.name().starts_with("--") ? 2 : 1);
      std::ranges::replace(name, '-', '_');
      if (name == "flagfile") {
        take_file(flag.value(), depth);
      } else if (!take_switch(flag, name) && !take_tolerance(flag, name)) {
        take_value(flag, name);
      }
    }
  }

  bool take_switch(examples::flags& flag, const std::string& name) {
    const std::map<std::string_view, bool*> switches{
        {"compile_missing", &chosen_.compiles_missing},
        {"compare_with_reference", &chosen_.compares_with_reference},
        {"list_functions", &chosen_.lists_functions},
        {"list_devices", &chosen_.lists_devices},
        {"print_statistics", &chosen_.prints_statistics},
        {"help", &chosen_.helps},
        {"h", &chosen_.helps}};
    if (!switches.contains(name)) return false;
    *switches.at(name) = !flag.has_value() || one_of(flag, "true", "false") == "true";
    return true;
  }

  bool take_tolerance(examples::flags& flag, const std::string& name) {
    using berth::scalar_type;
    const std::map<std::string_view, scalar_type> thresholds{
        {"expected_f16_threshold", scalar_type::half},
        {"expected_bf16_threshold", scalar_type::bfloat16},
        {"expected_f32_threshold", scalar_type::float32},
        {"expected_f64_threshold", scalar_type::float64}};
    if (thresholds.contains(name)) {
      chosen_.thresholds[thresholds.at(name)] = bound(flag);
    } else if (name == "expected_rtol") {
      chosen_.relative = bound(flag);
    } else if (name == "expected_ulps") {
      chosen_.ulps = flag.number<std::uint64_t>(0, ~std::uint64_t{0}, "a whole number");
    } else if (name == "equality_mode") {
      chosen_.equality_mode = one_of(flag, "exact", "approximate");
    } else {
      return false;
    }
    return true;
  }

  void take_value(examples::flags& flag, const std::string& name) {
    if (name == "module") {
      if (!chosen_.module_file.empty()) throw examples::usage_error{"give --module only once"};
      const std::string path = flag.value();
      chosen_.module_file = path == "-" ? "/dev/stdin" : path;
    } else if (name == "function") {
      chosen_.function = flag.text();
    } else if (name == "device") {
      chosen_.devices.push_back(device_named(flag.value()));
    } else if (name == "parameters") {
      chosen_.parameters.push_back(flag.value());
    } else if (name == "input") {
      chosen_.inputs.push_back(flag.value());
    } else if (name == "output") {
      chosen_.outputs.push_back(flag.text());
    } else if (name == "expected_output") {
      chosen_.expected.push_back(flag.value());
    } else if (name == "output_max_element_count") {
      chosen_.most_shown = flag.number<std::int64_t>(0, std::int64_t{1} << 62, "a whole number");
    } else if (name == "module_mode") {
      // How IREE reads its files changes no result.
      one_of(flag, "preload", "mmap");
    } else if (name == "parameter_mode") {
      one_of(flag, "preload", "file");
    } else {
      flag.refuse();
    }
  }

  void take_file(const std::string& path, int depth) {
    if (depth == most_nested_files || ++files_ > most_files)
      throw examples::usage_error{"'" + path + "' is one flag file too many. Does it name itself?"};
    const std::string contents = berth::io::read_text(path, most_file_bytes);
    std::string_view rest = contents;
    for (int number = 1; !rest.empty(); ++number) {
      try {
        take_line(std::string{berth::detail::trimmed(berth::detail::take_line(rest))}, depth);
      } catch (const examples::usage_error& mistake) {
        throw examples::usage_error{
            berth::detail::text({"'", path, "', line ", number, ": ", mistake.what()})};
      }
    }
  }

  /// A line that begins with '#' or "//" is a comment. A value may stand in double quotes.
  void take_line(std::string line, int depth) {
    if (line.empty() || line.starts_with('#') || line.starts_with("//")) return;
    if (line.find('\0') != std::string::npos)
      throw examples::usage_error{"it has a zero byte. Save the file as text in UTF-8"};
    const std::size_t quote = line.find('=') + 1;
    if (quote != 0 && quote + 1 < line.size() && line[quote] == '"' && line.ends_with('"'))
      line = line.substr(0, quote) + line.substr(quote + 1, line.size() - quote - 2);
    char* const word = line.data();
    take_all({&word, 1}, depth + 1);
  }

  options chosen_;
  int files_ = 0;
};

}  // namespace run_module
