// How to call the code that the `c` kind generates. docs/c-kind.md describes the entry point.
#pragma once

#include <berth/core/layout.hpp>
#include <berth/core/reduction.hpp>
#include <berth/ir/function.hpp>
#include <berth/ir/interpret.hpp>
#include <berth/kernel/packing.hpp>
#include <berth/target/emitter/entry.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

namespace berth {
namespace detail {

/// Gives the address of a memory's first byte as the device sees it: an integer or a pointer.
template <class Function, class Memory>
concept gives_address = std::integral<std::invoke_result_t<const Function&, Memory&>> ||
                        std::is_pointer_v<std::invoke_result_t<const Function&, Memory&>>;

}  // namespace detail

/// Runs the items from `begin` up to `end`, counted in row-major order from 0.
using c_entry = void (*)(const std::uint64_t* words, std::int64_t begin, std::int64_t end);

/// `begin` must be a multiple of this, and so must `end` unless it is the range's size.
inline std::int64_t grain_of(const ir::function& kernel) {
  return detail::reduces(kernel) ? detail::block_items : 1;
}

/// Replaces `words` by those that the entry point takes for this launch. A vector that is used
/// again keeps its memory.
template <class Memory, detail::gives_address<Memory> Function>
void pack_words(std::vector<std::uint64_t>& words, const ir::function& kernel,
                const launch_range& range, std::span<const basic_argument<Memory>> arguments,
                const Function& address_of) {
  detail::check_launch_fits(kernel, range, arguments.size());
  words.resize(detail::first_word_of(kernel, arguments.size()));
  detail::pack_launch(words.data(), kernel, range, arguments.data(), address_of);
}

}  // namespace berth
