// Device URIs, extents and boxes, the test for overlapping views, and the list.
#include <berth/core/device_uri.hpp>
#include <berth/core/extent.hpp>
#include <berth/core/list.hpp>
#include <berth/core/overlap.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <new>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "support/catch.hpp"
#include "support/errors.hpp"

namespace {

using berth::device_uri;
using std::int64_t;

constexpr berth::errc invalid = berth::errc::invalid_argument;
constexpr int64_t most = std::numeric_limits<int64_t>::max();

/// Strides may be zero or negative, and need not nest.
berth::layout random_view(std::mt19937& random) {
  const auto below = [&random](unsigned end) { return static_cast<int64_t>(random() % end); };
  berth::layout view{1 + static_cast<int>(below(4)), 1 + below(8), below(200), {}, {}};
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(view.rank); ++axis) {
    view.extents[axis] = below(40) == 0 ? 0 : 1 + below(4);
    view.strides[axis] = below(40) - 10;
  }
  return view;
}

/// Adds the offset of each byte of the view.
void list_bytes(const berth::layout& view, std::size_t axis, int64_t at,
                std::vector<int64_t>& bytes) {
  if (axis == static_cast<std::size_t>(view.rank)) {
    for (int64_t byte = 0; byte < view.element_size; ++byte) {
      bytes.push_back(view.offset + at * view.element_size + byte);
    }
    return;
  }
  for (int64_t i = 0; i < view.extents[axis]; ++i) {
    list_bytes(view, axis + 1, at + i * view.strides[axis], bytes);
  }
}

bool share_a_byte(const berth::layout& a, const berth::layout& b) {
  std::vector<int64_t> first;
  std::vector<int64_t> second;
  list_bytes(a, 0, 0, first);
  list_bytes(b, 0, 0, second);
  std::sort(first.begin(), first.end());
  return std::any_of(second.begin(), second.end(), [&first](int64_t byte) {
    return std::binary_search(first.begin(), first.end(), byte);
  });
}

struct plain_item {
  int number = 7;
  bool operator==(const plain_item&) const = default;
};

struct alignas(4096) aligned_item {
  int number = 7;
};

struct owning_item {
  int number = 7;
  std::string words = std::string(40, 'a');
  bool operator==(const owning_item&) const = default;
};

template <class Item>
void check_list_against_vector() {
  std::mt19937 random{5};
  berth::detail::list<Item> items;
  std::vector<Item> wanted;
  for (int step = 0; step < 2000; ++step) {
    const auto action = random() % 8;
    const std::size_t count = random() % 70;
    if (action == 0) {
      items.resize(count);
      wanted.resize(count);
    } else if (action == 1) {
      items.reserve(count);
    } else if (action == 2 && !wanted.empty()) {
      items.pop_back();
      wanted.pop_back();
    } else if (action == 3) {
      berth::detail::list<Item> copy = items;
      items = std::move(copy);
    } else {
      Item item;
      item.number = step;
      items.push_back(item);
      wanted.push_back(item);
    }
    CAPTURE(step);
    REQUIRE(std::equal(items.begin(), items.end(), wanted.begin(), wanted.end()));
  }
}

}  // namespace

TEST_CASE("a URI without a path names device 0, in any letter case and spacing") {
  for (const char* text :
       {"cpu", "cpu://", "cpu://0", "CPU://00", "  Cpu://0 ", "cpu?", "cpu://?"}) {
    CAPTURE(text);
    CHECK(device_uri{text}.to_string() == "cpu://0");
    CHECK(device_uri{text}.index() == 0);
  }
  CHECK(device_uri{"cpu://1"} != device_uri{"cpu"});
}

TEST_CASE("a URI gives its parts, and prints as text that parses back") {
  const device_uri uri{" CUDA://GPU-1aB ? Threads = 12 & inline=False&Name=A=b "};
  CHECK(uri.backend() == "cuda");
  CHECK(uri.path() == "GPU-1aB");
  CHECK(uri.number("threads", 1, 12) == 12);
  CHECK(uri.flag("inline") == false);
  CHECK(std::string{uri.option("name").value()} == "A=b");
  CHECK(!uri.option("thread"));
  CHECK(!uri.number("absent", 0, 1));
  CHECK(!uri.flag("absent"));
  CHECK(uri.to_string() == "cuda://GPU-1aB?threads=12&inline=False&name=A=b");
  CHECK(device_uri{uri.to_string()} == uri);
}

TEST_CASE("text that is no URI is refused with the reason") {
  const auto check = [](const std::string& text, const char* reason) {
    test::check_error(invalid, {reason}, [&] { device_uri{text}; });
  };
  check("", "names no backend");
  check("://0", "names no backend");
  check("cpu:0", "'://' must follow");
  check("cpu,opencl", "only letters");
  check("cpu?threads", "a key, '=' and a value");
  check("cpu?=2", "a key, '=' and a value");
  check("cpu?threads=1&THREADS=2", "given twice");
  check(std::string(5000, 'a'), "at most 4096");
}

TEST_CASE("a URI's numbers are whole, in range and nothing else") {
  for (const std::string text : {"-1", "12abc", "1.5", "0x1", "99999999999999999999"}) {
    CAPTURE(text);
    const device_uri uri{"cpu://" + text + "?n=" + text};
    test::check_error(invalid, {"device's number"}, [&] { (void)uri.index(); });
    test::check_error(invalid, {"option 'n'", "from 0"}, [&] { (void)uri.number("n", 0, most); });
    test::check_error(invalid, {"true or false"}, [&] { (void)uri.flag("n"); });
  }
  const device_uri uri{"cpu?n=9"};
  test::check_error(invalid, {"from 1 to 8"}, [&] { (void)uri.number("n", 1, 8); });
  test::check_error(invalid, {"from 10 to 11"}, [&] { (void)uri.number("n", 10, 11); });
}

TEST_CASE("an extent takes sizes of any integer type") {
  constexpr berth::extent sizes{std::uint8_t{200}, 3U, std::size_t{4}, 1LL << 32};
  static_assert(sizes.rank == 4);
  CHECK(sizes.size() == int64_t{2400} << 32);
  CHECK(sizes[0] == 200);
  CHECK(sizes == berth::extent<4>{sizes.sizes()});
  CHECK(berth::extent{2, 3} != berth::extent{3, 2});
  CHECK(berth::extent<2>{}.size() == 0);
  CHECK(berth::extent{most, 1}.size() == most);
}

TEST_CASE("extents and boxes that do not fit 63 bits are refused") {
  test::check_error(invalid, {"cannot be -1"}, [] { berth::extent{4, -1}; });
  test::check_error(invalid, {"18446744073709551615"}, [] { berth::extent{~std::uint64_t{0}}; });
  test::check_error(invalid, {"4294967296x2147483648"}, [] {
    berth::extent{1LL << 32, 1LL << 31};
  });
  test::check_error(invalid, {"2^63 - 1"}, [] { berth::extent{0, most, 2}; });
  test::check_error(invalid, {"ends past"}, [] {
    berth::box{berth::origin{most}, berth::extent{1}};
  });
}

TEST_CASE("a range counts its items in row-major order from its origin") {
  const berth::launch_range range{3, {-1, 5, 0}, {2, 3, 4}};
  int64_t item = 0;
  for (int64_t a = -1; a < 1; ++a) {
    for (int64_t b = 5; b < 8; ++b) {
      for (int64_t c = 0; c < 4; ++c) {
        CHECK(range.indices_of(item++) == berth::detail::per_axis{a, b, c});
      }
    }
  }
  CHECK(range.size() == item);
}

TEST_CASE("views overlap exactly when they share a byte") {
  std::mt19937 random{1};
  constexpr int trials = 20000;
  int overlapping = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const berth::layout a = random_view(random);
    const berth::layout b = random_view(random);
    const bool wanted = share_a_byte(a, b);
    CAPTURE(trial);
    REQUIRE(berth::detail::overlap(a, b) == wanted);
    overlapping += wanted ? 1 : 0;
  }
  CHECK(overlapping > trials / 10);
  CHECK(overlapping < trials - trials / 10);
}

TEST_CASE("large interleaved views are told apart") {
  constexpr int64_t side = 100000;
  const berth::layout left{2, 4, 0, {side, side / 2}, {side, 1}};
  const berth::layout right{2, 4, side * 2, {side / 2, side}, {1, side}};
  CHECK(!berth::detail::overlap(left, right));
  const berth::layout last_column{1, 4, side * 2 - 4, {side}, {side}};
  CHECK(berth::detail::overlap(left, last_column));
  const berth::layout red{2, 1, 0, {side, side}, {3 * side, 3}};
  const berth::layout green{2, 1, 1, {side, side}, {3 * side, 3}};
  CHECK(!berth::detail::overlap(red, green));
}

TEST_CASE("a list holds what a vector does, whatever its items") {
  check_list_against_vector<plain_item>();
  check_list_against_vector<owning_item>();
}

TEST_CASE("a list aligns items that need more than new gives") {
  const berth::detail::list<aligned_item> items(3);
  CHECK(reinterpret_cast<std::uintptr_t>(items.data()) % alignof(aligned_item) == 0);
  CHECK(items.back().number == 7);
}

TEST_CASE("a list whose bytes cannot be counted is refused, and keeps its items") {
  berth::detail::list<int64_t> items{1, 2};
  CHECK_THROWS_AS(items.resize((std::size_t{1} << 61) + 4), std::bad_alloc);
  CHECK(std::vector<int64_t>(items.begin(), items.end()) == std::vector<int64_t>{1, 2});
}
