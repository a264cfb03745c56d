// A buffer of more than 2^32 elements on cpu. Work covers only the rows around element 2^32, so
// that the other pages cost nothing. With BERTH_LARGE_BUFFER_ALL set it covers every element.
#include <berth/backends/cpu_c.hpp>
#include <berth/berth.hpp>
#include <berth/ops.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/once/ops.hpp"

namespace {

using host = berth::affinity<0, berth::cpu>;
using octet = std::uint8_t;
using octets = berth::buffer<octet, host>;

constexpr std::int64_t past_32_bits = std::int64_t{1} << 32;
constexpr std::int64_t rows = 65'538;
constexpr std::int64_t columns = 65'537;
constexpr std::int64_t count = rows * columns;
static_assert(count > past_32_bits + 2 * columns);

/// Indices that differ by 2^32 give different elements. None is above 127.
auto pattern(auto index) {
  return berth::cast<octet>((index + (index >> 11) + (index >> 30) * 5) & 127);
}

constexpr berth::kernel paint{
    "paint", [](auto k, auto lift, auto x) { x[k.index()] = pattern(k.index()) + lift; }};

constexpr berth::kernel paint_rows{"paint_rows", [](auto k, auto lift, auto x) {
                                     auto [row, column] = k.indices();
                                     x(row, column) = pattern(row * x.extent(1) + column) + lift;
                                   }};

constexpr berth::kernel successor{"successor",
                                  [](auto k, auto x, auto y) { y[k.index()] = x[k.index()] + 1; }};

constexpr berth::kernel widened{
    "widened", [](auto k, auto x) { return berth::cast<std::int64_t>(x[k.index()]); }};

constexpr berth::kernel pick{"pick", [](auto k, auto x, auto indices, auto picked) {
                               picked[k.index()] = x[indices[k.index()]];
                             }};

constexpr berth::kernel distance_from{"distance_from",
                                      [](auto k, auto origin) { return k.index() - origin[0]; }};

bool covers_all() {
  return !berth::detail::environment_value("BERTH_LARGE_BUFFER_ALL").empty();
}

/// In bytes, or all of it where the system does not say.
std::int64_t available_memory() {
  std::ifstream facts{"/proc/meminfo"};
  std::int64_t kibibytes = 0;
  for (std::string word; facts >> word;) {
    if (word == "MemAvailable:" && facts >> kibibytes) return kibibytes << 10;
  }
  return static_cast<std::int64_t>(berth::detail::physical_memory());
}

/// Two buffers, and the part of them that is worked on.
struct large_buffers {
  explicit large_buffers(const std::string& uri) : ex{uri} {}

  /// Empty if they could be made, and otherwise why not.
  std::string allocate() {
    if (covers_all() && available_memory() < 2 * count + (1 << 30))
      return "less than 9 GiB of memory is available";
    try {
      x = octets{ex, berth::extent{count}, berth::uninitialized};
      y = octets{ex, berth::extent{count}, berth::uninitialized};
    } catch (const berth::error& refusal) {
      if (refusal.code() != berth::errc::out_of_memory) throw;
      return refusal.what();
    }
    return {};
  }

  /// Reads a stretch of every 16 MiB, which takes in both sides of 2^31 and of 2^32, and both ends.
  void check_pattern(const octets& painted, int lift) {
    constexpr std::int64_t reach = 4 * columns;
    for (std::int64_t middle = 0; middle < count; middle += 1 << 24) {
      const std::int64_t begin = std::max(first, middle - reach);
      const std::int64_t end = std::min(count, middle + reach);
      if (begin >= end) continue;
      const std::vector<octet> found = ex.read(painted.slice(begin, end));
      std::int64_t at = begin;
      while (at < end && found[static_cast<std::size_t>(at - begin)] == pattern(at) + lift) {
        ++at;
      }
      REQUIRE(at == end);
    }
  }

  berth::executor<host> ex;
  octets x;
  octets y;
  const std::int64_t first_row = covers_all() ? 0 : rows - 5;
  const std::int64_t first = first_row * columns;
  const berth::box<1> range{berth::origin{first}, berth::extent{count - first}};
};

void check_launches_and_copies(large_buffers& large) {
  auto& [ex, x, y, first_row, first, range] = large;
  ex.launch(paint, range, octet{1}, x);
  large.check_pattern(x, 1);

  const auto matrix = x.reshape(berth::extent{rows, columns});
  const berth::box some_rows{berth::origin{first_row, 0}, berth::extent{rows - first_row, columns}};
  ex.launch(paint_rows, some_rows, octet{2}, matrix);
  large.check_pattern(x, 2);
  CHECK(ex.read(matrix.take(berth::axis<1>, 9).slice(rows - 2, rows)) ==
        std::vector<octet>{static_cast<octet>(pattern((rows - 2) * columns + 9) + 2),
                           static_cast<octet>(pattern((rows - 1) * columns + 9) + 2)});

  ex.copy(x.slice(first, count), y.slice(first, count));
  large.check_pattern(y, 2);

  berth::slot<octet> lift;
  const auto body = [&] {
    large.ex.launch(paint, large.range, lift, large.x);
    large.ex.launch(successor, large.range, large.x, large.y);
  };
  ex.record(body, lift)(octet{3});
  large.check_pattern(x, 3);
  large.check_pattern(y, 4);
}

/// `x` holds the pattern, lifted by 3.
void check_gathers_and_operations(large_buffers& large) {
  auto& [ex, x, y, first_row, first, range] = large;
  std::vector<std::int64_t> beyond;
  std::vector<std::uint32_t> below;
  std::vector<octet> expected_beyond;
  std::vector<octet> expected_below;
  for (std::int64_t distance = 1; distance < 2 * columns; distance += 1009) {
    beyond.push_back(past_32_bits + distance);
    below.push_back(static_cast<std::uint32_t>(past_32_bits - distance));
    expected_beyond.push_back(static_cast<octet>(pattern(past_32_bits + distance) + 3));
    expected_below.push_back(static_cast<octet>(pattern(past_32_bits - distance) + 3));
  }
  CHECK(ex.read(berth::ops::gather(x, berth::buffer<std::int64_t, host>{ex, beyond})) ==
        expected_beyond);
  // A processor's own gather would take these for negative.
  const berth::buffer<std::uint32_t, host> indices{ex, below};
  octets picked{ex, indices.extent()};
  ex.launch(pick, indices.extent(), x, indices, picked);
  CHECK(ex.read(picked) == expected_below);

  berth::ops::add.into(y.slice(first, count), x.slice(first, count), 7);
  large.check_pattern(y, 10);
  ex.fill(y.slice(count - 2, count - 1), octet{200});
  CHECK(ex.read(berth::ops::reduce_max(y.slice(first, count), berth::axis<0>)) ==
        std::vector<octet>{200});
}

void check_fills_and_reductions(large_buffers& large) {
  auto& [ex, x, y, first_row, first, range] = large;
  const std::int64_t marked = past_32_bits + 12'345;
  ex.fill(x.slice(first, count), octet{2});
  ex.write(std::vector<octet>{9, 5}, x.slice(marked, marked + 2));
  CHECK(ex.read(x.slice(marked - 1, marked + 3)) == std::vector<octet>{2, 9, 5, 2});

  const auto [sum, top] = std::pair{ex.reduce(berth::sum, widened, range, x),
                                    ex.reduce(berth::argmax, widened, range, x)};
  CHECK(sum == 2 * (count - first) + 7 + 3);
  CHECK(top.value == 9);
  CHECK(top.index == marked - first);
}

}  // namespace

TEST_CASE("a buffer of more than 2^32 elements works on cpu") {
  const std::string uri = GENERATE("cpu", "cpu://?kind=c");
  INFO("device " << uri);
  large_buffers large{uri};
  if (const std::string reason = large.allocate(); !reason.empty()) {
    std::printf("berth skipped: a large buffer (%s)\n", reason.c_str());
    return;
  }
  check_launches_and_copies(large);
  check_gathers_and_operations(large);
  check_fills_and_reductions(large);
}

// Only the C compiler's code is optimized in every build of the tests.
TEST_CASE("a launch of more than 2^32 items runs each once") {
  berth::executor<host> ex{"cpu://?kind=c"};
  const berth::buffer<std::int64_t, host> middle{ex, std::vector{count / 2}};
  // All but the first item cancel in pairs, and the middle one gives 0.
  CHECK(ex.reduce(berth::sum, distance_from, berth::extent{count}, middle) == -count / 2);
}
