// What release 1.0 stored or built, which every later one must open. Nothing in stored/ changes.
#include <berth/backends/plugin.hpp>
#include <berth/berth.hpp>
#include <berth/ir/canonical.hpp>
#include <berth/ir/interpret.hpp>
#include <berth/ir/lower_groups.hpp>
#include <berth/ir/parse.hpp>
#include <berth/target/parse.hpp>
#include <berth/testing/report_file.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "io/scratch.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"

namespace {

using berth::errc;
using berth::extent;
using strings = std::vector<std::string>;
using test::check_error;

std::string stored(const std::string& name) {
  const std::string source = __FILE__;
  return source.substr(0, source.rfind('/') + 1) + "stored/" + name;
}

/// An artifact's code is found by this text, so it must also be written as it was.
berth::ir::function stored_kernel(const std::string& name) {
  const std::string words = test::contents_of(stored(name));
  berth::ir::function kernel = berth::detail::canonical_parser{words}.parse();
  CHECK(berth::detail::canonical_text(kernel) == words);
  return kernel;
}

template <class T>
berth::host_argument view_of(T* first, std::int64_t count) {
  return {reinterpret_cast<std::byte*>(first), 0, {1, sizeof(T), 0, {count}, {1}}, true, true, ""};
}

std::string frozen(const std::string& uri) {
  const char* const file = std::getenv("BERTH_TEST_PLUGIN_1");
  REQUIRE(file != nullptr);
  return berth::plugin_uri(file, uri);
}

using card = berth::affinity<0, berth::plugin>;

constexpr auto add_place = [](auto k, auto factor, auto x) {
  auto [row, column] = k.indices();
  x(row, column) += berth::cast<int>(row * factor + column);
};

/// The place of `name` among the words of `list`.
std::string number_in(const std::string& list, const std::string& name) {
  const std::size_t at = list.find(" " + name + " ");
  REQUIRE(at != std::string::npos);
  return std::to_string(std::ranges::count(list.substr(0, at), ' '));
}

}  // namespace

TEST_CASE("each opcode, type and variant of stored IR means what it meant") {
  std::vector<double> out(45);
  int cells[] = {10, 20, 30, 40, 50, 60};
  int folded[3] = {};
  berth::located<int> found[2] = {{0, 9}, {0, 9}};
  berth::host_argument turned = view_of(cells, 6);
  turned.view = {2, sizeof(int), 0, {2, 3}, {1, 2}};
  const berth::host_argument minus_seven{nullptr, 0xFFFF'FFF9, {}, false, false, ""};
  const berth::host_argument arguments[] = {minus_seven,
                                            view_of(out.data(), 45),
                                            turned,
                                            view_of(&folded[0], 1),
                                            view_of(&folded[1], 1),
                                            view_of(&folded[2], 1),
                                            view_of(&found[0], 1),
                                            view_of(&found[1], 1)};
  berth::ir::interpret(stored_kernel("ir_1.txt"), {1, {5}, {1}}, arguments);

  // clang-format off
  CHECK(out == std::vector<double>{
      5, 3,                                         // index, extent
      7, 6, 7, 2, 3, 2, 2.5,                        // unary, of -7, 2.5 and 6.25
      -4, -10, -21, -2, -1, -7, 3, 1, -5, -6, -56, -1,  // binary, of -7 and 3
      0, 1, 0, 1, 12.5, 3,                          // comparisons, fma, select
      -7, -7, 249, 65529, 4294967289, -7, 15360,    // conversions
      30, -7, 10, 13, -7, 3, -7,                    // loads, and the atomics' old values
      3, -7, 10, 40});                              // a private array, loop, repeat
  // clang-format on
  CHECK(cells[0] == 99);
  CHECK(std::ranges::count(folded, -7) == 3);
  for (const berth::located<int>& each : found) {
    CHECK((each.value == -7 && each.index == 0));
  }
}

TEST_CASE("so does each opcode of a group kernel") {
  std::vector<std::int64_t> out(4, -1);
  const berth::host_argument arguments[] = {view_of(out.data(), 4)};
  const berth::ir::function kernel = berth::ir::lower_groups(stored_kernel("ir_groups_1.txt"));
  berth::ir::interpret(kernel, {1, {0}, {1}}, arguments);
  // The items hold 0, 1, 2, 10, 11 and 12, and each counts itself.
  CHECK(out == std::vector<std::int64_t>{36, 0, 12, 6});
}

TEST_CASE("stored targets keep their text and their attributes") {
  std::istringstream lines{test::contents_of(stored("targets_1.txt"))};
  std::vector<berth::target> all;
  for (std::string line; std::getline(lines, line);) {
    CHECK(all.emplace_back(berth::parse_target(line)).to_string() == line);
  }
  REQUIRE(all.size() == 6);
  CHECK(all[0].device_type() == "cpu");
  CHECK(all[1].device_type() == "reference");
  CHECK(all[2].device_type() == "acme");
  CHECK(all[3].list("flags") == strings{"-O2", "-Wl,-z"});
  CHECK(all[3].get("keep") == "Ann's");
  CHECK(all[3].number("time_limit") == 30);
  CHECK(all[4].get("model") == "A B");
  CHECK_FALSE(all[4].flag("exact_division"));
  CHECK(all[5].list("libs") == strings{"cublas", "cudnn"});
  CHECK(all[5].host() == berth::target::of<berth::kinds::c>().set("compiler", "tcc"));
}

TEST_CASE("a stored report is read whole") {
  using berth::testing::bound;
  const berth::testing::result saxpy{
      .name = "saxpy",
      .size = 1000,
      .bytes = 12000,
      .bandwidth = 48000,
      .timings = {{"berth", "", 0.5, 0.125, 7}, {"loop", "unrolled", 0.25, 6.25e-5, 9}},
      .verdicts = {{"time over loop", 2, bound::at_most, 1.15},
                   {"speed over OpenMP", std::nullopt, bound::at_least, 8}}};
  const berth::testing::report expected{
      "A \"quick\" processor, 2 cores", "g++ 12.2.0", "-O2 -march=native", "cpu://0", {saxpy}};
  CHECK(berth::testing::read_report(stored("report_1.json")) == expected);
}

TEST_CASE("a plug-in of version 1 describes its device, and runs all commands") {
  for (const char* const uri : {"frozen://serial", "frozen://0?queue=1"}) {
    INFO(uri);
    const berth::executor<card> ex{frozen(uri)};
    const berth::device_info info = ex.queue(card{}).info();
    CHECK(info.name == "Frozen in 1.0");
    CHECK(info.target.to_string() == "native -device_type=attic");
    CHECK(std::vector<std::uint64_t>{info.memory_bytes, info.largest_allocation,
                                     info.shared_memory_bytes, info.copy_alignment,
                                     info.address_bits} ==
          std::vector<std::uint64_t>{1 << 24, 1 << 22, 1 << 10, 4, 48});
    CHECK((info.is_host && info.has_int64_atomics && info.has_subnormals));
    CHECK_FALSE((info.has_float64 || info.has_exact_division));

    std::vector lent{0, 0, 0};
    const berth::buffer<int, card> top{ex, berth::borrow, lent};
    berth::buffer<int, card, 2> x{ex, extent{2, 3}, std::vector{1, 2, 3, 4, 5, 6}};
    ex.fill(x.reshape(extent{6}).slice(1, 3), 7);
    const berth::box corner{berth::origin{1, 0}, extent{2, 2}};
    // Enough for the library to call the kernel directly, where it may.
    for (int round = 0; round < 100; ++round) {
      ex.launch(berth::kernel{"adds", add_place}, corner, 10, x.transpose()).wait();
    }
    CHECK(ex.read(x) == std::vector{1, 1007, 2007, 4, 1105, 2106});
    ex.copy(x.take(berth::axis<0>, 1), x.take(berth::axis<0>, 0));
    CHECK(ex.read(x) == std::vector{4, 1105, 2106, 4, 1105, 2106});
    lent[1] = 8;
    CHECK(ex.read(top) == std::vector{0, 8, 0});
  }
}

TEST_CASE("the numbers of a plug-in's errors and arguments mean what they meant") {
  using enum errc;
  int number = 0;
  for (const errc code :
       {device_failed, device_lost, invalid_argument, no_device, unsupported, out_of_memory,
        invalid_kernel, compile_failed, out_of_bounds, uninitialized_read, race, trace_mismatch,
        wrong_result, bad_file, io_failed}) {
    const berth::device_uri uri{frozen("frozen://0?fail=" + std::to_string(number++))};
    check_error(code, {"as asked"}, [&] { berth::backend_traits<berth::plugin>::open(uri); });
  }

  const berth::executor<card> ex{frozen("frozen://0")};
  berth::buffer<int, card, 2> x{ex, extent{5, 3}};
  x.set_label("grid");
  const berth::box corner{berth::origin{0, 1}, extent{1, 1}};
  ex.launch(berth::kernel{"fails", add_place}, corner, 10, x.slice(1, 3).transpose());
  // Read, written, rank, element size, offset; the last extent, stride and origin; the scalar.
  check_error(device_failed, {"'fails'", "grid 1 1 2 4 12 2 3 1 10"}, [&] { ex.wait(); });
}

TEST_CASE("a plug-in is sent IR in the numbers of version 1") {
  const std::string types =
      " bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 half bfloat16 float double ";
  const std::string opcodes =
      " constant scalar index extent negate invert absolute floor ceil rint sqrt add subtract"
      " multiply divide remainder minimum maximum bit_and bit_or bit_xor shift_left shift_right"
      " equal not_equal less less_equal fma select convert reinterpret load load_or get store"
      " atomic variable set print yield when otherwise loop repeat exit_unless end ";
  std::string expected =
      "kernel 1 1 1\n 3 4 0 0 1\n 12 8 1 0 2\n 3 4 2 1 3\n 3 4 1 0 4\n 3 4 1 0 5\n 3 4 1 0 6\n"
      " 5 16 1 0 7\n 5 16 1 0 8\n{} is\nodd!\n";
  const std::string words = test::contents_of(stored("ir_1.txt"));
  std::istringstream lines{words.substr(words.find("\nscalar"))};
  for (std::string code, type, rest; std::getline(lines >> code >> type, rest);) {
    expected += " " + number_in(opcodes, code) + " " + number_in(types, type) + rest + "\n";
  }

  using traits = berth::backend_traits<berth::plugin>;
  traits::device device = traits::open(berth::device_uri{frozen("frozen://0")});
  berth::artifact code{.kernel = stored_kernel("ir_1.txt")};
  code.kernel.name = "listed";
  check_error(errc::compile_failed, {expected}, [&] { traits::load(device, code); });
}
