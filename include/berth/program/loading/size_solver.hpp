// Finds a function's named dimensions in a call's arguments, and explains what does not fit.
#pragma once

#include <berth/core/reduction.hpp>
#include <berth/io/array.hpp>
#include <berth/program/signature.hpp>
#include <berth/runtime/region.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace berth::detail::loading {

/// An argument, or the place for a result.
struct given_value {
  scalar_type element = scalar_type::float32;
  std::span<const std::int64_t> shape;
  const region* elements = nullptr;  ///< Null for a number, which is `bits`.
  std::uint64_t bits = 0;

  /// A view has a rank of at least 1, so one with one element stands for rank 0 too.
  [[nodiscard]] bool has_rank(int rank) const {
    return std::ssize(shape) == rank ||
           (rank == 0 && elements != nullptr && shape.size() == 1 && shape[0] == 1);
  }

  /// Such as "float[2, 3]".
  [[nodiscard]] std::string to_string() const {
    return text(
        {name_of(element), "[", joined(shape.data(), static_cast<int>(shape.size()), ", "), "]"});
  }
};

inline std::string counted_text(std::size_t count, const char* noun) {
  return text({count, " ", noun, count == 1 ? "" : "s"});
}

class size_solver {
public:
  explicit size_solver(const compiled::function& source)
      : source_(source), signature_(signature_of(source)) {
    for (std::size_t index = 0; index < source.parameters.size(); ++index) {
      const std::vector<dimension>& shape = source.parameters[index].type.shape;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const dimension::unknown* const size = shape[axis].as_unknown();
        if (size != nullptr && find(*size) == nullptr) unknowns_.push_back({size, index, axis, 0});
      }
    }
  }

  [[nodiscard]] const function_signature& signature() const { return signature_; }

  [[noreturn]] BERTH_DETAIL_COLD void refuse(text_pieces reason,
                                             errc code = errc::invalid_argument) const {
    fail(code, {"function '", source_.name, "': ", text(reason)});
  }

  /// Throws unless the arguments fit the function. Returns whether they had these shapes last time.
  bool solve(std::span<const given_value> arguments) {
    check_kinds(arguments, source_.parameters, "argument");
    if (is_solved_ && have_shapes(arguments, parameter_shapes_)) return true;
    is_solved_ = false;
    for (known& each : unknowns_) {
      each.value = arguments[each.argument].shape[each.axis];
      if (each.value <= each.size->most) continue;
      refuse({"argument ", each.argument + 1, " is ", arguments[each.argument].to_string(),
              ", which makes ", each.size->name, " ", each.value,
              ", but the module was compiled for ", each.size->name, " up to ", each.size->most,
              ". Work on smaller parts, or raise the bound"});
    }
    evaluate(source_.parameters, parameter_shapes_);
    check_shapes(arguments, source_.parameters, parameter_shapes_, "argument");
    for (const dimension& size : source_.not_negative) {
      if (value_of(size) >= 0) continue;
      refuse(
          {"it needs ", size.to_string(), " to be at least 0, but that is ", value_of(size),
           sizes_text(), ". A slice would leave its tensor, or a gather take from an empty axis"},
          errc::out_of_bounds);
    }
    evaluate(source_.results, result_shapes_);
    is_solved_ = true;
    return false;
  }

  // These hold for the arguments that were solved last.

  [[nodiscard]] std::int64_t value_of(const dimension& size) const {
    return size.evaluate([this](const dimension::unknown& wanted) {
      const known* const found = find(wanted);
      return found != nullptr ? found->value : quotient_for(wanted);
    });
  }

  /// Packed. A tensor of rank 0 has one axis.
  [[nodiscard]] const layout& result_layout(std::size_t index) const {
    return result_shapes_[index];
  }

  void check_destinations(std::span<const given_value> destinations) const {
    check_kinds(destinations, source_.results, "result");
    if (!have_shapes(destinations, result_shapes_))
      check_shapes(destinations, source_.results, result_shapes_, "result");
  }

  void check_count(std::size_t given, const std::vector<placed_type>& wanted,
                   const char* noun) const {
    if (given == wanted.size()) return;
    refuse({"it has ", counted_text(wanted.size(), noun), ", but was given ", given, ". It is ",
            signature_.to_string()});
  }

private:
  struct known {
    const dimension::unknown* size;
    std::size_t argument;
    std::size_t axis;
    std::int64_t value;
  };

  [[nodiscard]] const known* find(const dimension::unknown& size) const {
    for (const known& each : unknowns_) {
      if (each.size->name == size.name) return &each;
    }
    return nullptr;
  }

  [[nodiscard]] std::int64_t quotient_for(const dimension::unknown& wanted) const {
    for (const auto& [unknown, value] : source_.quotients) {
      if (unknown.as_unknown()->name == wanted.name)
        return divide_up(value_of(value.size), value.step);
    }
    refuse({"no argument gives the size ", wanted.name}, errc::bad_file);
  }

  void check_kinds(std::span<const given_value> values, const std::vector<placed_type>& wanted,
                   const char* noun) const {
    check_count(values.size(), wanted, noun);
    for (std::size_t index = 0; index < values.size(); ++index) {
      const tensor_type& type = wanted[index].type;
      const bool has_element = values[index].element == type.element;
      if (has_element && values[index].has_rank(type.rank())) continue;
      refuse({noun, " ", index + 1, " must be ", type.to_string(), ", but is ",
              values[index].to_string(),
              has_element ? ". Give it that many axes" : ". Elements are never converted"});
    }
  }

  static bool has_shape(const given_value& value, const layout& wanted) {
    for (std::size_t axis = 0; axis < value.shape.size(); ++axis) {
      if (value.shape[axis] != wanted.extents[axis]) return false;
    }
    return true;
  }

  static bool have_shapes(std::span<const given_value> values, const std::vector<layout>& wanted) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (!has_shape(values[index], wanted[index])) return false;
    }
    return true;
  }

  void check_shapes(std::span<const given_value> values, const std::vector<placed_type>& types,
                    const std::vector<layout>& wanted, const char* noun) const {
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (has_shape(values[index], wanted[index])) continue;
      const tensor_type& type = types[index].type;
      refuse({noun, " ", index + 1, " must be ", type.to_string(),
              type.size().is_fixed() ? "" : sizes_text(), ", but is ", values[index].to_string(),
              ". Give it the extent ", extent_text(wanted[index])});
    }
  }

  /// Such as " (n is 4, by argument 1)".
  [[nodiscard]] std::string sizes_text() const {
    std::string out;
    for (const known& each : unknowns_) {
      append_listed(out, {each.size->name, " is ", each.value, ", by argument ", each.argument + 1},
                    "; ");
    }
    return out.empty() ? out : text({" (", out, ")"});
  }

  void evaluate(const std::vector<placed_type>& values, std::vector<layout>& shapes) const {
    shapes.clear();
    for (const placed_type& each : values) {
      const auto element_size = static_cast<std::int64_t>(size_of(each.type.element));
      layout shape{(std::max)(each.type.rank(), 1), element_size, 0, {1}, {}};
      for (std::size_t axis = 0; axis < each.type.shape.size(); ++axis) {
        shape.extents[axis] = value_of(each.type.shape[axis]);
      }
      shapes.push_back(packed(shape));
    }
  }

  const compiled::function& source_;
  function_signature signature_;
  std::vector<known> unknowns_;
  std::vector<layout> parameter_shapes_;
  std::vector<layout> result_shapes_;
  bool is_solved_ = false;
};

}  // namespace berth::detail::loading
