// Runs one function of a compiled module, with the flags and spellings of iree-run-module.
#include "inputs.hpp"
#include "options.hpp"
#include "outputs.hpp"

#include <berth/backends/cpu_c.hpp>
#include <berth/backends/cuda.hpp>
#include <berth/backends/opencl.hpp>
#include <berth/backends/plugin.hpp>
#include <berth/berth.hpp>
#include <berth/io/safetensors.hpp>
#include <berth/ops/cblas.hpp>
#include <berth/ops/cublas.hpp>
#include <berth/program/load.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace {

using namespace run_module;
using berth::detail::text;
using arrays = std::vector<berth::io::array>;
using optional_arrays = std::vector<std::optional<berth::io::array>>;

using any_backend =
    berth::any_of<berth::cpu, berth::reference, berth::opencl, berth::cuda, berth::plugin>;
using executor = berth::executor<berth::affinity<berth::dynamic, any_backend>>;

void list_devices() {
  for (const berth::device_info& info : berth::list_devices<any_backend>().devices) {
    print_line(text({info.uri, "  ", info.name}));
  }
}

berth::function_signature choose_function(const berth::compiled_module& code,
                                          const std::string& name) {
  const std::vector<berth::function_signature> all = berth::functions_of(code);
  std::string names;
  for (const berth::function_signature& each : all) {
    if (each.name == name || (name.empty() && all.size() == 1)) return each;
    berth::detail::append_listed(names, {each.name});
  }
  refuse({name.empty() ? "choose one with --function=NAME" : "there is no function '" + name + "'",
          ". The module has: ", names.empty() ? "none" : names});
}

/// One for each ordinal up to the highest that the function uses.
std::vector<std::string> same_for_all(const berth::function_signature& signature, const char* uri) {
  constexpr int most_devices = 256;
  const int highest = signature.ordinals.empty() ? 0 : signature.ordinals.back();
  if (highest >= most_devices)
    refuse(
        {"the function uses ordinal ", highest, ", but this program stops at ", most_devices - 1});
  return std::vector<std::string>(static_cast<std::size_t>(highest) + 1, uri);
}

berth::weights weights_from(const std::vector<std::string>& paths) {
  const auto files = std::make_shared<std::vector<berth::io::safetensors_file>>();
  for (const std::string& path : paths) {
    // A module has no scopes, so one in front of the file says nothing.
    const bool has_scope = !berth::detail::has_file(path) && path.find('=') != std::string::npos;
    files->emplace_back(has_scope ? path.substr(path.find('=') + 1) : path);
  }
  return [files](const std::string& name) {
    for (auto file = files->rbegin(); file != files->rend(); ++file) {
      if (file->find(name) != nullptr) return file->read(name);
    }
    refuse({"it needs the weight '", name, "'. Give a --parameters=FILE.safetensors that has it"});
  };
}

arrays run_on(const std::vector<std::string>& devices, const berth::compiled_module& code,
              const std::string& function, const arrays& inputs, const options& chosen) {
  const executor ex{devices};
  const std::int64_t start = berth::detail::now_in_nanoseconds();
  const berth::loaded_module loaded = berth::load<berth::cblas, berth::cublas>(
      code, ex, weights_from(chosen.parameters),
      {.functions = {function}, .compile_missing = chosen.compiles_missing});
  const std::int64_t ready = berth::detail::now_in_nanoseconds();
  arrays results = loaded.function(function).run(inputs);
  if (chosen.prints_statistics) {
    const std::int64_t end = berth::detail::now_in_nanoseconds();
    const std::string line = text({"load: ", (ready - start) / 1000,
                                   " us, call with transfers: ", (end - ready) / 1000, " us\n"});
    std::fputs(line.c_str(), stderr);
  }
  return results;
}

/// Returns whether all match.
bool compare(const arrays& results, const optional_arrays& expected, const options& chosen,
             bool is_reference) {
  bool all_match = true;
  for (std::size_t index = 0; index < results.size(); ++index) {
    const std::optional<berth::io::array>& wanted = expected[index];
    if (!wanted) continue;
    const auto found = berth::testing::find_difference(
        results[index], *wanted, chosen.tolerance_for(results[index].type(), is_reference));
    if (!found) continue;
    all_match = false;
    print_line(text({"[FAILED] result[", index, "]: ", found->message}));
    print_line(is_reference ? "  reference:" : "  expected:");
    print_line(array_text(*wanted, chosen.most_shown));
    print_line("  actual:");
    print_line(array_text(results[index], chosen.most_shown));
  }
  if (all_match) {
    print_line(is_reference ? "[SUCCESS] all function outputs matched the reference."
                            : "[SUCCESS] all function outputs matched their expected values.");
  }
  return all_match;
}

arrays read_inputs(const options& chosen, const berth::function_signature& signature) {
  arrays inputs;
  for (std::optional<berth::io::array>& each :
       input_reader{"--input", signature.parameters}.read(chosen.inputs)) {
    if (!each) refuse({"an --input cannot be (ignored). Give its value"});
    inputs.push_back(std::move(*each));
  }
  return inputs;
}

optional_arrays read_expected(const options& chosen, const berth::function_signature& signature) {
  optional_arrays all = input_reader{"--expected_output", signature.results}.read(chosen.expected);
  if (all.empty() || all.size() == signature.results.size()) return all;
  refuse({"--expected_output gives ", all.size(), all.size() == 1 ? " value" : " values",
          ", but the function is ", signature.to_string(),
          ". Give one for each result, or (ignored)"});
}

int run_function(const berth::compiled_module& code, const options& chosen) {
  const berth::function_signature signature = choose_function(code, chosen.function);
  const arrays inputs = read_inputs(chosen, signature);
  const optional_arrays expected = read_expected(chosen, signature);
  check_outputs(chosen.outputs, signature);

  const bool has_devices =
      !chosen.devices.empty() || !berth::detail::environment_value("BERTH_DEVICES").empty();
  const arrays results = run_on(has_devices ? chosen.devices : same_for_all(signature, "cpu"), code,
                                signature.name, inputs, chosen);
  // A file that is written to standard output must be all that is there.
  const auto is_printed = [](const std::string& output) { return output == "-"; };
  if (chosen.outputs.empty() || std::ranges::any_of(chosen.outputs, is_printed))
    print_line("EXEC @" + signature.name);
  write_outputs(chosen.outputs, results, chosen.most_shown);
  for (std::size_t index = 0; chosen.outputs.empty() && expected.empty() && index < results.size();
       ++index) {
    print_line(text({"result[", index, "]: hal.buffer_view"}));
    print_line(array_text(results[index], chosen.most_shown));
  }

  bool all_match = expected.empty() || compare(results, expected, chosen, false);
  if (chosen.compares_with_reference) {
    const arrays oracle = run_on(same_for_all(signature, "reference://?print=false"), code,
                                 signature.name, inputs, chosen);
    all_match &= compare(results, {oracle.begin(), oracle.end()}, chosen, true);
  }
  return all_match ? 0 : 1;
}

int run(const options& chosen) {
  if (chosen.helps) std::fputs(help, stdout);
  if (chosen.lists_devices) list_devices();
  if (chosen.helps || chosen.lists_devices) return 0;
  if (chosen.module_file.empty()) throw examples::usage_error{"give a --module=FILE"};
  const berth::compiled_module code = berth::compiled_module::load(chosen.module_file);
  if (!chosen.lists_functions) return run_function(code, chosen);
  for (const berth::function_signature& each : berth::functions_of(code)) {
    print_line(each.to_string());
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const int status = run(option_reader{}.read({argv + (argc > 0 ? 1 : 0), argv + argc}));
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    std::fputs("berth-run-module: cannot write to standard output\n", stderr);
  } catch (const examples::usage_error& mistake) {
    std::fprintf(stderr, "berth-run-module: %s. --help shows the flags\n", mistake.what());
    return 2;
  } catch (const std::exception& thrown) {
    std::fprintf(stderr, "berth-run-module: %s\n", thrown.what());
  }
  return 1;
}
