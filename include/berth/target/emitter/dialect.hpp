// What differs between the C-like languages that the emitter writes.
#pragma once

#include <berth/core/element.hpp>
#include <berth/core/text.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace berth::detail {

/// Members with `$0`, `$1`, ... are patterns for `substitute`.
struct dialect {
  /// In the order of scalar_type. half and bfloat16 are 16-bit unsigned integers.
  const char* types[13];

  // Lines before the kernel, each for the kernels that need it.
  const char* forbid_contraction;
  const char* enable_float64;
  const char* enable_int64_atomics;
  const char* define_functions;

  const char* entry;   ///< What stands before the kernel's name.
  const char* global;  ///< Qualifies what a pointer to a buffer points to.
  const char* shared;  ///< Qualifies an array that the items of a group share.
  const char* barrier;

  // Dimension $0 of the grid.
  const char* group_id;
  const char* group_size;
  const char* local_id;

  const char* bit_cast;  ///< $1 as type $0.

  // The function $0 of <math.h>, with the arguments $1.
  const char* float_function;
  const char* double_function;

  // Type $0, which is $1 bytes long, at the byte pointer $2, which may alias any type.
  const char* load_bytes;
  const char* store_bytes;  ///< $3 is the value.

  /// For integers of 32 and 64 bits, in the order of detail::atomic. $0 is the pointer, $1 the
  /// operand and $2 the expected value. Where one is null, compare_exchange stands in for it.
  const char* atomics[2][5];

  // printf conversions.
  const char* print_int64;
  const char* print_uint64;
  const char* print_double;

  /// An atomic sum of the real number $1 at the pointer $0 to its bits, if the device has an exact
  /// one. It gives the old value.
  const char* real_atomic_add = nullptr;

  /// What a loop of compare-and-swap first expects at the volatile pointer $0.
  const char* first_guess = "*$0";

  /// Follows a pointer to elements that nothing writes while the kernel runs.
  const char* unaliased = "";

  [[nodiscard]] constexpr const char* type(scalar_type of) const {
    return types[static_cast<int>(of)];
  }
};

BERTH_DETAIL_COLD inline std::string substitute(std::string_view pattern, text_pieces arguments) {
  std::string out;
  while (pattern.find('$') != std::string_view::npos) {
    append(out, {take_until(pattern, '$'), arguments.begin()[pattern.front() - '0']});
    pattern.remove_prefix(1);
  }
  append(out, {pattern});
  return out;
}

/// Source text that is indented by its braces.
class source_writer {
public:
  BERTH_DETAIL_COLD void line(text_pieces pieces) {
    // Deeper indentation would make the size of the text quadratic.
    text_.append(2 * (depth_ < 32 ? depth_ : 32), ' ');
    append(text_, pieces);
    append(text_, {"\n"});
  }

  /// Writes the pieces and an opening brace.
  BERTH_DETAIL_COLD void open(text_pieces pieces) {
    line({text(pieces), " {"});
    ++depth_;
  }

  /// Ends one block and begins the next, as in "} else {".
  BERTH_DETAIL_COLD void reopen(text_pieces pieces) {
    --depth_;
    open({"} ", text(pieces)});
  }

  BERTH_DETAIL_COLD void close(text_pieces tail = {}) {
    --depth_;
    line({"}", text(tail)});
  }

  [[nodiscard]] const std::string& source() const { return text_; }

private:
  std::string text_;
  std::size_t depth_ = 0;
};

}  // namespace berth::detail
