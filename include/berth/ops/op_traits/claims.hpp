// The table of all that some backends and libraries claim.
#pragma once

#include <berth/interop/call.hpp>
#include <berth/ops/matmul/cpu.hpp>
#include <berth/ops/op_traits/claim.hpp>

#include <array>
#include <cstddef>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

namespace berth::detail {

template <class X, ops::operation Op>
concept claims_operation = requires { sizeof(op_traits<X, Op>); };

template <class Hook>
concept is_library_hook = requires { typename Hook::backend; };

/// Calls the `op_traits` of a backend, or of a library that serves the backend `B`.
template <class B, class Hook>
struct claimant {
  using memory = typename traits<B>::memory;

  static auto& opened(device_state& device) {
    return static_cast<driver_for<B>&>(*device.backend).opened();
  }

  static bool is_for(device_state& device) {
    auto* const typed = driver_for<B>::cast(device.backend.get());
    return typed != nullptr && (!is_library_hook<Hook> || is_open_to_outside(*typed));
  }

  static void open() {
    if constexpr (requires { Hook::open(); }) Hook::open();
  }

  static void run(claimed_work& work, const op_call<allocation>& call, ticket at) {
    using handle = std::conditional_t<is_library_hook<Hook>, void, memory>;
    handle* blocks[most_claimed_operands]{};
    for (std::size_t slot = 0; slot < call.memory.size(); ++slot) {
      memory* const block = driver_for<B>::memory_of(call.memory[slot]);
      if constexpr (is_library_hook<Hook>) {
        blocks[slot] = block != nullptr ? native<B>::handle(*block) : nullptr;
      } else {
        blocks[slot] = block;
      }
    }
    const op_call<handle> typed{call, {blocks, call.memory.size()}};
    auto& device = opened(work.device);
    if constexpr (is_library_hook<Hook>) {
      run_library(work, typed, at);
    } else if constexpr (std::is_void_v<decltype(hook_of(work).run(device, typed))>) {
      hook_of(work).run(device, typed);
    } else {
      finish(work, hook_of(work).run(device, typed), at);
    }
    if (reference_memory* const block = tracked<B>(call.memory.back()))
      mark_initialized(*block, call.operands.back().view);
  }

private:
  /// A library's object is made and destroyed as it runs: with the device's context current.
  struct kept final : owned {
    explicit kept(device_state& home) : device(home) {}

    ~kept() override {
      if constexpr (is_library_hook<Hook>) {
        try {
          [[maybe_unused]] const typename native<B>::visit visit{opened(device)};
          hook.reset();
        } catch (...) {
          // The device is lost, and what the library holds there with it.
          hook.reset();
        }
      }
    }

    device_state& device;
    owner<Hook> hook{new Hook{}};
  };

  static Hook& hook_of(claimed_work& work) {
    if (!work.state) work.state.reset(new kept{work.device});
    return *static_cast<kept&>(*work.state).hook;
  }

  template <class Fence>
  static void finish(claimed_work& work, Fence fence, ticket at) {
    native_queue* const own = work.device.backend->own_queue;
    if (own == nullptr || work.device.trace.is_on())
      return traits<B>::wait(opened(work.device), fence);
    static_cast<fence_ring<B>&>(*own).add(std::move(fence), at, work.doing);
  }

  static void run_library(claimed_work& work, const op_call<void>& call,
                          [[maybe_unused]] ticket at) {
    typename native<B>::visit visit{opened(work.device)};
    const auto with = [&](const auto&... queue) { hook_of(work).run(queue..., call); };
    if constexpr (std::is_same_v<way_of<B>, host_way>) {
      with();
    } else {
      try {
        std::apply(with, handed<B>::leading(&visit));
      } catch (...) {
        // What it enqueued before it failed may still use the memory.
        auto fence = visit.finish();
        traits<B>::wait(opened(work.device), fence);
        throw;
      }
      finish(work, visit.finish(), at);
    }
  }
};

template <class X, ops::operation Op>
constexpr claim claim_of() {
  using hook = op_traits<X, Op>;
  static_assert(
      requires(const op_case& asked) { bool{hook::supports(asked)}; },
      "berth: this op_traits lacks: static bool supports(const berth::op_case&)");
  if constexpr (is_library_hook<hook>) {
    using caller = claimant<typename hook::backend, hook>;
    return {Op,
            traits<typename hook::backend>::name,
            hook::name,
            &caller::open,
            &hook::supports,
            &caller::is_for,
            &caller::run};
  } else {
    static_assert(
        Backend<X>,
        "berth: this op_traits is for no backend. That of a library needs: using backend, "
        "and static constexpr std::string_view name");
    using caller = claimant<X, hook>;
    return {Op, traits<X>::name, {}, &caller::open, &hook::supports, &caller::is_for, &caller::run};
  }
}

/// Collects claims into `out`, or only counts them if that is null.
template <std::size_t... Ops>
struct claim_gatherer {
  claim* out = nullptr;
  std::size_t count = 0;

  template <class... X>
  constexpr std::size_t gather(backend_list<X...>) {
    (gather_from<X>(), ...);
    return count;
  }

  template <class X>
  constexpr void gather_from() {
    if constexpr (is_choice<X>) {
      gather(typename choices<X>::type{});
    } else {
      (add<X, static_cast<ops::operation>(Ops)>(), ...);
    }
  }

  template <class X, ops::operation Op>
  constexpr void add() {
    if constexpr (claims_operation<X, Op>) {
      if (out != nullptr) out[count] = claim_of<X, Op>();
      ++count;
    }
  }
};

template <class... X, std::size_t... Ops>
constexpr auto gathered_claims(std::index_sequence<Ops...>) {
  std::array<claim, claim_gatherer<Ops...>{}.gather(backend_list<X...>{})> made{};
  claim_gatherer<Ops...>{made.data()}.gather(backend_list<X...>{});
  return made;
}

/// Each type is a backend, an `any_of` or a library.
template <ops::operation Op, class... X>
inline constexpr auto claims_for =
    gathered_claims<X...>(std::index_sequence<static_cast<std::size_t>(Op)>{});

/// The same for all operations.
template <class... X>
std::span<const claim> claims_of() {
  constexpr std::size_t count = static_cast<std::size_t>(last_operation) + 1;
  static constexpr auto table = gathered_claims<X...>(std::make_index_sequence<count>{});
  return table;
}

}  // namespace berth::detail
