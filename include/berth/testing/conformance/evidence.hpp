// How a rung ends early, and how a difference in memory is put into words.
#pragma once

#include <berth/core/layout.hpp>
#include <berth/core/text.hpp>
#include <berth/ir/evaluate.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace berth::detail::conformance {

// Neither is a berth::error, so that a rung that waits for a device's error cannot catch one.

struct flaw {
  std::string evidence;
};

struct skip {
  std::string reason;
};

BERTH_DETAIL_COLD inline void expect(bool holds, text_pieces evidence) {
  if (!holds) throw flaw{text(evidence)};
}

BERTH_DETAIL_COLD inline void skip_unless(bool applies, const char* reason) {
  if (!applies) throw skip{reason};
}

using bytes = std::vector<std::byte>;

inline std::string_view characters(const bytes& image) {
  return {reinterpret_cast<const char*>(image.data()), image.size()};
}

/// Repeatable random bits: the high halves of two steps of a linear congruential generator.
class noise {
public:
  explicit noise(std::uint64_t seed) : state_(seed * 0x9e37'79b9'7f4a'7c15 + 1) {}

  std::uint64_t next() {
    const std::uint64_t high = advance() >> 32;
    return high << 32 | advance() >> 32;
  }

  std::size_t below(std::size_t end) { return static_cast<std::size_t>(next() % end); }

  [[gnu::noinline]] bytes take(std::size_t count) {
    bytes made(count + 8);
    for (std::size_t at = 0; at < count; at += 8) {
      const std::uint64_t bits = next();
      std::memcpy(made.data() + at, &bits, 8);
    }
    made.resize(count);
    return made;
  }

private:
  std::uint64_t advance() {
    return state_ = state_ * 6'364'136'223'846'793'005 + 1'442'695'040'888'963'407;
  }

  std::uint64_t state_;
};

inline layout byte_range(std::size_t offset, std::size_t count) {
  return {1, 1, static_cast<std::int64_t>(offset), {static_cast<std::int64_t>(count)}, {1}};
}

inline per_axis indices_in(const layout& view, std::int64_t element) {
  return launch_range{view.rank, {}, view.extents}.indices_of(element);
}

/// A block of memory in which only one view was to change. The rest of it is the guard.
struct block_history {
  const bytes& before;
  const bytes& expected;
  const bytes& found;
  layout view;
  scalar_type type = scalar_type::uint8;  ///< uint8 for a struct.

  /// Empty if the block is as expected.
  [[nodiscard]] std::string difference() const {
    if (found == expected) return {};
    std::string evidence = guard_difference();
    const std::string inside = element_difference();
    if (!inside.empty()) append_listed(evidence, {inside}, "; ");
    return evidence.empty() ? evidence : evidence + displacement();
  }

  [[nodiscard]] std::string guard_difference() const {
    bytes mended = found;
    if (view.size() > 0) copy_elements(expected.data(), view, mended.data(), view);
    if (mended == expected) return {};
    std::int64_t first = -1;
    std::int64_t count = 0;
    for (std::size_t at = 0; at < mended.size(); ++at) {
      if (mended[at] != expected[at] && count++ == 0) first = static_cast<std::int64_t>(at);
    }
    const byte_span span = view.size() > 0 ? bounds_of(view) : byte_span{view.offset, view.offset};
    const char* const where = first < span.begin  ? "before the start"
                              : first >= span.end ? "past the end"
                                                  : "between the elements";
    return text({"guard memory ", where, " was overwritten (", count, " bytes from byte ", first,
                 ", where the view is bytes ", span.begin, " to ", span.end, ")"});
  }

private:
  [[nodiscard]] bool is_struct() const {
    return view.element_size != static_cast<std::int64_t>(size_of(type));
  }

  [[nodiscard]] bool agree(const bytes& a, const bytes& b, std::int64_t element) const {
    const std::int64_t at = view.offset_of(indices_in(view, element));
    if (is_real(type)) {
      return same_value(type, read_bits(a.data() + at, type), read_bits(b.data() + at, type));
    }
    const auto size = static_cast<std::size_t>(view.element_size);
    return std::memcmp(a.data() + at, b.data() + at, size) == 0;
  }

  [[nodiscard]] std::string value_in(const bytes& image, std::int64_t element) const {
    const std::byte* const at = image.data() + view.offset_of(indices_in(view, element));
    if (!is_struct()) {
      // As a byte, a bool shows what else it holds.
      const scalar_type shown = type == scalar_type::boolean ? scalar_type::uint8 : type;
      return value_text(shown, read_bits(at, shown));
    }
    std::string listed;
    for (std::int64_t next = 0; next < view.element_size; ++next) {
      append_listed(listed, {static_cast<int>(at[next])}, " ");
    }
    return text({"the bytes ", listed});
  }

  [[nodiscard]] std::string element_difference() const {
    const std::int64_t size = view.size();
    std::int64_t first = -1;
    std::int64_t count = 0;
    bool is_rest_untouched = true;
    for (std::int64_t element = 0; element < size; ++element) {
      if (!agree(found, expected, element) && count++ == 0) first = element;
      if (count > 0) is_rest_untouched &= agree(found, before, element);
    }
    if (count == 0) return {};
    const char* const unit = view.element_size == 1 ? "byte" : "element";
    if (is_rest_untouched && first == 0) return text({"no ", unit, " was written"});
    if (is_rest_untouched) {
      return text({"the last ", size - first, " of ", size, " ", unit, "s were never written"});
    }
    const char* const remark = agree(found, before, first)      ? ", as it was before"
                               : agree(expected, before, first) ? ", and was not to change"
                                                                : "";
    return text({unit, " ", index_text(indices_in(view, first), view.rank), " is ",
                 value_in(found, first), " and not ", value_in(expected, first), remark, " (",
                 count, " of ", size, " are wrong)"});
  }

  /// Says so if the right bytes are in the wrong place.
  [[nodiscard]] std::string displacement() const {
    const std::int64_t length = view.size() * view.element_size;
    if (length < 8 || !is_contiguous(view)) return {};
    const std::string_view wanted =
        characters(expected).substr(to_bits(view.offset), to_bits(length));
    const std::size_t at = characters(found).find(wanted);
    if (at == std::string_view::npos || at == to_bits(view.offset)) return {};
    return text({". The expected data is at byte ", at, " instead of ", view.offset,
                 at == 0 ? ", as if the offset were ignored" : ""});
  }
};

}  // namespace berth::detail::conformance
