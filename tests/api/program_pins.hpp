// The public names by which programs are captured, compiled, loaded and called.
#pragma once

// It comes first, since its std::quoted must not be found in the place of a function of berth's.
// clang-format off
#include <iomanip>
// clang-format on

#include <berth/berth.hpp>
#include <berth/program.hpp>
#include <berth/program/mlir.hpp>

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "api/pins.hpp"

namespace pins::program {

using berth::dimension;
using berth::event;
using berth::shape;
using berth::tensor;
using berth::unplaced;
using std::same_as;
using floats = tensor<float>;
using truths = tensor<bool>;
using integers = tensor<int>;

static_assert(berth::Placement<unplaced> && berth::Placement<host> && !berth::Placement<int>);
static_assert(berth::Tensor<const floats&> && same_as<floats, tensor<float, unplaced, 1>>);
static_assert(same_as<floats::value_type, float> && same_as<floats::affinity_type, unplaced>);
static_assert(floats::rank == 1 && shape<2>::rank == 2);

inline void sizes(std::int64_t (*value_of)(const dimension::unknown&)) {
  const dimension n{"n", 8};
  returns<dimension>(n * dimension{2} + dimension{} - 1);
  returns<bool>(n == 4);
  returns<bool>(n.is_fixed());
  returns<std::int64_t>(n.most());
  returns<std::int64_t>(n.evaluate(value_of));
  returns<std::string>(n.to_string());

  const dimension::unknown* const alone = n.as_unknown();
  returns<std::string>(alone->name);
  returns<std::int64_t>(alone->most);
  returns<bool>(*alone < dimension::unknown{"m", 1});
  const std::vector<dimension::term>& terms = n.terms();
  returns<std::vector<dimension::unknown>>(terms[0].unknowns);
  returns<std::int64_t>(terms[0].factor);
  returns<bool>(terms[0] == terms[1]);

  const shape both{n, 4};
  returns<dimension>(both[0]);
  returns<std::vector<dimension>>(both.sizes());
  returns<bool>(both == shape<2>{1, 2});

  const berth::tensor_type type{.element = berth::scalar_type::float32, .shape = {n}};
  returns<int>(type.rank());
  returns<dimension>(type.size());
  returns<std::string>(type.to_string());
  returns<bool>(type == berth::tensor_type{});
}

inline void tensors(const floats& x, const tensor<float, host>& placed) {
  returns<shape<1>>(x.extent());
  returns<dimension>(x.extent(0));
  returns<dimension>(x.size());
  returns<berth::tensor_type>(x.type());
  returns<floats>(floats{});
  returns<floats>(floats{placed});
  returns<tensor<float, host>>(tensor<float, host>{x});

  returns<floats>(berth::on(x, 1));
  returns<floats>(berth::on<host>(x));
  returns<floats>(berth::copy(x, 1));
  returns<floats>(berth::copy(x, 0, 1));
  returns<tensor<float, host>>(berth::copy<host>(x));
}

inline void operators(floats& x, const integers& i) {
  returns<floats>(-x + x - x * x / x);
  returns<floats>(1 + (1 - 2 * (2 / x)));
  returns<integers>((~i % i & i) | (i ^ i));
  returns<integers>(1 | (1 ^ (1 & 7 % i)));
  returns<truths>((x < x) | (x <= x) | (x > x) | (x >= x));
  returns<truths>((0 < x) | (0 <= x) | (0 > x) | (0 >= x));
  returns<floats>(x += 1);
  returns<floats>(x -= 1);
  returns<floats>(x *= x);
  returns<floats>(x /= 2);
}

inline constexpr berth::kernel clear{"clear", [](auto, auto x) { x[0] = 0.F; }};

inline void launches(floats& x) {
  berth::launch(clear, x.extent(), x);
  static_assert(same_as<decltype(berth::launch(clear, shape{1, 1}, x)), void>);
  static_assert(same_as<decltype(berth::launch(clear, shape{1, 1, 1}, x)), void>);
  static_assert(same_as<decltype(berth::launch(clear, shape{1, 1, 1, 1}, x)), void>);
}

inline void capturing(floats (*body)(const floats&), floats (*part)(), const floats& x,
                      const std::vector<float>& elements) {
  berth::module m{};
  const berth::function_options options{.shapes = {{4}}, .arg_device = {{0, 1}}, .toolchain = "c"};
  berth::captured_function<floats, floats> called{};
  called = m.export_function("f", body, options);
  called = m.define_function("g", body, options);
  returns<floats>(called(x));

  returns<tensor<float, host>>(m.weight<float, host>("w", shape{4}));
  returns<floats>(m.weight<float>("w", shape{4}, 1));
  returns<floats>(m.weight<float>("w", shape{4}, elements, 1));
  berth::state<float, unplaced, 1> kept{};
  kept = m.state<float>("s", shape{4}, 1);
  kept = m.state<float>("s", shape{4}, elements, 1);
  returns<floats>(kept.read());
  kept.update(x);

  returns<floats>(m.full(shape{4}, 1.F));
  returns<floats>(m.zeros<float>(shape{4}));
  returns<floats>(m.uninitialized<float>(shape{4}));
  returns<tensor<float, unplaced, 0>>(m.constant(1.F));
  returns<floats>(m.constant(shape{4}, elements));
  returns<tensor<std::int64_t, unplaced, 0>>(m.size(x.size()));
  returns<floats>(m.with_toolchain("c", part));
  returns<berth::graph::module>(m.graph());
}

using devices = berth::executor<host, other>;

// decltype instantiates nothing where the result's type is stated.
inline void compiling(const berth::module& m, const devices& ex,
                      void (*show)(std::string_view stage, std::string_view text)) {
  using berth::compiled_module;
  const berth::compile_options options{.targets = {berth::parse_target("c")},
                                       .pipeline = "dce",
                                       .default_ordinal = 0,
                                       .debug = show,
                                       .keep = "folder"};
  static_assert(same_as<decltype(berth::compile(m, options)), compiled_module>);
  static_assert(same_as<decltype(berth::compile(m.graph())), compiled_module>);
  static_assert(
      same_as<decltype(berth::compile<berth::kinds::c>(m, ex, options)), compiled_module>);
  static_assert(same_as<decltype(berth::export_mlir(m)), std::string>);
  static_assert(same_as<decltype(berth::export_mlir(m.graph())), std::string>);

  const compiled_module code = compiled_module::load("path");
  code.save("path");
  const berth::function_signature first = berth::functions_of(code)[0];
  returns<std::string>(first.name);
  returns<std::vector<berth::placed_type>>(first.parameters);
  returns<std::vector<int>>(first.ordinals);
  returns<std::string>(first.to_string());
  returns<berth::tensor_type>(first.results[0].type);
  returns<int>(first.results[0].ordinal);
}

using line = berth::buffer<float, host>;
using input = berth::view<const float, host>;

inline void loading(const berth::compiled_module& code, const devices& ex, const line& x,
                    const berth::io::shared_array& array,
                    berth::io::shared_array (*fetch)(const std::string&)) {
  using berth::loaded_module;
  berth::weights values{fetch};
  returns<berth::weights>(berth::weights{}.set("a", array).set("b", x));
  const berth::load_options options{
      .functions = {"f"}, .compile_missing = true, .reserve_memory = true};
  const berth::queue<host> one{ex};
  static_assert(same_as<decltype(berth::load(code, ex, values, options)), loaded_module>);
  static_assert(same_as<decltype(berth::load(code, one, values, options)), loaded_module>);
  static_assert(same_as<decltype(berth::load(code, std::vector{one, one})), loaded_module>);
  static_assert(same_as<decltype(berth::load(code, std::tuple{one, one})), loaded_module>);
}

inline void calling(const berth::loaded_module& loaded, const line& x, line& y,
                    const berth::io::array& array, const berth::slot<input>& later) {
  const berth::loaded_function<line(input, float)> typed = loaded.function<line(input, float)>("f");
  returns<line>(typed(x, 1.F));
  returns<event>(typed.into(y, x, 1.F));
  static_assert(same_as<decltype(typed.into(y, later, 1.F)), event>);
  returns<berth::function_signature>(typed.signature());

  const berth::any_function untyped = loaded.function("f");
  returns<berth::loaded_function<void()>>(berth::loaded_function<void()>{untyped});
  returns<std::vector<berth::any_buffer>>(untyped({x}));
  returns<event>(untyped.into({y}, {x}));
  returns<std::vector<berth::io::array>>(untyped.run({array}));
  returns<berth::function_signature>(untyped.signature());

  returns<berth::io::array>(loaded.read("state"));
  returns<event>(loaded.read("state", y));
  returns<event>(loaded.write("state", x));
  returns<event>(loaded.write("state", array));
  loaded.reset_state();

  const berth::any_buffer any[] = {berth::any_buffer{x}, berth::any_buffer{x.queue(), array}};
  returns<berth::scalar_type>(any[0].type());
  returns<bool>(any[0].is_const());
  returns<int>(any[0].ordinal());
  returns<std::vector<std::int64_t>>(any[0].shape());
  returns<berth::io::array>(any[0].read());
  returns<input>(any[0].as<input>());
}

}  // namespace pins::program
