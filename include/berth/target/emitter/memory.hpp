// Writes the loads, stores and atomics of a kernel.
#pragma once

#include <berth/ir/function.hpp>
#include <berth/target/emitter/entry.hpp>
#include <berth/target/emitter/expressions.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace berth::detail {

class memory_emitter {
public:
  memory_emitter(const ir::function& kernel, const dialect& language, source_writer& out)
      : kernel_(kernel), language_(language), spell_(language), out_(out) {}

  [[nodiscard]] BERTH_DETAIL_COLD std::string load(const ir::instruction& step) const {
    std::string stored =
        is_punned(step) ? substitute(language_.load_bytes,
                                     {language_.type(step.type), size_of(step.type), address(step)})
                        : object(step.type, address(step));
    if (step.code == ir::opcode::load) return stored;

    std::string inside;
    const int rank = kernel_.parameter_of(step).rank;
    for (int axis = 0; axis < rank; ++axis) {
      const entry_word extent{entry_word::role::extent, step.parameter, axis};
      append_listed(inside,
                    {spell_.cast(scalar_type::uint64, value_name(step.operand[axis])), " < ",
                     spell_.cast(scalar_type::uint64, extent.name())},
                    " && ");
    }
    return text({inside, " ? ", stored, " : ", value_name(step.operand[rank])});
  }

  BERTH_DETAIL_COLD void store(const ir::instruction& step) const {
    std::string stored = value_name(step.operand[step.operand_count - 1]);
    if (is_punned(step)) {
      out_.line({substitute(language_.store_bytes,
                            {language_.type(step.type), size_of(step.type), address(step), stored}),
                 ";"});
    } else {
      out_.line({object(step.type, address(step)), " = ", stored, ";"});
    }
  }

  /// Declares `old` as the value that the element had.
  BERTH_DETAIL_COLD void update(const ir::instruction& step, const std::string& old) const {
    update(step, old, language_.global, address(step),
           value_name(step.operand[kernel_.parameter_of(step).rank]),
           value_name(step.operand[step.operand_count - 1]));
  }

  /// The same at the pointer `place`, which `space` qualifies.
  BERTH_DETAIL_COLD void update(const ir::instruction& step, const std::string& old,
                                const char* space, const std::string& place,
                                const std::string& operand, const std::string& expected) const {
    const auto kind = static_cast<atomic>(step.variant);
    const scalar_type type = step.type;
    const scalar_type word = is_real(type) ? unsigned_type(size_of(type)) : type;
    const std::string pointer =
        text({"(volatile ", space, language_.type(word), "*)(", place, ")"});
    const auto& patterns = language_.atomics[size_of(type) / 8];

    if (is_real(type) && kind == atomic::add && language_.real_atomic_add) {
      return out_.line({"const ", language_.type(type), " ", old, " = ",
                        substitute(language_.real_atomic_add, {pointer, operand}), ";"});
    }
    if (patterns[step.variant] && (!is_real(type) || kind >= atomic::exchange)) {
      const std::string done =
          substitute(patterns[step.variant], {pointer, spell_.reinterpret(word, type, operand),
                                              spell_.reinterpret(word, type, expected)});
      out_.line({"const ", language_.type(type), " ", old, " = ",
                 spell_.reinterpret(type, word, done), ";"});
      return;
    }

    const ir::opcode combine = kind == atomic::add       ? ir::opcode::add
                               : kind == atomic::minimum ? ir::opcode::minimum
                                                         : ir::opcode::maximum;
    const std::string wanted = spell_.operation(combine, type, old, operand);
    const std::string exchange =
        substitute(patterns[static_cast<int>(atomic::compare_exchange)],
                   {pointer, spell_.reinterpret(word, type, wanted), "expected"});
    out_.line({language_.type(type), " ", old, ";"});
    out_.open({"for (", language_.type(word),
               " found = ", substitute(language_.first_guess, {pointer}), ";;)"});
    out_.line({"const ", language_.type(word), " expected = found;"});
    out_.line({old, " = ", spell_.reinterpret(type, word, "expected"), ";"});
    out_.line({"found = ", exchange, ";"});
    out_.line({"if (found == expected) break;"});
    out_.close();
  }

  /// A field of element `index` of a view with one axis, to assign to.
  [[nodiscard]] BERTH_DETAIL_COLD std::string field(int parameter, const std::string& index,
                                                    scalar_type type, std::uint64_t offset) const {
    return object(type, address(parameter, next_position(parameter, 0, {}, index), offset));
  }

  /// A byte pointer to the field that a load, store or atomic touches.
  [[nodiscard]] BERTH_DETAIL_COLD std::string address(const ir::instruction& step) const {
    std::string position;
    for (int axis = 0; axis < kernel_.parameter_of(step).rank; ++axis) {
      position = next_position(step.parameter, axis, position, value_name(step.operand[axis]));
    }
    return address(step.parameter, position, step.immediate);
  }

private:
  [[nodiscard]] const ir::parameter& described(int parameter) const {
    return kernel_.parameters[static_cast<std::size_t>(parameter)];
  }

  /// Takes one more axis into the number of elements that lie before the wanted one.
  [[nodiscard]] BERTH_DETAIL_COLD std::string next_position(int parameter, int axis,
                                                            const std::string& so_far,
                                                            const std::string& index) const {
    if (described(parameter).is_strided) {
      const entry_word stride{entry_word::role::stride, parameter, axis};
      return text({so_far, axis == 0 ? "" : " + ", index, " * ", stride.name()});
    }
    const entry_word extent{entry_word::role::extent, parameter, axis};
    return axis == 0 ? index : text({"(", so_far, ") * ", extent.name(), " + ", index});
  }

  /// A byte pointer.
  [[nodiscard]] BERTH_DETAIL_COLD std::string address(int parameter, const std::string& position,
                                                      std::uint64_t field_offset) const {
    std::string out = text({entry_word{entry_word::role::memory, parameter}.name(), " + ",
                            entry_word{entry_word::role::offset, parameter}.name(), " + (",
                            position, ") * ", described(parameter).element_size});
    if (field_offset != 0) append(out, {" + ", field_offset});
    return out;
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string object(scalar_type type,
                                                     const std::string& at) const {
    return text({"*(", language_.global, language_.type(stored_type(type)), "*)(", at, ")"});
  }

  [[nodiscard]] bool is_field(const ir::instruction& step) const {
    return ir::touches_view(step.code) && kernel_.parameter_of(step).type == scalar_type::uint8;
  }

  /// Whether another access may reach these bytes as another type, as when a struct is copied by
  /// words. The device's compiler would take the two for unrelated, and reorder them.
  [[nodiscard]] BERTH_DETAIL_COLD bool is_punned(const ir::instruction& step) const {
    if (!is_field(step) || size_of(step.type) == 1) return false;
    for (const ir::instruction& other : kernel_.body) {
      if (!is_field(other) || other.type == step.type || size_of(other.type) == 1) continue;
      if (!ir::has_effect(step.code) && !ir::has_effect(other.code)) continue;
      const bool overlaps = other.immediate < step.immediate + size_of(step.type) &&
                            step.immediate < other.immediate + size_of(other.type);
      const std::int64_t element_size = kernel_.parameter_of(step).element_size;
      if (overlaps && kernel_.parameter_of(other).element_size == element_size) return true;
    }
    return false;
  }

  const ir::function& kernel_;
  const dialect& language_;
  expressions spell_;
  source_writer& out_;
};

}  // namespace berth::detail
