// Backends from outside the library: what five functions give, and what device_info promises.
#include <berth/backends/cpu/thread_pool.hpp>

#include "runtime/kernels.hpp"
#include "support/errors.hpp"
#include "support/test_backends.hpp"

namespace {

using berth::errc;
using berth::extent;
using test::check_error;
using test::word;
using test::words;

using host = berth::affinity<0, berth::cpu>;
using card = berth::affinity<1, test::mock>;

inline constexpr berth::kernel halve{"halve", [](auto k, auto x) {
                                       auto i = k.index();
                                       x[i] = berth::cast<word>(berth::cast<double>(x[i]) * 0.5);
                                     }};

inline constexpr berth::kernel count{"count",
                                     [](auto k, auto total) { k.atomic_add(total[0], 1); }};

/// Its code generator is its own, and its `load` only tells what it was given.
struct fixed_function {};
struct fixed_kind {};

}  // namespace

template <>
struct berth::kind_traits<fixed_kind> {
  static artifact compile(const ir::module& code, const target& wanted) {
    artifact made;
    made.entry = code.functions[0].name;
    made.options = wanted.to_string();
    return made;
  }
};

template <>
struct berth::backend_traits<fixed_function> : test::mock_traits<fixed_function> {
  static constexpr std::string_view name = "fixed";
  using kind = fixed_kind;

  static executable load(device&, const artifact& code) {
    throw error{errc::compile_failed, "got " + code.entry + " for " + code.options};
  }
};

TEST_CASE("five functions make a complete device", "[trait]") {
  using accelerator = berth::affinity<1, test::acme>;
  const berth::executor<host, accelerator> ex{"cpu", "acme"};
  berth::buffer<word, host> x{ex, test::counting(10'000)};
  berth::buffer<word, accelerator> y{ex, x};
  berth::buffer<word, accelerator> total{ex, extent{1}};
  ex.fill(y.slice(0, 2), 7);
  ex.launch(test::step, y.extent(), 3u, y);
  ex.copy(y, x);
  ex.reduce_into(total, berth::sum, test::element, y.extent(), y);

  word sum = 0;
  words model = test::counting(10'000);
  model[0] = model[1] = 7;
  for (word& element : model) {
    element = element * 10 + 3;
    sum += element;
  }
  CHECK((ex.read(x) == model));
  CHECK(ex.read(total) == words{sum});
  CHECK(ex.queue(accelerator{}).info().name == "Acme accelerator");
}

TEST_CASE("a kernel is loaded once for each queue, and all is closed in the end", "[trait]") {
  test::machine machine;
  for (const int loads : {1, 2}) {
    const berth::executor<card> ex{"mock"};
    berth::buffer<word, card> x{ex, words{0}};
    for (word digit = 1; digit <= 3; ++digit) {
      test::append_digit(x, digit);
    }
    CHECK(machine[0].loads == loads);
  }
  CHECK(machine[0].launches == 6);
  CHECK(machine[0].open_queues == 0);
  CHECK(machine[0].bytes_in_use == 0);
  CHECK(machine.breaches() == "");
}

TEST_CASE("a failed load throws at submission, and is tried again", "[trait]") {
  test::machine machine;
  machine[0].on_load = [] { throw berth::error{errc::compile_failed, "out of registers"}; };
  const berth::executor<card> ex{"mock"};
  berth::buffer<word, card> x{ex, words{1}};
  check_error(errc::compile_failed, {"kernel 'step' on device 1 (mock://0)", "out of registers"},
              [&] { test::append_digit(x, 2); });
  machine[0].on_load = {};
  test::append_digit(x, 3);
  CHECK(ex.read(x) == words{13});
}

TEST_CASE("a kind from outside gets the IR and the device's target", "[trait]") {
  using dsp = berth::affinity<0, fixed_function>;
  test::machine machine;
  machine[0].info.target = berth::target::undeclared("fixed").set("lanes", "8");
  berth::buffer<word, dsp> x{berth::executor<dsp>{"fixed"}, words{1}};
  check_error(errc::compile_failed, {"got step for fixed -lanes=8"},
              [&] { test::append_digit(x, 2); });
}

TEST_CASE("a device whose copy alignment is no power of two is not opened", "[trait]") {
  test::machine machine;
  for (const std::uint32_t alignment : {0u, 48u}) {
    machine[0].info.copy_alignment = alignment;
    check_error(errc::unsupported, {"mock://0", "copy_alignment", "no power of two"},
                [] { berth::executor<card>{"mock"}; });
  }
  CHECK(machine[0].open_queues == 0);
}

TEST_CASE("unaligned transfers are bounced, and keep the bytes around them", "[trait]") {
  test::machine machine;
  machine[0].info.copy_alignment = 16;
  const berth::executor<card> ex{"mock"};
  std::string model = "the quick brown fox jumps over the lazy dog";
  berth::buffer<char, card> x{ex, model};
  ex.write(std::string_view{"green"}, x.slice(10, 15));
  ex.fill(x.slice(16, 19), '?');
  ex.copy(x.slice(4, 9), x.slice(38, 43));
  ex.read(x, model);
  CHECK(model == "the quick green ??? jumps over the lazquick");
  CHECK(machine.breaches() == "");
}

TEST_CASE("a kernel that needs what the device lacks is refused", "[trait]") {
  test::machine machine{2};
  machine[1].info.has_float64 = false;
  machine[1].info.has_int64_atomics = false;
  for (const bool is_able : {true, false}) {
    const berth::executor<card> ex{is_able ? "mock://0" : "mock://1"};
    berth::buffer<word, card> x{ex, words{8}};
    berth::buffer<std::int64_t, card> total{ex, extent{1}};
    const auto uses_double = [&] { ex.launch(halve, x.extent(), x); };
    const auto uses_atomics = [&] { ex.launch(count, extent{5}, total); };
    if (is_able) {
      uses_double();
      uses_atomics();
    } else {
      check_error(errc::unsupported, {"'halve'", "mock://1", "double"}, uses_double);
      check_error(errc::unsupported, {"'count'", "64-bit atomics"}, uses_atomics);
    }
    CHECK(ex.read(x)[0] == (is_able ? 4u : 8u));
    CHECK(ex.read(total)[0] == (is_able ? 5 : 0));
  }
}

TEST_CASE("allocations stay within what the device states", "[trait]") {
  test::machine machine;
  SECTION("its memory") {
    machine[0].info.memory_bytes = 4096;
  }
  SECTION("its largest allocation") {
    machine[0].info.largest_allocation = 4096;
  }
  SECTION("its address width") {
    machine[0].info.address_bits = 12;
  }
  const berth::executor<card> ex{"mock"};
  using line = berth::buffer<word, card>;
  check_error(errc::out_of_memory, {"at most 4096 bytes"}, [&] { line{ex, extent{1025}}; });
  CHECK(machine[0].allocations == 0);
  CHECK(line{ex, extent{1024}}.size() == 1024);
}

TEST_CASE("a device takes the URI options that it lists", "[trait]") {
  test::machine machine;
  machine[0].info.options = "clock, bank";
  CHECK(berth::executor<card>{"mock?bank=2"}.queue(card{}).uri().query() == "bank=2");
  check_error(errc::invalid_argument, {"no option 'threads'", "inline, clock, bank"},
              [] { berth::executor<card>{"mock?threads=2"}; });
}

TEST_CASE("a backend of kind void holds buffers and runs no kernels", "[trait]") {
  using store = berth::affinity<1, berth::any_of<test::storage_mock, berth::cpu>>;
  test::machine machine;
  const berth::executor<host, store> ex{"cpu", "storage"};
  berth::buffer<word, host> x{ex, words{1, 2}};
  berth::buffer<word, store> kept{ex, x};
  ex.fill(kept.slice(0, 1), 9);
  check_error(errc::unsupported, {"'step'", "runs no kernels"},
              [&] { test::append_digit(kept, 2); });
  ex.copy(kept, x);
  CHECK(ex.read(x) == words{9, 2});
}

TEST_CASE("a native queue takes many commands before the first has run", "[trait]") {
  using gpu = berth::affinity<0, test::queued_mock>;
  test::machine machine;
  {
    const berth::executor<gpu> ex{"queued"};
    berth::buffer<word, gpu> x{ex, extent{1}};
    for (word digit = 1; digit <= 4; ++digit) {
      test::append_digit(x, digit);
    }
    CHECK(machine[0].launches == 0);
    CHECK(ex.read(x) == words{1234});
    test::append_digit(x, 5);
  }
  CHECK(machine[0].launches == 5);
  CHECK(machine.breaches() == "");
}

TEST_CASE("cpu runs each item once, with any number of threads", "[cpu]") {
  for (const char* uri : {"cpu?threads=1", "cpu?threads=2", "cpu?threads=7"}) {
    const berth::executor<host> ex{uri};
    for (const std::size_t items : {1u, 63u, 64u, 65u, 4097u, 200'003u}) {
      CAPTURE(uri, items);
      berth::buffer<word, host> x{ex, extent{items}};
      for (word digit = 1; digit <= 3; ++digit) {
        test::append_digit(x, digit);
      }
      CHECK((ex.read(x) == words(items, 123)));
    }
  }
}

TEST_CASE("cpu cuts ranges of any size into even chunks with no gaps", "[cpu]") {
  constexpr std::int64_t two_31 = std::int64_t{1} << 31;
  const std::int64_t counts[] = {
      0,        1, 4097, two_31 - 1, two_31, two_31 + 1, 2 * two_31 - 1, 2 * two_31, 2 * two_31 + 1,
      INT64_MAX};
  for (const std::int64_t items : counts) {
    for (const std::int64_t grain : {1, 16, 4096}) {
      for (const std::int64_t chunks : {1, 3, 64}) {
        CAPTURE(items, grain, chunks);
        const berth::detail::chunking parts{items, grain, chunks};
        REQUIRE(parts.boundary(0) == 0);
        REQUIRE(parts.boundary(chunks) == items);
        for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
          const std::int64_t begin = parts.boundary(chunk);
          const std::int64_t length = parts.boundary(chunk + 1) - begin;
          REQUIRE(length >= 0);
          REQUIRE(length - grain <= items / chunks);
          REQUIRE((begin % grain == 0 || begin == items));
        }
      }
    }
  }
}

// This needs a program of its own: that header takes effect from any file that includes it.
TEST_CASE("without its header, the kind c names that header") {
  check_error(errc::unsupported, {"<berth/backends/cpu_c.hpp>"},
              [] { const berth::executor<host> ex{"cpu://?kind=c"}; });
}
