// Lists each device by the URI that selects it, and says why a backend has none.
#include <berth/backends/cuda.hpp>
#include <berth/backends/opencl.hpp>
#include <berth/backends/plugin.hpp>
#include <berth/berth.hpp>
#include <berth/target/kernel_cache.hpp>

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace {

void print(const berth::device_info& device) {
  std::printf("%-15s %s\n", device.uri.c_str(), device.name.c_str());
  const auto print_line = [](const std::string& line) {
    std::printf("%-15s %s\n", "", line.c_str());
  };
  if (device.memory_bytes > 0) {
    print_line("memory: " + std::to_string(device.memory_bytes >> 20U) + " MiB");
  }
  if (!device.target.kind().empty()) print_line("target: " + device.target.to_string());
  std::string options = device.options;
  for (const berth::attribute& declared : device.target.attributes()) {
    options.append(options.empty() ? "" : ",").append(declared.name);
  }
  if (!options.empty()) print_line("options: " + options);
  if (!device.has_float64) print_line("cannot run kernels that use double");
  if (!device.has_int64_atomics) print_line("cannot run kernels that use 64-bit atomics");
  if (!device.has_subnormals) print_line("flushes subnormals to zero, so bits may differ");
  if (!device.has_exact_division) print_line("rounds division loosely, so bits may differ");
}

void print(const std::string& backend, const berth::device_list& found) {
  for (const berth::device_info& device : found.devices) {
    print(device);
  }
  if (found.devices.empty()) {
    std::printf("%-15s no device: %s\n", backend.c_str(), found.reason.c_str());
  }
}

template <berth::Backend B>
bool print_devices() {
  const berth::device_list found = berth::list_devices<B>();
  print(std::string{berth::backend_traits<B>::name}, found);
  return !found.devices.empty();
}

/// One by one, so that a broken plug-in is explained beside those that work.
void print_plugins() {
  const std::vector<berth::listed_plugin> plugins = berth::list_plugins();
  for (const berth::listed_plugin& plugin : plugins) {
    print(plugin.name, plugin.found);
    if (!plugin.found.devices.empty()) std::printf("%-15s from: %s\n", "", plugin.file.c_str());
  }
  if (plugins.empty()) print_devices<berth::plugin>();
}

/// Launches pass over a cache that they cannot use, and say nothing.
void print_cache() {
  const std::string folder = berth::detail::cache_folder_from_environment();
  if (folder.empty()) {
    std::puts("\nThe kernel cache is off.");
  } else if (berth::detail::kernel_cache{folder}.prepare()) {
    std::printf("\nThe kernel cache is %s\n", folder.c_str());
  } else {
    std::printf(
        "\nThe kernel cache %s is not used: it cannot be written, or other users could change it "
        "or "
        "a folder above it. Set BERTH_CACHE_DIR to a folder of your own\n",
        folder.c_str());
  }
}

}  // namespace

int main(int count, char** words) {
  if (count > 1) {
    const bool wants_help = std::string_view{words[1]} == "--help";
    std::fputs("Usage: berth-devices\nLists the URIs that --device and BERTH_DEVICES take.\n",
               wants_help ? stdout : stderr);
    return wants_help ? 0 : 2;
  }
  const bool has_cpu = print_devices<berth::cpu>();
  print_devices<berth::cuda>();
  print_devices<berth::opencl>();
  const bool has_reference = print_devices<berth::reference>();
  print_plugins();
  print_cache();
  // The others may be missing from a sound machine.
  return has_cpu && has_reference ? 0 : 1;
}
