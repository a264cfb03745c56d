// Calls among other work: threads, recordings, failures, and what a steady call costs.
#pragma once

#include "support.hpp"

#include <algorithm>
#include <thread>

#include "../../../benchmarks/heap.hpp"

namespace load_test {

TEST_CASE("threads share a module's temporaries and state", "[load]") {
  constexpr int threads = 3;
  constexpr int calls = 40;
  on_some_pairs([](const executor& ex) {
    const berth::loaded_module loaded =
        berth::load(shared_code(), ex, {}, {.functions = {"scale_add", "add"}});
    std::atomic<int> wrong{0};
    const auto work = [&](int thread) {
      const auto scale_add = loaded.function<binary>("scale_add");
      const auto add = loaded.function<unary>("add");
      const line one{ex, floats{1, 1}};
      for (int call = 0; call < calls; ++call) {
        const int size = 1 + thread * 100 + call / 8;
        const auto n = static_cast<std::size_t>(size);
        const auto value = static_cast<float>(thread * 1000 + call);
        const line y = scale_add(line{ex, floats(n, 1)}, other_line{ex, floats(n, value)});
        add(one);
        if (ex.read(y) != floats(n, value + 2)) ++wrong;
      }
    };
    std::vector<std::thread> running;
    running.reserve(threads);
    for (int thread = 0; thread < threads; ++thread) {
      running.emplace_back(work, thread);
    }
    for (std::thread& each : running) {
      each.join();
    }
    CHECK(wrong == 0);
    CHECK(floats_of(loaded.read("total")) == floats{100 + threads * calls, 200 + threads * calls});
  });
}

TEST_CASE("calls are recorded, with buffers or with slots", "[load]") {
  on_some_pairs([](const executor& ex) {
    // Enough elements for neighbouring launches to be fused, if they could be.
    constexpr std::size_t n = 3000;
    line y{ex, floats(n, 1)};
    matrix product{ex, extent{1, 3}};
    const other_line b{ex, floats(n, 1)};
    const berth::slot<line> x;
    berth::recording<line> step;
    {
      const berth::loaded_module loaded = berth::load(
          shared_code(), ex, shared_weights(), {.functions = {"scale_add", "halves", "project"}});
      const auto scale_add = loaded.function<binary>("scale_add");
      const auto halves = loaded.function<std::tuple<line, line>(input)>("halves");
      const auto body = [&] {
        scale_add.into(y, x, b);
        ex.copy(std::get<1>(halves(std::get<0>(halves(y)))), y);
        loaded.function("project").into({product}, {y.slice(0, 2).reshape(extent{1, 2})});
        check_error(errc::invalid_argument, {"cannot be loaded inside record"},
                    [&] { berth::load(shared_code(), ex); });
      };
      step = ex.record(body, x);
    }
    CHECK(ex.read(y) == floats(n, 1));
    step(y);
    CHECK(ex.read(y) == floats(n, -6));
    line other{ex, floats(n, 2)};
    step(other);
    CHECK(ex.read(y) == floats(n, -10));
    CHECK(ex.read(product) == floats{-220, -440, -660});
  });
}

TEST_CASE("a call does not wait, and its event is that of all its devices", "[load]") {
  test::machine boards;
  {
    const executor ex{"cpu", "mock"};
    const auto scale_add = load_one<binary>(ex, "scale_add");
    line a{ex, floats{1}};
    const other_line b{ex, floats{5}};
    ex.wait();
    boards[0].hold();
    const berth::event done = scale_add.into(a, a, b);
    CHECK(done.poll() == berth::event_state::pending);
    boards[0].release();
    done.wait();
    CHECK(ex.read(a) == floats{7});
  }
  CHECK(boards.breaches().empty());
  CHECK(boards[0].bytes_in_use == 0);
}

TEST_CASE("a failure names the operation and its source line", "[load]") {
  test::machine boards;
  const executor ex{"mock", "cpu"};
  const auto cos = load_one<unary>(ex, "cos");
  const line x{ex, floats{0}};
  boards[0].fail_once();
  check_error(errc::device_failed, {"cos at ", "support.hpp:", "device 0 (mock://0)", "overheated"},
              [&] { static_cast<void>(ex.read(cos(x))); });
  CHECK(ex.read(cos(x)) == floats{1});
}

TEST_CASE("a steady call compiles and allocates nothing, whatever its sizes", "[load]") {
  const executor ex{"cpu://?threads=2", "cpu"};
  const berth::loaded_module loaded =
      berth::load(shared_code(), ex, shared_weights(), {.reserve_memory = true});
  const auto cos = loaded.function<unary>("cos");
  const auto project = loaded.function<matrix(berth::view<const float, first, 2>)>("project");
  const auto scale_add = loaded.function<binary>("scale_add");
  const line x{ex, extent{50'000}};
  const other_line y{ex, extent{50'000}};
  const matrix rows{ex, extent{64, 2}};
  matrix product{ex, extent{64, 3}};
  const std::int64_t kernels = ex.queue(first{}).kernels_loaded();
  const auto calls = [&](int most_rows) {
    for (int n = 1; n <= most_rows; ++n) {
      project.into(product.slice(0, n), rows.slice(0, n)).wait();
      cos(x.slice(0, n % 2 == 0 ? 50'000 : 4));
      scale_add(x, y);
      ex.wait();
    }
  };
  calls(4);
#if !defined(BERTH_DETAIL_THREAD_SANITIZER) && !defined(BERTH_DETAIL_MEMORY_SANITIZER)
  CHECK(bench::count_allocations([&] { calls(64); }) == 0);
#endif
  berth::load(shared_code(), ex, shared_weights());
  CHECK(ex.queue(first{}).kernels_loaded() == kernels);
}

TEST_CASE("a chain of 100 layers takes the memory of its live tensors", "[load]") {
  constexpr std::size_t n = 1 << 18;
  berth::module m;
  const auto layers = [](berth::tensor<float> x) {
    for (int layer = 0; layer < 100; ++layer) {
      const berth::axis_t<0> along;
      x = berth::ops::concatenate(berth::ops::slice(x, along, 1, n),
                                  berth::ops::slice(x, along, 0, 1), along) +
          1.F;
    }
    return x;
  };
  m.export_function("layers", layers, {.shapes = {{n}}});
  test::machine boards;
  const executor ex{"mock", "cpu"};
  // The argument, and a layer's input and output.
  boards[0].capacity = 3 * n * sizeof(float) * 6 / 5;
  const auto run = berth::load(berth::compile(m, ex), ex).function<unary>("layers");
  floats x(n);
  x[100] = 7;
  floats expected(n, 100);
  expected[0] = 107;
  CHECK(ex.read(run(line{ex, x})) == expected);
}

}  // namespace load_test
