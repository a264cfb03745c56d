// The kernels that one device has loaded.
#pragma once

#include <berth/ir/usage.hpp>
#include <berth/runtime/driver.hpp>

#include <cstdint>
#include <string>

namespace berth::detail {

/// What the host compiler made of one signature. Its address names it.
struct kernel_code {
  void (*trace)(ir::function&);
  native_code native;
  checked_code checked;
  bool has_short_loops;  ///< Its loops are known to be short, whatever their bounds look like.
};

struct loaded_kernel {
  const kernel_code* code = nullptr;
  const char* name = nullptr;
  loaded_kernel* next = nullptr;

  // Up to how many items a launch is short enough to run on the submitting thread: by a direct
  // call, and through the backend. Both are 0 until the kernel has been timed.
  atomic_cell<std::int64_t> direct_items{0};
  atomic_cell<std::int64_t> short_items{0};
  std::uint32_t runs = 0;
  bool has_fixed_cost = false;

  std::string doing;  ///< Such as "kernel 'blur' on device 1 (opencl://0): ".
  list<parameter_usage> uses;
  artifact built;
  owner<owned> executable;
};

/// Looking up takes no lock, since entries are only ever added.
class kernel_table {
public:
  kernel_table() = default;
  kernel_table(const kernel_table&) = delete;
  kernel_table& operator=(const kernel_table&) = delete;

  BERTH_DETAIL_COLD ~kernel_table() {
    for (const atomic_cell<loaded_kernel*>& bucket : buckets_) {
      for (loaded_kernel* entry = bucket.load(); entry != nullptr;) {
        const owner<loaded_kernel> freed{entry};
        entry = entry->next;
      }
    }
  }

  [[nodiscard]] BERTH_DETAIL_INLINE loaded_kernel* find(const kernel_code& code,
                                                        const char* name) const {
    loaded_kernel* entry = buckets_[bucket_of(code)].load(acquiring);
    while (entry != nullptr && (entry->code != &code || entry->name != name)) {
      entry = entry->next;
    }
    return entry;
  }

  /// Traces, compiles and loads the kernel. `place` names the device.
  BERTH_DETAIL_COLD loaded_kernel& load(const kernel_code& code, const char* name, driver& device,
                                        const device_info& info, const std::string& place) {
    const locked lock{mutex_};
    if (loaded_kernel* const found = find(code, name)) return *found;
    auto entry = owner<loaded_kernel>{new loaded_kernel};
    entry->doing = text({"kernel '", name, "' on ", place, ": "});
    ir::module traced{list<ir::function>(1)};
    ir::function& kernel = traced.functions[0];
    append(kernel.name, {name});
    code.trace(kernel);
    entry->uses = usage_of(kernel);
    entry->has_fixed_cost = code.has_short_loops || has_fixed_cost(kernel);
    try {
      refuse_unsupported(kernel, info);
      entry->built = device.compile(traced, info.target);
      entry->built.kernel = std::move(kernel);
      entry->built.native = code.native;
      entry->built.checked = code.checked;
      entry->executable = device.load(entry->built);
    } catch (...) {
      throw current_error({entry->doing});
    }
    atomic_cell<loaded_kernel*>& bucket = buckets_[bucket_of(code)];
    entry->code = &code;
    entry->name = name;
    entry->next = bucket.load();
    bucket.store(entry.get());
    count_.add(1);
    return *entry.release();
  }

  [[nodiscard]] std::int64_t count() const { return count_.load(); }

private:
  static constexpr std::size_t bucket_count = 256;

  BERTH_DETAIL_INLINE static std::size_t bucket_of(const kernel_code& code) {
    return reinterpret_cast<std::uintptr_t>(&code) / 32 % bucket_count;
  }

  static void refuse_unsupported(const ir::function& kernel, const device_info& info) {
    for (const ir::instruction& step : kernel.body) {
      if (step.type == scalar_type::float64 && !info.has_float64) {
        fail(errc::unsupported, {"it uses double, which this device lacks. Use float"});
      }
      if (step.code == ir::opcode::atomic && size_of(step.type) == 8 && !info.has_int64_atomics) {
        fail(errc::unsupported, {"it uses 64-bit atomics, which this device lacks. Use 32 bits"});
      }
    }
  }

  atomic_cell<loaded_kernel*> buckets_[bucket_count]{};
  atomic_cell<std::int64_t> count_{0};
  mutex mutex_;
};

}  // namespace berth::detail
