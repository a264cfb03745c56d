// A function of a module: its options, its parameters and results, and calls of it.
#pragma once

#include <berth/program/tensor_devices.hpp>

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace berth {

class module;

struct function_options {
  /// One for each parameter, as in `{{n, 4}, {n}, {}}`.
  std::vector<std::vector<dimension>> shapes{};

  /// From the index of a parameter to its ordinal. The others follow their types, or the planner.
  std::map<int, int> arg_device{};

  /// The kind of the target that must build the whole function.
  std::string toolchain{};
};

namespace detail {

struct declared_parameter {
  scalar_type element;
  int rank;
  typed_device device;
};

/// Adds the parameters, as their types and the options together describe them.
inline void add_parameters(graph::builder& out, std::vector<graph::device_hint>& hints,
                           const std::vector<declared_parameter>& declared,
                           const function_options& given, graph::call_site where) {
  const graph::function& whole = out.so_far();
  if (given.shapes.size() != declared.size()) {
    fail_at(whole, {"it has ", declared.size(), " parameters, but ", given.shapes.size(),
                    " shapes. Give one for each, as in {.shapes = {{n, 4}, {n}}}"});
  }
  for (const auto& [index, ordinal] : given.arg_device) {
    if (index < 0 || index >= std::ssize(declared)) {
      fail_at(whole, {"arg_device names argument ", index, ", but there are ", declared.size(),
                      ", counted from 0"});
    }
    if (ordinal < 0) {
      fail_at(whole, {"arg_device puts argument ", index, " on device ", ordinal,
                      ", but ordinals are from 0 up"});
    }
  }
  for (std::size_t i = 0; i < declared.size(); ++i) {
    const tensor_type type{declared[i].element, given.shapes[i]};
    if (type.rank() != declared[i].rank) {
      fail_at(whole, {"parameter ", i, " has rank ", declared[i].rank,
                      ", but is given the shape of ", type.to_string()});
    }
    int ordinal = declared[i].device.ordinal;
    if (const auto mapped = given.arg_device.find(static_cast<int>(i));
        mapped != given.arg_device.end()) {
      if (ordinal != graph::open && ordinal != mapped->second) {
        fail_at(whole, {"arg_device puts argument ", i, " on device ", mapped->second,
                        ", but its type says ", ordinal, ". Say it in one place"});
      }
      ordinal = mapped->second;
    }
    add_device_hints(hints, ordinal, declared[i].device, where);
    out.parameter(type, ordinal, where);
  }
}

/// While it lives, the module's tensors are made in its function. One body may define another.
class function_capture {
public:
  function_capture(capture& shared, std::string name, graph::call_site where)
      : shared_(shared),
        builder_(shared.made, std::move(name), where),
        where_(where),
        before_{shared.made.devices.size(), shared.made.globals.size(),
                shared.made.functions.size()},
        outer_(std::exchange(shared.current, &builder_)),
        outer_number_(std::exchange(shared.current_number, ++shared.functions_begun)) {}

  function_capture(const function_capture&) = delete;
  function_capture& operator=(const function_capture&) = delete;

  ~function_capture() {
    // A body that threw leaves no claim on a device, unless it declared something that stays.
    graph::module& all = shared_.made;
    if (all.globals.size() == before_.globals && all.functions.size() == before_.functions) {
      all.devices.resize(before_.devices);
    }
    shared_.current = outer_;
    shared_.current_number = outer_number_;
  }

  void declare(const std::vector<declared_parameter>& parameters, const function_options& given) {
    add_parameters(builder_, shared_.made.devices, parameters, given, where_);
    builder_.toolchain = toolchain_ = given.toolchain;
  }

  void finish(std::vector<graph::value_id> results, bool is_exported) {
    builder_.finish(std::move(results), is_exported).toolchain = toolchain_;
  }

private:
  struct counts {
    std::size_t devices, globals, functions;
  };

  capture& shared_;
  graph::builder builder_;
  graph::call_site where_;
  counts before_;
  graph::builder* outer_;
  std::int64_t outer_number_;
  std::string toolchain_;
};

/// What a body returns, as a flat list of values and back.
template <class Returned>
struct results_of_body {
  static_assert(never<Returned>,
                "berth: a module's function returns a tensor, a std::tuple or std::vector of "
                "tensors, or nothing.");
};

template <Tensor X>
struct results_of_body<X> {
  static std::vector<graph::value_id> flatten(const capture_step& step, const X& x) {
    return {value_of_tensor(step, x)};
  }

  static X rebuild(const capture_step& step, const std::vector<graph::value_id>& ids) {
    return tensor_access::make<X>(step.handle(ids[0]));
  }
};

template <Tensor... Xs>
struct results_of_body<std::tuple<Xs...>> {
  static std::vector<graph::value_id> flatten(const capture_step& step,
                                              const std::tuple<Xs...>& all) {
    return std::apply(
        [&](const Xs&... x) { return std::vector<graph::value_id>{value_of_tensor(step, x)...}; },
        all);
  }

  static std::tuple<Xs...> rebuild(const capture_step& step,
                                   const std::vector<graph::value_id>& ids) {
    std::size_t next = 0;
    const auto take = [&] { return step.handle(ids[next++]); };
    return {tensor_access::make<Xs>(take())...};
  }
};

template <Tensor X>
struct results_of_body<std::vector<X>> {
  static std::vector<graph::value_id> flatten(const capture_step& step, const std::vector<X>& all) {
    std::vector<graph::value_id> ids;
    ids.reserve(all.size());
    for (const X& x : all) {
      ids.push_back(value_of_tensor(step, x));
    }
    return ids;
  }

  static std::vector<X> rebuild(const capture_step& step, const std::vector<graph::value_id>& ids) {
    std::vector<X> all;
    all.reserve(ids.size());
    for (const graph::value_id id : ids) {
      all.push_back(tensor_access::make<X>(step.handle(id)));
    }
    return all;
  }
};

}  // namespace detail

/// Calls a function of a module from the body of a later one. Arguments are copied to the devices
/// of its parameters, which are the same for all callers.
template <class Returned, Tensor... Parameters>
class captured_function {
public:
  captured_function() = default;

  Returned operator()(
      const tensor<typename Parameters::value_type, unplaced, Parameters::rank>&... arguments,
      graph::call_site where = {}) const {
    const detail::capture_step step{owner_, where};
    std::vector<graph::value_id> ids{detail::value_of_tensor(step, arguments)...};
    ids = step.builder().call(name_, std::move(ids), where);
    if constexpr (!std::is_void_v<Returned>) {
      return detail::results_of_body<Returned>::rebuild(step, ids);
    }
  }

private:
  friend class module;

  captured_function(std::shared_ptr<detail::capture> owner, std::string name)
      : owner_(std::move(owner)), name_(std::move(name)) {}

  std::shared_ptr<detail::capture> owner_;
  std::string name_;
};

namespace detail {

template <class Signature>
struct body_types;

template <class Returned, Tensor... Parameters>
struct body_types<std::function<Returned(Parameters...)>> {
  using handle =
      captured_function<std::remove_cvref_t<Returned>, std::remove_cvref_t<Parameters>...>;

  static std::vector<declared_parameter> parameters() {
    return {describe<std::remove_cvref_t<Parameters>>()...};
  }

  /// Runs the body on the function's first values.
  template <class Body>
  static std::vector<graph::value_id> run(const capture_step& step, Body& body) {
    [[maybe_unused]] auto take = [&step, next = 0]() mutable { return step.handle(next++); };
    std::tuple<std::remove_cvref_t<Parameters>...> arguments{
        tensor_access::make<std::remove_cvref_t<Parameters>>(take())...};
    const auto call = [&](auto&... x) -> Returned { return body(std::forward<Parameters>(x)...); };
    if constexpr (std::is_void_v<Returned>) {
      std::apply(call, arguments);
      return {};
    } else {
      using results = results_of_body<std::remove_cvref_t<Returned>>;
      return results::flatten(step, std::apply(call, arguments));
    }
  }

  template <class X>
  static declared_parameter describe() {
    return {scalar_type_of<typename X::value_type>, X::rank,
            device_of_type<typename X::affinity_type>()};
  }
};

template <class Body>
using types_of_body = body_types<decltype(std::function{std::declval<Body>()})>;

template <class Body>
concept takes_tensors = requires { typename types_of_body<Body>::handle; };

}  // namespace detail
}  // namespace berth
