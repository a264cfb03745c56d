// Loaded modules where docs/known-failures.md reaches them: CUDA's rules, fork and locales.
#pragma once

#include "support.hpp"

#include <berth/backends/cuda.hpp>

#include <optional>

#include "io/scratch.hpp"
#include "support/cuda.hpp"
#include "support/fork.hpp"
#include "support/locale.hpp"

namespace load_test {

TEST_CASE("a module keeps the rules of CUDA, over empty, repeated and new sizes", "[load]") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  driver->now.runs_only_when_awaited = true;
  const berth::executor<berth::affinity<berth::dynamic, berth::cuda>> ex{"cuda://0", "cuda://1"};
  const berth::loaded_module loaded = berth::load(
      shared_code(), ex, {}, {.functions = {"scale_add", "add"}, .compile_missing = true});
  float turn = 0;
  for (const std::int64_t n : {0, 3, 3, 3, 3, 700, 0, 3, 3}) {
    const auto count = static_cast<std::size_t>(n);
    const auto results =
        loaded.function("scale_add")
            .run({array_of({n}, floats(count, ++turn)), array_of({n}, floats(count, 1))});
    CHECK(floats_of(results.at(0)) == floats(count, 2 * turn + 1));
  }
  for (const float calls : {0.F, 1.F, 2.F, 3.F}) {
    const auto before = loaded.function("add").run({array_of<float>({2}, {1, 2})});
    CHECK(floats_of(before.at(0)) == floats{100 + calls, 200 + 2 * calls});
  }
}

TEST_CASE("after a fork, an inherited function says so, and the module loads again", "[load]") {
  on_some_pairs([](const executor& ex) {
    std::optional scale_add = load_one<binary>(ex, "scale_add");
    const line a{ex, floats{1}};
    const other_line b{ex, floats{10}};
    line y{ex, extent{1}};
    for (int round = 0; round < 20; ++round) {
      scale_add->into(y, a, b).wait();
    }
    CHECK(test::status_of_child([&] {
            if (!test::blames_fork([&] { scale_add->into(y, a, b); })) return 1;
            if (!test::blames_fork([&] { static_cast<void>((*scale_add)(a, b)); })) return 2;
            scale_add.reset();
            const executor fresh{"cpu", "cpu"};
            const line sum = load_one<binary>(fresh, "scale_add")(line{fresh, floats{2}},
                                                                  other_line{fresh, floats{3}});
            return fresh.read(sum) == floats{7} ? 0 : 3;
          }) == 0);
    CHECK(ex.read((*scale_add)(a, b)) == floats{12});
  });
}

TEST_CASE("a module is compiled, saved and read alike in a foreign locale", "[load]") {
  const test::scratch_folder folder;
  berth::module m;
  m.export_function("Iffy", [](const berth::tensor<float>& x) { return x * 1234.5F; },
                    {.shapes = {{berth::dimension{"n", 2621}}}});
  const auto saved = [&] {
    berth::compile(m, for_targets({"interpreter", "opencl"})).save(folder.path("module"));
    return test::contents_of(folder.path("module"));
  };
  const std::string usual = saved();

  const test::foreign_locale locale;
  if (!locale) return;
  CHECK((saved() == usual));
  const executor ex{"cpu", "cpu"};
  const auto code = berth::compiled_module::load(folder.path("module"));
  CHECK(ex.read(berth::load(code, ex).function<unary>("Iffy")(line{ex, floats(2621, 2)})) ==
        floats(2621, 2469));
}

}  // namespace load_test
