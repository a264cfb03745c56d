// Denoises a picture on any number of devices, chosen at run time.
#include <berth/backends/cpu_c.hpp>
#include <berth/backends/cuda.hpp>
#include <berth/backends/opencl.hpp>
#include <berth/backends/plugin.hpp>
#include <berth/io.hpp>
#include <berth/mesh.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "../progress.hpp"
#include "diffusion.hpp"
#include "options.hpp"
#include "test_picture.hpp"

namespace denoise {
namespace {

using backend =
    berth::any_of<berth::cpu, berth::cuda, berth::opencl, berth::reference, berth::plugin>;
using device = berth::affinity<berth::dynamic, backend>;
using devices = berth::mesh<device>;

devices open_devices(const options& chosen) {
  if (!chosen.devices.empty()) return devices{chosen.devices};
  const berth::device_list found = berth::list_devices<berth::opencl>();
  if (!found.devices.empty()) return devices{"cpu", "opencl"};
  std::printf("no OpenCL, so two cpu queues (%s)\n", found.reason.c_str());
  return devices{"cpu", "cpu"};
}

/// In place, and one channel at a time, so that the devices hold no more than two planes.
void smooth(const devices& mesh, berth::io::image& picture, const options& chosen,
            const char* label) {
  diffusion<device> solver{mesh, berth::extent{picture.rows(), picture.columns()}, chosen.strength};
  examples::progress meter{label, std::int64_t{chosen.steps} * picture.channels()};
  for (int channel = 0; channel < picture.channels(); ++channel) {
    solver.write(picture.channel(channel));
    for (int step = 0; step < chosen.steps; ++step) {
      meter.add(solver.step());
    }
    meter.wait();
    solver.read(picture.channel(channel));
  }
}

void smooth_and_report(berth::io::image& picture, const options& chosen) {
  const devices mesh = open_devices(chosen);
  for (const berth::queue<device>& queue : mesh.queues()) {
    std::printf("device %d: %s (%s)\n", queue.ordinal(), queue.uri().to_string().c_str(),
                queue.info().name.c_str());
  }
  std::fflush(stdout);
  const auto start = std::chrono::steady_clock::now();
  smooth(mesh, picture, chosen, "denoising");
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("time: %.3f s (%lld x %lld pixels, channels: %d, steps: %d)\n", time.count(),
              static_cast<long long>(picture.columns()), static_cast<long long>(picture.rows()),
              picture.channels(), chosen.steps);
}

void save(const std::string& path, const berth::io::image& picture) {
  berth::io::write_image(path, picture);
  std::printf("wrote %s\n", path.c_str());
}

void denoise_file(const std::string& input, const options& chosen) {
  berth::io::image picture = berth::io::read_image(input);
  berth::io::check_image_output(chosen.output, picture);
  if (!std::ranges::all_of(picture.pixels(), [](float pixel) { return std::isfinite(pixel); })) {
    std::fprintf(stderr, "denoise: warning: '%s' holds NaN or infinity, which each step spreads\n",
                 input.c_str());
  }
  smooth_and_report(picture, chosen);
  save(chosen.output, picture);
}

void denoise_test_picture(const options& chosen) {
  const berth::io::image clean = test_picture();
  const berth::io::image before = with_noise(clean, 0.05F);
  const std::string before_path = chosen.output.substr(0, chosen.output.rfind('.')) + "-before.png";
  berth::io::check_image_output(chosen.output, before);
  berth::io::check_image_output(before_path, before);

  berth::io::image after = before;
  smooth_and_report(after, chosen);
  std::printf("PSNR: %.1f dB before, %.1f dB after\n", psnr(clean.pixels(), before.pixels()),
              psnr(clean.pixels(), after.pixels()));

  berth::io::image expected = before;
  smooth(devices{"reference"}, expected, chosen, "checking");
  if (!std::ranges::equal(std::as_bytes(after.pixels()), std::as_bytes(expected.pixels()))) {
    throw std::runtime_error{"the result differs from reference. Try each device alone"};
  }
  std::puts("check: the same bits as reference");
  save(before_path, before);
  save(chosen.output, after);
}

}  // namespace
}  // namespace denoise

int main(int count, char** words) try {
  const denoise::options chosen = denoise::parse_options({words + 1, words + count});
  if (chosen.wants_help) {
    std::fputs(denoise::usage, stdout);
  } else if (chosen.input) {
    denoise::denoise_file(*chosen.input, chosen);
  } else {
    denoise::denoise_test_picture(chosen);
  }
  return 0;
} catch (const examples::usage_error& error) {
  std::fprintf(stderr, "denoise: %s. See denoise --help\n", error.what());
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "denoise: %s\n", error.what());
  return 1;
}
