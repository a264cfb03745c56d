// Typed and untyped calls, and what is said of those that do not fit.
#pragma once

#include "support.hpp"

#include <cmath>
#include <optional>

namespace load_test {

TEST_CASE("a module is compiled, loaded and called", "[load]") {
  using host = berth::affinity<0, berth::cpu>;
  using other = berth::affinity<1, berth::reference>;
  const berth::compiled_module& code = shared_code();

  const berth::executor<host, other> ex;
  const berth::loaded_module loaded = berth::load(code, ex, shared_weights());
  using result = berth::buffer<float, host>;
  const auto scale_add =
      loaded.function<result(berth::view<const float, host>, berth::view<const float, other>)>(
          "scale_add");

  const berth::buffer<float, host> a{ex, std::vector{1.F, 2.F}};
  const berth::buffer<float, other> b{ex, std::vector{10.F, 20.F}};
  result y = scale_add(a, b);  // a new buffer
  scale_add.into(y, y, b);     // where the results go, and then the arguments
  CHECK(ex.read(y) == floats{34, 68});
}

TEST_CASE("a function that was captured once is right for x, and then for x + 1", "[load]") {
  on_some_pairs([](const executor& ex) {
    const auto cos = load_one<unary>(ex, "cos");
    for (const floats& x : {floats{0, 0.5F, 3}, floats{1, 1.5F, 4}, floats(1000, 2), floats{}}) {
      const floats y = ex.read(cos(line{ex, x}));
      REQUIRE(y.size() == x.size());
      double worst = 0;
      for (std::size_t i = 0; i < x.size(); ++i) {
        worst = std::max(worst, std::abs(y[i] - std::cos(double{x[i]})));
      }
      CHECK(worst < 2e-7);
    }
  });
}

TEST_CASE("swapping the backend changes no other line", "[load]") {
  on_some_pairs([](const executor& ex) {
    const auto scale_add = load_one<binary>(ex, "scale_add");
    // The sizes grow, shrink and come again, while earlier calls are still in the queues.
    std::vector<line> results;
    const std::vector<std::size_t> sizes{3, 1, 5000, 0, 3, 3, 3, 3, 17};
    for (const std::size_t n : sizes) {
      const auto turn = static_cast<float>(results.size());
      results.push_back(scale_add(line{ex, floats(n, turn)}, other_line{ex, floats(n, 1)}));
    }
    for (std::size_t turn = 0; turn < sizes.size(); ++turn) {
      CHECK(ex.read(results[turn]) == floats(sizes[turn], 2 * static_cast<float>(turn) + 1));
    }
  });
}

TEST_CASE("arguments and results may be slices, strided, or the same elements", "[load]") {
  on_some_pairs([](const executor& ex) {
    const auto rotate = load_one<line(berth::strided_view<const float, first>)>(ex, "rotate");
    line x{ex, floats{1, 2, 3, 4, 5, 6, 7, 8}};
    rotate.into(x.slice(5, 8), x.slice(1, 4));
    CHECK(ex.read(x) == floats{1, 2, 3, 4, 5, 4, 2, 3});
    rotate.into(x.slice(0, 5), x.slice(0, 5)).wait();
    CHECK(ex.read(x) == floats{3, 4, 5, 1, 2, 4, 2, 3});

    const auto column = x.reshape(extent{4, 2}).take(berth::axis<1>, 1);
    CHECK(ex.read(rotate(column)) == floats{4, 3, 4, 1});
    berth::load(shared_code(), ex, {}, {.functions = {"rotate"}})
        .function("rotate")
        .into({column}, {line{ex, floats{-1, -2, -3, -4}}});
    CHECK(ex.read(x) == floats{3, -3, 5, -4, 2, -1, 2, -2});
  });
}

TEST_CASE("a tensor of rank 0 is a number or a view of one element", "[load]") {
  using counts = berth::buffer<std::int32_t, first>;
  on_some_pairs([](const executor& ex) {
    const line x{ex, floats{1, 2}};
    const auto by_number = load_one<std::tuple<line, counts>(input, std::int32_t)>(ex, "shift");
    const auto [y, twice] = by_number(x, 5);
    const auto [z, again] = by_number(x, -1);
    CHECK(ex.read(y) == floats{6, 7});
    CHECK(ex.read(z) == floats{0, 1});
    CHECK(ex.read(again) == std::vector{-2});

    const auto by_view = load_one<std::tuple<line, counts>(input, const counts&)>(ex, "shift");
    CHECK(ex.read(std::get<0>(by_view(x, twice))) == floats{11, 12});
    check_error(errc::invalid_argument, {"argument 2 must be int32[], but is int32[2]"}, [&] {
      by_view(x, counts{ex, extent{2}});
    });
  });
}

TEST_CASE("the untyped form takes host arrays, or buffers of any type", "[load]") {
  const executor ex{"cpu", "reference"};
  const berth::loaded_module loaded = berth::load(shared_code(), ex, shared_weights());
  const berth::any_function shift = loaded.function("shift");
  CHECK(shift.signature().to_string() ==
        "shift(float[n] on 0, int32[] on 0) -> (float[n] on 0, int32[] on 0)");
  CHECK(berth::functions_of(shared_code()).at(1).ordinals == std::vector{0, 1});

  const berth::io::array x = array_of<float>({2}, {1, 2});
  const berth::io::array three = array_of<std::int32_t>({}, {3});
  const std::vector<berth::io::array> results = shift.run({x, three});
  CHECK(floats_of(results.at(0)) == floats{4, 5});
  CHECK(results.at(1).shape().empty());
  CHECK(results.at(1).values<std::int32_t>()[0] == 6);

  const std::vector<berth::any_buffer> made =
      shift({line{ex, floats{7}}, {ex.queue(first{}), three}});
  CHECK(ex.read(made.at(0).as<input>()) == floats{10});
  check_error(errc::invalid_argument, {"float[1] on device 0", "another affinity"},
              [&] { static_cast<void>(made[0].as<other_input>()); });
  check_error(errc::invalid_argument, {"another element type"},
              [&] { static_cast<void>(made[1].as<input>()); });

  const auto refuses = [&](const std::vector<berth::io::array>& given, std::string_view phrase) {
    check_error(errc::invalid_argument, {"function 'shift'", phrase},
                [&] { static_cast<void>(shift.run(given)); });
  };
  refuses({x}, "it has 2 arguments, but was given 1. It is shift(float[n] on 0");
  refuses({three, three}, "argument 1 must be float[n], but is int32[]");
  refuses({x, array_of<std::int32_t>({1}, {3})}, "argument 2 must be int32[], but is int32[1]");
  refuses({array_of<float>({1, 1, 1, 1, 1}, {0}), three}, "but is float[1, 1, 1, 1, 1]");

  const line constant{ex, floats{0}};
  check_error(errc::invalid_argument, {"result 1 has const elements"},
              [&] { loaded.function("cos").into({constant}, {constant}); });
}

TEST_CASE("a signature is held against the module's", "[load]") {
  const executor ex{"cpu", "cpu"};
  const berth::loaded_module loaded = berth::load(shared_code(), ex, shared_weights());
  const auto refuses = [&]<class Signature>(Signature*, std::string_view phrase) {
    check_error(errc::invalid_argument, {phrase, "The module has cos(float[n] on 0)"},
                [&] { static_cast<void>(loaded.function<Signature>("cos")); });
  };
  using on_reference = berth::affinity<0, berth::reference>;
  refuses(static_cast<binary*>(nullptr), "the signature has 2 parameters");
  refuses(static_cast<void (*)(input)>(nullptr), "the signature has 0 results");
  refuses(static_cast<line (*)(double)>(nullptr), "parameter 1 has elements of double");
  refuses(static_cast<matrix (*)(input)>(nullptr), "result 1 has rank 2");
  refuses(static_cast<line (*)(other_input)>(nullptr), "ordinal 1, but it is on device 0");
  refuses(static_cast<berth::buffer<float, on_reference> (*)(input)>(nullptr),
          "result 1 has another backend than its device 0 (cpu://0)");
  check_error(errc::invalid_argument, {"no function 'sin'", "cos, scale_add"},
              [&] { static_cast<void>(loaded.function("sin")); });
}

TEST_CASE("a call that does not fit is explained, and the next one works", "[load]") {
  const executor ex{"cpu", "cpu"};
  const berth::loaded_module loaded = berth::load(shared_code(), ex, shared_weights());
  const auto scale_add = loaded.function<binary>("scale_add");
  line a{ex, floats{1, 2, 3}};
  const other_line b{ex, floats{1, 1, 1}};
  const auto refuses = [&](errc code, std::string_view phrase, const std::function<void()>& call) {
    for (int again = 0; again < 2; ++again) {
      check_error(code, {"function '", phrase}, call);
    }
    CHECK(ex.read(scale_add(a, b)) == floats{3, 5, 7});
  };
  const errc invalid = errc::invalid_argument;
  refuses(invalid, "argument 2 must be float[n] (n is 3, by argument 1), but is float[2]",
          [&] { scale_add(a, b.slice(0, 2)); });
  refuses(invalid, "result 1 must be float[n] (n is 3, by argument 1), but is float[1]",
          [&] { scale_add.into(a.slice(0, 1), a, b); });
  refuses(invalid, "makes rows 65, but the module was compiled for rows up to 64", [&] {
    static_cast<void>(loaded.function("project")({matrix{ex, extent{65, 2}}}));
  });
  refuses(errc::out_of_bounds, "it needs n-2 to be at least 0, but that is -1",
          [&] { loaded.function<unary>("rotate")(a.slice(0, 1)); });
  refuses(invalid, "argument 2 must be on device 1 (cpu://0), but is on device 0", [&] {
    static_cast<void>(loaded.function("scale_add")({a, a}));
  });
  refuses(invalid, "argument 1 belongs to another executor", [&] {
    scale_add(line{executor{"cpu", "cpu"}, extent{3}}, b);
  });
  refuses(invalid, "argument 1 is on no device", [&] { loaded.function<unary>("cos")(line{}); });
  refuses(invalid, "the views for results 1 and 2 overlap", [&] {
    loaded.function("halves").into({a.slice(0, 2), a.slice(1, 3)}, {line{ex, extent{2}}});
  });
}

TEST_CASE("a function keeps its module and its devices", "[load]") {
  std::optional<executor> ex{executor{"cpu://?inline=false", "cpu"}};
  const line x{*ex, floats{0}};
  std::optional cos{load_one<unary>(*ex, "cos")};
  ex.reset();
  const line y = (*cos)(x);
  cos.reset();
  CHECK(y.queue().read(y) == floats{1});
}

}  // namespace load_test
