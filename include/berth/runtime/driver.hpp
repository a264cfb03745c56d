// One opened device with its backend's types erased, so that the runtime is compiled once.
#pragma once

#include <berth/core/list.hpp>
#include <berth/core/pointers.hpp>
#include <berth/kernel/packing.hpp>
#include <berth/runtime/backend.hpp>
#include <berth/runtime/task.hpp>

#include <cstddef>
#include <span>
#include <string>

namespace berth {
namespace detail {

/// Owns a backend's memory or executable.
struct owned {
  owned() = default;
  owned(const owned&) = delete;
  owned& operator=(const owned&) = delete;
  virtual ~owned() = default;
};

template <class T>
struct owned_as final : owned {
  /// From a function, so that `T` need not be movable.
  template <class Make>
  explicit owned_as(const Make& make) : object(make()) {}

  T object;
};

/// A block of one device's memory. It keeps the device open until it goes back to the pool.
struct allocation : counted {
  device_state* device = nullptr;
  std::byte* host = nullptr;  ///< Set if the host may touch it.

  /// Views can overlap only within one space. Borrowed memory is all in the null space.
  const void* space = this;
  std::byte* borrowed = nullptr;

  owner<owned> keeper;  ///< What holds borrowed memory for it. It goes after `memory`.
  owner<owned> memory;  ///< Null if it has no bytes, or is a recording's temporary.
  std::size_t bytes = 0;
  std::size_t used_bytes = 0;  ///< Without the padding that the device asks for.
  std::uint64_t serial = 0;    ///< With its timeline, it names this buffer for good.

  /// How many of its owners are recordings. If all are, it is a temporary of theirs.
  atomic_cell<long> recorded_owners{0};
  atomic_cell<const char*> label{nullptr};

  // While it is in the pool
  ticket last_use = 0;
  allocation* next = nullptr;

  [[nodiscard]] bool is_unmade() const { return bytes != 0 && !memory; }

  /// Set by its device.
  void (*give_back)(allocation*) noexcept = nullptr;

private:
  void retire() noexcept override { give_back(this); }
};

struct erased;

}  // namespace detail

template <>
struct backend_traits<detail::erased> {
  using memory = detail::allocation;
  using executable = detail::owned;
};

namespace detail {

using any_command = command<erased>;

/// Stands for a backend's type where there may be no RTTI. Each shared library has its own copy.
template <class B>
const char* backend_signature() {
  return __PRETTY_FUNCTION__;
}

/// Types in unnamed namespaces may differ though their names are equal.
inline bool is_same_backend(const char* a, const char* b) {
  return a == b || (__builtin_strcmp(a, b) == 0 && __builtin_strstr(a, "anonymous") == nullptr);
}

class driver {
public:
  driver() = default;
  driver(const driver&) = delete;
  driver& operator=(const driver&) = delete;
  virtual ~driver() = default;

  /// Gives `block` its memory: new, or that at `block.borrowed`.
  virtual void allocate(allocation& block) = 0;
  /// `traced` has only what the library fills in. The result lasts as long as it and this driver.
  virtual const artifact& compile(artifact& traced, const target& wanted) = 0;
  virtual owner<owned> load(const artifact& code) = 0;

  /// What the library may call itself for a short launch, in place of `dispatch`. Null if nothing.
  virtual packed_entry direct_entry(owned& loaded, const artifact& code) = 0;

  /// If `at` is not 0, a native queue may still be running the command after this. A task passes
  /// its position once at most. `doing` begins the message of a late failure, and must last.
  virtual void perform(const any_command* orders, std::size_t count, ticket at,
                       const std::string& doing) = 0;

  /// The same for commands that come again and again. `ready` starts empty, and holds the device's
  /// own form of them. `changed` lists those whose scalars differ from last time.
  virtual void repeat(owner<owned>& ready, std::span<const any_command> orders,
                      std::span<const std::size_t> changed, ticket at,
                      const std::string& doing) = 0;

  /// Equal for two drivers that may copy to each other. It gives no position if they cannot.
  milestone (*copy_to_peer)(const any_argument* ends) = nullptr;

  const char* signature = nullptr;  ///< Its `backend_signature`.
  native_queue* own_queue = nullptr;
  bool reuses_memory = true;

  /// Its kernels may have a `direct_entry`.
  bool runs_directly = false;

  bool takes_native = false;
  bool takes_checked = false;
};

}  // namespace detail
}  // namespace berth
