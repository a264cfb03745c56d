// Checks that a function keeps the IR's rules, so that code generators need not.
#pragma once

#include <berth/core/error.hpp>
#include <berth/core/extent.hpp>
#include <berth/ir/evaluate.hpp>
#include <berth/ir/function.hpp>
#include <berth/ir/groups.hpp>

#include <cstddef>

namespace berth::detail {

class verifier {
public:
  explicit verifier(const ir::function& kernel) : kernel_(kernel), visible_(kernel.body.size()) {}

  void run() {
    require(kernel_.rank >= 1 && kernel_.rank <= max_rank, "the rank is not from 1 to 4");
    for (const ir::parameter& parameter : kernel_.parameters) {
      require(parameter.rank >= 0 && parameter.rank <= max_rank && parameter.element_size > 0 &&
                  parameter.type <= scalar_type::float64,
              "a parameter has no valid rank, type or size");
    }
    require(is_valid(kernel_.group), "its group has no valid rank or size");
    phase_rules phases{kernel_};
    for (at_ = 0; at_ < kernel_.body.size(); ++at_) {
      const ir::instruction& step = kernel_.body[at_];
      require(step.code <= last_opcode && step.type <= scalar_type::float64 &&
                  step.operand_count <= ir::max_operands,
              "its opcode, type or operand count is unknown");
      require(kernel_.has_groups() ? step.code != ir::opcode::yield : step.code <= ir::opcode::end,
              "its opcode is only for kernels with groups, or only for those without");
      check_scopes(step);
      require(has_right_types(step), "its operands, type or attributes do not fit its opcode");
      if (!kernel_.has_groups()) continue;
      const char* const mistake = phases.mistake_at(static_cast<ir::value_id>(at_));
      if (mistake != nullptr) require(false, text({"the kernel ", mistake}).c_str());
    }
    require(open_.empty(), "a body has no end");
  }

private:
  void require(bool holds, const char* problem) const {
    if (holds) return;
    fail(errc::invalid_kernel,
         {"the IR of kernel '", kernel_.name, "' is invalid at instruction ", at_, ": ", problem});
  }

  [[nodiscard]] bool is_inside(ir::opcode opener) const {
    return !open_.empty() && kernel_.body[open_.back()].code == opener;
  }

  void check_scopes(const ir::instruction& step) {
    const bool takes_variable = step.code == ir::opcode::get || step.code == ir::opcode::set ||
                                step.code == ir::opcode::shared_atomic ||
                                step.code == ir::opcode::reduce;
    for (int i = 0; i < step.operand_count; ++i) {
      const auto id = static_cast<std::size_t>(step.operand[i]);
      require(id < at_ && visible_[id] != 0, "an operand is not defined here");
      require(ir::declares(kernel_.body[id].code) == (takes_variable && i == 0),
              "a variable is used as a value, or a value as a variable");
    }
    require(step.code != ir::opcode::otherwise || is_inside(ir::opcode::when),
            "it follows no when");
    require(step.code != ir::opcode::exit_unless || is_inside(ir::opcode::repeat),
            "it stands in no repeat");
    require(step.code != ir::opcode::yield || open_.empty(), "it stands inside a body");
    if (ir::closes_body(step.code)) {
      require(!open_.empty(), "it ends no body");
      for (std::size_t id = open_.back(); id < at_; ++id) {
        visible_[id] = 0;
      }
      open_.pop_back();
    }
    if (ir::opens_body(step.code)) open_.push_back(at_);
    visible_[at_] = ir::has_value(step.code) ? 1 : 0;
  }

  /// Whether the operands from `first` on have exactly these types.
  [[nodiscard]] bool takes(const ir::instruction& step, const list<scalar_type>& types,
                           std::size_t first = 0) const {
    if (step.operand_count != first + types.size()) return false;
    for (std::size_t i = 0; i < types.size(); ++i) {
      if (kernel_[step.operand[first + i]].type != types[i]) return false;
    }
    return true;
  }

  /// Negative if the instruction names no parameter.
  [[nodiscard]] int rank_of(const ir::instruction& step) const {
    const bool exists = static_cast<std::size_t>(step.parameter) < kernel_.parameters.size();
    return exists ? kernel_.parameter_of(step).rank : -1;
  }

  static bool accepts(ir::opcode code, scalar_type type) {
    using enum ir::opcode;
    const bool is_bool = type == scalar_type::boolean;
    if (code >= floor && code <= sqrt) return is_real(type);
    if (code == remainder || code == shift_left || code == shift_right) return is_integer(type);
    if (code == invert || (code >= bit_and && code <= bit_xor)) return is_integer(type) || is_bool;
    return is_real(type) || is_integer(type) || (is_bool && code >= minimum);
  }

  /// Adds the further operand that some atomics have. Returns false if there is no such atomic.
  static bool add_expected(const ir::instruction& step, list<scalar_type>& types) {
    const auto kind = static_cast<atomic>(step.variant);
    if (kind == atomic::compare_exchange) types.push_back(step.type);
    return kind <= atomic::compare_exchange && size_of(step.type) >= 4;
  }

  static bool is_valid_reduction(const ir::instruction& step, reduction last) {
    const auto kind = static_cast<reduction>(step.variant);
    return kind <= last && accepts(opcode_of(operation_of(kind)), step.type);
  }

  [[nodiscard]] bool is_valid_access(const ir::instruction& step) const {
    const int rank = rank_of(step);
    if (rank < 1) return false;
    list<scalar_type> types;
    for (int axis = 0; axis < rank; ++axis) {
      types.push_back(scalar_type::int64);
    }
    if (step.code != ir::opcode::load) types.push_back(step.type);
    if (step.code == ir::opcode::atomic && !add_expected(step, types)) return false;
    const auto element_size = static_cast<std::uint64_t>(kernel_.parameter_of(step).element_size);
    return takes(step, types) && step.immediate < element_size &&
           size_of(step.type) <= element_size - step.immediate;
  }

  [[nodiscard]] bool is_valid_cell(const ir::instruction& step) const {
    if (step.operand_count == 0) return false;
    list<scalar_type> types{step.type};
    if (step.code != ir::opcode::get) types.push_back(step.type);
    if (step.code == ir::opcode::shared_atomic) {
      const bool is_shared = kernel_[step.operand[0]].code == ir::opcode::shared;
      if (!is_shared || !add_expected(step, types)) return false;
    }
    if (kernel_[step.operand[0]].immediate != 0) types.push_back(scalar_type::int64);
    return takes(step, types);
  }

  [[nodiscard]] bool has_right_types(const ir::instruction& step) const {
    using enum ir::opcode;
    constexpr scalar_type truth = scalar_type::boolean;
    constexpr scalar_type position = scalar_type::int64;
    const scalar_type own = step.type;
    const scalar_type first = step.operand_count > 0 ? kernel_[step.operand[0]].type : own;
    if (ir::is_unary(step.code)) return takes(step, {own}) && accepts(step.code, own);
    if (ir::is_binary(step.code)) {
      return takes(step, {first, first}) && accepts(step.code, first) &&
             own == (step.code >= equal ? truth : first);
    }
    if (ir::touches_view(step.code)) return is_valid_access(step);
    switch (step.code) {
      case constant: return takes(step, {}) && step.immediate == truncated(step.immediate, own);
      case scalar:
        return takes(step, {}) && rank_of(step) == 0 && kernel_.parameter_of(step).type == own;
      case index:
      case extent: {
        const int rank = step.code == index ? kernel_.rank : rank_of(step);
        return takes(step, {}) && own == position && rank > 0 && step.immediate < to_bits(rank);
      }
      case fma: return takes(step, {own, own, own}) && is_real(own);
      case select: return takes(step, {truth, own, own});
      case convert: return takes(step, {first}) && accepts(equal, first) && accepts(equal, own);
      case reinterpret:
        return takes(step, {first}) && size_of(first) == size_of(own) && own != truth;
      case get:
      case set:
      case shared_atomic: return is_valid_cell(step);
      case variable:
      case per_item: return takes(step, {own});
      case shared: return takes(step, {}) && step.immediate > 0;
      case item_index:
        return takes(step, {}) && own == position && step.immediate < to_bits(kernel_.group.rank);
      case reduce:
        return takes(step, {own}) && kernel_[step.operand[0]].code == per_item &&
               kernel_[step.operand[0]].immediate == 0 &&
               is_valid_reduction(step, reduction::maximum);
      case print:
        for (const ir::value_id printed : step.operands()) {
          if (!accepts(equal, kernel_[printed].type)) return false;
        }
        return step.immediate < kernel_.formats.size() &&
               gaps_in(kernel_.formats[step.immediate]) == step.operand_count;
      case yield:
        return takes(step, {own}) && rank_of(step) == 1 &&
               is_valid_reduction(step, reduction::argmax);
      case when:
      case exit_unless: return takes(step, {truth});
      case loop: return takes(step, {position, position}) && own == position;
      default: return takes(step, {});
    }
  }

  const ir::function& kernel_;
  list<char> visible_;
  list<std::size_t> open_;
  std::size_t at_ = 0;
};

}  // namespace berth::detail

namespace berth::ir {

/// Throws at the first instruction that breaks a rule. What a trace gives always passes.
inline void verify(const function& kernel) {
  detail::verifier{kernel}.run();
}

}  // namespace berth::ir
