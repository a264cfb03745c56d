// The command line of heat and heat-mpi.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "../flags.hpp"

namespace heat {

inline constexpr const char* usage =
    R"(Usage: heat [--size=N] [--steps=N] [--output=FILE.npy] [--resume=FILE.npy] [--slice=FILE.png]
            [--device=URI]...
       mpirun -n RANKS heat-mpi [the same options]

Lets heat diffuse in a cube whose faces stay cold, and compares the result with the analytic one.

  --size=N           Points along each side, faces included. Default: 128
  --steps=N          Default: 200
  --output=FILE.npy  The grid, as float32 of shape (N, N, N). Default: heat.npy
  --resume=FILE.npy  Takes the steps from an earlier output, and not from a sine mode.
  --slice=FILE.png   Draws the middle plane, with 0 as black and 1 as white.
  --device=URI       Such as cpu, cpu://?threads=2, cuda or opencl://0; berth-devices lists them.
                     Repeat it to split the planes. Each rank opens its own. Default: cpu
  --help             Shows this text.
)";

inline constexpr std::int64_t least_size = 3;
inline constexpr std::int64_t default_size = 128;

struct options {
  std::optional<std::int64_t> size;
  std::int64_t steps = 200;
  std::string output = "heat.npy";
  std::optional<std::string> resume;
  std::optional<std::string> slice;
  std::vector<std::string> devices;
  bool wants_help = false;
};

/// Neither need exist.
inline bool are_one_file(const std::string& a, const std::string& b) {
  const auto resolved = [](const std::string& path) {
    std::error_code fault;
    const auto found = std::filesystem::weakly_canonical(std::filesystem::absolute(path), fault);
    return fault ? std::filesystem::path{path} : found;
  };
  return resolved(a) == resolved(b);
}

/// `words` leaves out the program's name. Throws a `usage_error`.
inline options parse_options(std::span<char* const> words) {
  options chosen;
  for (examples::flags flag{words}; !chosen.wants_help && flag.next();) {
    if (flag.is_switch("--help") || flag.is_switch("-h")) {
      chosen.wants_help = true;
    } else if (flag.is("--size")) {
      chosen.size =
          flag.number<std::int64_t>(least_size, 1'000'000, "a whole number from 3 to 10^6");
    } else if (flag.is("--steps")) {
      chosen.steps = flag.number<std::int64_t>(0, 1'000'000'000, "a whole number from 0 to 10^9");
    } else if (flag.is("--output")) {
      chosen.output = flag.value();
    } else if (flag.is("--resume")) {
      chosen.resume = flag.value();
    } else if (flag.is("--slice")) {
      chosen.slice = flag.value();
    } else if (flag.is("--device")) {
      chosen.devices.push_back(flag.value());
    } else {
      flag.refuse();
    }
  }
  if (chosen.output.ends_with(".png")) {
    throw examples::usage_error{"--output is the grid, as a .npy file. Give '" + chosen.output +
                                "' to --slice"};
  }
  if (chosen.slice && (are_one_file(*chosen.slice, chosen.output) ||
                       (chosen.resume && are_one_file(*chosen.slice, *chosen.resume)))) {
    throw examples::usage_error{"--slice would replace the grid in '" + *chosen.slice +
                                "'. Give it a name of its own"};
  }
  if (chosen.devices.empty()) chosen.devices.emplace_back("cpu");
  return chosen;
}

}  // namespace heat
