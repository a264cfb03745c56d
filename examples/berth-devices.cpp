// Lists each device by the URI that selects it, and says why a backend has none.
#include <berth/backends/opencl.hpp>
#include <berth/berth.hpp>

#include <cstdio>
#include <string>
#include <string_view>

namespace {

void print(const berth::device_info& device) {
  std::printf("%-15s %s\n", device.uri.c_str(), device.name.c_str());
  const auto print_line = [](const std::string& line) {
    std::printf("%-15s %s\n", "", line.c_str());
  };
  if (device.memory_bytes > 0) {
    print_line("memory: " + std::to_string(device.memory_bytes >> 20U) + " MiB");
  }
  if (!device.options.empty()) print_line("options: " + device.options);
  if (!device.has_float64) print_line("cannot run kernels that use double");
  if (!device.has_int64_atomics) print_line("cannot run kernels that use 64-bit atomics");
  if (!device.has_subnormals) print_line("flushes subnormals to zero, so bits may differ");
  if (!device.has_exact_division) print_line("rounds division loosely, so bits may differ");
}

template <berth::Backend B>
bool print_devices() {
  const berth::device_list found = berth::list_devices<B>();
  for (const berth::device_info& device : found.devices) {
    print(device);
  }
  if (found.devices.empty()) {
    const std::string name{berth::backend_traits<B>::name};
    std::printf("%-15s no device: %s\n", name.c_str(), found.reason.c_str());
  }
  return !found.devices.empty();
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
  print_devices<berth::opencl>();
  const bool has_reference = print_devices<berth::reference>();
  // Only OpenCL may be missing from a sound machine.
  return has_cpu && has_reference ? 0 : 1;
}
