// Loads a kernel's binary into a device's context.
#pragma once

#include <berth/backends/cuda/device.hpp>
#include <berth/ir/usage.hpp>
#include <berth/os/elf.hpp>
#include <berth/target/artifact.hpp>
#include <berth/target/cuda_kind.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace berth::detail::cu {

/// What every GPU takes: 4 KiB.
inline constexpr size most_words = 512;

/// The context is current.
BERTH_DETAIL_COLD inline owned_module load_image(const opened_device& on,
                                                 const std::string& image) {
  // The driver is given no length, and would read a cubin that is cut short past its end.
  if (image.empty() || is_cut_elf(image)) {
    fail(errc::compile_failed, {"its binary is missing or cut short. Compile it again"});
  }
  char log[4096] = {};
  int options[] = {jit_error_log, jit_error_log_bytes};
  // The driver takes a number in the place of a pointer.
  void* values[] = {log, reinterpret_cast<void*>(sizeof log - 1)};
  code_module loaded = nullptr;
  const status result = on.where.api().load_module(&loaded, image.c_str(), 2, options, values);
  if (result == success) return {on.where, loaded};
  if (code_of(result) != errc::device_failed) on.driver.fail_call("cuModuleLoadDataEx", result);

  std::string advice;
  if (result == no_binary_for_gpu) advice = text({". Compile it for sm_", on.capability});
  if (on.driver.major_version() < nvrtc::newest_major) {
    append(advice, {". This driver loads no code from an NVRTC after ", on.driver.major_version(),
                    ", which the target chooses with -nvrtc=", on.driver.major_version()});
  }
  if (result == unsupported_ptx_version) {
    advice = text({". Update the driver, or use the NVRTC of CUDA ", on.driver.version_text()});
  }
  fail(errc::compile_failed, {on.driver.failure_text("cuModuleLoadDataEx", result), advice,
                              log[0] == '\0' ? "" : ":\n", trimmed(log)});
}

/// Saved code is found by its IR, so it may have been compiled under another name.
BERTH_DETAIL_COLD inline std::string entry_of(const artifact& code, gpu_shape shape) {
  if (code.kernel.has_groups()) return code.entry;
  return with_shape(std::string_view{code.entry}.substr(0, code.entry.rfind('_')), shape);
}

struct loaded_kernel {
  /// Needs no NVRTC.
  BERTH_DETAIL_COLD loaded_kernel(opened_device& on, const artifact& code)
      : words(entry_words(code.kernel)),
        shape(cuda_shape(code.kernel, code.target)),
        is_reduction(reduces(code.kernel)),
        own_group(code.kernel.group),
        has_groups(code.kernel.has_groups()),
        may_be_long(!has_fixed_cost(code.kernel)),
        groups{shape.threads, on.groups.sizes},
        most_groups(on.most_groups) {
    if (words.size() > most_words) {
      fail(errc::unsupported, {"its arguments take ", 8 * words.size(), " bytes, but CUDA allows ",
                               8 * most_words, ". Pass large structs in a buffer"});
    }
    const current entered{on.where};
    image = load_image(on, code.binary);
    const std::string entry = entry_of(code, shape);
    const status result = on.where.api().get_function(&handle, image.get(), entry.c_str());
    if (result == not_found) {
      fail(errc::compile_failed,
           {"its binary has no function ", entry, ". Compile it again with this version of berth"});
    }
    on.where.check("cuModuleGetFunction", result);
    int allowed = 0;
    on.where.check("cuFuncGetAttribute",
                   on.where.api().function_attribute(&allowed, function_max_threads, handle));
    if (allowed < shape.threads) {
      fail(errc::unsupported,
           {"it was compiled for groups of ", shape.threads, " threads, but the device runs ",
            allowed, " in a group of this kernel. Use a smaller group or max_threads"});
    }
    if (!code.kernel.formats.empty()) on.line.expect_output();
  }

  list<entry_word> words;
  gpu_shape shape;
  bool is_reduction;
  ir::group_shape own_group;
  bool has_groups;
  bool may_be_long;
  group_limits groups;
  std::int64_t most_groups;
  owned_module image;
  function handle = nullptr;
};

}  // namespace berth::detail::cu
