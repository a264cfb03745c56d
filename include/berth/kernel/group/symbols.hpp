// Writes down what a group does as IR.
#pragma once

#include <berth/ir/groups.hpp>
#include <berth/kernel/group/member.hpp>
#include <berth/kernel/symbols.hpp>

#include <cstdint>

namespace berth::detail {

/// The part that needs no C++ type, and so is compiled once.
class group_writer {
public:
  group_writer(builder& out, const ir::group_shape& shape) : out_(&out) { out.set_group(shape); }

  [[nodiscard]] builder& state() const { return *out_; }

  /// The IR would not tell a variable that g.var made in a phase from an item's own.
  void before_assignment() const {
    if (open_phases_ > 0) out_->refuse(phase_rules::sets_group_variable);
  }

  BERTH_DETAIL_COLD void finish() const {
    const ir::function& kernel = out_->kernel();
    phase_rules rules{kernel};
    for (ir::value_id id = 0; id < static_cast<ir::value_id>(kernel.body.size()); ++id) {
      if (const char* const mistake = rules.mistake_at(id)) out_->refuse(mistake);
    }
  }

protected:
  struct indices {
    symbol row;
    symbol column;
  };

  BERTH_DETAIL_COLD indices begin_phase() {
    ++open_phases_;
    symbol_writer::marker(out_, ir::opcode::phase);
    const auto along = [this](int axis) {
      return symbol_writer::leaf(out_, ir::opcode::item_index, scalar_type::int64, to_bits(axis));
    };
    return {along(0), along(out_->kernel().group.rank - 1)};
  }

  BERTH_DETAIL_COLD void end_phase() {
    --open_phases_;
    symbol_writer::marker(out_, ir::opcode::end);
  }

private:
  builder* out_;
  int open_phases_ = 0;
};

template <class Shape>
class cooperation<symbols, Shape> : public group_writer {
public:
  using single = symbols;

  struct room {};

  cooperation(builder& out, room&)
      : group_writer(out, {Shape::rank, Shape::rows, Shape::columns}) {}

  template <class Array>
  struct shared_cells {
    using type = typename Array::value_type;

    shared_cells(const cooperation& team, const char*)
        : array(symbol_writer::leaf(&team.state(), ir::opcode::shared, scalar_type_of<type>,
                                    to_bits(Array::size()))) {}

    [[nodiscard]] symbol_writer::place locate(builder& out, symbol index) const {
      return symbols::cell<type, 1>(out, array, index);
    }

    [[nodiscard]] symbol_writer::place locate(builder& out, symbol row, symbol column) const {
      using word = std::int64_t;
      const symbol columns = symbols::constant(&out, word{Array::columns});
      const symbol row_start = symbols::apply<binary::multiply, word>(row, columns);
      return locate(out, symbols::apply<binary::add, word>(row_start, column));
    }

    symbol array;
  };

  template <class T, int Length>
  struct item_cells {
    item_cells(const cooperation& team, symbol initial)
        : values(symbol_writer::write(
              &team.state(),
              {.code = ir::opcode::per_item, .type = scalar_type_of<T>, .immediate = Length},
              {initial.id})) {}

    [[nodiscard]] symbol of(int) const { return values; }

    symbol values;
  };

  template <class Visit>
  void phase(const Visit& visit) {
    const indices own = begin_phase();
    visit(own.row, own.column, 0);
    end_phase();
  }

  template <reduction Op, class T>
  [[nodiscard]] symbol reduce(const item_cells<T, 0>& cells) const {
    const ir::instruction step{ir::opcode::reduce, scalar_type_of<T>,
                               static_cast<std::uint8_t>(Op)};
    return symbol_writer::write(&state(), step, {cells.values.id});
  }
};

}  // namespace berth::detail
