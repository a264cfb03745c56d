// One opened device with its backend's types erased, so that the runtime is compiled once.
#pragma once

#include <berth/core/list.hpp>
#include <berth/core/pointers.hpp>
#include <berth/runtime/backend.hpp>
#include <berth/runtime/task.hpp>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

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

class driver {
public:
  driver() = default;
  driver(const driver&) = delete;
  driver& operator=(const driver&) = delete;
  virtual ~driver() = default;

  /// Gives `block` its memory: new, or that at `block.borrowed`.
  virtual void allocate(allocation& block) = 0;
  /// Adds the generated code to an artifact that has only its IR.
  virtual void compile(artifact& code, const target& wanted) = 0;
  virtual owner<owned> load(const artifact& code) = 0;

  /// If `at` is not 0, a native queue may still be running the command after this. A task passes
  /// its position once at most. `doing` begins the message of a late failure, and must last.
  virtual void perform(const any_command* orders, std::size_t count, ticket at,
                       const std::string& doing) = 0;

  native_queue* own_queue = nullptr;
  bool reuses_memory = true;

  /// The library may call a short kernel's native code itself, in place of `dispatch`.
  bool runs_directly = false;

  bool takes_native = false;
  bool takes_checked = false;
};

/// The fences of work that a backend's own queue has not been seen to finish. One thread at a time
/// adds to them, and one at a time settles them.
template <class B>
class fence_ring final : public native_queue {
public:
  static constexpr std::size_t capacity = 2048;

  explicit fence_ring(typename traits<B>::device& opened) : device_(opened) {}

  void add(typename traits<B>::fence fence, ticket at, const std::string& doing) {
    const std::size_t end = end_.load(relaxed);
    entries_[end % capacity].emplace(entry{std::move(fence), at, &doing});
    end_.store(end + 1, releasing);
  }

  bool settle(ticket target, bool blocks, ticket& failed) override {
    const std::size_t added = end_.load(acquiring);
    std::size_t end = begin_;
    while (end != added && entries_[end % capacity]->at <= target) {
      ++end;
    }
    if (blocks && end - begin_ > 1) sleep_until(*entries_[(end - 1) % capacity]);
    for (; begin_ != end; entries_[begin_++ % capacity].reset()) {
      entry& oldest = *entries_[begin_ % capacity];
      try {
        if (traits<B>::is_reached(device_, oldest.fence)) continue;
        if (!blocks) return false;
        traits<B>::wait(device_, oldest.fence);
      } catch (...) {
        failed = oldest.at;
        const std::string& doing = *oldest.doing;
        entries_[begin_++ % capacity].reset();
        throw current_error({doing});
      }
    }
    return true;
  }

private:
  struct entry {
    typename traits<B>::fence fence;
    ticket at;
    const std::string* doing;
  };

  /// One sleep for many fences. A failure is met again, in its order, when the fences are read.
  void sleep_until(entry& last) noexcept {
    try {
      traits<B>::wait(device_, last.fence);
    } catch (...) {
      return;
    }
  }

  typename traits<B>::device& device_;
  std::optional<entry> entries_[capacity];
  std::size_t begin_ = 0;
  atomic_cell<std::size_t> end_{0};
};

struct no_fences {
  template <class Device>
  explicit no_fences(Device&) {}
};

template <class B>
struct fences_of {
  using type = no_fences;
};

template <has_native_queue B>
struct fences_of<B> {
  using type = fence_ring<B>;
};

template <class B>
class driver_for final : public driver {
public:
  using kind = typename traits<B>::kind;

  explicit driver_for(const device_uri& uri) : device_(traits<B>::open(uri)), fences_(device_) {
    if constexpr (has_native_queue<B>) own_queue = &fences_;
    reuses_memory = !refuses_reuse<B>;
    takes_native = takes_native_code<kind>;
    takes_checked = takes_checked_code<kind>;
    runs_directly =
        std::is_same_v<kind, kinds::native> && has_host_address<B> && !has_native_queue<B>;
  }

  BERTH_DETAIL_COLD void allocate(allocation& block) override {
    const auto make = [&]() -> memory {
      if (block.borrowed == nullptr) return traits<B>::allocate(device_, block.bytes);
      if constexpr (has_borrow<B>) {
        return traits<B>::borrow(device_, {block.borrowed, block.bytes});
      } else {
        fail(errc::unsupported, {"it cannot work on the application's memory. Leave out "
                                 "berth::borrow, and the elements are copied"});
      }
    };
    block.memory.reset(new owned_as<memory>{make});
    if constexpr (has_host_address<B>) block.host = traits<B>::host_address(*memory_of(&block));
  }

  BERTH_DETAIL_COLD void compile([[maybe_unused]] artifact& code,
                                 [[maybe_unused]] const target& wanted) override {
    if constexpr (std::is_void_v<kind>) {
      fail(errc::unsupported, {"this device runs no kernels. Copy the buffers to one that does"});
    } else if constexpr (!is_host_kind<kind>) {
      artifact generated = kind_traits<kind>::compile(ir::module{{code.kernel}}, wanted);
      // Other threads may be reading the IR.
      code.source.swap(generated.source);
      code.entry.swap(generated.entry);
      code.options.swap(generated.options);
    }
  }

  BERTH_DETAIL_COLD owner<owned> load(const artifact& code) override {
    const auto make = [&] { return traits<B>::load(device_, code); };
    return owner<owned>{new owned_as<executable>{make}};
  }

  void perform(const any_command* orders, std::size_t count, [[maybe_unused]] ticket at,
               [[maybe_unused]] const std::string& doing) override {
    const std::span<const command<B>> typed{with_types(orders, count), count};
    if constexpr (has_native_queue<B>) {
      auto fence = traits<B>::enqueue(device_, typed);
      if (at != 0) return fences_.add(std::move(fence), at, doing);
      traits<B>::wait(device_, fence);
    } else {
      traits<B>::dispatch(device_, typed);
    }
  }

private:
  using memory = typename traits<B>::memory;
  using executable = typename traits<B>::executable;

  static memory* memory_of(allocation* block) {
    if (block == nullptr || !block->memory) return nullptr;
    return &static_cast<owned_as<memory>&>(*block->memory).object;
  }

  const command<B>* with_types(const any_command* orders, std::size_t count) {
    std::size_t argument_count = 0;
    for (std::size_t at = 0; at < count; ++at) {
      argument_count += orders[at].arguments.size();
    }
    argument<B>* next = arguments_.scratch(argument_count);
    command<B>* const typed = commands_.scratch(count);
    for (std::size_t at = 0; at < count; ++at) {
      const any_command& order = orders[at];
      typed[at] = order.as<B>();
      typed[at].source = memory_of(order.source);
      typed[at].destination = memory_of(order.destination);
      if (order.type != command_type::launch) continue;
      typed[at].executable = &static_cast<owned_as<executable>*>(order.executable)->object;
      typed[at].arguments = {next, order.arguments.size()};
      for (std::size_t slot = 0; slot < order.arguments.size(); ++slot) {
        *next++ = order.arguments[slot].with(memory_of(order.arguments[slot].memory));
      }
    }
    return typed;
  }

  typename traits<B>::device device_;
  typename fences_of<B>::type fences_;
  list<command<B>> commands_;
  list<argument<B>> arguments_;
};

}  // namespace detail
}  // namespace berth
