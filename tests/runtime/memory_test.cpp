// Buffers, views, borrowed memory, and the checks that are made above the backends.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <numeric>

#include "runtime/kernels.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/test_backends.hpp"

namespace {

using berth::errc;
using berth::extent;
using test::check_error;
using test::counting;
using test::device;
using test::word;
using test::words;

using executor = berth::executor<device>;
using line = berth::buffer<word, device>;
using matrix = berth::buffer<word, device, 2>;
using column = berth::strided_view<word, device>;
using card = berth::affinity<0, test::mock>;

static_assert(!std::is_copy_constructible_v<line> && !std::is_copy_assignable_v<line>);
static_assert(std::is_nothrow_move_constructible_v<line> && std::is_nothrow_swappable_v<line>);
static_assert(std::is_convertible_v<line&, berth::view<const word, device>>);
static_assert(std::is_convertible_v<berth::view<word, device>, column>);
static_assert(!std::is_constructible_v<berth::view<word, device>, column>);
static_assert(!std::is_constructible_v<berth::view<word, device>, const line&>);
static_assert(!std::is_constructible_v<berth::view<word, test::other_device>, line&>);

inline constexpr berth::kernel shift{"shift", [](auto k, auto x, auto y) {
                                       auto i = k.index();
                                       y[i] = x[i + 1];
                                     }};

const char* const host_uris[] = {"reference", "cpu://?threads=3"};

/// One page of words, between two pages that must not be touched.
class guarded_page {
public:
  guarded_page() { ::mprotect(all_ + size_, size_, PROT_READ | PROT_WRITE); }
  ~guarded_page() { ::munmap(all_, 3 * size_); }

  std::span<word> elements() { return {reinterpret_cast<word*>(all_ + size_), size_ / 4}; }
  void make_read_only() { ::mprotect(all_ + size_, size_, PROT_READ); }

private:
  std::size_t size_ = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  char* all_ =
      static_cast<char*>(::mmap(nullptr, 3 * size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
};

}  // namespace

TEST_CASE("a buffer is made from an extent, a range or another buffer", "[memory]") {
  test::on_each_device([](executor& ex) {
    const word plain[] = {1, 2, 3};
    CHECK(ex.read(line{ex, plain}) == words{1, 2, 3});
    CHECK(ex.read(line{ex, std::span{plain}.last(2)}) == words{2, 3});

    // This one may get the memory of those before it.
    CHECK(ex.read(line{ex, extent{3}}) == words{0, 0, 0});

    const matrix m{ex, extent{std::uint8_t{2}, std::size_t{3}}, counting(6)};
    CHECK(m.extent() == extent{2, 3});
    CHECK(m.extent(1) == 3);
    CHECK(m.size() == 6);
    CHECK(ex.read(matrix{ex, m.transpose()}) == words{0, 3, 1, 4, 2, 5});

    line raw{ex, extent{2}, berth::uninitialized};
    ex.fill(raw, 9);
    std::array<word, 2> into{};
    ex.read(raw, into);
    CHECK(into == std::array<word, 2>{9, 9});

    const berth::buffer<bool, device> flags{ex, std::array{true, false, true}};
    CHECK(ex.read(flags) == std::vector{true, false, true});
  });
}

TEST_CASE("sizes that do not fit are refused at submission", "[memory]") {
  const executor ex{"cpu"};
  matrix m{ex, extent{2, 3}};
  matrix other{ex, extent{3, 2}};
  const auto invalid = errc::invalid_argument;
  check_error(invalid, {"2x3", "5 elements"}, [&] { matrix{ex, extent{2, 3}, counting(5)}; });
  check_error(invalid, {"write", "7 elements"}, [&] { ex.write(counting(7), m); });
  check_error(invalid, {"read", "2 elements"}, [&] { ex.read(m, words(2)); });
  check_error(invalid, {"2x3", "3x2"}, [&] { ex.copy(m, other); });
  check_error(invalid, {"2x3", "reshaped to 7"}, [&] { (void)m.reshape(extent{7}); });
  check_error(invalid, {"pitch of 1"}, [&] { (void)m.pitched(extent{2, 2}, 1); });
  check_error(invalid, {"pitch of 5"}, [&] { (void)m.pitched(extent{2, 2}, 5); });
  check_error(invalid, {"no axis 2"}, [&] { (void)m.extent(2); });
  check_error(invalid, {"cannot be -1"}, [] { extent{-1}; });
  check_error(invalid, {"more than 2^63"}, [] { extent{1LL << 32, 1LL << 31}; });
  check_error(errc::out_of_bounds, {"from 1 to 3"}, [&] { (void)m.slice(1, 3); });
  check_error(errc::out_of_bounds, {"from 2 to 1"}, [&] { (void)m.slice(2, 1); });
  check_error(errc::out_of_bounds, {"from -1"}, [&] { (void)m.slice(-1, 1); });
  check_error(errc::out_of_bounds, {"axis 1"}, [&] { (void)m.take(berth::axis<1>, 3); });

  // None of them has stopped the queue.
  CHECK(ex.read(m) == words(6));
}

TEST_CASE("views name parts of a buffer", "[memory]") {
  test::on_each_device([](executor& ex) {
    berth::buffer<word, device, 2> m{ex, berth::extent{3, 4}, counting(12)};
    berth::view<word, device, 2> last_rows = m.slice(1, 3);
    berth::view<const word, device> row = m.take(berth::axis<0>, 2);
    berth::strided_view<word, device, 2> middle = m.slice(berth::axis<1>, 1, 3);
    berth::strided_view<word, device, 2> image = m.pitched(berth::extent{2, 2}, 5);

    CHECK(ex.read(last_rows) == counting(8, 4));
    CHECK(ex.read(row) == counting(4, 8));
    CHECK(ex.read(middle) == words{1, 2, 5, 6, 9, 10});
    CHECK(ex.read(image) == words{0, 1, 5, 6});
    CHECK(middle.stride(0) == 4);
    CHECK(ex.read(middle.transpose().slice(1, 2)) == words{2, 6, 10});
    CHECK(ex.read(last_rows.reshape(extent{2, 2, 2}).take(berth::axis<2>, 1)) ==
          words{5, 7, 9, 11});

    ex.launch(test::add, extent{3}, m.take(berth::axis<1>, 0), m.take(berth::axis<1>, 3));
    ex.launch(test::add, extent{4}, row, m.take(berth::axis<0>, 0));
    CHECK(ex.read(m) == words{8, 10, 12, 22, 4, 5, 6, 11, 8, 9, 10, 19});
  });
}

TEST_CASE("a launch over a slice leaves its neighbours alone", "[memory]") {
  test::on_each_device([](executor& ex) {
    words model = counting(100);
    line x{ex, model};
    for (std::size_t begin = 0, end = 1; end <= 99; begin = end / 3, end += 7) {
      ex.launch(test::add, extent{end - begin}, x.slice(begin, end), x.slice(begin, end));
      for (std::size_t i = begin; i < end; ++i) {
        model[i] *= 2;
      }
    }
    CHECK(ex.read(x) == model);
  });
}

TEST_CASE("buffers move and swap, and views stay with the memory", "[memory]") {
  const executor ex{"cpu"};
  line a{ex, words{1, 2}};
  line b{ex, words{3}};
  a.set_label(std::string{"pair"});
  const auto first = a.slice(0, 1);
  swap(a, b);
  CHECK(ex.read(a) == words{3});
  CHECK(a.label().empty());
  CHECK(b.label() == "pair");

  b = std::move(a);
  CHECK(ex.read(b) == words{3});
  CHECK(ex.read(first) == words{1});
  CHECK(first.label() == "pair");

  CHECK(a.empty());  // NOLINT(bugprone-use-after-move)
  CHECK(line{}.extent() == extent{0});
  const auto unplaced = [](std::string_view what, const std::function<void()>& action) {
    check_error(errc::invalid_argument, {what, "on no device", "moved from"}, action);
  };
  unplaced("argument 1", [&] { ex.launch(test::add, extent{1}, a.all(), b.all()); });
  unplaced("source of a copy", [&] { ex.copy(a, b); });
  unplaced("destination of a copy", [&] { ex.copy(b, a); });
  unplaced("read", [&] { (void)ex.read(a); });
  unplaced("fill", [&] { ex.fill(a, 0); });
  unplaced("label", [&] { a.set_label("gone"); });
  unplaced("buffer", [&] { (void)a.queue(); });
}

TEST_CASE("a buffer from another executor is refused", "[memory]") {
  const executor ex{"cpu"};
  const executor other{"cpu"};
  line own{ex, words{1}};
  line foreign{other, words{2}};
  foreign.set_label("stray");

  // After many launches the library takes a shorter path, which must check as much.
  for (int round = 0; round < 50; ++round) {
    other.launch(test::add, extent{1}, line{other, words{0}}, foreign).wait();
  }
  line second{other, words{3}};
  const auto invalid = errc::invalid_argument;
  check_error(invalid, {"'add'", "argument 2 'stray'", "another executor"},
              [&] { ex.launch(test::add, extent{1}, own, foreign); });
  check_error(invalid, {"another executor"},
              [&] { ex.launch(test::add, extent{1}, second, foreign); });
  check_error(invalid, {"two executors"}, [&] { ex.copy(own, foreign); });
  check_error(invalid, {"two executors"}, [&] { line{ex, foreign}; });
  check_error(invalid, {"another executor"}, [&] { ex.copy(second, foreign); });
  check_error(invalid, {"another executor"}, [&] { (void)ex.read(foreign); });
  check_error(invalid, {"another executor"}, [&] { ex.write(words{0}, foreign); });
  CHECK(executor{other}.read(foreign) == words{2});
}

TEST_CASE("a launch may overlap a written view only element by element", "[memory]") {
  test::on_each_device([](executor& ex) {
    matrix m{ex, extent{4, 4}, counting(16)};
    const auto x = m.reshape(extent{16});
    const auto invalid = errc::invalid_argument;
    for (int round = 0; round < 20; ++round) {
      ex.launch(test::add, extent{8}, line{ex, extent{8}}, x.slice(0, 8)).wait();
    }
    check_error(invalid, {"'add'", "argument 2 is written and overlaps argument 1"},
                [&] { ex.launch(test::add, extent{8}, x.slice(0, 8), x.slice(7, 15)); });
    check_error(invalid, {"'shift'", "other indices"}, [&] { ex.launch(shift, extent{15}, x, x); });
    check_error(invalid, {"overlaps"}, [&] {
      ex.launch(test::add, extent{4}, column{x.slice(4, 8)}, m.take(berth::axis<1>, 2));
    });
    CHECK(ex.read(x) == counting(16));

    ex.launch(test::add, extent{8}, x.slice(0, 8), x.slice(8, 16));
    CHECK(ex.read(x.slice(7, 10)) == words{7, 8, 10});
  });
}

TEST_CASE("a host buffer borrows the application's memory", "[memory]") {
  for (const char* uri : host_uris) {
    CAPTURE(uri);
    const executor ex{uri};
    words samples = counting(6);
    {
      berth::buffer<word, device> x{ex, berth::borrow, samples};
      ex.launch(test::add, x.extent(), x, x);
    }
    CHECK(samples == words{0, 2, 4, 6, 8, 10});

    // Two buffers of the same memory overlap as two views do.
    line front{ex, berth::borrow, std::span{samples}.first(4)};
    line back{ex, berth::borrow, std::span{samples}.last(4)};
    check_error(errc::invalid_argument, {"overlaps"},
                [&] { ex.launch(test::add, extent{4}, front, back); });
    ex.copy(front, back).wait();
    CHECK(samples == words{0, 2, 0, 2, 4, 6});

    matrix m{ex, extent{2, 3}, berth::borrow, samples};
    ex.read(m.transpose(), samples);
    CHECK(samples == words{0, 2, 2, 4, 0, 6});
    ex.write(samples, m.transpose()).wait();
    CHECK(samples == words{0, 2, 0, 2, 4, 6});
    check_error(errc::invalid_argument, {"borrow", "6 elements"}, [&] {
      matrix{ex, extent{2, 4}, berth::borrow, samples};
    });
  }
  if (!test::has_opencl()) return;
  words samples(4);
  check_error(errc::unsupported, {"berth::borrow"}, [&] {
    line{executor{"opencl"}, berth::borrow, samples};
  });
}

TEST_CASE("a kernel touches no byte outside its view, even in a SIMD tail", "[memory]") {
  guarded_page inputs;
  guarded_page outputs;
  const std::span<const word> all_in = inputs.elements();
  const std::span<word> all_out = outputs.elements();
  std::iota(inputs.elements().begin(), inputs.elements().end(), 1u);
  inputs.make_read_only();

  for (const char* uri : host_uris) {
    const berth::queue<device> queue = executor{uri};
    for (std::size_t count = 1; count <= 140; ++count) {
      for (const std::size_t first : {std::size_t{0}, all_in.size() - count}) {
        CAPTURE(uri, count, first);
        std::fill(all_out.begin(), all_out.end(), 0);
        const auto x = berth::borrow_view(queue, all_in.subspan(first, count));
        line y{queue, berth::borrow, all_out.subspan(first, count)};
        queue.launch(test::add, y.extent(), x, y).wait();

        words expected(all_out.size());
        std::copy_n(&all_in[first], count, &expected[first]);
        REQUIRE(std::equal(expected.begin(), expected.end(), all_out.begin()));
        REQUIRE(queue.reduce(berth::sum, test::element, x.extent(), x) ==
                std::accumulate(expected.begin(), expected.end(), 0u));
      }
    }
  }
}

TEST_CASE("empty buffers, copies and launches succeed", "[memory]") {
  test::on_each_pair([](auto& ex) {
    for (const extent<2> shape : {extent{0, 0}, extent{0, 3}, extent{3, 0}}) {
      matrix m{ex, shape};
      berth::buffer<word, test::other_device, 2> there{ex, m};
      ex.fill(m.transpose(), 1);
      ex.write(words{}, m);
      ex.copy(there, m);
      ex.begin_copy(m, there).end().wait();
      ex.launch(test::add, extent{0}, m.reshape(extent{0}), m.reshape(extent{0}));
      CHECK(there.extent() == shape);
      CHECK(ex.read(m).empty());
    }
    line x{ex, words{1, 2}};
    ex.fill(x.slice(2, 2), 7);
    ex.copy(x.slice(0, 0), x.slice(1, 1));
    CHECK(ex.read(x) == words{1, 2});
  });
}

TEST_CASE("an impossible allocation is out of memory, and the device goes on", "[memory]") {
  test::on_each_device([](executor& ex) {
    // The second size wraps to 4 when it is multiplied by the element's.
    for (const std::int64_t count : {std::int64_t{1} << 50, (std::int64_t{1} << 62) + 1}) {
      check_error(errc::out_of_memory, {"out of memory", "device 0"}, [&] {
        line{ex, extent{count}};
      });
    }
    CHECK(ex.read(line{ex, words{5}}) == words{5});
  });
}

TEST_CASE("freed memory is used again, and given up before memory runs out", "[memory]") {
  test::machine machine;
  machine[0].capacity = 1000;
  const berth::executor<card> ex{"mock"};
  using bytes = berth::buffer<char, card>;
  for (int round = 0; round < 10; ++round) {
    bytes{ex, extent{600}}.set_label("passing");
  }
  CHECK(machine[0].allocations == 1);
  CHECK(bytes{ex, extent{600}}.label().empty());

  const bytes kept{ex, extent{700}};
  CHECK(machine[0].bytes_in_use == 700);
  check_error(errc::out_of_memory, {"400 elements", "mock://0", "out of memory"}, [&] {
    bytes{ex, extent{400}};
  });
  CHECK(ex.read(bytes{ex, extent{300}}) == std::vector<char>(300));
  CHECK(machine.breaches() == "");
}
