// Building, compiling and calling modules whose types are known at run time.
#pragma once

#include <berth/program/builder.hpp>
#include <berth/program/load.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/once/compile.hpp"
#include "support/once/load.hpp"

namespace compile_test {

namespace compiled = berth::detail::compiled;
namespace graph = berth::graph;

using berth::dimension;
using berth::errc;
using berth::io::array;
using berth::ops::operation;
using compiled::program_of;
using graph::value_id;
using floats = std::vector<float>;
using sizes = std::vector<std::int64_t>;
using two_devices = berth::executor<test::device, test::other_device>;

inline berth::tensor_type f32(std::vector<dimension> shape) {
  return {berth::scalar_type::float32, std::move(shape)};
}

template <class T = float>
array array_of(sizes shape, const std::type_identity_t<std::vector<T>>& values) {
  array made{berth::scalar_type_of<T>, std::move(shape)};
  REQUIRE(std::ssize(values) == made.size());
  std::ranges::copy(values, made.values<T>().begin());
  return made;
}

template <class T = float>
std::vector<T> values_of(const array& held) {
  return {held.values<T>().begin(), held.values<T>().end()};
}

inline berth::compile_options for_target(std::string_view words) {
  return {.targets = {berth::parse_target(words)}};
}

/// It needs no compiler.
inline berth::compiled_module interpreted(const graph::module& captured) {
  return berth::compile(captured, for_target("interpreter"));
}

inline berth::loaded_module load_on(const berth::compiled_module& code,
                                    const std::string& uri = "reference") {
  return berth::load(code, two_devices{uri, uri});
}

/// The first result of the function "f".
inline floats call(const berth::loaded_module& loaded, const std::vector<array>& arguments) {
  return values_of(loaded.function("f").run(arguments).at(0));
}

/// Such as "offer launch copy".
inline std::string actions_of(const berth::compiled_module& code) {
  std::string all;
  for (const compiled::step& each : program_of(code)->functions.at(0).steps) {
    berth::detail::append_listed(all, {compiled::action_names[static_cast<int>(each.action)]}, " ");
  }
  return all;
}

/// The IR of a kernel over one axis.
template <class... Parameters, class Kernel>
std::shared_ptr<const berth::ir::function> traced(const Kernel& code) {
  using namespace berth::detail;
  auto made = std::make_shared<berth::ir::function>();
  made->name = code.name();
  trace<signature<typename Kernel::body, true, 1, reductions<>, Parameters...>>(*made);
  return made;
}

/// to[at + i] = from[i]
template <class T = float>
std::shared_ptr<const berth::ir::function> put_kernel() {
  using namespace berth::detail;
  static constexpr berth::kernel put{
      "put", [](auto k, auto at, auto from, auto to) { to[at + k.index()] = from[k.index()]; }};
  return traced<scalar_parameter<std::int64_t>, view_parameter<const T, 1, false>,
                view_parameter<T, 1, false>>(put);
}

/// f(a, b) = 2a + b, with a on device 0 and b on device 1.
inline graph::module scale_add() {
  graph::module m;
  const dimension n{"n", 1000};
  graph::builder b{m, "f"};
  const value_id x = b.parameter(f32({n}), 0);
  const value_id y = b.parameter(f32({n}), 1);
  const value_id twice = b.on(b.apply(operation::multiply, {b.fill(f32({}), 2), x}), 0);
  b.finish({b.on(b.apply(operation::add, {twice, y}), 1)});
  return m;
}

inline void check_scale_add(const berth::loaded_module& loaded) {
  CHECK(call(loaded, {array_of({3}, {1, 2, 3}), array_of({3}, {10, 20, 30})}) ==
        floats{12, 24, 36});
}

}  // namespace compile_test
