// Writes a group kernel for a device that gives each item a thread.
#pragma once

#include <berth/ir/groups.hpp>
#include <berth/target/emitter/grid.hpp>
#include <berth/target/emitter/group_limits.hpp>
#include <berth/target/emitter/item.hpp>

#include <cstdint>
#include <string>

namespace berth::detail {

/// Every thread runs the code between phases for itself. The grid has one group for each index of
/// the range, whose columns lie along dimension 0 and whose rows along dimension 1.
class group_emitter {
public:
  group_emitter(const ir::function& kernel, const dialect& language, source_writer& out)
      : kernel_(kernel),
        language_(language),
        spell_(language),
        item_(kernel, language, out),
        out_(out) {}

  BERTH_DETAIL_COLD void write() {
    // OpenCL allows these only in the kernel's outermost block.
    for (ir::value_id id = 0; id < count(); ++id) {
      const std::uint64_t cells = shared_cells_of(kernel_, kernel_[id]);
      if (cells == 0) continue;
      out_.line({language_.shared, language_.type(stored_type(kernel_[id].type)), " ",
                 array_name(id), "[", cells, "];"});
    }
    for (int axis = 0; axis < kernel_.rank; ++axis) {
      const std::size_t dimension = dimension_of(axis, kernel_.rank);
      const bool is_folded = kernel_.rank == max_rank && dimension == 2;
      define(text({"index", axis}), {"origin", axis, " + ", query(language_.group_id, dimension),
                                     !is_folded  ? ""
                                     : axis == 0 ? " / size1"
                                                 : " % size1"});
    }
    for (ir::value_id id = 0; id < count(); ++id) {
      id = write_for_group(id);
    }
  }

private:
  /// How many parts of a reduction one thread folds between two barriers.
  static constexpr std::int64_t folded_at_once = 16;

  [[nodiscard]] ir::value_id count() const {
    return static_cast<ir::value_id>(kernel_.body.size());
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string array_name(ir::value_id id) const {
    if (kernel_[id].code == ir::opcode::shared) return value_name(id);
    return text({"parts_", name_of(kernel_[id].type)});
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string query(const char* what, std::size_t dimension) const {
    return spell_.cast(scalar_type::int64, substitute(what, {dimension}));
  }

  BERTH_DETAIL_COLD void define(const std::string& name, text_pieces value) const {
    out_.line({"const ", language_.type(scalar_type::int64), " ", name, " = ", text(value), ";"});
  }

  /// Puts in the barrier that earlier accesses need, if they do.
  BERTH_DETAIL_COLD void settle() {
    if (is_unsettled_) out_.line({language_.barrier});
    is_unsettled_ = false;
  }

  [[nodiscard]] bool touches_memory(const ir::instruction& step) const {
    if (step.code == ir::opcode::get || step.code == ir::opcode::set)
      return kernel_[step.operand[0]].code == ir::opcode::shared;
    return ir::touches_view(step.code) || step.code == ir::opcode::shared_atomic ||
           step.code == ir::opcode::print;
  }

  /// Returns the last instruction that it has written.
  BERTH_DETAIL_COLD ir::value_id write_for_group(ir::value_id id) {
    const ir::instruction& step = kernel_[id];
    if (step.code == ir::opcode::phase) return write_phase(id);
    if (step.code == ir::opcode::reduce) {
      write_reduction(id);
    } else if (touches_memory(step)) {
      if (is_written_) settle();
      is_written_ = false;
      item_.write(id);
      // A slower thread must still find this value when a later phase overwrites it.
      is_unsettled_ = true;
    } else if (step.code != ir::opcode::shared) {
      if (step.code >= ir::opcode::when && step.code <= ir::opcode::end) settle();
      item_.write_in_turn(id);
    }
    return id;
  }

  /// A CPU driver would save indices from before a barrier for each item, and then not see that
  /// they are neighbours.
  BERTH_DETAIL_COLD void define_members() const {
    const int rank = kernel_.group.rank;
    for (int axis = 0; axis < rank; ++axis) {
      define(text({"member", axis}), {query(language_.local_id, dimension_of(axis, rank))});
    }
  }

  /// Returns the position of its end.
  BERTH_DETAIL_COLD ir::value_id write_phase(ir::value_id id) {
    settle();
    out_.open({"/* phase */"});
    define_members();
    for (int depth = 1; depth > 0;) {
      const ir::instruction& step = kernel_[++id];
      depth += (ir::opens_body(step.code) ? 1 : 0) - (ir::closes_body(step.code) ? 1 : 0);
      is_unsettled_ |= touches_memory(step);
      if (step.code == ir::opcode::shared_atomic) {
        write_atomic(id);
      } else {
        item_.write_in_turn(id);
      }
    }
    is_written_ = true;
    return id;
  }

  BERTH_DETAIL_COLD void write_atomic(ir::value_id id) const {
    const ir::instruction& step = kernel_[id];
    const auto operand = [&step](int which) { return value_name(step.operand[which]); };
    memory_emitter{kernel_, language_, out_}.update(
        step, value_name(id), shared_space(language_),
        text({operand(0), " + ", operand(step.operand_count - 1)}), operand(1),
        operand(step.operand_count - 2));
  }

  BERTH_DETAIL_COLD void write_reduction(ir::value_id id) {
    const ir::instruction& step = kernel_[id];
    const std::int64_t items = kernel_.group.size();
    const std::string parts = array_name(id);
    std::string member = query(language_.local_id, 0);
    if (kernel_.group.rank == 2) {
      append(member, {" + ", query(language_.local_id, 1), " * ", kernel_.group.columns});
    }
    out_.line({parts, "[", member, "] = ", value_name(step.operand[0]), ";"});
    std::int64_t left = items;
    do {
      const std::int64_t kept = divide_up(first_fold(2 * left), folded_at_once);
      out_.line({language_.barrier});
      out_.open({"if (", member, " < ", kept, ")"});
      define("member", {member});
      write_subtree(id, left, kept);
      // The result lies apart, since the next reduction may begin while slower threads read it.
      out_.line({parts, "[", kept == 1 ? text({items}) : "member", "] = part0;"});
      out_.close();
      left = kept;
    } while (left > 1);
    is_unsettled_ = true;
    settle();
    out_.line(
        {"const ", language_.type(step.type), " ", value_name(id), " = ", parts, "[", items, "];"});
  }

  /// Folds every `kept`-th of the `left` parts into part0. No other thread touches those, and the
  /// identity, which changes no bit, stands in for any that are missing.
  BERTH_DETAIL_COLD void write_subtree(ir::value_id id, std::int64_t left,
                                       std::int64_t kept) const {
    const scalar_type type = kernel_[id].type;
    const auto op = static_cast<reduction>(kernel_[id].variant);
    std::int64_t leaves = divide_up(left, kept);
    for (std::int64_t leaf = 0; leaf < leaves; ++leaf) {
      const std::string at = text({"member + ", leaf * kept});
      std::string part = text({array_name(id), "[", at, "]"});
      if ((leaf + 1) * kept > left) {
        part = text(
            {at, " < ", left, " ? ", part, " : ", spell_.constant(type, identity_bits(op, type))});
      }
      out_.line({language_.type(type), " part", leaf, " = ", part, ";"});
    }
    for (std::int64_t step = first_fold(leaves); step > 0; leaves = step, step /= 2) {
      for (std::int64_t leaf = 0; leaf + step < leaves; ++leaf) {
        const std::string own = text({"part", leaf});
        const std::string other = text({"part", leaf + step});
        out_.line(
            {own, " = ", spell_.operation(opcode_of(operation_of(op)), type, own, other), ";"});
      }
    }
  }

  const ir::function& kernel_;
  const dialect& language_;
  expressions spell_;
  item_emitter item_;
  source_writer& out_;

  bool is_unsettled_ = false;  ///< Memory has been touched since the last barrier.
  bool is_written_ = false;    ///< That was in a phase, so loads must wait too.
};

}  // namespace berth::detail
