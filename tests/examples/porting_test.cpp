// Every spelling of berth's that docs/porting.md shows.
#include <berth/interop.hpp>
#include <berth/kernel/groups.hpp>

#include <algorithm>
#include <cstdint>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "io/scratch.hpp"
#include "support/backends.hpp"

namespace {

using host = berth::affinity<0, berth::cpu>;
using gpu = berth::affinity<1, berth::any_of<berth::opencl, berth::cpu>>;
using gpu_too = berth::affinity<2, gpu::backend>;
using floats = std::vector<float>;

std::string best_device() {
  return berth::list_devices<berth::opencl>().devices.empty() ? "cpu" : "opencl";
}

auto squared(auto v) {
  return v * v;
}

// clang-format off
constexpr berth::kernel saxpy{"saxpy", [](auto k, auto a, auto x, auto y) {
  auto i = k.index();
  y[i] = a * x[i] + y[i];
}};

constexpr berth::kernel dot{"dot", [](auto k, auto x, auto y) {
  return x[k.index()] * y[k.index()];
}};

constexpr berth::kernel number{"number", [](auto k, auto scale, auto m) {
  auto [row, col] = k.indices();
  m(row, col) = berth::cast<float>(squared(row * m.extent(1) + col) * scale.value);
}};

constexpr berth::kernel control{"control", [](auto k, auto x, auto y, auto counts) {
  auto i = k.index();
  auto sum = k.var(0.F);
  k.loop(0, i, [&](auto j) { sum += x[j]; });
  k.loop_while([&] { return sum > 4; }, [&] { sum -= 4; });
  auto last = k.array(berth::constant<2>, 0.F);
  last[i % 2] = berth::cast<float>(i);
  y[i] = sum + 10 * last[1] + 100 * berth::select(i == 0, 1.F, 0.F);
  k.when((i > 0) & (i < 3), [&] { k.atomic_add(counts[0], 1); });
  k.when(berth::bit_cast<std::uint32_t>(x[i]) == 0x3f800000U,
         [&] { k.atomic_compare_exchange(counts[1], 0, 7); });
  k.when(x[i] < 0, [&] { k.print("{}", x[i]); });
}};

constexpr berth::kernel unpromoted{"unpromoted", [](auto k, auto bytes, auto wide) {
  wide[k.index()] = bytes[k.index()] + bytes[k.index()];
}};

constexpr berth::kernel reverse{"reverse", berth::group<4>, [](auto g, auto x, auto totals) {
  auto first = g.index() * 4;
  auto tile = g.shared(berth::array_of<float, 4>);
  auto own = g.per_item(0.F);
  g.phase([&](auto k) {
    own[k] = x.load_or(0.F, first + k.index());
    tile[k.index()] = own[k];
  });
  g.phase([&](auto k) {
    auto i = first + k.index();
    k.when(i < x.size(), [&] { x[i] = tile[3 - k.index()]; });
  });
  auto total = g.reduce(berth::sum, own);
  g.once([&](auto) { totals[g.index()] = total; });
}};

constexpr berth::kernel add_row{"add_row", berth::group<4>, [](auto g, auto m) {
  auto row = g.index();
  g.phase([&](auto k) {
    k.loop_together(0, m.extent(1), [&](auto col) { m(row, col) += berth::cast<float>(row); });
  });
}};
// clang-format on

struct on_two_devices {
  const std::string uri = best_device();
  berth::executor<host, gpu> ex{"cpu", uri};
  berth::buffer<float, gpu> x{ex, floats{1, 2, 3, 4}};
};

}  // namespace

TEST_CASE_METHOD(on_two_devices, "devices and order", "[porting]") {
  const berth::queue<gpu> queue = ex.queue(gpu{});
  CHECK(queue.info().uri == uri + "://0");
  berth::executor<gpu, gpu_too> two{uri, uri};
  CHECK(two.queue(gpu_too{}).info().uri == queue.info().uri);

  const int n = 4;
  berth::buffer<float, gpu> y{ex, berth::extent{n}};
  ex.launch(saxpy, y.extent(), 2.F, x, y);
  const berth::event done = ex.launch(saxpy, y.extent(), 1.F, x, y);
  done.wait();
  CHECK(done.poll() == berth::event_state::done);

  berth::slot<float> a;
  const auto body = [&] { ex.launch(saxpy, y.extent(), a, x, y); };
  const auto step = ex.record(body, a);
  const auto work = [&] { step(0.5F); };
  CHECK(queue.time(work) > 0);
  queue.wait();
  ex.wait();
  CHECK(ex.read(y) == floats{3.5, 7, 10.5, 14});
  CHECK_THROWS_AS(ex.launch(saxpy, berth::extent{5}, 1.F, x, y), berth::error);
}

TEST_CASE_METHOD(on_two_devices, "memory", "[porting]") {
  floats numbers{5, 6, 7, 8};
  ex.write(numbers, x);
  berth::buffer<float, gpu> y{ex, x.extent()};
  ex.fill(y, 1.F);
  ex.copy(x.slice(0, 2), y.slice(1, 3));
  berth::buffer<float, host> mirror{ex, y};
  CHECK(ex.read(mirror) == floats{1, 5, 6, 1});
  ex.read(y, numbers);
  CHECK(numbers == floats{1, 5, 6, 1});

  const berth::buffer<float, host> from{ex, berth::borrow, numbers};
  berth::buffer<float, gpu> to{ex, y.extent(), berth::uninitialized};
  ex.copy(from, to);
  CHECK(ex.read(to) == numbers);
}

TEST_CASE_METHOD(on_two_devices, "in a kernel", "[porting]") {
  berth::buffer<float, gpu, 2> m{ex, berth::extent{2, 3}};
  ex.launch(number, berth::box{berth::origin{1, 1}, berth::extent{1, 2}}, berth::constant<3>, m);
  CHECK(ex.read(m) == floats{0, 0, 0, 0, 48, 75});
  CHECK(ex.read(m.take(berth::axis<1>, 2)) == floats{0, 75});

  berth::buffer<float, gpu> y{ex, x.extent()};
  berth::buffer<int, gpu> counts{ex, berth::extent{2}};
  ex.launch(control, x.extent(), x, y, counts);
  CHECK(ex.read(y) == floats{100, 11, 3, 32});
  CHECK(ex.read(counts) == std::vector{2, 7});

  const berth::buffer<std::uint8_t, gpu> bytes{ex, std::vector<std::uint8_t>{200, 100}};
  ex.launch(unpromoted, bytes.extent(), bytes, counts);
  CHECK(ex.read(counts) == std::vector{144, 200});

  CHECK(ex.reduce(berth::sum, dot, x.extent(), x, x) == 30);
  CHECK(ex.reduce(berth::argmax, dot, x.extent(), x, y).index == 3);
  berth::buffer<float, gpu> total{ex, berth::extent{1}};
  ex.reduce_into(total, berth::sum, dot, x.extent(), x, x);
  CHECK(ex.read(total) == floats{30});
}

TEST_CASE_METHOD(on_two_devices, "groups", "[porting]") {
  x = {ex, floats{1, 2, 3, 4, 5, 6, 7}};
  berth::buffer<float, gpu> totals{ex, berth::extent{2}};
  ex.launch(reverse, berth::group<4>.cover(x.extent()), x, totals);
  CHECK(ex.read(x) == floats{4, 3, 2, 1, 0, 7, 6});
  CHECK(ex.read(totals) == floats{10, 18});

  berth::buffer<float, gpu, 2> m{ex, berth::extent{2, 5}};
  ex.launch(add_row, berth::extent{2}, m);
  CHECK(ex.read(m) == floats{0, 0, 0, 0, 0, 1, 1, 1, 1, 1});
}

TEST_CASE("the ways out", "[porting]") {
  const berth::queue<host> here = berth::executor<host>{"cpu"};
  berth::buffer<float, host> mirror{here, floats{3, 1, 2}};
  const auto sort = [](std::span<float> all) { std::sort(all.begin(), all.end()); };
  berth::call_on_host(here, "sort", sort, mirror);
  CHECK(here.read(mirror) == floats{1, 2, 3});

  if (!test::has_opencl()) return;
  using device = berth::affinity<1, berth::opencl>;
  const berth::queue<device> queue = berth::executor<device>{"opencl"};
  berth::buffer<float, device> x{queue, floats{1, 2}};
  const berth::source_kernel<berth::opencl> twice{
      "twice", "kernel void twice(global float* x) { x[get_global_id(0)] *= 2; }"};
  berth::launch_source(queue, twice, berth::extent{1}, berth::extent{2}, x);

  decltype(berth::opencl_view<float>::memory) memory = nullptr;
  berth::opencl_queue given{};
  const auto peek = [&](berth::opencl_queue on, berth::opencl_view<float> all) {
    given = on;
    memory = all.memory;
  };
  berth::call_native<berth::opencl>(queue, "peek", peek, x).wait();
  CHECK(berth::native_handles<berth::opencl>(queue).queue == given.queue);
  CHECK(queue.read(berth::adopt<float>(queue, memory, x.extent())) == floats{2, 4});
}

TEST_CASE("what the page's tables give as berth's spelling stands in this file", "[porting]") {
  const std::string source = test::contents_of(__FILE__);
  std::istringstream page{
      test::contents_of(berth::detail::folder_of(__FILE__) + "../../docs/porting.md")};
  int spellings = 0;
  for (std::string row; std::getline(page, row);) {
    if (std::ranges::count(row, '|') != 6) continue;
    std::istringstream cell{row.substr(row.rfind('|', row.size() - 2))};
    for (std::string code; std::getline(cell, code, '`') && std::getline(cell, code, '`');) {
      INFO(code);
      CHECK(source.find(code) != std::string::npos);
      ++spellings;
    }
  }
  CHECK(spellings > 60);
}
