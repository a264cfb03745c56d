// Builds a generated kernel for one device, or takes its binary from the disk cache.
#pragma once

#include <berth/backends/opencl/device.hpp>
#include <berth/backends/opencl/pocl.hpp>
#include <berth/ir/lower_groups.hpp>
#include <berth/target/artifact.hpp>
#include <berth/target/emitter/emit.hpp>
#include <berth/target/emitter/entry.hpp>
#include <berth/target/emitter/grid.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace berth::detail::cl {

class program_builder {
public:
  program_builder(const opened_device& on, const artifact& code)
      : on_(on), api_(on.driver.api), code_(code) {
    if (on.is_pocl) compiling_.emplace();
  }

  /// The kernel keeps its program alive.
  [[nodiscard]] BERTH_DETAIL_COLD owned_kernel build() const {
    const std::string key =
        cache_key({kinds::opencl::name, on_.identity, code_.options, code_.entry, code_.source});
    status result = success;
    const std::optional<std::string> binary = on_.cache.find(key);
    if (const owned_program cached = from_binary(binary); cached.get()) {
      owned_kernel found = kernel_of(cached, result);
      if (result == success) return found;
    }
    const owned_program built = from_source();
    owned_kernel made = kernel_of(built, result);
    check("clCreateKernel", result);
    if (on_.is_pocl && !binary) {
      // Asked for a binary, PoCL compiles once more. An empty entry notes this build, so that only
      // kernels that come again pay for that.
      on_.cache.store(key, {});
    } else if (on_.cache.prepare()) {
      save(key, built);
    }
    return made;
  }

  /// With no use of the disk cache.
  [[nodiscard]] BERTH_DETAIL_COLD owned_program from_source() const {
    const char* source = code_.source.c_str();
    status result = success;
    owned_program made{on_.driver,
                       api_.create_program_with_source(on_.context, 1, &source, nullptr, &result)};
    check("clCreateProgramWithSource", result);
    result = compile(made);
    if (result == success) return made;

    const std::string log = log_of(made);
    const errc code = code_of(result);
    fail(code == errc::device_failed ? errc::compile_failed : code,
         {failure_text("clBuildProgram", result), log.empty() ? "" : ":\n", log});
  }

private:
  /// Empty if the driver has none, which must not hide why the build failed.
  [[nodiscard]] BERTH_DETAIL_COLD std::string log_of(const owned_program& made) const {
    try {
      return as_text(
          query_bytes("clGetProgramBuildInfo", [&](size bytes, void* value, size* needed) {
            return api_.get_program_build_info(made.get(), on_.id, program_build_log, bytes, value,
                                               needed);
          }));
    } catch (const error&) {
      return {};
    }
  }

  [[nodiscard]] status compile(const owned_program& made) const {
    const status result =
        api_.build_program(made.get(), 1, &on_.id, code_.options.c_str(), nullptr, nullptr);
    if (on_.is_pocl) compiler_in_use::close_at_exit(on_.driver);
    return result;
  }

  [[nodiscard]] owned_kernel kernel_of(const owned_program& built, status& result) const {
    return {on_.driver, api_.create_kernel(built.get(), code_.entry.c_str(), &result)};
  }

  /// None if there is no binary, or if the driver no longer takes it.
  [[nodiscard]] BERTH_DETAIL_COLD owned_program
  from_binary(const std::optional<std::string>& binary) const {
    if (!binary || binary->empty()) return {};
    const size length = binary->size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary->data());
    status result = success;
    owned_program made{on_.driver, api_.create_program_with_binary(on_.context, 1, &on_.id, &length,
                                                                   &bytes, nullptr, &result)};
    if (result != success || compile(made) != success) return {};
    return made;
  }

  /// A driver that gives no binary only loses the cache.
  BERTH_DETAIL_COLD void save(const std::string& key, const owned_program& built) const {
    size length = 0;
    const status measured =
        api_.get_program_info(built.get(), program_binary_sizes, sizeof length, &length, nullptr);
    if (measured != success || length == 0) return;
    std::string binary(length, '\0');
    char* bytes = binary.data();
    const status fetched =
        api_.get_program_info(built.get(), program_binaries, sizeof bytes, &bytes, nullptr);
    if (fetched == success) on_.cache.store(key, binary);
  }

  const opened_device& on_;
  const functions& api_;
  const artifact& code_;
  std::optional<compiler_in_use> compiling_;
};

/// A CPU driver runs a group as one loop on one core. There, a lone member takes a block's items
/// as vectors, and small groups spread even a few long items over the cores.
inline std::int64_t best_group_size(const opened_device& on, const ir::function& code) {
  if (reduces(code)) return on.is_cpu ? 1 : block_accumulators;
  if (!on.is_cpu) return 256;
  if (private_tallies_of(code) != 0) return 1;
  return is_short(code) ? 1024 : 64;
}

/// For a kernel with private tallies: few groups, but enough to keep the device busy.
struct tally_sharing {
  std::int64_t groups = 0;  ///< 0 for any other kernel.
  std::int64_t least_items = 1;

  [[nodiscard]] std::int64_t items_in_group(std::int64_t items) const {
    constexpr std::int64_t most_items = 1 << 17;
    return items / groups < least_items ? least_items : capped(items / groups, most_items);
  }
};

inline tally_sharing tally_sharing_of(const opened_device& on, const ir::function& code) {
  if (private_tallies_of(code) == 0) return {};
  if (!on.is_cpu) return {1024};
  // Clearing a tally and going through it takes as long as a few thousand short items.
  return {64, is_short(code) ? 4096 : 16};
}

inline std::uint64_t shared_bytes_of(const opened_device& on) {
  std::uint64_t bytes = 0;
  check("clGetDeviceInfo",
        on.driver.api.get_device_info(on.id, device_local_mem_size, sizeof bytes, &bytes, nullptr));
  return bytes;
}

/// Whether code between the phases has a branch, or more than one plain loop. PoCL copies the rest
/// of a kernel for each way to a barrier, which can take minutes, and its compiler may then crash.
BERTH_DETAIL_COLD inline bool has_branching_barriers(const ir::function& code) {
  int loops = 0;
  int depth_in_phase = 0;
  for (const ir::instruction& step : code.body) {
    if (depth_in_phase > 0 || step.code == ir::opcode::phase) {
      depth_in_phase += (ir::opens_body(step.code) ? 1 : 0) - (ir::closes_body(step.code) ? 1 : 0);
    } else if (ir::opens_body(step.code) && (step.code != ir::opcode::loop || ++loops > 1)) {
      return true;
    }
  }
  return false;
}

/// Launches of one device never overlap, so setting the kernel's arguments needs no lock.
struct loaded_kernel {
  BERTH_DETAIL_COLD loaded_kernel(const opened_device& on, const artifact& code)
      : groups(on.groups) {
    on.driver.require_usable();
    if (on.is_pocl && code.kernel.has_groups() && has_branching_barriers(code.kernel)) {
      // One thread then runs a whole group.
      groups.items = 1;
      load(on, generate<kinds::opencl>(ir::lower_groups(code.kernel), code.target));
    } else {
      load(on, code);
    }
  }

  BERTH_DETAIL_COLD void load(const opened_device& on, const artifact& code) {
    words = entry_words(code.kernel);
    is_reduction = reduces(code.kernel);
    shape = code.kernel.group;
    tallies = tally_sharing_of(on, code.kernel);
    const size bytes = 8 * (words.size() + (tallies.groups != 0 ? to_bits(code.kernel.rank) : 0));
    if (bytes > on.most_parameter_bytes) {
      fail(errc::unsupported, {"its arguments take ", bytes, " bytes, but the device allows ",
                               on.most_parameter_bytes, ". Pass large structs in a buffer"});
    }
    const std::uint64_t shared_bytes = shape.rank != 0 ? shared_bytes_of(on) : 0;
    if (shape.rank != 0) refuse_large_group(code.kernel, groups, shared_bytes);
    handle = program_builder{on, code}.build();

    size allowed = 0;
    check("clGetKernelWorkGroupInfo",
          on.driver.api.get_kernel_work_group_info(handle.get(), on.id, kernel_work_group_size,
                                                   sizeof allowed, &allowed, nullptr));
    groups.items = capped(groups.items, static_cast<std::int64_t>(allowed));
    if (shape.rank != 0) refuse_large_group(code.kernel, groups, shared_bytes);
    groups.items = capped(groups.items, best_group_size(on, code.kernel));
  }

  list<entry_word> words;
  bool is_reduction = false;
  ir::group_shape shape;
  tally_sharing tallies;
  group_limits groups;
  owned_kernel handle;
  compiled_forms forms;

  list<std::uint64_t> numbers;  ///< What each word was last set to.
  bool knows_numbers = false;
};

}  // namespace berth::detail::cl
