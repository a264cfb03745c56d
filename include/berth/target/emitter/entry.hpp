// The name and the parameters of a generated kernel, on which the emitter and a backend agree.
#pragma once

#include <berth/core/layout.hpp>
#include <berth/core/list.hpp>
#include <berth/ir/function.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace berth::detail {

/// One parameter of the entry point: a pointer to a buffer, or else a 64-bit integer.
struct entry_word {
  enum class role : std::uint8_t {
    origin,       ///< Of the range, along `axis`.
    size,         ///< Of the range, along `axis`.
    first_block,  ///< Of a reduction: the block that group 0 takes.
    scalar,
    memory,
    offset,
    extent,
    stride,
  };

  role holds;
  int parameter = -1;
  int axis = -1;

  /// Such as "stride2_0".
  [[nodiscard]] BERTH_DETAIL_COLD std::string name() const {
    constexpr const char* stems[] = {"origin", "size",   "first_block", "scalar",
                                     "memory", "offset", "extent",      "stride"};
    std::string out = stems[static_cast<int>(holds)];
    if (parameter >= 0) append(out, {parameter, axis >= 0 ? "_" : ""});
    if (axis >= 0) append(out, {axis});
    return out;
  }

  /// For any word but `memory`.
  template <class Memory>
  [[nodiscard]] std::uint64_t bits(const launch_range& range, std::int64_t first_block,
                                   std::span<const basic_argument<Memory>> arguments) const {
    const auto a = static_cast<std::size_t>(axis);
    if (holds == role::origin) return to_bits(range.origin[a]);
    if (holds == role::size) return to_bits(range.extents[a]);
    if (holds == role::first_block) return to_bits(first_block);
    const basic_argument<Memory>& given = arguments[static_cast<std::size_t>(parameter)];
    if (holds == role::scalar) return given.bits;
    if (holds == role::offset) return given.memory ? to_bits(given.view.offset) : 0;
    return to_bits(holds == role::extent ? given.view.extents[a] : given.view.strides[a]);
  }
};

inline bool reduces(const ir::function& kernel) {
  for (const ir::instruction& step : kernel.body) {
    if (step.code == ir::opcode::yield) return true;
  }
  return false;
}

/// Only what the kernel uses, since a device may take as few as 128 words.
BERTH_DETAIL_COLD inline list<entry_word> entry_words(const ir::function& kernel) {
  using enum entry_word::role;
  list<entry_word> words;
  const auto add = [&words](entry_word::role holds, int parameter, int axis) BERTH_DETAIL_COLD {
    words.push_back({holds, parameter, axis});
  };
  for (int axis = 0; axis < kernel.rank; ++axis) {
    add(origin, -1, axis);
    add(size, -1, axis);
  }
  if (reduces(kernel)) add(first_block, -1, -1);

  for (int p = 0; p < static_cast<int>(kernel.parameters.size()); ++p) {
    bool is_used = false;
    bool is_measured = false;
    for (const ir::instruction& step : kernel.body) {
      if (step.parameter != p) continue;
      is_used |= step.code != ir::opcode::extent;
      is_measured |= step.code == ir::opcode::extent || step.code == ir::opcode::load_or;
    }
    const ir::parameter& parameter = kernel.parameters[static_cast<std::size_t>(p)];
    if (is_used) add(parameter.rank == 0 ? scalar : memory, p, -1);
    if (is_used && parameter.rank > 0) add(offset, p, -1);
    for (int axis = 0; axis < parameter.rank; ++axis) {
      if (is_measured || (is_used && !parameter.is_strided && axis > 0)) add(extent, p, axis);
      if (is_used && parameter.is_strided) add(stride, p, axis);
    }
  }
  return words;
}

/// An identifier that a profiler's user will recognize. The kernel's name may be any text.
BERTH_DETAIL_COLD inline std::string entry_name(const ir::function& kernel) {
  constexpr std::size_t longest = 48;  // Drivers name files after it.
  std::string name = "berth_";
  for (const char c : kernel.name) {
    const bool is_plain =
        (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (name.size() < longest && (is_plain || name.back() != '_')) name += is_plain ? c : '_';
  }
  return name;
}

}  // namespace berth::detail
