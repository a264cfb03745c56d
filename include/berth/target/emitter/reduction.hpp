// Writes the accumulators of a reduction, which the items of a group share.
#pragma once

#include <berth/core/reduction.hpp>
#include <berth/ir/function.hpp>
#include <berth/target/emitter/expressions.hpp>
#include <berth/target/emitter/memory.hpp>

#include <string>

namespace berth::detail {

/// Each statement works on the accumulator that the generated variable `lane` names.
class reduction_emitter {
public:
  reduction_emitter(const ir::function& kernel, ir::value_id yield, const dialect& language,
                    source_writer& out)
      : yield_(kernel[yield]),
        op_(static_cast<reduction>(yield_.variant)),
        values_(text({"values", yield})),
        items_(text({"items", yield})),
        language_(language),
        spell_(language),
        memory_(kernel, language, out),
        out_(out) {}

  BERTH_DETAIL_COLD void declare() const {
    declare_array(stored_type(yield_.type), values_);
    if (keeps_index(op_)) declare_array(scalar_type::uint64, items_);
  }

  BERTH_DETAIL_COLD void reset() const {
    const std::string identity = spell_.constant(yield_.type, identity_bits(op_, yield_.type));
    out_.line({values_, "[lane] = ", identity, ";"});
    // As an unsigned number, "no item" comes after every item.
    if (keeps_index(op_)) out_.line({items_, "[lane] = -1;"});
  }

  /// Takes in what the item `first + lane` yields.
  BERTH_DETAIL_COLD void add() const { add(value_name(yield_.operand[0])); }

  BERTH_DETAIL_COLD void add(const std::string& yielded) const {
    merge(yielded, spell_.cast(scalar_type::uint64, "(first + lane)"));
  }

  /// Takes in the accumulator that lies `step` further on.
  BERTH_DETAIL_COLD void fold() const {
    merge(text({values_, "[lane + step]"}), text({items_, "[lane + step]"}));
  }

  BERTH_DETAIL_COLD void finish() const {
    out_.line({memory_.field(yield_.parameter, "block", yield_.type, 0), " = ", values_, "[0];"});
    if (!keeps_index(op_)) return;
    out_.line({memory_.field(yield_.parameter, "block", scalar_type::uint64, located_index_offset),
               " = ", items_, "[0];"});
  }

private:
  BERTH_DETAIL_COLD void declare_array(scalar_type type, const std::string& name) const {
    out_.line({language_.shared, language_.type(type), " ", name, "[", block_accumulators, "];"});
  }

  BERTH_DETAIL_COLD void merge(const std::string& value, const std::string& item) const {
    const std::string own = text({values_, "[lane]"});
    const std::string best =
        spell_.operation(opcode_of(operation_of(op_)), yield_.type, own, value);
    if (!keeps_index(op_)) return out_.line({own, " = ", best, ";"});

    const std::string own_item = text({items_, "[lane]"});
    const std::string name = text({"best_", values_});
    out_.line({"const ", language_.type(yield_.type), " ", name, " = ", best, ";"});
    out_.line({substitute("$0 = $2 && ($1 < $0 || !$3) ? $1 : $0;",
                          {own_item, item, spell_.same_value(yield_.type, name, value),
                           spell_.same_value(yield_.type, name, own)})});
    out_.line({own, " = ", name, ";"});
  }

  const ir::instruction& yield_;
  reduction op_;
  std::string values_;
  std::string items_;
  const dialect& language_;
  expressions spell_;
  memory_emitter memory_;
  source_writer& out_;
};

}  // namespace berth::detail
