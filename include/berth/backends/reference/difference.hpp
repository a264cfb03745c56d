// Finds where two results of one launch differ.
#pragma once

#include <berth/core/layout.hpp>
#include <berth/ir/evaluate.hpp>
#include <berth/ir/function.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace berth::detail {

/// A scalar within each element of a view.
struct element_part {
  scalar_type type;
  std::int64_t offset;

  friend bool operator==(const element_part&, const element_part&) = default;
};

/// What the kernel can write in an element. The rest, such as padding, is not its result.
inline list<element_part> written_parts(const ir::function& kernel, std::size_t slot) {
  list<element_part> parts;
  const auto add = [&parts](element_part part) {
    for (element_part& known : parts) {
      if (known == part) return;
    }
    parts.push_back(part);
  };
  for (const ir::instruction& step : kernel.body) {
    if (!ir::has_effect(step.code) || static_cast<std::size_t>(step.parameter) != slot) continue;
    add({step.type, static_cast<std::int64_t>(step.immediate)});
    if (step.code == ir::opcode::yield && keeps_index(static_cast<reduction>(step.variant))) {
      add({scalar_type::int64, located_index_offset});
    }
  }
  return parts;
}

struct difference {
  std::string place;  ///< Such as "index (2, 5)".
  std::string first;
  std::string second;
};

/// The first part of an element in which two views of equal extents differ. NaN equals NaN.
/// `initialized` has a byte for each of `b`, zero where nothing was written, which is then passed
/// over.
inline std::optional<difference> first_difference(const host_argument& a, const host_argument& b,
                                                  const list<element_part>& parts,
                                                  const std::byte* initialized = nullptr) {
  const launch_range elements{a.view.rank, {}, a.view.extents};
  for (std::int64_t element = 0; element < elements.size(); ++element) {
    const per_axis indices = elements.indices_of(element);
    for (const auto [type, offset] : parts) {
      if (initialized != nullptr && initialized[b.view.offset_of(indices) + offset] == std::byte{0})
        continue;
      const std::uint64_t first = read_bits(a.memory + a.view.offset_of(indices) + offset, type);
      const std::uint64_t second = read_bits(b.memory + b.view.offset_of(indices) + offset, type);
      if (same_value(type, first, second)) continue;
      std::string place = text({"index ", index_text(indices, a.view.rank)});
      if (a.view.element_size != static_cast<std::int64_t>(size_of(type))) {
        append(place, {", byte ", offset});
      }
      return difference{place, value_text(type, first), value_text(type, second)};
    }
  }
  return std::nullopt;
}

}  // namespace berth::detail
