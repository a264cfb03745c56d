// Reads a kernel back from its canonical text.
#pragma once

#include <berth/core/error.hpp>
#include <berth/ir/builder.hpp>
#include <berth/ir/print.hpp>
#include <berth/ir/verify.hpp>

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <system_error>

namespace berth::detail {

/// The enumerator from the first to `last` for which `name_of` gives the name.
template <class Enum>
std::optional<Enum> enumerator_named(std::string_view name, Enum last) {
  for (int number = 0; number <= static_cast<int>(last); ++number) {
    if (name_of(static_cast<Enum>(number)) == name) return static_cast<Enum>(number);
  }
  return std::nullopt;
}

class canonical_parser {
public:
  static constexpr std::size_t most_parameters = 4096;
  static constexpr std::int64_t most_element_bytes = 1 << 20;
  static constexpr std::uint64_t most_private_elements = 1 << 24;  ///< Of all arrays together.
  static constexpr int deepest = 256;

  /// Of formats, each as often as it is printed: all who read IR go through it that often.
  static constexpr std::size_t most_printed_bytes = 16 << 20;

  explicit canonical_parser(std::string_view words) : rest_(words) {}

  /// Throws `errc::invalid_kernel` unless it is the text of a kernel that passes `ir::verify`. The
  /// text has no name, and no positions of arguments.
  BERTH_DETAIL_COLD ir::function parse() && {
    require(word() == "rank", "it does not begin with a rank");
    kernel_.rank = number<int>();
    if (!has_ended_line_) kernel_.fast_math = has_last_word("fast_math");
    while (!rest_.empty()) {
      ++line_;
      has_ended_line_ = false;
      read_line(word());
      require(has_ended_line_, "it has too many words");
    }
    check_printed_bytes();
    ir::verify(kernel_);
    return std::move(kernel_);
  }

private:
  void require(bool holds, const char* problem) const {
    if (!holds) fail(errc::invalid_kernel, {"line ", line_, " of its IR is wrong: ", problem});
  }

  std::string_view word() {
    const std::size_t end = rest_.find_first_of(" \n");
    require(!has_ended_line_ && end != std::string_view::npos, "it ends too soon");
    const std::string_view taken = rest_.substr(0, end);
    has_ended_line_ = rest_[end] == '\n';
    rest_.remove_prefix(end + 1);
    return taken;
  }

  bool has_last_word(std::string_view wanted) {
    require(word() == wanted && has_ended_line_, "it has an unknown word");
    return true;
  }

  template <class Integer>
  Integer number(std::string_view prefix = {}) {
    std::string_view digits = word();
    require(digits.starts_with(prefix), "an operand has no %");
    digits.remove_prefix(prefix.size());
    Integer found{};
    const auto [end, failure] =
        std::from_chars(digits.data(), digits.data() + digits.size(), found);
    require(failure == std::errc{} && end == digits.data() + digits.size(), "a number is invalid");
    return found;
  }

  scalar_type type() {
    const std::optional<scalar_type> found = enumerator_named(word(), scalar_type::float64);
    require(found.has_value(), "a type is unknown");
    return found.value_or(scalar_type{});
  }

  void read_line(std::string_view first) {
    if (first == "group") {
      kernel_.group = {number<int>(), number<std::int64_t>(), number<std::int64_t>()};
    } else if (first == "parameter") {
      read_parameter();
    } else if (first == "format") {
      const auto length = number<std::size_t>();
      require(length < rest_.size() && rest_[length] == '\n', "a format has the wrong length");
      kernel_.formats.push_back(std::string{rest_.substr(0, length)});
      rest_.remove_prefix(length + 1);
      has_ended_line_ = true;
    } else {
      read_instruction(first);
    }
  }

  void read_parameter() {
    ir::parameter each;
    each.type = type();
    each.element_size = number<std::int64_t>();
    each.rank = number<int>();
    each.is_strided = !has_ended_line_ && has_last_word("strided");
    each.position = static_cast<int>(kernel_.parameters.size()) + 1;
    require(kernel_.parameters.size() < most_parameters, "there are more than 4,096 parameters");
    require(each.element_size <= most_element_bytes, "an element has more than 1 MiB");
    kernel_.parameters.push_back(each);
  }

  void read_instruction(std::string_view name) {
    const std::optional<ir::opcode> code = enumerator_named(name, last_opcode);
    require(code.has_value(), "its opcode is unknown");
    ir::instruction step{code.value_or(ir::opcode{}), type()};
    step.variant = number<std::uint8_t>();
    step.parameter = number<std::int32_t>();
    step.immediate = number<std::uint64_t>();
    while (!has_ended_line_) {
      require(step.operand_count < ir::max_operands, "it has more than 8 operands");
      step.operand[step.operand_count++] = number<ir::value_id>("%");
    }
    const bool may_name_parameter = ir::touches_view(step.code) || step.code == ir::opcode::yield ||
                                    step.code == ir::opcode::scalar ||
                                    step.code == ir::opcode::extent;
    require(may_name_parameter || step.parameter == -1, "it names a parameter, and needs none");
    if (ir::declares(step.code)) {
      require(step.immediate <= most_private_elements - private_elements_,
              "the arrays have more than 2^24 elements");
      private_elements_ += step.immediate;
    }
    depth_ += (ir::opens_body(step.code) ? 1 : 0) - (ir::closes_body(step.code) ? 1 : 0);
    require(depth_ <= deepest, "bodies nest more than 256 deep");
    require(kernel_.body.size() < builder::most_instructions,
            "there are more than 1,000,000 instructions");
    kernel_.body.push_back(step);
  }

  void check_printed_bytes() const {
    std::size_t bytes = 0;
    for (const ir::instruction& step : kernel_.body) {
      if (step.code != ir::opcode::print || step.immediate >= kernel_.formats.size()) continue;
      bytes += kernel_.formats[step.immediate].size();
      require(bytes <= most_printed_bytes, "the formats of its prints have more than 16 MiB");
    }
  }

  std::string_view rest_;
  ir::function kernel_;
  std::size_t line_ = 1;
  bool has_ended_line_ = false;
  std::uint64_t private_elements_ = 0;
  int depth_ = 0;
};

}  // namespace berth::detail
