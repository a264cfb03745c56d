// Native code for kernels that SIMD lanes may only slow down: those that follow indices from
// memory, walk along rows of their own, or count with atomics.
#pragma once

#include <berth/kernel/host_run.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace berth::detail {

/// How much room the private copies of a launch's tallies have together.
inline constexpr std::int64_t tally_bytes = 32 << 10;

inline std::int64_t tally_size(const layout& view) {
  return divide_up(view.size() * view.element_size, 64) * 64;
}

/// One lane whose atomics are plain additions, since it has their views to itself.
template <bool Exact>
struct private_lane : one_lane<Exact> {
  template <atomic Op, class T>
  BERTH_DETAIL_INLINE static T update(const typename one_lane<Exact>::context&, address at,
                                      T operand, T expected) {
    const T old = load_from<T>(at);
    store_to(at, updated<Op>(old, operand, expected));
    return old;
  }
};

/// Only kernels whose arguments allow such access are compiled a second time.
template <class Signature>
consteval bool may_be_irregular() {
  for (const auto& declared : Signature::declarations) {
    const ir::parameter& view = declared.description;
    if (view.rank > Signature::rank || (view.rank > 0 && is_integer(view.type))) return true;
  }
  return false;
}

template <class T>
void add_tally(const host_argument& total, const std::byte* tally) {
  const address first = reinterpret_cast<address>(total.memory) + to_bits(total.view.offset);
  for (std::int64_t at = 0; at < total.view.size(); ++at) {
    const T count = read_scalar<T>(tally + scaled(at, sizeof(T)));
    if (count != 0) update_atomically<atomic::add>(first + scaled(at, sizeof(T)), count, count);
  }
}

/// The `run_singly` of native code.
template <class Signature>
void run_singly(const host_argument* arguments, const launch_range& range, std::int64_t begin,
                std::int64_t end) {
  constexpr std::size_t slots = Signature::slots + Signature::reduced_by::count;
  alignas(64) std::byte tallies[tally_bytes];
  host_argument own[slots];
  std::byte* next = tallies;
  for (std::size_t slot = 0; slot < slots; ++slot) {
    host_argument& argument = own[slot] = arguments[slot];
    if (argument.view.rank == 0 || argument.bits == 0) continue;
    const auto bytes = static_cast<std::size_t>(tally_size(argument.view));
    std::memset(next, 0, bytes);
    argument.memory = next;
    argument.view.offset = 0;
    next += bytes;
  }
  run_native<Signature, private_lane<Signature::is_exact>>(own, range, begin, end);
  for (std::size_t slot = 0; slot < slots; ++slot) {
    if (own[slot].view.rank == 0 || own[slot].bits == 0) continue;
    const bool is_narrow = own[slot].view.element_size == 4;
    (is_narrow ? add_tally<std::uint32_t> : add_tally<std::uint64_t>)(arguments[slot],
                                                                      own[slot].memory);
  }
}

}  // namespace berth::detail
