// Writes the loops that take a kernel through the items from `begin` to `end`.
#pragma once

#include <berth/target/c/lane_item.hpp>
#include <berth/target/emitter/reduction.hpp>

#include <cstddef>
#include <string>

namespace berth::detail {

/// Its statements use the words of the launch by the names that `entry_word` gives them.
class walk_emitter {
public:
  /// `shapes` is null for one item at a time.
  walk_emitter(const ir::function& kernel, const dialect& language, const lane_shapes* shapes,
               source_writer& out)
      : kernel_(kernel), language_(language), shapes_(shapes), last_(kernel.rank - 1), out_(out) {}

  BERTH_DETAIL_COLD void write() const {
    out_.line({"if (begin >= end) return;"});
    out_.line({"i64 at", last_, " = begin;"});
    for (int axis = last_; axis > 0; --axis) {
      out_.line({substitute("i64 at$1 = at$0 / size$0; at$0 -= at$1 * size$0;", {axis, axis - 1})});
    }
    if (!reduces(kernel_)) return write_rows("end");

    for_each_yield(&reduction_emitter::declare);
    out_.open({"while (begin < end)"});
    out_.line({"const i64 block = (i64)((u64)begin / ", block_items, ");"});
    out_.line(
        {substitute("const i64 block_end = end - begin > $0 ? begin + $0 : end;", {block_items})});
    for_each_accumulator(block_accumulators, &reduction_emitter::reset);
    write_rows("block_end");
    // With a constant count, a compiler folds whole registers.
    for (int step = block_accumulators / 2; step > 0; step /= 2) {
      out_.open({});
      out_.line({"const int step = ", step, ";"});
      for_each_accumulator(step, &reduction_emitter::fold);
      out_.close();
    }
    for_each_yield(&reduction_emitter::finish);
    out_.close();
  }

private:
  using reduction_step = void (reduction_emitter::*)() const;

  /// A second copy of it, unrolled or without masks, is not worth the time to compile.
  [[nodiscard]] bool is_long() const { return kernel_.body.size() > 160; }

  BERTH_DETAIL_COLD void for_each_yield(reduction_step part) const {
    for (ir::value_id id = 0; id < static_cast<ir::value_id>(kernel_.body.size()); ++id) {
      if (kernel_[id].code != ir::opcode::yield) continue;
      (reduction_emitter{kernel_, id, language_, out_}.*part)();
    }
  }

  BERTH_DETAIL_COLD void for_each_accumulator(int count, reduction_step part) const {
    out_.open({"for (int lane = 0; lane < ", count, "; ++lane)"});
    for_each_yield(part);
    out_.close();
  }

  /// Moves `begin` up to `stop`, and at0, at1, ... with it.
  BERTH_DETAIL_COLD void write_rows(const char* stop) const {
    if (last_ == 0) {
      out_.line({"const i64 row_end = ", stop, ", row_start = 0;"});
    } else {
      out_.open({"while (begin < ", stop, ")"});
      out_.line({"const i64 row_start = begin - at", last_, ";"});
      out_.line(
          {substitute("const i64 row_end = $0 - row_start < size$1 ? $0 : row_start + size$1;",
                      {stop, last_})});
    }
    for (int axis = 0; axis < last_; ++axis) {
      out_.line({substitute("const i64 index$0 = origin$0 + at$0;", {axis})});
    }
    if (shapes_ != nullptr && shapes_->spreads_items()) {
      write_lanes();
    } else {
      write_items();
    }
    out_.line({"begin = row_end;"});
    if (last_ == 0) return;
    out_.line({"at", last_, " = row_end - row_start;"});
    for (int axis = last_; axis > 0; --axis) {
      out_.line({substitute("if (at$0 == size$0) at$0 = 0, ++at$1;", {axis, axis - 1})});
    }
    out_.close();
  }

  BERTH_DETAIL_COLD void write_items() const {
    if (!is_long() && shapes_ == nullptr) out_.line({"TWO_AT_A_TIME"});
    out_.open({"for (i64 item = begin; item < row_end; ++item)"});
    out_.line({substitute("const i64 index$0 = origin$0 + (item - row_start);", {last_})});
    if (reduces(kernel_)) {
      out_.line({"const i64 lane = item & ", block_accumulators - 1, ", first = item - lane;"});
    }
    if (shapes_ != nullptr) {
      lane_emitter{kernel_, *shapes_, out_}.write({});
    } else {
      item_emitter{kernel_, language_, out_}.write();
    }
    out_.close();
  }

  /// In a reduction an item's lane decides its accumulator, so a row may start in any lane.
  BERTH_DETAIL_COLD void write_lanes() const {
    const bool is_aligned = reduces(kernel_);
    const std::string index =
        substitute("const i64 index$0 = (i64)((u64)origin$0 + (u64)(lead - row_start));", {last_});
    out_.open({"for (i64 lead = begin", is_aligned ? " & -LANES" : "",
               "; lead < row_end; lead += LANES)"});
    if (!is_long()) {
      out_.open({is_aligned ? "if (lead >= begin)" : ""});
      out_.open({"for (; lead <= row_end - LANES; lead += LANES)"});
      out_.line({index});
      lane_emitter{kernel_, *shapes_, out_}.write({});
      out_.close();
      out_.line({"if (lead == row_end) break;"});
      out_.close();
    }
    out_.line({index});
    out_.line({"const i32 left = row_end - lead < LANES ? (i32)(row_end - lead) : LANES;"});
    registers inside = each(scalar_type::boolean, {"(ramp32(0, 1, $3) < left)"});
    if (is_aligned) {
      out_.line({"const i32 skipped = lead < begin ? (i32)(begin - lead) : 0;"});
      inside = each({"$0 & (ramp32(0, 1, $3) >= skipped)"}, inside);
    }
    lane_emitter{kernel_, *shapes_, out_}.write(
        lane_expressions{out_}.declare(scalar_type::boolean, "inside", inside));
    out_.close();
  }

  const ir::function& kernel_;
  const dialect& language_;
  const lane_shapes* shapes_;
  int last_;
  source_writer& out_;
};

}  // namespace berth::detail
