// Writes an entry point for a GPU, where neighbouring threads must touch neighbouring bytes.
#pragma once

#include <berth/ir/function.hpp>
#include <berth/target/emitter/dialect.hpp>
#include <berth/target/emitter/entry.hpp>
#include <berth/target/emitter/grid.hpp>
#include <berth/target/emitter/item.hpp>
#include <berth/target/emitter/reduction.hpp>
#include <berth/target/emitter/wide.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace berth::detail {

/// How a kernel's items are dealt out, on which its source and its launches agree.
struct gpu_shape {
  std::int64_t threads;  ///< In a group: at most so many if the items are independent.
  std::int64_t width;    ///< How many items along the last axis one thread runs.
};

/// The name holds the shape, so a stored binary cannot be launched with another one.
BERTH_DETAIL_COLD inline std::string with_shape(std::string_view stem, gpu_shape shape) {
  return text({stem, "_", shape.threads, "x", shape.width});
}

BERTH_DETAIL_COLD inline std::string gpu_entry_name(const ir::function& kernel, gpu_shape shape) {
  return kernel.has_groups() ? entry_name(kernel) : with_shape(entry_name(kernel), shape);
}

/// For kernels without groups of their own.
class gpu_emitter {
public:
  gpu_emitter(const ir::function& kernel, const dialect& language, std::int64_t threads)
      : kernel_(kernel),
        language_(language),
        index_type_(language.type(scalar_type::int64)),
        last_(kernel.rank - 1),
        plan_(kernel),
        shape_{threads, plan_.width()},
        wide_(kernel, plan_, language, out_),
        narrow_item_(without_yields(kernel)),
        wide_item_(without_yields(plan_.without_accesses())) {}

  [[nodiscard]] BERTH_DETAIL_COLD std::string emit() && {
    out_.open({language_.entry, gpu_entry_name(kernel_, shape_), "(", parameters(), ")"});
    if (reduces(kernel_)) {
      write_block();
    } else {
      write_grid();
    }
    out_.close();
    return out_.source();
  }

private:
  /// What an item yields is then the value of that instruction.
  BERTH_DETAIL_COLD static ir::function without_yields(ir::function kernel) {
    for (ir::instruction& step : kernel.body) {
      if (step.code != ir::opcode::yield) continue;
      step = {ir::opcode::variable, step.type, 0, 1, -1, 0, {step.operand[0]}};
    }
    return kernel;
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string parameters() const {
    std::string all;
    for (const entry_word& word : entry_words(kernel_)) {
      const bool is_pointer = word.holds == entry_word::role::memory;
      append_listed(all,
                    {"\n    ", is_pointer ? language_.type(scalar_type::uint8) : index_type_,
                     is_pointer ? "* " : " ", word.name()},
                    ",");
    }
    return all;
  }

  BERTH_DETAIL_COLD void define(text_pieces name, text_pieces value) {
    out_.line({"const ", index_type_, " ", text(name), " = ", text(value), ";"});
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string query(const char* what, std::size_t dimension) const {
    return text({"(", index_type_, ")", substitute(what, {dimension})});
  }

  template <class Write>
  void for_each_yield(const Write& write) {
    for (ir::value_id id = 0; id < static_cast<ir::value_id>(kernel_.body.size()); ++id) {
      if (kernel_[id].code == ir::opcode::yield) write(id);
    }
  }

  BERTH_DETAIL_COLD void for_each_result(void (reduction_emitter::*write)() const) {
    for_each_yield([&](auto id) { (reduction_emitter{kernel_, id, language_, out_}.*write)(); });
  }

  /// Runs the item that lies at0, at1, ... from the origin, and `further` along the last axis.
  BERTH_DETAIL_COLD void write_item(const ir::function& item, const char* further) {
    for (int axis = 0; axis <= last_; ++axis) {
      define({"index", axis}, {"origin", axis, " + at", axis, axis == last_ ? further : ""});
    }
    item_emitter{item, language_, out_}.write();
    for_each_yield([&](ir::value_id id) {
      out_.line({"staged", id, "[slot", further, "] = ", value_name(id), ";"});
    });
  }

  BERTH_DETAIL_COLD void write_wide_items() {
    wide_.load();
    out_.line({"#pragma unroll"});
    out_.open({"for (int part = 0; part < ", shape_.width, "; ++part)"});
    wide_.unpack();
    write_item(wide_item_, " + part");
    wide_.pack();
    out_.close();
    wide_.store();
  }

  BERTH_DETAIL_COLD void write_grid() {
    for (int axis = 0; axis < last_; ++axis) {
      const std::size_t dimension = dimension_of(axis, kernel_.rank);
      const std::string group = query(language_.group_id, dimension);
      if (kernel_.rank == max_rank && dimension == 2) {
        define({"at", axis}, {group, axis == 0 ? " / size1" : " % size1"});
        continue;
      }
      define({"at", axis}, {group, " * ", query(language_.group_size, dimension), " + ",
                            query(language_.local_id, dimension)});
      out_.line({"if (at", axis, " >= size", axis, ") return;"});
    }
    define({"member"}, {query(language_.local_id, 0)});
    define({"members"}, {query(language_.group_size, 0)});
    define({"tile"}, {query(language_.group_id, 0), " * members * ", shape_.width});
    if (shape_.width == 1) {
      define({"at", last_}, {"tile + member"});
      out_.line({"if (at", last_, " >= size", last_, ") return;"});
      return write_item(narrow_item_, "");
    }
    out_.line({"const bool is_wide = ", wide_.condition(), ";"});
    define({"first"}, {"tile + (is_wide ? member * ", shape_.width, " : member)"});
    out_.open({"if (is_wide && first + ", shape_.width, " <= size", last_, ")"});
    define({"at", last_}, {"first"});
    write_wide_items();
    // The end of a row, or else every `members`-th item, which keeps narrow accesses side by side.
    out_.reopen({"else"});
    out_.line({"#pragma unroll 1"});
    out_.open({"for (int part = 0; part < ", shape_.width, "; ++part)"});
    define({"at", last_}, {"first + part * (is_wide ? 1 : members)"});
    out_.line({"if (at", last_, " >= size", last_, ") return;"});
    write_item(narrow_item_, "");
    out_.close();
    out_.close();
  }

  /// So many items' results take little enough shared memory to leave room for other groups.
  [[nodiscard]] BERTH_DETAIL_COLD std::int64_t items_in_stage() {
    constexpr std::int64_t most_bytes = 16 << 10;
    std::int64_t bytes = 0;
    for_each_yield([&](auto id) { bytes += static_cast<std::int64_t>(size_of(kernel_[id].type)); });
    std::int64_t items = block_items;
    while (items > block_accumulators && items * bytes > most_bytes) {
      items /= 2;
    }
    return items;
  }

  /// One group reduces one block. The tree gives it only 64 accumulators, and so few threads
  /// cannot keep the memory busy. So all threads run items and leave the results in shared memory,
  /// from where 64 of them take them in order.
  BERTH_DETAIL_COLD void write_block() {
    const std::int64_t stage = items_in_stage();
    for_each_result(&reduction_emitter::declare);
    for_each_yield([&](ir::value_id id) {
      out_.line({language_.shared, "__align__(16) ", language_.type(stored_type(kernel_[id].type)),
                 " staged", id, "[", stage, "];"});
    });
    out_.line({"const int member = ", substitute(language_.local_id, {0}), ";"});
    define({"block"}, {"first_block + ", query(language_.group_id, 0)});
    std::string total;
    for (int axis = 0; axis <= last_; ++axis) {
      append_listed(total, {"size", axis}, " * ");
    }
    define({"left"}, {total, " - block * ", block_items});
    open_lanes(block_accumulators);
    for_each_result(&reduction_emitter::reset);
    out_.close();

    out_.open({"for (int done = 0; done < ", block_items, " && done < left; done += ", stage, ")"});
    define({"start"}, {"block * ", block_items, " + done"});
    out_.line(
        {substitute("const int count = left - done < $0 ? (int)(left - done) : $0;", {stage})});
    write_stage(stage);
    out_.line({language_.barrier});
    write_rounds(stage);
    out_.line({language_.barrier});
    out_.close();

    out_.open({"for (int step = ", block_accumulators / 2, "; step > 0; step /= 2)"});
    open_lanes("step");
    for_each_result(&reduction_emitter::fold);
    out_.close();
    out_.line({"if (step > 1) ", language_.barrier});
    out_.close();
    out_.open({"if (member == 0)"});
    for_each_result(&reduction_emitter::finish);
    out_.close();
  }

  BERTH_DETAIL_COLD void open_lanes(text_piece count) {
    if (shape_.threads >= block_accumulators) {
      return out_.open({"if (const int lane = member; lane < ", count, ")"});
    }
    out_.open({"for (int lane = member; lane < ", count, "; lane += ", shape_.threads, ")"});
  }

  /// Runs the `count` items from `start` on.
  BERTH_DETAIL_COLD void write_stage(std::int64_t stage) {
    if (shape_.width > 1) {
      const std::string whole_rows = text({"size", last_, " % ", shape_.width, " == 0 && "});
      out_.open({"if (count == ", stage, " && ", last_ > 0 ? whole_rows.c_str() : "",
                 wide_.condition(), ")"});
      // With a fixed count, the loads of all rounds can be under way at once.
      const std::int64_t step = shape_.threads * shape_.width;
      out_.line({"#pragma unroll ", kernel_.body.size() < 64 ? 4 : 1});
      out_.open({"for (int round = 0; round < ", divide_up(stage, step), "; ++round)"});
      out_.line({"const int slot = round * ", step, " + member * ", shape_.width, ";"});
      if (stage % step != 0) out_.line({"if (slot >= ", stage, ") break;"});
      write_position();
      write_wide_items();
      out_.close();
      out_.reopen({"else"});
    }
    out_.line({"#pragma unroll ", kernel_.body.size() < 64 ? 4 : 1});
    out_.open({"for (int slot = member; slot < count; slot += ", shape_.threads, ")"});
    write_position();
    write_item(narrow_item_, "");
    out_.close();
    if (shape_.width > 1) out_.close();
  }

  BERTH_DETAIL_COLD void write_position() {
    define({"rest", last_}, {"start + slot"});
    for (int axis = last_; axis > 0; --axis) {
      define({"rest", axis - 1}, {"rest", axis, " / size", axis});
      define({"at", axis}, {"rest", axis, " - rest", axis - 1, " * size", axis});
    }
    define({"at0"}, {"rest0"});
  }

  /// A round gives each accumulator one item.
  BERTH_DETAIL_COLD void write_rounds(std::int64_t stage) {
    open_lanes(block_accumulators);
    out_.open({"if (count == ", stage, ")"});
    write_additions(stage, 16);
    out_.reopen({"else"});
    write_additions("count - lane", 1);
    out_.close();
    out_.close();
  }

  BERTH_DETAIL_COLD void write_additions(text_piece end, int unrolled) {
    out_.line({"#pragma unroll ", unrolled});
    out_.open({"for (int slot = 0; slot < ", end, "; slot += ", block_accumulators, ")"});
    define({"first"}, {"start + slot"});
    for_each_yield([&](ir::value_id id) {
      reduction_emitter{kernel_, id, language_, out_}.add(text({"staged", id, "[slot + lane]"}));
    });
    out_.close();
  }

  const ir::function& kernel_;
  const dialect& language_;
  const char* index_type_;
  int last_;
  wide_plan plan_;
  gpu_shape shape_;
  source_writer out_;
  wide_emitter wide_;
  ir::function narrow_item_;
  ir::function wide_item_;
};

}  // namespace berth::detail
