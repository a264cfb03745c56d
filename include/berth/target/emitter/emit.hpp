// Turns a kernel's IR into the source of one entry point that runs on a grid of groups.
#pragma once

#include <berth/ir/function.hpp>
#include <berth/ir/usage.hpp>
#include <berth/target/emitter/dialect.hpp>
#include <berth/target/emitter/entry.hpp>
#include <berth/target/emitter/grid.hpp>
#include <berth/target/emitter/group.hpp>
#include <berth/target/emitter/item.hpp>
#include <berth/target/emitter/reduction.hpp>
#include <berth/target/emitter/tally.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace berth::detail {

/// Whether an item does so little that masked accesses, or the start of a group, would show.
BERTH_DETAIL_COLD inline bool is_short(const ir::function& kernel) {
  constexpr std::size_t most_instructions = 256;
  for (const ir::instruction& step : kernel.body) {
    if (step.code == ir::opcode::loop || step.code == ir::opcode::repeat) return false;
  }
  return kernel.body.size() <= most_instructions;
}

class kernel_emitter {
public:
  kernel_emitter(const ir::function& kernel, const dialect& language)
      : kernel_(kernel),
        language_(language),
        index_type_(language.type(scalar_type::int64)),
        tallies_(private_tallies_of(kernel)),
        item_(kernel, language, out_) {}

  [[nodiscard]] BERTH_DETAIL_COLD std::string emit() && {
    write_preamble();
    write_signature();
    if (kernel_.has_groups()) {
      group_emitter{kernel_, language_, out_}.write();
    } else if (tallies_ != 0) {
      tally_emitter{kernel_, tallies_, language_, out_}.write();
    } else if (reduces(kernel_)) {
      write_block();
    } else {
      write_grid_item();
    }
    out_.close();
    return out_.source();
  }

private:
  BERTH_DETAIL_COLD void write_preamble() {
    bool has_float64 = false;
    bool has_int64_atomics = false;
    bool has_calls = false;
    for (const ir::instruction& step : kernel_.body) {
      has_float64 |= step.type == scalar_type::float64;
      has_int64_atomics |= ir::is_atomic(step.code) && size_of(step.type) == 8;
      has_calls |= is_real(step.type) && (ir::is_unary(step.code) || step.code == ir::opcode::fma);
    }
    if (!kernel_.fast_math) out_.line({language_.forbid_contraction});
    if (has_float64) out_.line({language_.enable_float64});
    if (has_int64_atomics) out_.line({language_.enable_int64_atomics});
    if (has_calls) out_.line({language_.define_functions});
  }

  /// A launch lets a written view overlap only those that are used at the very same index.
  static bool stays_unwritten(const list<parameter_usage>& uses, int parameter) {
    const parameter_usage& own = uses.data()[parameter];
    for (const parameter_usage& other : uses) {
      const bool may_be_same = other.pattern == own.pattern && own.pattern != own.several;
      if (other.is_written && may_be_same) return false;
    }
    return !own.is_written;
  }

  BERTH_DETAIL_COLD void write_signature() {
    const list<parameter_usage> uses = usage_of(kernel_);
    const std::string pointer = text({language_.global, language_.type(scalar_type::uint8), "*"});
    std::string parameters;
    for (const entry_word& word : entry_words(kernel_)) {
      const bool is_pointer = word.holds == entry_word::role::memory;
      const char* const type = is_pointer ? pointer.c_str() : index_type_;
      const bool is_unaliased = is_pointer && stays_unwritten(uses, word.parameter);
      append_listed(parameters,
                    {"\n    ", type, is_unaliased ? language_.unaliased : "", " ", word.name()},
                    ",");
    }
    for (int dimension = 0; tallies_ != 0 && dimension < kernel_.rank; ++dimension) {
      append(parameters, {",\n    ", index_type_, " span", dimension});
    }
    out_.open({language_.entry, entry_name(kernel_), "(", parameters, ")"});
  }

  BERTH_DETAIL_COLD void define(text_pieces name, text_pieces value) {
    out_.line({"const ", index_type_, " ", text(name), " = ", text(value), ";"});
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string query(const char* what, std::size_t dimension) const {
    return text({"(", index_type_, ")", substitute(what, {dimension})});
  }

  /// Runs the item that lies at0, at1, ... from the range's origin.
  BERTH_DETAIL_COLD void write_item() {
    for (int axis = 0; axis < kernel_.rank; ++axis) {
      define({"index", axis}, {"origin", axis, " + at", axis});
    }
    item_.write();
  }

  BERTH_DETAIL_COLD void write_grid_item() {
    std::string group_is_inside;
    std::string item_is_inside;
    for (int axis = 0; axis < kernel_.rank; ++axis) {
      const std::size_t dimension = dimension_of(axis, kernel_.rank);
      const std::string group = query(language_.group_id, dimension);
      if (kernel_.rank == max_rank && dimension == 2) {
        define({"at", axis}, {group, axis == 0 ? " / size1" : " % size1"});
        continue;
      }
      const std::string size = query(language_.group_size, dimension);
      define({"at", axis}, {group, " * ", size, " + ", query(language_.local_id, dimension)});
      append_listed(group_is_inside, {"(", group, " + 1) * ", size, " <= size", axis}, " && ");
      append_listed(item_is_inside, {"at", axis, " < size", axis}, " && ");
    }
    // A CPU driver turns a group into a vector loop, which needs no masks in the first copy.
    if (is_short(kernel_)) {
      out_.open({"if (", group_is_inside, ")"});
      write_item();
      out_.reopen({"else if (", item_is_inside, ")"});
    } else {
      out_.open({"if (", item_is_inside, ")"});
    }
    write_item();
    out_.close();
  }

  BERTH_DETAIL_COLD void for_each_yield(void (reduction_emitter::*write)() const) {
    for (ir::value_id id = 0; id < static_cast<ir::value_id>(kernel_.body.size()); ++id) {
      if (kernel_[id].code != ir::opcode::yield) continue;
      (reduction_emitter{kernel_, id, language_, out_}.*write)();
    }
  }

  BERTH_DETAIL_COLD void open_lanes(text_piece count) {
    out_.open({"for (", index_type_, " lane = member; lane < ", count, "; lane += members)"});
  }

  /// One group reduces one block. Each member looks after every `members`-th accumulator, so only
  /// the fold needs barriers.
  BERTH_DETAIL_COLD void write_block() {
    for_each_yield(&reduction_emitter::declare);
    define({"member"}, {query(language_.local_id, 0)});
    define({"members"}, {query(language_.group_size, 0)});
    define({"block"}, {"first_block + ", query(language_.group_id, 0)});
    open_lanes(block_accumulators);
    for_each_yield(&reduction_emitter::reset);
    out_.close();

    write_rounds();

    out_.open({"for (int step = ", block_accumulators / 2, "; step > 0; step /= 2)"});
    out_.line({language_.barrier});
    open_lanes("step");
    for_each_yield(&reduction_emitter::fold);
    out_.close();
    out_.close();
    out_.open({"if (member == 0)"});
    for_each_yield(&reduction_emitter::finish);
    out_.close();
  }

  /// A round gives each accumulator one item, from `first` on. For a lone member, the innermost
  /// loop is over neighbours in one row, and can be vectorized.
  BERTH_DETAIL_COLD void write_rounds() {
    const int last = kernel_.rank - 1;
    std::string total;
    for (int axis = 0; axis <= last; ++axis) {
      append_listed(total, {"size", axis}, " * ");
    }
    out_.line({index_type_, " first = block * ", block_items, ";"});
    define({"left"}, {total, " - first"});
    define({"block_end"}, {"first + (", lesser("left", block_items), ")"});
    if (last == 0) {
      out_.open({"for (; first < block_end; first += ", block_accumulators, ")"});
      define({"lanes"}, {lesser("block_end - first", block_accumulators)});
      open_lanes("lanes");
      define({"at0"}, {"first + lane"});
      write_item();
    } else {
      out_.open({"for (", index_type_, " lane = member; first + lane < block_end;)"});
      write_row();
      out_.open({"while (first + lane < run_end)"});
      define({"lanes"}, {lesser("run_end - first", block_accumulators)});
      out_.open({"for (; lane < lanes; lane += members)"});
      define({"at", last}, {"first - row_start + lane"});
      write_item();
      out_.close();
      out_.line({substitute("if (lane >= $0) first += $0, lane = member;", {block_accumulators})});
    }
    out_.close();
    out_.close();
  }

  /// Finds the row of item `first + lane`. Division is too slow to be done for each item.
  BERTH_DETAIL_COLD void write_row() {
    const int last = kernel_.rank - 1;
    define({"rest", last - 1}, {"(first + lane) / size", last});
    for (int axis = last - 1; axis > 0; --axis) {
      define({"at", axis}, {"rest", axis, " % size", axis});
      define({"rest", axis - 1}, {"rest", axis, " / size", axis});
    }
    define({"at0"}, {"rest0"});
    define({"row_start"}, {"rest", last - 1, " * size", last});
    define({"row_end"}, {"row_start + size", last});
    define({"run_end"}, {lesser("row_end", "block_end")});
  }

  BERTH_DETAIL_COLD static std::string lesser(text_piece a, text_piece b) {
    return substitute("$0 < $1 ? $0 : $1", {a, b});
  }

  const ir::function& kernel_;
  const dialect& language_;
  const char* index_type_;
  std::uint64_t tallies_;
  source_writer out_;
  item_emitter item_;
};

/// The entry point is called `entry_name(kernel)`, and takes `entry_words(kernel)`. Spans
/// follow those if the kernel has private tallies.
inline std::string emit_source(const ir::function& kernel, const dialect& language) {
  return kernel_emitter{kernel, language}.emit();
}

}  // namespace berth::detail
