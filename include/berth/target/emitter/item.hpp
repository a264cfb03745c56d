// Writes the statements that one item runs.
#pragma once

#include <berth/ir/function.hpp>
#include <berth/target/emitter/entry.hpp>
#include <berth/target/emitter/expressions.hpp>
#include <berth/target/emitter/memory.hpp>
#include <berth/target/emitter/reduction.hpp>
#include <berth/target/emitter/seldom.hpp>

#include <string>
#include <string_view>

namespace berth::detail {

/// Adds a user's text to a printf format in a string literal, where it must mean only itself.
BERTH_DETAIL_COLD inline void append_literally(std::string& format, std::string_view words) {
  for (const char c : words) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '%') {
      append(format, {"%%"});
    } else if (byte >= ' ' && byte <= '~' && c != '"' && c != '\\' && c != '?') {
      format += c;
    } else if (byte != 0) {
      append(format, {"\\", byte / 64, byte / 8 % 8, byte % 8});
    }
  }
}

/// Qualifies what a pointer to shared memory points to, in a language that qualifies pointers.
constexpr const char* shared_space(const dialect& language) {
  return *language.global != '\0' ? language.shared : "";
}

/// The statements find the item's indices in the variables index0, index1, ...
class item_emitter {
public:
  item_emitter(const ir::function& kernel, const dialect& language, source_writer& out)
      : kernel_(kernel),
        language_(language),
        spell_(language),
        memory_(kernel, language, out),
        branches_(kernel),
        out_(out) {}

  BERTH_DETAIL_COLD void write() const {
    for (ir::value_id id = 0; id < static_cast<ir::value_id>(kernel_.body.size()); ++id) {
      write_in_turn(id);
    }
  }

  /// One instruction, unless a later branch holds it.
  void write_in_turn(ir::value_id id) const {
    if (!branches_.is_in_branch(id)) write(id);
  }

  /// One instruction, with its branch if it is a seldom select.
  BERTH_DETAIL_COLD void write(ir::value_id id) const {
    using enum ir::opcode;
    const ir::instruction& step = kernel_[id];
    const char* const type = language_.type(step.type);
    const std::string name = value_name(id);
    const std::string a = operand(step, 0);
    const std::string b = operand(step, 1);
    if (is_seldom(step)) return write_branch(id);
    switch (step.code) {
      case store: return memory_.store(step);
      case atomic: return memory_.update(step, name);
      case variable:
      case per_item: return write_variable(id);
      case set: return out_.line({cell(step, 2), " = ", b, ";"});
      case print: return write_print(step);
      case yield: return reduction_emitter{kernel_, id, language_, out_}.add();
      case when: return out_.open({"if (", a, ")"});
      case otherwise: return out_.reopen({"else"});
      case loop:
        return out_.open({substitute("for ($0 $1 = $2; $1 < $3; ++$1)", {type, name, a, b})});
      case repeat: return out_.open({"for (;;)"});
      case exit_unless: return out_.line({"if (!", a, ") break;"});
      case end: return out_.close();
      default: return out_.line({"const ", type, " ", name, " = ", value(step), ";"});
    }
  }

private:
  static std::string operand(const ir::instruction& step, int which) {
    return value_name(step.operand[which]);
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string value(const ir::instruction& step) const {
    using enum ir::opcode;
    using role = entry_word::role;
    const scalar_type from = kernel_[step.operand[0]].type;
    const std::string a = operand(step, 0);
    const std::string b = operand(step, 1);
    const std::string c = operand(step, 2);
    const auto axis = static_cast<int>(step.immediate);
    switch (step.code) {
      case constant: return spell_.constant(step.type, step.immediate);
      case scalar:
        return spell_.from_word(stored_type(step.type),
                                entry_word{role::scalar, step.parameter}.name());
      case index: return text({"index", axis});
      case item_index: return text({"member", axis});
      case extent: return entry_word{role::extent, step.parameter, axis}.name();
      case fma: return spell_.call("fma", step.type, text({a, ", ", b, ", ", c}));
      case select: return text({a, " ? ", b, " : ", c});
      case convert: return spell_.convert(step.type, from, a);
      case reinterpret: return spell_.reinterpret(step.type, from, a);
      case load:
      case load_or: return memory_.load(step);
      case get: return cell(step, 1);
      case add:
      case subtract: return spell_.operation(step.code, from, addend(step, 0), addend(step, 1));
      default: return spell_.operation(step.code, from, a, b);
    }
  }

  /// C lets a compiler fuse a product into a sum only within one expression.
  [[nodiscard]] BERTH_DETAIL_COLD std::string addend(const ir::instruction& sum, int which) const {
    const ir::instruction& term = kernel_[sum.operand[which]];
    const bool fuses = kernel_.fast_math && is_real(term.type) && term.code == ir::opcode::multiply;
    return fuses ? text({"(", value(term), ")"}) : operand(sum, which);
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string cell(const ir::instruction& step, int index) const {
    if (kernel_[step.operand[0]].immediate == 0) return operand(step, 0);
    return text({operand(step, 0), "[", operand(step, index), "]"});
  }

  BERTH_DETAIL_COLD void write_variable(ir::value_id id) const {
    const ir::instruction& step = kernel_[id];
    const char* const pattern =
        step.immediate == 0 ? "$0 $1 = $2;" : "$0 $1[$3]; for (int i = 0; i < $3; ++i) $1[i] = $2;";
    out_.line({substitute(
        pattern, {language_.type(step.type), value_name(id), operand(step, 0), step.immediate})});
  }

  BERTH_DETAIL_COLD void write_branch(ir::value_id select) const {
    const ir::instruction& step = kernel_[select];
    out_.line({language_.type(step.type), " ", value_name(select), " = ", operand(step, 2), ";"});
    out_.open({"if (", operand(step, 0), ")"});
    for (ir::value_id id = branches_.first(select); id != seldom_branches::none;
         id = branches_.next(id)) {
      write(id);
    }
    out_.line({value_name(select), " = ", operand(step, 1), ";"});
    out_.close();
  }

  BERTH_DETAIL_COLD void write_print(const ir::instruction& step) const {
    std::string_view rest = kernel_.formats[step.immediate];
    std::string format;
    std::string arguments;
    for (const ir::value_id id : step.operands()) {
      const std::size_t gap = rest.find("{}");
      append_literally(format, {rest.data(), gap});
      rest.remove_prefix(gap + 2);

      const scalar_type type = kernel_[id].type;
      if (is_real(type)) {
        append(format, {type == scalar_type::float32 ? "%.9g" : language_.print_double});
        append(arguments, {", ", value_name(id)});
      } else {
        const bool is_signed = is_signed_integer(type);
        const scalar_type wide = is_signed ? scalar_type::int64 : scalar_type::uint64;
        append(format, {is_signed ? language_.print_int64 : language_.print_uint64});
        append(arguments, {", ", spell_.cast(wide, value_name(id))});
      }
    }
    append_literally(format, rest);
    out_.line({"printf(\"", format, "\\n\"", arguments, ");"});
  }

  const ir::function& kernel_;
  const dialect& language_;
  expressions spell_;
  memory_emitter memory_;
  seldom_branches branches_;
  source_writer& out_;
};

}  // namespace berth::detail
