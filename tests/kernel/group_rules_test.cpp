// What is reported about faulty group kernels, and what the rest of the library makes of groups.
#include <berth/ir/print.hpp>
#include <berth/kernel/groups.hpp>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "support/backends.hpp"
#include "support/errors.hpp"

namespace {

namespace ir = berth::ir;
using berth::errc;
using berth::extent;
using oracle = berth::affinity<0, berth::reference>;

enum class fault {
  none,
  race,
  write_race,
  atomic_race,
  buffer_race,
  group_race,
  unwritten,
  stale,
  bad_column,
  nested,
  store_outside,
  shared_store_outside,
  assigns,
  escapes,
  declares_inside,
  too_large
};

/// A trace reads it, so each fault needs an executor of its own.
fault planted = fault::none;

// clang-format off
/// Without a fault, each group reverses its four elements.
constexpr berth::kernel faulty{"faulty", berth::group<4>, [](auto g, auto x) {
  auto first = 4 * g.index();
  auto spare = g.shared(berth::array_of<int, 2, 3>);
  auto tile = g.shared(berth::array_of<int, 4>, "tile");
  auto total = g.var(0);
  std::optional<decltype(g.index())> kept;
  g.phase([&](auto k) {
    auto i = k.index();
    k.when((i != 2) | (planted != fault::unwritten), [&] { tile[i] = x[first + i]; });
    switch (planted) {
      case fault::race: k.when(i == 3, [&] { x[first + i] = tile[0]; }); break;
      case fault::write_race: spare(1, 2) = 1; break;
      case fault::atomic_race: k.when(i == 1, [&] { k.atomic_add(tile[0], 1); }); break;
      case fault::buffer_race: k.when(i == 1, [&] { x[first] = 1; }); break;
      case fault::bad_column: spare(0, i) = 1; break;
      case fault::nested: g.phase([](auto) {}); break;
      case fault::assigns: total = 1; break;
      case fault::escapes: kept.emplace(first + 1); break;
      case fault::declares_inside: static_cast<void>(g.per_item(0)); break;
      default: break;
    }
  });
  g.phase([&](auto k) { x[first + k.index()] = tile[3 - k.index()]; });
  switch (planted) {
    case fault::group_race: g.once([&](auto) { x[0] = 1; }); break;
    case fault::store_outside: x[first] = 1; break;
    case fault::shared_store_outside: tile[0] = 1; break;
    case fault::escapes: g.once([&](auto) { x[*kept] = 1; }); break;
    case fault::too_large: static_cast<void>(g.shared(berth::array_of<double, 256, 128>)); break;
    case fault::stale:
      // Each round's array is a new one.
      g.loop(0, 2, [&](auto round) {
        auto fresh = g.shared(berth::array_of<int, 1>);
        g.once([&](auto k) { k.when(round == 0, [&] { fresh[0] = 1; }, [&] { x[first] = fresh[0]; }); });
      });
      break;
    default: break;
  }
}};
// clang-format on

template <class Affinity = oracle>
std::vector<int> run_with(fault chosen) {
  planted = chosen;
  const berth::executor<Affinity> ex;
  berth::buffer<int, Affinity> x{ex, std::vector{0, 1, 2, 3, 4, 5, 6, 7}};
  ex.launch(faulty, extent{2}, x);
  return ex.read(x);
}

void check_fault(fault chosen, errc code, std::initializer_list<std::string_view> phrases) {
  CAPTURE(static_cast<int>(chosen));
  test::check_error(code, phrases, [chosen] { run_with(chosen); });
}

TEST_CASE("the reference reports races, and a phase's end is what prevents them") {
  CHECK(run_with(fault::none) == std::vector{3, 2, 1, 0, 7, 6, 5, 4});
  check_fault(fault::race, errc::race,
              {"'faulty'",
               "item 3 of group 0 reads index 0 of shared array 2 'tile', which item 0 writes in "
               "the same phase"});
  check_fault(fault::write_race, errc::race,
              {"item 1 of group 0 writes index (1, 2) of shared array 1, which item 0 writes"});
  check_fault(fault::atomic_race, errc::race, {"atomically updates index 0 of shared array 2"});
  check_fault(fault::buffer_race, errc::race,
              {"item 1 of group 0 writes index 0 of argument 1, which item 0 reads in the same"});
  check_fault(fault::group_race, errc::race,
              {"item 0 of group 1 writes index 0 of argument 1, which group 0 writes. Groups run"});
}

TEST_CASE("the reference reports unwritten elements and bad indices of shared arrays") {
  check_fault(fault::unwritten, errc::uninitialized_read,
              {"'faulty'", "item 1 of group 0 reads index 2 of shared array 2 'tile'"});
  check_fault(fault::stale, errc::uninitialized_read, {"index 0 of shared array 3"});
  check_fault(
      fault::bad_column, errc::out_of_bounds,
      {"'faulty'", "shared array 1 has extent 2x3", "item 3 of group 0 writes index (0, 3)"});
}

TEST_CASE("a trace refuses what phases forbid") {
  check_fault(fault::nested, errc::invalid_kernel, {"'faulty'", "inside a phase"});
  check_fault(fault::store_outside, errc::invalid_kernel, {"stores outside a phase", "g.once"});
  check_fault(fault::shared_store_outside, errc::invalid_kernel, {"stores outside a phase"});
  check_fault(fault::assigns, errc::invalid_kernel, {"a variable of the whole group"});
  check_fault(fault::escapes, errc::invalid_kernel, {"outside the phase", "g.per_item"});
  check_fault(fault::declares_inside, errc::invalid_kernel, {"g.per_item inside a phase"});
  check_fault(fault::too_large, errc::invalid_kernel, {"more than 262,144 bytes"});
}

TEST_CASE("checked runs groups on the device and on the reference") {
  using wrapped = berth::affinity<0, berth::checked<berth::cpu>>;
  CHECK(run_with<wrapped>(fault::none) == std::vector{3, 2, 1, 0, 7, 6, 5, 4});
  test::check_error(errc::race, {"'tile'"}, [] { run_with<wrapped>(fault::race); });
}

// clang-format off
constexpr berth::kernel sum_fours{"sum_fours", berth::group<4>, [](auto g, auto x) {
  auto total = g.reduce(berth::sum, [&](auto k) { return x[4 * g.index() + k.index()]; });
  g.once([&](auto) { x[4 * g.index()] = total; });
}};

constexpr berth::kernel increment{"increment", [](auto k, auto x) { x[k.index()] += 1; }};

/// The order of the tickets is outside the promise of equal bits.
constexpr berth::kernel draw_tickets{"draw_tickets", berth::group<4>, [](auto g, auto x) {
  auto next = g.shared(berth::array_of<int, 2>);
  g.once([&](auto) { next[0] = 0; });
  g.phase([&](auto k) { k.when(k.atomic_add(next[0], 1) == 0, [&] { next[1] = berth::cast<int>(k.index()); }); });
  g.once([&](auto) { x[0] = next[1]; });
}};
// clang-format on

template <class Kernel>
ir::function traced(const Kernel& work) {
  namespace detail = berth::detail;
  using view = detail::view_parameter<int, 1, false>;
  ir::function kernel;
  kernel.name = work.name();
  detail::trace<detail::signature<typename Kernel::body, true, 1, detail::reductions<>, view>>(
      kernel);
  return kernel;
}

TEST_CASE("a recording does not fuse a group kernel with its neighbours over the same range") {
  constexpr int groups = 2100;
  std::vector<int> numbers(4 * groups);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<int> expected = numbers;
  for (int round = 0; round < 3; ++round) {
    std::for_each_n(expected.begin(), groups, [](int& number) { ++number; });
    for (auto part = expected.begin(); part != expected.end(); part += 4) {
      *part = std::accumulate(part, part + 4, 0);
    }
  }
  test::on_each_device([&](auto& ex) {
    berth::buffer<int, test::device> x{ex, numbers};
    berth::buffer<int, test::device> other{ex, extent{groups}};
    auto step = ex.record([&] {
      ex.launch(increment, extent{groups}, x);
      ex.launch(sum_fours, extent{groups}, x);
      ex.launch(increment, extent{groups}, other);
    });
    for (int round = 0; round < 3; ++round) {
      step();
    }
    CHECK(ex.read(x) == expected);
    CHECK(ex.read(other) == std::vector(groups, 3));
    test::check_error(errc::out_of_bounds, {"'sum_fours'", "reads index 8403"},
                      [&] { ex.launch(sum_fours, extent{groups + 1}, x); });
  });
}

TEST_CASE("a group kernel's IR prints, verifies and lowers") {
  const ir::function kernel = traced(sum_fours);
  const std::string text = ir::to_string(kernel);
  CHECK(text.starts_with("kernel 'sum_fours' rank 1 group 4 ($0: view<int32, 1>)\n"));
  for (const char* part :
       {"= per_item %", "\n  phase\n    %", "= item_index axis 0", "= reduce.sum %"}) {
    CAPTURE(text, part);
    CHECK(text.find(part) != std::string::npos);
  }
  ir::verify(kernel);

  const ir::function lowered = berth::generate<berth::kinds::interpreter>(kernel).kernel;
  CHECK(!lowered.has_groups());
  ir::verify(lowered);
  CHECK(berth::generate<berth::kinds::opencl>(kernel).kernel.has_groups());

  ir::function broken = kernel;
  broken.group = {};
  test::check_error(errc::invalid_kernel, {"only for kernels with groups"},
                    [&] { ir::verify(broken); });
  broken.group = {2, 64, 32};
  test::check_error(errc::invalid_kernel, {"no valid rank or size"}, [&] { ir::verify(broken); });
  broken = kernel;
  for (ir::instruction& step : broken.body) {
    if (step.code == ir::opcode::phase) step.code = ir::opcode::repeat;
  }
  test::check_error(errc::invalid_kernel, {"outside its phase"}, [&] { ir::verify(broken); });
}

TEST_CASE("what follows from the order of shared atomics is not compared") {
  CHECK(berth::detail::promised_parts(traced(draw_tickets), 0, {}).empty());
  CHECK(berth::detail::promised_parts(traced(sum_fours), 0, {}).size() == 1);
}

TEST_CASE("a group that a device cannot run is refused with the limit") {
  using berth::detail::refuse_large_group;
  const ir::function kernel = traced(sum_fours);
  refuse_large_group(kernel, {4, {4, 1, 1}}, 20);
  test::check_error(errc::unsupported, {"4 items", "at most 3"}, [&] {
    refuse_large_group(kernel, {3, {4, 1, 1}}, 20);
  });
  test::check_error(errc::unsupported, {"1 rows and 2 columns"}, [&] {
    refuse_large_group(kernel, {4, {2, 1, 1}}, 20);
  });
  test::check_error(errc::unsupported, {"20 bytes", "has 19"}, [&] {
    refuse_large_group(kernel, {4, {4, 1, 1}}, 19);
  });
}

/// The build runs this alone, with a lower limit for PoCL.
TEST_CASE("an OpenCL device with small groups names its limit", "[.small_groups]") {
  if (!test::has_opencl()) return;
  const berth::executor<test::device> ex{"opencl"};
  if (!berth::queue<test::device>{ex}.info().name.starts_with("pthread")) return;
  berth::buffer<int, test::device> x{ex, extent{4}};
  test::check_error(errc::unsupported, {"'sum_fours'", "opencl://0", "4 items", "at most 2"},
                    [&] { ex.launch(sum_fours, extent{1}, x); });
}

}  // namespace
