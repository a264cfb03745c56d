// Runs a kernel's IR on the host, one item after another, with every index checked.
#pragma once

#include <berth/core/layout.hpp>
#include <berth/ir/describe.hpp>
#include <berth/ir/evaluate.hpp>
#include <berth/ir/function.hpp>

#include <cstdint>
#include <span>

namespace berth::detail {

/// One block of one reduction, for a type that is known only at run time.
class block_tree {
public:
  block_tree() = default;

  explicit block_tree(const ir::instruction& yield)
      : op_(static_cast<reduction>(yield.variant)), type_(yield.type), parameter_(yield.parameter) {
    reset();
  }

  void add(std::int64_t item, std::uint64_t bits) {
    merge(accumulators_[static_cast<std::size_t>(item % block_accumulators)], {bits, item});
  }

  void finish(std::span<const host_argument> arguments, std::int64_t block) {
    for (std::size_t step = block_accumulators / 2; step > 0; step /= 2) {
      for (std::size_t j = 0; j < step; ++j) {
        merge(accumulators_[j], accumulators_[j + step]);
      }
    }
    const host_argument& destination = arguments[static_cast<std::size_t>(parameter_)];
    std::byte* const result = destination.memory + destination.view.offset_of({block});
    write_bits(result, type_, accumulators_[0].value);
    if (keeps_index(op_)) {
      write_bits(result + located_index_offset, scalar_type::int64,
                 to_bits(accumulators_[0].index));
    }
    reset();
  }

private:
  using entry = located<std::uint64_t>;

  void reset() {
    for (entry& accumulator : accumulators_) {
      accumulator = {identity_bits(op_, type_), -1};
    }
  }

  void merge(entry& into, entry other) const {
    const std::uint64_t best =
        evaluate(opcode_of(operation_of(op_)), type_, into.value, other.value);
    const bool is_earlier = to_bits(other.index) < to_bits(into.index);
    if (same_value(type_, best, other.value) &&
        (is_earlier || !same_value(type_, best, into.value))) {
      into.index = other.index;
    }
    into.value = best;
  }

  reduction op_{};
  scalar_type type_{};
  int parameter_ = 0;
  entry accumulators_[block_accumulators]{};
};

/// `print` does nothing unless there is a printer.
class interpreter {
public:
  /// `values` has the bits of every instruction's value.
  using printer = void (*)(const ir::function& kernel, const ir::instruction& print,
                           const std::uint64_t* values);

  interpreter(const ir::function& kernel, std::span<const host_argument> arguments,
              printer print = nullptr)
      : kernel_(kernel),
        arguments_(arguments),
        print_(print),
        values_(kernel.body.size()),
        links_(values_.size()) {
    list<std::size_t> open;
    for (std::size_t at = 0; at < kernel.body.size(); ++at) {
      const ir::instruction& step = kernel.body[at];
      if (ir::closes_body(step.code)) {
        links_[at] = open.back();
        links_[open.back()] = at;
        open.pop_back();
      }
      if (ir::opens_body(step.code)) open.push_back(at);
      if (step.code == ir::opcode::exit_unless) links_[at] = open.back();
      if (step.code == ir::opcode::variable) {
        links_[at] = cells_.size();
        cells_.resize(cells_.size() + (step.immediate == 0 ? 1 : step.immediate));
      }
      if (step.code == ir::opcode::yield) {
        links_[at] = trees_.size();
        trees_.push_back(block_tree{step});
      }
    }
  }

  /// Is told of each access within a view, before it happens.
  struct watcher {
    void (*see)(void* context, std::int64_t item, const ir::instruction& access,
                const per_axis& indices) = nullptr;
    void* context = nullptr;
  };

  void watch(watcher given) { watcher_ = given; }

  /// Gives up, and returns false, once loops have gone round more than `most_rounds` times in all.
  bool run(const launch_range& range, std::int64_t most_rounds = highest<std::int64_t>) {
    rounds_left_ = most_rounds;
    const std::int64_t count = range.size();
    for (item_ = 0; item_ < count; ++item_) {
      indices_ = range.indices_of(item_);
      for (std::size_t at = 0; at < kernel_.body.size(); ++at) {
        if (kernel_.body[at].code < ir::opcode::when) {
          values_[at] = perform(at);
          continue;
        }
        at = branch(at);
        if (rounds_left_ < 0) return false;
      }
      if ((item_ + 1) % block_items != 0 && item_ + 1 != count) continue;
      for (block_tree& tree : trees_) {
        tree.finish(arguments_, item_ / block_items);
      }
    }
    return true;
  }

private:
  [[nodiscard]] std::uint64_t operand(const ir::instruction& step, int which) const {
    return values_[static_cast<std::size_t>(step.operand[which])];
  }

  [[nodiscard]] std::int64_t index_operand(const ir::instruction& step, int which) const {
    return from_bits<std::int64_t>(operand(step, which));
  }

  [[nodiscard]] const host_argument& argument(const ir::instruction& step) const {
    return arguments_[static_cast<std::size_t>(step.parameter)];
  }

  /// Returns the position after which the item goes on.
  std::size_t branch(std::size_t at) {
    const ir::instruction& step = kernel_.body[at];
    switch (step.code) {
      case ir::opcode::when: return operand(step, 0) != 0 ? at : links_[at];
      case ir::opcode::otherwise: return links_[at];
      case ir::opcode::exit_unless: return operand(step, 0) != 0 ? at : links_[links_[at]];
      case ir::opcode::loop:
        values_[at] = operand(step, 0);
        return index_operand(step, 0) < index_operand(step, 1) ? at : links_[at];
      case ir::opcode::end: break;
      default: return at;
    }
    const std::size_t head = links_[at];
    const ir::instruction& opener = kernel_.body[head];
    if (opener.code != ir::opcode::loop && opener.code != ir::opcode::repeat) return at;
    --rounds_left_;
    if (opener.code == ir::opcode::repeat) return head;
    return from_bits<std::int64_t>(++values_[head]) < index_operand(opener, 1) ? head : at;
  }

  std::uint64_t perform(std::size_t at) {
    const ir::instruction& step = kernel_.body[at];
    switch (step.code) {
      case ir::opcode::constant: return step.immediate;
      case ir::opcode::scalar: return argument(step).bits;
      case ir::opcode::index: return to_bits(indices_[step.immediate]);
      case ir::opcode::extent: return to_bits(argument(step).view.extents[step.immediate]);
      case ir::opcode::fma:
        return evaluate_fma(step.type, operand(step, 0), operand(step, 1), operand(step, 2));
      case ir::opcode::select: return operand(step, operand(step, 0) != 0 ? 1 : 2);
      case ir::opcode::convert:
        return evaluate_convert(step.type, kernel_[step.operand[0]].type, operand(step, 0));
      case ir::opcode::reinterpret: return operand(step, 0);
      case ir::opcode::load:
      case ir::opcode::load_or:
      case ir::opcode::store:
      case ir::opcode::atomic: return access(step);
      case ir::opcode::get: return cell(step, 1);
      case ir::opcode::set: return cell(step, 2) = operand(step, 1);
      case ir::opcode::variable:
        for (std::size_t i = 0; i == 0 || i < step.immediate; ++i) {
          cells_[links_[at] + i] = operand(step, 0);
        }
        return 0;
      case ir::opcode::yield: trees_[links_[at]].add(item_, operand(step, 0)); return 0;
      case ir::opcode::print:
        if (print_ != nullptr) print_(kernel_, step, values_.data());
        return 0;
      default:
        return evaluate(step.code, kernel_[step.operand[0]].type, operand(step, 0),
                        operand(step, step.operand_count - 1));
    }
  }

  std::uint64_t& cell(const ir::instruction& step, int index_at) {
    const std::size_t first = links_[static_cast<std::size_t>(step.operand[0])];
    const std::uint64_t length = kernel_[step.operand[0]].immediate;
    if (length == 0) return cells_[first];
    if (operand(step, index_at) >= length) {
      fail_outside_array(static_cast<std::int64_t>(length), index_text(indices_, kernel_.rank),
                         index_operand(step, index_at));
    }
    return cells_[first + operand(step, index_at)];
  }

  std::uint64_t access(const ir::instruction& step) {
    const host_argument& target = argument(step);
    const int rank = target.view.rank;
    per_axis indices{};
    for (int axis = 0; axis < rank; ++axis) {
      indices[static_cast<std::size_t>(axis)] = index_operand(step, axis);
    }
    if (!target.view.contains(indices)) {
      if (step.code == ir::opcode::load_or) return operand(step, rank);
      fail_outside(argument_text(kernel_.parameter_of(step).position, target.label), target.view,
                   index_text(indices_, kernel_.rank),
                   ir::has_effect(step.code) ? "writes" : "reads", indices);
    }
    if (watcher_.see != nullptr) watcher_.see(watcher_.context, item_, step, indices);
    std::byte* const found = target.memory + target.view.offset_of(indices) + step.immediate;
    const std::uint64_t old = read_bits(found, step.type);
    if (ir::has_effect(step.code)) write_bits(found, step.type, stored(step, rank, old));
    return old;
  }

  [[nodiscard]] std::uint64_t stored(const ir::instruction& step, int rank,
                                     std::uint64_t old) const {
    const std::uint64_t given = operand(step, rank);
    if (step.code == ir::opcode::store) return given;
    switch (static_cast<atomic>(step.variant)) {
      case atomic::add: return evaluate(ir::opcode::add, step.type, old, given);
      case atomic::minimum: return evaluate(ir::opcode::minimum, step.type, old, given);
      case atomic::maximum: return evaluate(ir::opcode::maximum, step.type, old, given);
      case atomic::exchange: return given;
      case atomic::compare_exchange: break;
    }
    return old == operand(step, rank + 1) ? given : old;
  }

  const ir::function& kernel_;
  std::span<const host_argument> arguments_;
  printer print_;
  watcher watcher_;
  list<std::uint64_t> values_;

  /// The other end of a body, a variable's first cell, or a yield's tree.
  list<std::size_t> links_;
  list<std::uint64_t> cells_;
  list<block_tree> trees_;
  per_axis indices_{};
  std::int64_t item_ = 0;
  std::int64_t rounds_left_ = 0;
};

}  // namespace berth::detail
