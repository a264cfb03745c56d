// The kernels that one device has loaded.
#pragma once

#include <berth/ir/bounds.hpp>
#include <berth/ir/usage.hpp>
#include <berth/kernel/packing.hpp>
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

  /// The packed words of the latest launch that was short and in bounds. One with the same range,
  /// extents and scalars may be called directly. Only the thread that has entered the queue touches
  /// it.
  list<std::uint64_t> approved;
  packed_entry direct = nullptr;  ///< Set when it is built, if the library may call it.
  std::uint64_t scalar_mask = 0;  ///< All ones if scalars matter to the bounds.

  // Up to how many items a launch is short enough to run on the submitting thread: by a direct
  // call, and through the backend. Both are 0 until the kernel has been timed.
  std::int64_t direct_items = 0;
  atomic_cell<std::int64_t> short_items{0};
  std::uint32_t runs = 0;
  bool has_fixed_cost = false;

  std::string doing;  ///< Such as "kernel 'blur' on device 1 (opencl://0): ".
  list<parameter_usage> uses;
  artifact built;
  mutex bounds_mutex;
  bounds_check bounds;
  list<std::uint64_t> last_checked;
  bool was_in_bounds = false;

  // For a fused or a module's kernel: what it was made of, and what its native code needs.
  std::string recipe;
  owner<owned> program;

  owner<owned> executable;
  atomic_cell<bool> is_built{false};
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
    loaded_kernel* const first = buckets_[bucket_of(code)].load(acquiring);
    const bool is_first = first != nullptr && first->code == &code && first->name == name;
    return __builtin_expect(is_first, true) ? first : search(first, code, name);
  }

  /// The kernel with this recipe, if there is one. Fused kernels all have one `code`.
  [[nodiscard]] loaded_kernel* find_fused(const kernel_code& code,
                                          const std::string& recipe) const {
    loaded_kernel* entry = buckets_[bucket_of(code)].load(acquiring);
    while (entry != nullptr && (entry->code != &code || entry->recipe != recipe)) {
      entry = entry->next;
    }
    return entry;
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const atomic_cell<loaded_kernel*>& bucket : buckets_) {
      for (const loaded_kernel* entry = bucket.load(); entry != nullptr; entry = entry->next) {
        visit(*entry);
      }
    }
  }

  /// Held from a look-up that found nothing until `add`, so that a kernel is built once.
  mutex& adding() { return mutex_; }

  loaded_kernel& add(owner<loaded_kernel> entry) {
    atomic_cell<loaded_kernel*>& bucket = buckets_[bucket_of(*entry->code)];
    entry->next = bucket.load();
    bucket.store(entry.get());
    return *entry.release();
  }

  atomic_cell<std::int64_t> built{0};

private:
  static constexpr std::size_t bucket_count = 1024;

  BERTH_DETAIL_COLD static loaded_kernel* search(loaded_kernel* entry, const kernel_code& code,
                                                 const char* name) {
    while (entry != nullptr && (entry->code != &code || entry->name != name)) {
      entry = entry->next;
    }
    return entry;
  }

  BERTH_DETAIL_INLINE static std::size_t bucket_of(const kernel_code& code) {
    return reinterpret_cast<std::uintptr_t>(&code) / 8 % bucket_count;
  }

  atomic_cell<loaded_kernel*> buckets_[bucket_count]{};

  mutex mutex_;
};

}  // namespace berth::detail
