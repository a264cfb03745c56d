// The command line of denoise.
#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "diffusion.hpp"

namespace denoise {

inline constexpr const char* usage =
    R"(Usage: denoise [INPUT] [--output=FILE] [--steps=N] [--kappa=K] [--rate=R] [--device=URI]...

Removes noise from a picture and keeps its edges, by Perona-Malik diffusion.

  INPUT          A PGM, PPM or .npy file. With none, denoise makes a noisy test picture, writes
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

struct usage_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class Number>
Number parse_number(const std::string& flag, const std::string& text, Number least, Number most,
                    const char* wanted) {
  Number number{};
  const char* const end = text.data() + text.size();
  const std::from_chars_result parsed = std::from_chars(text.data(), end, number);
  const bool is_number = parsed.ec == std::errc{} && parsed.ptr == end;
  if (is_number && number >= least && number <= most) return number;
  throw usage_error{flag + " cannot be '" + text + "'. Give " + wanted};
}

inline void set_option(options& chosen, const std::string& flag, const std::string& value) {
  const auto given = [&]() -> const std::string& {
    if (value.empty()) throw usage_error{flag + " needs a value. Write " + flag + "=VALUE"};
    return value;
  };
  if (flag == "--output") {
    chosen.output = given();
  } else if (flag == "--device") {
    chosen.devices.push_back(given());
  } else if (flag == "--steps") {
    chosen.steps = parse_number(flag, given(), 0, 1'000'000'000, "a whole number from 0 to 10^9");
  } else if (flag == "--kappa") {
    // Within these limits, 1 / kappa^2 is a normal float.
    chosen.strength.kappa = parse_number(flag, given(), 1e-18F, 1e18F,
                                         "a number from 1e-18 to 1e18, about twice the noise");
  } else if (flag == "--rate") {
    chosen.strength.rate = parse_number(
        flag, given(), 0.F, 0.25F,
        "a number from 0 to 0.25. Larger steps are unstable, so raise --steps instead");
  } else {
    throw usage_error{"there is no option " + flag};
  }
}

/// `words` leaves out the program's name. Throws a `usage_error`.
inline options parse_options(std::span<char* const> words) {
  options chosen;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string word = words[at];
    if (word == "--help" || word == "-h") {
      chosen.wants_help = true;
      break;
    }
    if (!word.starts_with('-')) {
      if (chosen.input) {
        throw usage_error{"there are two inputs, '" + *chosen.input + "' and '" + word +
                          "'. Name the output with --output=FILE"};
      }
      chosen.input = word;
    } else if (const std::size_t equals = word.find('='); equals != std::string::npos) {
      set_option(chosen, word.substr(0, equals), word.substr(equals + 1));
    } else {
      const bool has_value =
          at + 1 < words.size() && !std::string_view{words[at + 1]}.starts_with("--");
      set_option(chosen, word, has_value ? words[++at] : "");
    }
  }
  return chosen;
}

}  // namespace denoise
