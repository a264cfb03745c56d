// What a module and its tensors share, without their C++ types.
#pragma once

#include <berth/program/builder.hpp>

#include <cstdint>
#include <memory>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail {

struct capture {
  /// The builder of the function whose body is running.
  graph::builder& builder(graph::call_site where) const {
    if (current != nullptr) return *current;
    fail(errc::invalid_argument,
         {"at ", graph::to_string(where),
          ": tensors are made and computed only in the body of a module's function. Move this into "
          "export_function, or declare a weight"});
  }

  graph::module made;
  graph::builder* current = nullptr;

  // Functions are numbered from 1 as their bodies begin.
  std::int64_t current_number = 0;
  std::int64_t functions_begun = 0;
};

/// A value of one function, or a weight, which is a value of any.
struct symbol_handle {
  std::shared_ptr<capture> owner;
  std::int64_t function_number = 0;
  graph::value_id id = 0;
  std::string weight;
  std::vector<dimension> shape;
};

/// One step of a function's body: turns handles into values and back.
class capture_step {
public:
  capture_step(const std::shared_ptr<capture>& owner, graph::call_site site)
      : where(site), owner_(owner) {
    if (!owner) refuse_empty();
  }

  [[nodiscard]] graph::builder& builder() const { return owner_->builder(where); }

  [[nodiscard]] graph::value_id value(const symbol_handle& x) const {
    if (!x.owner) refuse_empty();
    if (x.owner != owner_) refuse("this tensor belongs to another module");
    graph::builder& out = builder();
    if (!x.weight.empty()) return out.global(x.weight, where);
    if (x.function_number != owner_->current_number) {
      refuse(
          "this tensor belongs to another function. Pass it as an argument, or keep it as state");
    }
    return x.id;
  }

  [[nodiscard]] symbol_handle handle(graph::value_id id) const {
    return {owner_, owner_->current_number, id, {}, builder().type_of(id).shape};
  }

  graph::call_site where;

private:
  [[noreturn]] void refuse(const char* problem) const {
    fail(errc::invalid_argument, {"at ", graph::to_string(where), ": ", problem});
  }

  [[noreturn]] void refuse_empty() const {
    refuse("this tensor, function or module is empty: it was never assigned, or was moved from");
  }

  std::shared_ptr<capture> owner_;
};

/// A parameter that cannot have a default argument, as an operator's, learns its caller's line by
/// the conversion to this.
template <class T>
struct with_site {
  with_site(T& given, std::source_location location = std::source_location::current())
      : value(given), where(location) {}

  T& value;
  std::source_location where;
};

}  // namespace berth::detail
