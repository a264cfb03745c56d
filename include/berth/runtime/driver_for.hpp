// Gives commands their backend's types again, and calls its trait.
#pragma once

#include <berth/runtime/driver.hpp>
#include <berth/runtime/fence_ring.hpp>
#include <berth/runtime/generated_code.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace berth::detail {

template <class B>
class driver_for final : public driver {
public:
  using kind = typename traits<B>::kind;
  using memory = typename traits<B>::memory;

  /// Makes `info` true of the opened device. The drivers of one executor share `generated`.
  driver_for(const device_uri& uri, device_info& info, [[maybe_unused]] shared<counted>& generated)
      : device_(traits<B>::open(uri)), fences_(device_) {
    signature = backend_signature<B>();
    if constexpr (has_describe<B>) traits<B>::describe(device_, info);
    if constexpr (has_abilities<B>) able_ = traits<B>::abilities_of(device_);
    if constexpr (has_native_queue<B>) own_queue = able_.has_native_queue ? &fences_ : nullptr;
    reuses_memory = !refuses_reuse<B> && able_.reuses_memory;
    takes_checked = takes_checked_code<kind>;
    takes_native = takes_native_code<kind> && (!has_describe<B> || info.target.kind().empty() ||
                                               info.target.kind() == "native");
    runs_directly = (takes_native || has_direct_entry<B>)&&!takes_checked && has_host_address<B> &&
                    able_.has_host_address && own_queue == nullptr;
    if constexpr (generates) {
      info.target = as_target_of<generator>(info.target);
      apply_options(uri, info.target);
      if (!generated) generated = shared<counted>{new generated_code};
      generated_ = generated;
    }
  }

  /// Null if `any` is for another backend.
  static driver_for* cast(driver* any) {
    const bool is_ours = any != nullptr && is_same_backend(any->signature, backend_signature<B>());
    return is_ours ? static_cast<driver_for*>(any) : nullptr;
  }

  [[nodiscard]] typename traits<B>::device& opened() { return device_; }

  static memory* memory_of(allocation* block) {
    if (block == nullptr || !block->memory) return nullptr;
    return &static_cast<owned_as<memory>&>(*block->memory).object;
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
    if constexpr (has_host_address<B>) {
      if (able_.has_host_address) block.host = traits<B>::host_address(*memory_of(&block));
    }
  }

  BERTH_DETAIL_COLD const artifact& compile(artifact& traced, const target& wanted) override {
    if constexpr (std::is_void_v<kind>) {
      fail(errc::unsupported, {"this device runs no kernels. Copy the buffers to one that does"});
    } else if constexpr (generates) {
      return static_cast<generated_code&>(*generated_).find_or_make<generator>(traced, wanted);
    } else {
      traced.target = wanted;
      return traced;
    }
  }

  BERTH_DETAIL_COLD owner<owned> load(const artifact& code) override {
    const auto make = [&] { return traits<B>::load(device_, code); };
    return owner<owned>{new owned_as<executable>{make}};
  }

  packed_entry direct_entry([[maybe_unused]] owned& loaded,
                            [[maybe_unused]] const artifact& code) override {
    if (!runs_directly) return nullptr;
    if constexpr (has_direct_entry<B>) {
      return traits<B>::direct_entry(static_cast<owned_as<executable>&>(loaded).object);
    } else {
      return code.native.run_packed;
    }
  }

  // g++ would guess the backend, and copy this into every caller.
  [[gnu::noinline]] void perform(const any_command* orders, std::size_t count,
                                 [[maybe_unused]] ticket at,
                                 [[maybe_unused]] const std::string& doing) override {
    const std::span<const command<B>> typed{with_types(orders, count), count};
    if constexpr (has_native_queue<B>) {
      if (able_.has_native_queue) return finish(traits<B>::enqueue(device_, typed), at, doing);
    }
    traits<B>::dispatch(device_, typed);
  }

  void repeat([[maybe_unused]] owner<owned>& ready, std::span<const any_command> orders,
              [[maybe_unused]] std::span<const std::size_t> changed, ticket at,
              const std::string& doing) override {
    if constexpr (has_prepare<B>) {
      using held = owned_as<typename traits<B>::prepared>;
      // If anything throws, the next replay begins afresh.
      owner<owned> taken = std::move(ready);
      if (!taken) {
        const std::span<const command<B>> typed{with_types(orders.data(), orders.size()),
                                                orders.size()};
        taken.reset(new held{[&] { return traits<B>::prepare(device_, typed); }});
        changed = {};
      }
      auto& prepared = static_cast<held&>(*taken).object;
      for (const std::size_t index : changed) {
        traits<B>::update(device_, prepared, index, *with_types(&orders[index], 1));
      }
      finish(traits<B>::replay(device_, prepared), at, doing);
      ready = std::move(taken);
    } else {
      perform(orders.data(), orders.size(), at, doing);
    }
  }

  void copy_from(driver_for& source, const any_command& order, ticket at, const std::string& doing)
    requires has_peer_copy<B>
  {
    finish(traits<B>::enqueue_copy(source.device_, device_, *with_types(&order, 1)), at, doing);
  }

private:
  using executable = typename traits<B>::executable;
  using generator = typename generator_for<kind>::type;

  static constexpr bool generates = !std::is_void_v<kind> && !is_host_kind<generator>;

  template <class Fence>
  void finish(Fence fence, ticket at, const std::string& doing) {
    if (at != 0) return fences_.add(std::move(fence), at, doing);
    traits<B>::wait(device_, fence);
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

  shared<counted> generated_;
  abilities able_;
  typename traits<B>::device device_;
  typename fences_of<B>::type fences_;
  list<command<B>> commands_;
  list<argument<B>> arguments_;
};

}  // namespace berth::detail
