// Checks that a program's parts fit each other, so that loading can rely on it.
#pragma once

#include <berth/core/extent.hpp>
#include <berth/ir/usage.hpp>
#include <berth/program/backend/views.hpp>
#include <berth/program/schedule.hpp>

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::compiled {

class program_checker {
public:
  explicit program_checker(const program& code) : code_(code) {}

  BERTH_DETAIL_COLD void run() {
    for (const graph::global& each : code_.globals) {
      place_ = text({"the global '", each.name, "'"});
      check({each.type, each.ordinal});
      require(!each.data ||
                  (each.data->type() == each.type.element && each.data->size() == each.type.size()),
              "its data has another type");
    }
    for (const kernel& each : code_.kernels) {
      place_ = text({"the kernel '", each.code.name, "'"});
      uses_.push_back(usage_of(each.code));
      for (const entry& found : each.entries) {
        require(is_index(found.unit, code_.units), "its code is missing");
      }
    }
    for (const function& each : code_.functions) {
      check(each);
    }
  }

private:
  static constexpr std::size_t most_product_terms = 4096;

  void require(bool holds, const char* problem) const {
    if (!holds) fail(errc::bad_file, {"in ", place_, ", ", problem});
  }

  static bool is_index(int at, const auto& all) { return at >= 0 && at < std::ssize(all); }

  void check(const dimension& size) const {
    for (const dimension::term& part : size.terms()) {
      for (const dimension::unknown& each : part.unknowns) {
        require(unknowns_.contains(each), "no argument gives one of the sizes");
      }
    }
  }

  void check(const shape& sizes) const {
    for (const dimension& size : sizes) {
      check(size);
    }
  }

  /// They will be multiplied out.
  void check_extents(const shape& extents) const {
    std::size_t terms = 1;
    for (const dimension& size : extents) {
      check(size);
      if (size != 0) terms *= size.terms().size();
      require(terms <= most_product_terms, "a shape has more than 4,096 terms");
    }
  }

  void check(const placed_type& each) const {
    check_extents(each.type.shape);
    require(each.ordinal >= 0 && each.type.rank() <= max_rank, "a rank or an ordinal is invalid");
    for (const dimension& size : each.type.shape) {
      require(size.most() >= 0, "an extent is negative");
    }
  }

  /// None may depend on another.
  void admit(const std::vector<quotient>& quotients) {
    for (const quotient& each : quotients) {
      check(each.value.size);
      require(each.unknown.as_unknown() != nullptr && each.value.step > 0, "a quotient is invalid");
    }
    for (const quotient& each : quotients) {
      unknowns_.insert(*each.unknown.as_unknown());
    }
  }

  void check(const function& whole) {
    place_ = text({"the function '", whole.name, "'"});
    unknowns_.clear();
    for (const placed_type& each : whole.parameters) {
      for (const dimension& size : each.type.shape) {
        if (size.as_unknown() != nullptr) unknowns_.insert(*size.as_unknown());
      }
    }
    for (const std::vector<placed_type>* ends : {&whole.parameters, &whole.results}) {
      for (const placed_type& each : *ends) {
        check(each);
      }
    }
    check(whole.not_negative);
    admit(whole.quotients);
    std::set<std::pair<role, int>> ends;
    for (const storage& block : whole.storage) {
      check(block, whole);
      require(block.role > role::result || ends.insert({block.role, block.index}).second,
              "an argument or a result has two storages");
    }
    require(ends.size() == whole.parameters.size() + whole.results.size(),
            "an argument or a result has no storage");
    // All of a long name, for each of many steps, would take the square of the file's size.
    const std::string name = whole.name.substr(0, 200);
    for (std::size_t at = 0; at < whole.steps.size(); ++at) {
      place_ = text({"step ", at, " of the function '", name, "'"});
      check(whole.steps[at], whole);
      require(to_bits(whole.steps[at].replaces) < whole.steps.size() - at,
              "it replaces steps that are not there");
    }
  }

  void check(const storage& block, const function& whole) const {
    check(block.bytes);
    require(block.ordinal >= 0 && block.bytes.most() >= 0, "a storage is invalid");
    require((block.role == role::constant) == (block.data != nullptr), "a constant has no data");
    const auto must_hold = [&](const auto& all) {
      require(is_index(block.index, all), "a storage stands for nothing");
      const auto& owner = all.data()[block.index];
      require(owner.ordinal == block.ordinal &&
                  owner.type.size() * size_of(owner.type.element) == block.bytes,
              "a storage has the wrong size or device");
    };
    if (block.role == role::argument) must_hold(whole.parameters);
    if (block.role == role::result) must_hold(whole.results);
    if (block.role == role::global) must_hold(code_.globals);
    require(!block.data || block.bytes == block.data->bytes().size(),
            "a constant has the wrong size");
  }

  /// Whether a view with unknown sizes stays within its storage shows only in a call.
  void check(const operand& value, const function& whole) const {
    if (is_scalar(value)) return check(value.size);
    require(is_index(value.storage, whole.storage), "a view has no storage");
    require(!value.extents.empty() && std::ssize(value.extents) <= max_rank &&
                value.extents.size() == value.strides.size(),
            "a view has an invalid rank");
    check(value.offset);
    check_extents(value.extents);
    check(value.strides);
    dimension last = value.offset;
    bool is_plain = value.offset.is_fixed();
    for (std::size_t axis = 0; axis < value.extents.size(); ++axis) {
      is_plain &= value.extents[axis].is_fixed() && value.strides[axis].is_fixed() &&
                  value.extents[axis] != 0;
      if (!is_plain) return;
      require(value.extents[axis].most() > 0 && value.strides[axis].most() >= 0,
              "a view has a negative size");
      last = last + (value.extents[axis] - 1) * value.strides[axis];
    }
    const std::int64_t room = whole.storage.data()[value.storage].bytes.most();
    require(value.offset.most() >= 0 && ((last + 1) * size_of(value.element)).most() <= room,
            "a view leaves its storage");
  }

  void check_written(const operand& view, const function& whole) const {
    require(!is_scalar(view), "it writes a scalar");
    const storage& block = whole.storage.data()[view.storage];
    const bool is_state = block.role == role::global && code_.globals.data()[block.index].is_state;
    require(is_state || block.role == role::result || block.role == role::temporary,
            "it writes what may only be read");
  }

  void check(const step& each, const function& whole) const {
    const std::vector<operand>& operands = each.operands;
    require(each.ordinal >= 0, "its ordinal is negative");
    for (const operand& value : operands) {
      check(value, whole);
      require(is_scalar(value) || each.action == action::copy ||
                  whole.storage.data()[value.storage].ordinal == each.ordinal,
              "a view is on another device");
    }
    if (each.action == action::launch) return check_launch(each, whole);
    if (each.action == action::offer) {
      require(operands.size() >= 2 && std::none_of(operands.begin(), operands.end(), is_scalar),
              "it has the wrong operands");
      return check_written(operands.back(), whole);
    }
    const bool fills = each.action == action::fill;
    require(operands.size() == 2 && !is_scalar(operands[0]) && is_scalar(operands[1]) == fills &&
                operands[0].element == operands[1].element &&
                (fills ? is_contiguous(operands[0]) : operands[0].extents == operands[1].extents),
            "it has the wrong operands");
    check_written(operands[fills ? 0 : 1], whole);
  }

  void check_launch(const step& each, const function& whole) const {
    require(is_index(each.kernel, code_.kernels), "its kernel is missing");
    const ir::function& kernel = code_.kernels.data()[each.kernel].code;
    require(
        std::ssize(each.range) == kernel.rank && each.operands.size() == kernel.parameters.size(),
        "it does not fit its kernel");
    for (const range_axis& axis : each.range) {
      check(axis.size);
      require(axis.step > 0, "its range has an invalid step");
    }
    for (std::size_t slot = 0; slot < each.operands.size(); ++slot) {
      const operand& given = each.operands[slot];
      const ir::parameter& wanted = kernel.parameters[slot];
      require(std::ssize(given.extents) == wanted.rank &&
                  to_bits(wanted.element_size) == size_of(given.element) &&
                  (wanted.rank == 0 || wanted.is_strided || is_contiguous(given)),
              "an operand does not fit its parameter");
      if (uses_.data()[each.kernel][slot].is_written) check_written(given, whole);
    }
  }

  const program& code_;
  std::vector<list<parameter_usage>> uses_;
  std::set<dimension::unknown> unknowns_;
  std::string place_;
};

/// Throws `errc::bad_file` at the first part that does not fit. What `compile` gives always passes.
inline void check(const program& code) {
  program_checker{code}.run();
}

}  // namespace berth::detail::compiled
