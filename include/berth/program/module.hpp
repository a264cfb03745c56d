// Named functions over tensors, with the weights and the state that they share.
#pragma once

#include <berth/program/captured_function.hpp>

#include <algorithm>
#include <concepts>
#include <memory>
#include <ranges>
#include <string>
#include <type_traits>
#include <utility>

namespace berth {

/// A global that keeps its value from one call to the next.
template <Scalar T, Placement A = unplaced, int Rank = 1>
class state {
public:
  state() = default;

  /// What the latest `update` gave it, in this call or an earlier one.
  [[nodiscard]] tensor<T, unplaced, Rank> read(graph::call_site where = {}) const {
    const detail::capture_step step{owner_, where};
    return detail::tensor_from<T, Rank>(step, step.builder().global(name_, where));
  }

  /// Tensors that were read before keep the old value.
  void update(const tensor<T, unplaced, Rank>& value, graph::call_site where = {}) const {
    const detail::capture_step step{owner_, where};
    step.builder().update(name_, detail::value_of_tensor(step, value), where);
  }

private:
  friend class module;

  state(std::shared_ptr<detail::capture> owner, std::string name)
      : owner_(std::move(owner)), name_(std::move(name)) {}

  std::shared_ptr<detail::capture> owner_;
  std::string name_;
};

namespace detail {

/// An int, but not one that a float would silently become: `state(name, shape, 0.5F)` looks as if
/// it gave a first value.
struct given_ordinal {
  template <std::integral Integer>
  given_ordinal(Integer number) : value(static_cast<int>(number)) {}

  template <std::floating_point Real>
  given_ordinal(Real) {
    static_assert(never<Real>,
                  "berth: a number after a global's shape is its device's ordinal. Give its "
                  "elements as a range, such as a std::vector.");
  }

  int value = graph::open;
};

template <class Range, class T>
concept range_of_elements =
    std::ranges::sized_range<const Range> && std::is_same_v<std::ranges::range_value_t<Range>, T>;

template <Scalar T, range_of_elements<T> Range>
io::array array_of(const std::vector<dimension>& sizes, const Range& elements,
                   graph::call_site where) {
  const tensor_type type{scalar_type_of<T>, sizes};
  if (!are_fixed(sizes) || type.size() != dimension{std::ranges::size(elements)}) {
    fail(errc::invalid_argument,
         {"at ", graph::to_string(where), ": ", std::ranges::size(elements),
          " elements do not make a ", type.to_string(), ". Give as many as the shape holds"});
  }
  io::array made{type.element, most_of(sizes)};
  std::ranges::copy(elements, made.values<T>().begin());
  return made;
}

}  // namespace detail

/// One thread at a time may use a module and its tensors.
class module {
public:
  module() = default;
  module(module&&) = default;
  module& operator=(module&&) = default;

  /// Runs `body` once, on tensors that its parameters' types and `options` describe. If that
  /// throws, the module has no such function. What is returned calls it from a later function.
  template <class Body>
  auto export_function(std::string name, Body body, const function_options& options = {},
                       graph::call_site where = {}) {
    return add_function(std::move(name), body, options, true, where);
  }

  /// The same for a private function, which only the module's own can call.
  template <class Body>
  auto define_function(std::string name, Body body, const function_options& options = {},
                       graph::call_site where = {}) {
    return add_function(std::move(name), body, options, false, where);
  }

  /// Its elements are bound by name at load. All the module's functions can use the tensor.
  template <Scalar T, Placement A = unplaced, int Rank>
  tensor<T, A, Rank> weight(const std::string& name, const shape<Rank>& sizes,
                            detail::given_ordinal ordinal = graph::open,
                            graph::call_site where = {}) {
    add_global<A>({name, {scalar_type_of<T>, sizes.sizes()}, ordinal.value, false, {}}, where);
    return detail::tensor_access::make<tensor<T, A, Rank>>({shared_, 0, 0, name, sizes.sizes()});
  }

  /// With elements, in row-major order, which the module keeps.
  template <Scalar T, Placement A = unplaced, int Rank, detail::range_of_elements<T> Range>
  tensor<T, A, Rank> weight(const std::string& name, const shape<Rank>& sizes,
                            const Range& elements, detail::given_ordinal ordinal = graph::open,
                            graph::call_site where = {}) {
    auto data = std::make_shared<io::array>(detail::array_of<T>(sizes.sizes(), elements, where));
    tensor<T, A, Rank> made = weight<T, A>(name, sizes, ordinal, where);
    shared_->made.globals.back().data = std::move(data);
    return made;
  }

  /// It begins as zeros.
  template <Scalar T, Placement A = unplaced, int Rank>
  berth::state<T, A, Rank> state(const std::string& name, const shape<Rank>& sizes,
                                 detail::given_ordinal ordinal = graph::open,
                                 graph::call_site where = {}) {
    add_global<A>({name, {scalar_type_of<T>, sizes.sizes()}, ordinal.value, true, {}}, where);
    return {shared_, name};
  }

  /// It begins as `elements`.
  template <Scalar T, Placement A = unplaced, int Rank, detail::range_of_elements<T> Range>
  berth::state<T, A, Rank> state(const std::string& name, const shape<Rank>& sizes,
                                 const Range& elements, detail::given_ordinal ordinal = graph::open,
                                 graph::call_site where = {}) {
    auto data = std::make_shared<io::array>(detail::array_of<T>(sizes.sizes(), elements, where));
    berth::state<T, A, Rank> made = state<T, A>(name, sizes, ordinal, where);
    shared_->made.globals.back().data = std::move(data);
    return made;
  }

  // The rest are for a function's body.

  template <Scalar T, int Rank>
  tensor<T, unplaced, Rank> full(const shape<Rank>& sizes, T value, graph::call_site where = {}) {
    const detail::capture_step step{shared_, where};
    const tensor_type type{scalar_type_of<T>, sizes.sizes()};
    return detail::tensor_from<T, Rank>(
        step, step.builder().fill_with_bits(type, detail::to_bits(value), where));
  }

  template <Scalar T, int Rank>
  tensor<T, unplaced, Rank> zeros(const shape<Rank>& sizes, graph::call_site where = {}) {
    return full(sizes, T{}, where);
  }

  /// For a kernel to write. What it leaves unwritten may hold anything.
  template <Scalar T, int Rank>
  tensor<T, unplaced, Rank> uninitialized(const shape<Rank>& sizes, graph::call_site where = {}) {
    const detail::capture_step step{shared_, where};
    const tensor_type type{scalar_type_of<T>, sizes.sizes()};
    return detail::tensor_from<T, Rank>(step, step.builder().uninitialized(type, where));
  }

  template <Scalar T>
  tensor<T, unplaced, 0> constant(T value, graph::call_site where = {}) {
    return full(shape<0>{}, value, where);
  }

  /// `elements` are in row-major order.
  template <int Rank, std::ranges::sized_range Range, Scalar T = std::ranges::range_value_t<Range>>
  tensor<T, unplaced, Rank> constant(const shape<Rank>& sizes, const Range& elements,
                                     graph::call_site where = {}) {
    const detail::capture_step step{shared_, where};
    io::array data = detail::array_of<T>(sizes.sizes(), elements, where);
    return detail::tensor_from<T, Rank>(step, step.builder().constant(std::move(data), where));
  }

  /// The value that a dimension has in each call.
  tensor<std::int64_t, unplaced, 0> size(const dimension& value, graph::call_site where = {}) {
    const detail::capture_step step{shared_, where};
    return detail::tensor_from<std::int64_t, 0>(step, step.builder().size(value, where));
  }

  /// Returns `part()`. What that computes must be built by a target of the kind `toolchain`.
  template <std::invocable Part>
  auto with_toolchain(std::string toolchain, Part part, graph::call_site where = {}) {
    struct restorer {
      std::string& current;
      std::string outer;
      ~restorer() { current = std::move(outer); }
    };
    std::string& current = detail::capture_step{shared_, where}.builder().toolchain;
    const restorer at_end{current, std::exchange(current, std::move(toolchain))};
    return part();
  }

  /// What has been captured, before any pass.
  [[nodiscard]] const berth::graph::module& graph(berth::graph::call_site where = {}) const {
    return shared(where).made;
  }

private:
  detail::capture& shared(berth::graph::call_site where) const {
    const detail::capture_step is_not_moved_from{shared_, where};
    return *shared_;
  }

  template <class A>
  void add_global(berth::graph::global made, berth::graph::call_site where) {
    const detail::typed_device typed = detail::device_of_type<A>();
    if (made.ordinal == berth::graph::open) made.ordinal = typed.ordinal;
    if (typed.ordinal != berth::graph::open && typed.ordinal != made.ordinal) {
      detail::fail(
          errc::invalid_argument,
          {"global '", made.name, "' at ", berth::graph::to_string(where), ": it is put on device ",
           made.ordinal, ", but its type says ", typed.ordinal, ". Say it in one place"});
    }
    berth::graph::module& all = shared(where).made;
    std::vector<berth::graph::device_hint> hints = all.devices;
    detail::add_device_hints(hints, made.ordinal, typed, where);
    berth::graph::add_global(all, std::move(made), where);
    all.devices = std::move(hints);
  }

  template <class Body>
  auto add_function(std::string name, Body& body, const function_options& options, bool is_exported,
                    berth::graph::call_site where) {
    static_assert(detail::takes_tensors<Body>,
                  "berth: each parameter of a module's function is a berth::tensor, with its type "
                  "written out: auto gives no element type or rank.");
    if constexpr (detail::takes_tensors<Body>) {
      using types = detail::types_of_body<Body>;
      detail::function_capture function{shared(where), name, where};
      function.declare(types::parameters(), options);
      function.finish(types::run(detail::capture_step{shared_, where}, body), is_exported);
      return typename types::handle{shared_, std::move(name)};
    }
  }

  std::shared_ptr<detail::capture> shared_ = std::make_shared<detail::capture>();
};

}  // namespace berth
