// The command line of denoise.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "../flags.hpp"
#include "diffusion.hpp"

namespace denoise {

inline constexpr const char* usage =
    R"(Usage: denoise [INPUT] [--output=FILE] [--steps=N] [--kappa=K] [--rate=R] [--device=URI]...

Removes noise from a picture and keeps its edges, by Perona-Malik diffusion.

  INPUT          A Netpbm or .npy file. With none, denoise makes a noisy test picture, writes
                 it beside the output as NAME-before.png, and checks the result.
  --output=FILE  Ends in .png, .pgm, .ppm, .pnm or .npy. Default: denoised.png
  --steps=N      More steps smooth more. Default: 10
  --kappa=K      Differences well above K are edges, and are kept. Integer pixels count from
                 0 to 1. Try twice the noise's standard deviation. Default: 0.12
  --rate=R       The size of a step, from 0 to 0.25. Default: 0.1
  --device=URI   Such as cpu, cpu://?threads=2, cuda, opencl://0, reference, or a plug-in in
                 BERTH_PLUGIN_PATH; berth-devices lists them. Repeat it to split the rows.
                 Default: cpu and opencl, or cpu twice
  --help         Shows this text.
)";

struct options {
  std::optional<std::string> input;
  std::string output = "denoised.png";
  int steps = 10;
  settings strength;
  std::vector<std::string> devices;
  bool wants_help = false;
};

/// `words` leaves out the program's name. Throws a `usage_error`.
inline options parse_options(std::span<char* const> words) {
  options chosen;
  for (examples::flags flag{words}; !chosen.wants_help && flag.next();) {
    if (flag.is_switch("--help") || flag.is_switch("-h")) {
      chosen.wants_help = true;
    } else if (flag.is("--output")) {
      chosen.output = flag.value();
    } else if (flag.is("--device")) {
      chosen.devices.push_back(flag.value());
    } else if (flag.is("--steps")) {
      chosen.steps = flag.number(0, 1'000'000'000, "a whole number from 0 to 10^9");
    } else if (flag.is("--kappa")) {
      // Within these limits, 1 / kappa^2 is a normal float.
      chosen.strength.kappa =
          flag.number(1e-18F, 1e18F, "a number from 1e-18 to 1e18, about twice the noise");
    } else if (flag.is("--rate")) {
      chosen.strength.rate = flag.number(
          0.F, 0.25F,
          "a number from 0 to 0.25. Larger steps are unstable, so raise --steps instead");
    } else if (flag.is_flag()) {
      flag.refuse();
    } else if (chosen.input) {
      throw examples::usage_error{"there are two inputs, '" + *chosen.input + "' and '" +
                                  flag.name() + "'. Name the output with --output=FILE"};
    } else {
      chosen.input = flag.name();
    }
  }
  return chosen;
}

}  // namespace denoise
