// Which saved code a device can run, and which of it suits the device best.
#pragma once

#include <berth/target/artifact_file.hpp>
#include <berth/target/cuda_kind.hpp>
#include <berth/target/parse.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace berth::detail {

/// A cubin is better than PTX, which the driver would have to compile, and a later one is better.
inline std::int64_t cuda_fitness(const target& saved, const target& wanted) try {
  const std::string_view compiled = saved.get("arch").value_or("");
  if (!cuda_runs_on(compiled, wanted.get("arch").value_or("")) ||
      saved.number("max_threads") > wanted.number("max_threads")) {
    return 0;
  }
  const cuda_architecture code{compiled};
  return code.number + (code.is_virtual ? 0 : 100'000);
} catch (const error&) {
  // A later release may name architectures in a way that this one does not know.
  return 0;
}

/// False if the binary is in ELF, and for another processor than this program's.
inline bool is_for_this_processor(std::string_view binary) {
#if defined(__x86_64__)
  constexpr std::uint64_t own_machine = 62;
#elif defined(__aarch64__)
  constexpr std::uint64_t own_machine = 183;
#elif defined(__riscv)
  constexpr std::uint64_t own_machine = 243;
#else
  constexpr std::uint64_t own_machine = 0;
#endif
  if (own_machine == 0 || binary.size() < 20 || !binary.starts_with("\177ELF")) return true;
  std::string_view machine = binary.substr(18);
  return binary[4] == sizeof(void*) / 4 && take_number(machine, 2) == own_machine;
}

/// Flags may ask for instructions that not every processor has. So such code is taken only by a
/// device that was given the same flags.
inline std::int64_t c_fitness(const target& saved, const target& wanted) {
  if (saved.get("output") != wanted.get("output")) return 0;
  if (saved.list("flags") == wanted.list("flags")) return 2;
  return saved.list("flags").empty() ? 1 : 0;
}

/// The target of saved code, as a kind that `wanted` is of. None if it is of another, or if it has
/// attributes that this program does not know.
BERTH_DETAIL_COLD inline std::optional<target> saved_target(const saved_kernel& code,
                                                            const target& wanted) {
  if (code.target == wanted.to_string()) return wanted;
  try {
    const target parsed = parse_target(code.target);
    if (parsed.kind() == wanted.kind() && !wanted.attributes().empty()) return parsed;
  } catch (const error&) {
    // A kind from outside the library is known by its whole text only.
  }
  return std::nullopt;
}

/// 0 if a device with the target `wanted` cannot run the code. Higher is better.
BERTH_DETAIL_COLD inline std::int64_t fitness(const saved_kernel& code, const target& wanted,
                                              bool is_host) {
  const std::optional<target> saved = saved_target(code, wanted);
  if (!saved || code.convention != calling_convention) return 0;
  if (saved->device_type() != wanted.device_type()) return 0;
  if (wanted.kind() == kinds::cuda::name) return cuda_fitness(*saved, wanted);
  if (wanted.kind() == kinds::opencl::name)
    return saved->flag("exact_division") == wanted.flag("exact_division") ? 1 : 0;
  if (wanted.kind() == kinds::c::name) {
    const bool is_loaded_here = is_host && wanted.get("output") == "shared";
    return !is_loaded_here || is_for_this_processor(code.binary) ? c_fitness(*saved, wanted) : 0;
  }
  return *saved == wanted ? 1 : 0;
}

}  // namespace berth::detail
