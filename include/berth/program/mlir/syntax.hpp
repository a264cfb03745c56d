// How MLIR spells types, names and literals.
#pragma once

#include <berth/io/array.hpp>
#include <berth/program/graph/constants.hpp>
#include <berth/program/tensor_type.hpp>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace berth::detail::mlir {

/// Integers have no sign in `arith`: the operations on them do.
constexpr const char* spelling(scalar_type type) {
  constexpr const char* names[] = {"i1",  "i8",  "i16", "i32",  "i64", "i8", "i16",
                                   "i32", "i64", "f16", "bf16", "f32", "f64"};
  return names[static_cast<int>(type)];
}

constexpr bool is_floating(scalar_type type) {
  return type >= scalar_type::half;
}

inline std::string spelling(const tensor_type& type) {
  std::string out = "tensor<";
  for (const dimension& axis : type.shape) {
    append(out, {axis.is_fixed() ? text({axis.most()}) : "?", "x"});
  }
  return text({out, spelling(type.element), ">"});
}

inline void append_hex(std::string& out, std::uint64_t bits, std::size_t bytes) {
  for (std::size_t digit = 2 * bytes; digit-- > 0;) {
    out += "0123456789ABCDEF"[(bits >> (4 * digit)) & 15];
  }
}

/// A string literal that holds any bytes.
inline std::string string_literal(std::string_view words) {
  std::string out = "\"";
  for (const char c : words) {
    if (c >= ' ' && c <= '~' && c != '"' && c != '\\') {
      out += c;
    } else {
      out += '\\';
      append_hex(out, static_cast<unsigned char>(c), 1);
    }
  }
  return out + '"';
}

inline std::string symbol(std::string_view name) {
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  };
  const bool is_bare = !name.empty() && name[0] > '9' && std::ranges::all_of(name, is_plain);
  return text({"@", is_bare ? std::string{name} : string_literal(name)});
}

inline std::string promise(int ordinal) {
  return text({"#hal.device.promise<@__device_", ordinal, ">"});
}

/// Floats are given by their bits, which is exact and covers NaN and the infinities.
inline std::string literal(scalar_type type, std::uint64_t bits) {
  if (type == scalar_type::boolean) return bits != 0 ? "true" : "false";
  if (is_floating(type)) {
    std::string out = "0x";
    append_hex(out, bits, size_of(type));
    return out;
  }
  const std::size_t unused = 64 - 8 * size_of(type);
  return text({static_cast<std::int64_t>(bits << unused) >> unused});
}

inline void append_nested(std::string& out, const io::array& data, std::span<const dimension> shape,
                          std::size_t& next) {
  if (shape.empty()) return append(out, {literal(data.type(), bits_at(data, next++))});
  out += '[';
  for (std::int64_t left = shape[0].most(); left > 0; --left) {
    append_nested(out, data, shape.subspan(1), next);
    if (left > 1) out += ", ";
  }
  out += ']';
}

/// The elements of a tensor whose sizes are fixed. One element fills any shape, and null is zero.
inline std::string dense(const io::array* data, const tensor_type& type) {
  std::string out = "dense<";
  if (data == nullptr || data->size() <= 1) {
    out += literal(type.element, data && data->size() == 1 ? bits_at(*data, 0) : 0);
  } else if (type.element == scalar_type::boolean) {
    // Versions of MLIR differ in how they pack bits.
    std::size_t next = 0;
    append_nested(out, *data, type.shape, next);
  } else {
    out += "\"0x";
    for (std::size_t position = 0; std::cmp_less(position, data->size()); ++position) {
      const std::uint64_t bits = bits_at(*data, position);
      for (std::size_t byte = 0; byte < size_of(type.element); ++byte) {
        append_hex(out, bits >> (8 * byte), 1);
      }
    }
    out += '"';
  }
  append(out, {"> : ", spelling(type)});
  return out;
}

/// The lines of one function, and the numbering of its values.
class lines {
public:
  std::string fresh() { return text({"%", count_++}); }

  void add(text_pieces line) {
    text_.append(2 * depth_, ' ');
    append(text_, line);
    text_ += '\n';
  }

  /// Adds an operation with one result, and names that.
  std::string define(text_pieces operation) {
    std::string name = fresh();
    add({name, " = ", text(operation)});
    return name;
  }

  void enter() { ++depth_; }
  void leave() { --depth_; }

  [[nodiscard]] const std::string& all() const { return text_; }

private:
  std::string text_;
  std::size_t depth_ = 2;
  int count_ = 0;
};

}  // namespace berth::detail::mlir
