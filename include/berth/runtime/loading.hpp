// Takes a kernel from its C++ body to code that a device has loaded.
#pragma once

#include <berth/runtime/device_state.hpp>

#include <cstdint>
#include <utility>

namespace berth::detail {

inline void refuse_unsupported(const ir::function& kernel, const device_info& info) {
  for (const ir::instruction& step : kernel.body) {
    if (step.type == scalar_type::float64 && !info.has_float64) {
      fail(errc::unsupported, {"it uses double, which this device lacks. Use float"});
    }
    if (ir::is_atomic(step.code) && size_of(step.type) == 8 && !info.has_int64_atomics) {
      fail(errc::unsupported, {"it uses 64-bit atomics, which this device lacks. Use 32 bits"});
    }
  }
}

/// Analyses the IR in `entry->built.kernel`. The caller holds the table's mutex.
BERTH_DETAIL_COLD inline loaded_kernel& install(device_state& device, owner<loaded_kernel> entry) {
  const ir::function& kernel = entry->built.kernel;
  append(entry->doing, {"kernel '", kernel.name, "' on ", device.name, ": "});
  entry->uses = usage_of(kernel);
  entry->has_fixed_cost = entry->code->has_short_loops || has_fixed_cost(kernel);
  entry->bounds.prepare(kernel);
  entry->scalar_mask = entry->bounds.uses_scalars() ? ~std::uint64_t{0} : 0;
  entry->approved.resize(first_word_of(kernel, kernel.parameters.size()));
  entry->last_checked.resize(entry->approved.size());
  // No range has this extent.
  entry->approved[static_cast<std::size_t>(kernel.rank)] = ~std::uint64_t{0};
  return device.kernels.add(std::move(entry));
}

inline void load_code(device_state& device, loaded_kernel& entry, const artifact& code) {
  entry.executable = device.backend->load(code);
  entry.direct = device.backend->direct_entry(*entry.executable, code);
}

/// Compiles and loads the kernel, unless that is done. One that is only ever fused is spared this.
BERTH_DETAIL_COLD inline void build(device_state& device, loaded_kernel& entry) {
  const locked lock{device.kernels.adding()};
  if (entry.is_built.load()) return;
  const std::int64_t start = now_in_nanoseconds();
  const ir::function& kernel = entry.built.kernel;
  try {
    refuse_unsupported(kernel, device.info);
    if (device.saved) {
      device.saved->load(device, entry);
    } else {
      load_code(device, entry, device.backend->compile(entry.built, device.info.target));
    }
  } catch (...) {
    rethrow_at({entry.doing});
  }
  if (device.trace.is_on()) {
    device.trace.note("compile", kernel.name, start, "instructions",
                      static_cast<std::int64_t>(kernel.body.size()), true);
  }
  device.kernels.built.add(1);
  entry.is_built.store(true);
}

BERTH_DETAIL_COLD inline loaded_kernel& trace_kernel(device_state& device, const kernel_code& code,
                                                     const char* name) {
  const locked lock{device.kernels.adding()};
  if (loaded_kernel* const found = device.kernels.find(code, name)) return *found;
  owner<loaded_kernel> entry{new loaded_kernel};
  entry->code = &code;
  entry->name = name;
  append(entry->built.kernel.name, {name});
  code.trace(entry->built.kernel);
  entry->built.native = code.native;
  entry->built.checked = code.checked;
  return install(device, std::move(entry));
}

}  // namespace berth::detail
