// Weights and state.
#pragma once

#include "support.hpp"

#include <memory>

namespace load_test {

using projection = matrix(berth::view<const float, first, 2>);

inline floats projected(const executor& ex, const berth::loaded_module& loaded) {
  return ex.read(loaded.function<projection>("project")(matrix{ex, extent{1, 2}, floats{1, 2}}));
}

TEST_CASE("a host device borrows a weight, and another lets go of it", "[load]") {
  test::machine boards;
  for (const std::string uri : {"cpu", "reference", "mock"}) {
    CAPTURE(uri);
    const executor ex{uri, "cpu"};
    auto elements = std::make_shared<floats>(floats{1, 2, 3, 10, 20, 30});
    const std::weak_ptr<floats> watched = elements;
    int asked = 0;
    const berth::weights values{[&](const std::string& name) {
      CHECK(name == "w");
      ++asked;
      const auto* const bytes = reinterpret_cast<const std::byte*>(elements->data());
      return berth::io::shared_array{scalar_type::float32, {2, 3}, {std::move(elements), bytes}};
    }};
    {
      const berth::loaded_module loaded = berth::load(shared_code(), ex, values);
      elements.reset();
      CHECK(asked == 1);
      CHECK(projected(ex, loaded) == floats{42, 84, 126});
      REQUIRE(watched.expired() == (uri == "mock"));
      if (uri == "mock") continue;
      (*watched.lock())[0] = 2;
      CHECK(projected(ex, loaded) == floats{44, 84, 126});
    }
    CHECK(watched.expired());
  }
}

TEST_CASE("a weight shares a buffer on its own device, and copies any other", "[load]") {
  on_some_pairs([](const executor& ex) {
    const auto load_with = [&](const berth::any_buffer& w) {
      return berth::load(shared_code(), ex, berth::weights{}.set("w", w),
                         {.functions = {"project"}});
    };
    const floats elements{1, 2, 3, 10, 20, 30};
    matrix here{ex, extent{2, 3}, elements};
    berth::buffer<float, second, 2> there{ex, extent{2, 3}, elements};
    const matrix turned{ex, extent{3, 2}, floats{1, 10, 2, 20, 3, 30}};
    const berth::loaded_module sharing = load_with(here);
    const berth::loaded_module copying = load_with(there);
    ex.fill(here, 1.F);
    ex.fill(there, 1.F);
    CHECK(projected(ex, sharing) == floats{6, 6, 6});
    CHECK(projected(ex, copying) == floats{42, 84, 126});
    CHECK(projected(ex, load_with(turned.transpose())) == floats{42, 84, 126});
    CHECK(floats_of(copying.read("w")) == elements);

    const matrix x{ex, extent{2, 2}, floats{1, 2, 3, 4}};
    sharing.function<projection>("project").into(here, x);
    CHECK(ex.read(here) == floats{6, 6, 6, 14, 14, 14});
  });
}

TEST_CASE("a weight that is missing or has another type is named", "[load]") {
  const executor ex{"cpu", "cpu"};
  const auto refuses = [&](const berth::weights& values, std::string_view phrase) {
    check_error(errc::invalid_argument, {phrase}, [&] { berth::load(shared_code(), ex, values); });
  };
  refuses({}, "function 'project': weight 'w': it has no values. Give load a float[2, 3]");
  refuses(shared_weights().set("w", berth::io::array{scalar_type::float32, {3, 2}}),
          "weight 'w': it is float[2, 3], but was given float[3, 2]");
  refuses(shared_weights().set("w", berth::io::array{scalar_type::half, {2, 3}}),
          "given half[2, 3]");
  refuses(shared_weights().set("total", line{ex, extent{3}}),
          "state 'total': it is float[2], but was given float[3]");
  refuses(shared_weights().set("w", matrix{executor{"cpu", "cpu"}, extent{2, 3}}), "two executors");
}

TEST_CASE("state lasts from call to call, and can be read, written and reset", "[load]") {
  on_some_pairs([](const executor& ex) {
    const berth::load_options only{.functions = {"add"}};
    const berth::loaded_module loaded = berth::load(shared_code(), ex, {}, only);
    const auto add = loaded.function<unary>("add");
    const line x{ex, floats{1, 2}};
    CHECK(ex.read(add(x)) == floats{100, 200});
    CHECK(ex.read(add(x)) == floats{101, 202});
    CHECK(floats_of(loaded.read("total")) == floats{102, 204});

    const berth::weights start = berth::weights{}.set("total", x);
    const berth::loaded_module another = berth::load(shared_code(), ex, start, only);
    CHECK(ex.read(another.function<unary>("add")(x)) == floats{1, 2});
    another.reset_state();
    CHECK(floats_of(another.read("total")) == floats{1, 2});

    other_line saved{ex, extent{2}};
    loaded.read("total", saved);
    loaded.reset_state();
    CHECK(ex.read(add(x)) == floats{100, 200});
    loaded.write("total", saved);
    CHECK(ex.read(add(x)) == floats{102, 204});
    loaded.write("total", array_of<float>({2}, {7, 8}));
    CHECK(ex.read(add(x)) == floats{7, 8});
  });

  const executor ex{"cpu", "cpu"};
  const berth::loaded_module loaded = berth::load(shared_code(), ex, shared_weights());
  check_error(errc::invalid_argument, {"no global 'sum'", "w, total"},
              [&] { static_cast<void>(loaded.read("sum")); });
  check_error(errc::invalid_argument, {"weight 'w': only state can be written"}, [&] {
    loaded.write("w", matrix{ex, extent{2, 3}});
  });
  check_error(errc::invalid_argument, {"it is float[2], but was given float[1]"},
              [&] { loaded.write("total", array_of<float>({1}, {7})); });
}

}  // namespace load_test
