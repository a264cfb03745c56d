// Backends from shared libraries: how they are found, and what crosses to them and back.
#include <berth/backends/plugin.hpp>
#include <berth/berth.hpp>
#include <berth/ir/print.hpp>
#include <berth/kernel/groups.hpp>

#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <random>
#include <string>
#include <vector>

#include "io/scratch.hpp"
#include "runtime/kernels.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"

namespace {

using berth::errc;
using berth::extent;
using test::check_error;
using test::word;
using test::words;

using device = berth::affinity<0, berth::any_of<berth::plugin, berth::cpu>>;
using executor = berth::executor<device>;
using line = berth::buffer<word, device>;

constexpr auto add_thousand = [](auto k, auto x) { x[k.index()] += 1000U; };
constexpr berth::kernel thousand{"thousand", add_thousand};

std::string given_folder(const char* variable) {
  const char* const folder = std::getenv(variable);
  if (folder == nullptr) FAIL("run this through ctest, which sets " << variable);
  return folder;
}

std::string samples() {
  return given_folder("BERTH_TEST_SAMPLES");
}

std::string sample_bytes(const std::string& name) {
  return test::contents_of(samples() + "/libberth-" + name + ".so");
}

std::string in_c(const std::string& variant) {
  return given_folder("BERTH_TEST_C_PLUGINS") + "/" + variant + ".so";
}

void look_in(const std::string& folders) {
  ::setenv("BERTH_PLUGIN_PATH", folders.c_str(), 1);
}

berth::device_info info_of(const std::string& uri) {
  return executor{uri}.queue(device{}).info();
}

void check_refused(const std::string& uri, std::initializer_list<std::string_view> phrases) {
  CAPTURE(uri);
  check_error(errc::no_device, phrases, [&] { executor{uri}; });
}

}  // namespace

TEST_CASE("plug-ins of each kind run all five commands", "[samples]") {
  look_in(samples());
  for (const char* uri :
       {"direct", "direct?inline=false", "slow", "SLOW://1", "queued", "unnamed"}) {
    CAPTURE(uri);
    const executor ex{uri};
    line x{ex, words{1, 2, 3, 4, 5}};
    line y{ex, extent{5}};
    ex.fill(y.slice(1, 5), 0x0102U);
    ex.copy(x.slice(3, 5), y.slice(2, 4));
    ex.launch(test::step, berth::box{berth::origin{1}, extent{3}}, 7U, y.slice(1, 5));
    CHECK(ex.read(y) == words{0, 258, 47, 57, 2587});
    CHECK(ex.reduce(berth::sum, test::element, x.extent(), x) == 15);
  }
}

TEST_CASE("fused replays reach plug-ins, as tiles or as IR", "[samples]") {
  look_in(samples());
  for (const char* uri : {"direct", "slow", "queued"}) {
    CAPTURE(uri);
    const executor ex{uri};
    line x{ex, extent{3000}};
    berth::slot<word> digit;
    auto two_steps = ex.record(
        [&] {
          ex.launch(test::step, x.extent(), digit, x);
          ex.launch(test::step, x.extent(), 9U, x);
        },
        digit);
    two_steps(1U);
    two_steps(2U);
    CHECK((ex.read(x) == words(3000, 1929)));
  }
}

TEST_CASE("group kernels reach plug-ins as ordinary ones", "[samples]") {
  static constexpr berth::kernel reverse{
      "reverse", berth::group<4>, [](auto g, auto x) {
        auto tile = g.shared(berth::array_of<word, 4>);
        g.phase([&](auto k) { tile[3 - k.index()] = x[g.index() * 4 + k.index()]; });
        g.phase([&](auto k) { x[g.index() * 4 + k.index()] = tile[k.index()]; });
      }};
  look_in(samples());
  for (const char* uri : {"direct", "slow"}) {
    CAPTURE(uri);
    const executor ex{uri};
    line x{ex, test::counting(8)};
    ex.launch(reverse, extent{2}, x);
    CHECK(ex.read(x) == words{3, 2, 1, 0, 7, 6, 5, 4});
  }
}

TEST_CASE("a plug-in can be checked against the reference", "[plugin]") {
  look_in(samples());
  using watched = berth::affinity<0, berth::checked<berth::plugin>>;
  const berth::executor<watched> ex{"direct"};
  berth::buffer<word, watched> x{ex, words{1}};
  ex.launch(thousand, x.extent(), x);
  CHECK(ex.read(x) == words{1001});
}

TEST_CASE("what a plug-in says of its devices arrives whole", "[samples]") {
  look_in(samples());
  const berth::device_info info = info_of("slow://left");
  CHECK(info.uri == "slow://1");
  CHECK(info.name == "Slöw");
  CHECK(info.target == berth::target::of<berth::kinds::interpreter>());
  CHECK(info.memory_bytes == 5'000'000'000);
  CHECK(info.largest_allocation == 4096);
  CHECK(info.shared_memory_bytes == 48);
  CHECK(info.copy_alignment == 8);
  CHECK(info.address_bits == 32);
  CHECK((!info.is_host && !info.has_float64 && !info.has_subnormals));
  CHECK((info.has_int64_atomics && info.has_exact_division));

  CHECK(info_of("storage").target.kind() == "void");
  CHECK(info_of("unnamed").target.kind() == "unnamed");

  // This plug-in puts the options that it saw into its name.
  CHECK(info_of("slow?tag=a&plugin=" + samples() + "/libberth-slow.so").name == "tag=a");
  check_refused("slow://2", {"no such device", "slow://0", "slow://1", "cpu://0"});
  check_error(errc::invalid_argument, {"'colour'", "jammed, tag"},
              [] { executor{"slow?colour=red"}; });
}

TEST_CASE("a plug-in generates code with its own kind, and the URI's attributes", "[samples]") {
  look_in(samples());
  for (const auto& [uri, expected] : {std::pair{"queued", 1001U}, {"queued?bias=42", 43U}}) {
    const executor ex{uri};
    line x{ex, words{1}};
    ex.launch(thousand, x.extent(), x);
    CHECK(ex.read(x) == words{expected});
    const berth::target code = ex.queue(device{}).info().target;
    CHECK(code.kind() == "biased");
    CHECK(code.device_type() == "card");
    CHECK(code.get("model") == "Mark 2");
    CHECK(code.number("bias") == expected - 1);
  }
  check_error(errc::invalid_argument, {"'bias'", "12abc"}, [] { executor{"queued?bias=12abc"}; });

  const executor ex{"queued"};
  line x{ex, extent{1}};
  check_error(errc::compile_failed, {"kernel 'refused'", "line 3: !!!", "!!!."}, [&] {
    ex.launch(berth::kernel{"refused", add_thousand}, x.extent(), x);
  });
}

TEST_CASE("only what a plug-in offers is used", "[samples]") {
  look_in(samples());
  words mine{1, 2};
  const executor host{"direct"};
  line lent{host, berth::borrow, mine};
  test::append_digit(lent, 5).wait();
  CHECK(mine == words{15, 25});

  const executor ex{"storage"};
  check_error(errc::unsupported, {"berth::borrow"}, [&] { line{ex, berth::borrow, mine}; });
  line x{ex, words{7, 8}};
  check_error(errc::unsupported, {"'step'", "runs no kernels"}, [&] { test::append_digit(x, 1); });
  CHECK(ex.read(x) == words{7, 8});

  // New memory there is 0xa5, so this block is not the one that was just freed.
  x = {};
  CHECK(ex.read(line{ex, extent{2}, berth::uninitialized}) == words(2, 0xa5a5a5a5));
}

TEST_CASE("a plug-in says which kernels the library may call itself", "[samples]") {
  look_in(samples());
  using trait = berth::backend_traits<berth::plugin>;
  berth::artifact code;
  code.native.run_packed = [](const std::uint64_t*, std::int64_t, std::int64_t) {};
  for (const std::string uri : {"direct", "slow"}) {
    trait::device opened = trait::open(berth::device_uri{uri});
    trait::executable loaded = trait::load(opened, code);
    CHECK((trait::direct_entry(loaded) == (uri == "direct" ? code.native.run_packed : nullptr)));
  }
}

TEST_CASE("errors leave a plug-in with their codes and words", "[samples]") {
  look_in(samples());
  check_error(errc::device_lost, {"cannot open", "the fan is jammed"},
              [] { executor{"slow?jammed=yes"}; });
  for (const char* uri : {"slow", "queued"}) {
    CAPTURE(uri);
    const executor ex{uri};
    check_error(errc::out_of_memory, {}, [&] { line{ex, extent{20 << 20}}; });
    line x{ex, words{1}};
    const auto check_launch = [&](const auto& work, errc code, std::string_view phrase) {
      check_error(code, {phrase, uri}, [&] {
        ex.launch(work, x.extent(), x);
        ex.wait();
      });
    };
    check_launch(berth::kernel{"overheat", add_thousand}, errc::device_failed, "120 °C");
    check_launch(berth::kernel{"race", add_thousand}, errc::race, "two items met");
    check_launch(berth::kernel{"standard", add_thousand}, errc::device_failed, "plain exception");
    check_launch(berth::kernel{"exhaust", add_thousand}, errc::out_of_memory, "out of memory");
    check_launch(berth::kernel{"odd", add_thousand}, errc::device_failed, "no std::exception");
    CHECK(ex.read(x) == words{1});
    check_launch(berth::kernel{"unplug", add_thousand}, errc::device_lost, "the cable is out");
    check_error(errc::device_lost, {}, [&] { (void)ex.read(x); });
  }
}

TEST_CASE("a replay's error names the command that failed", "[samples]") {
  look_in(samples());
  const executor ex{"slow"};
  line x{ex, extent{3}};
  // Ranges that differ keep the launches apart.
  auto all = ex.record([&] {
    ex.launch(thousand, extent{1}, x);
    ex.launch(berth::kernel{"overheat", add_thousand}, extent{2}, x);
    ex.launch(thousand, extent{3}, x);
  });
  check_error(errc::device_failed, {"kernel 'overheat'"}, [&] { all().wait(); });
  CHECK(ex.read(x) == words{1000, 0, 0});
}

TEST_CASE("a plug-in is bound by default only if there is no other backend", "[plugin]") {
  look_in(samples());
  CHECK(executor{}.queue(device{}).info().uri == "cpu://0");

  using first = berth::affinity<0, berth::plugin>;
  using second = berth::affinity<1, berth::plugin>;
  const berth::executor<first, second> two;
  CHECK(two.queue(first{}).info().uri == "direct://0");
  CHECK(two.queue(second{}).info().uri == "queued://0");

  // Between a plug-in whose memory the host may touch, and one whose memory it may not.
  const berth::buffer<word, first> x{two, words{4, 5}};
  const berth::buffer<word, second> y{two, x};
  CHECK(two.read(berth::buffer<word, first>{two, y}) == words{4, 5});
}

TEST_CASE("names are looked up folder by folder", "[plugin]") {
  const test::scratch_folder folder;
  folder.put("libberth-cpu.so", "A built-in backend comes first.");
  folder.put("libberth-slow.so", "It hides the one in the later folder.");
  folder.put("libberth-.so", "");
  folder.put("notes.txt", "");
  REQUIRE(::symlink(in_c("VERSION_1").c_str(), folder.path("libberth-plain.so").c_str()) == 0);
  look_in(":/no/such/folder:" + folder.path("") + "::" + samples());

  CHECK(info_of("cpu").is_host);
  CHECK(info_of("plain").name == "Plain C");
  CHECK(info_of("direct").uri == "direct://0");
  check_refused("slow", {"libberth-slow.so could not be loaded", "direct://0"});
  check_refused("acme",
                {"libberth-acme.so", "/no/such/folder", "direct, plain, queued", "cpu://0"});
  check_refused("..", {"libberth-...so", "direct, plain, queued"});
  for (const char* path : {"../samples/direct", "/direct", "a\\b"}) {
    check_error(errc::invalid_argument, {path, "only letters"}, [&] { executor{path}; });
  }

  std::string listed;
  for (const berth::listed_plugin& each : berth::list_plugins()) {
    listed += each.name + std::to_string(each.found.devices.size());
    CHECK(each.found.devices.empty() != each.found.reason.empty());
  }
  CHECK(listed == "cpu0direct1plain1queued1slow0storage1unnamed1");

  look_in("");
  check_refused("direct", {"libberth-direct.so", "BERTH_PLUGIN_PATH names no folder", "cpu://0"});
  CHECK(berth::list_devices<berth::plugin>().reason.starts_with("BERTH_PLUGIN_PATH"));
}

TEST_CASE("a file is named outright, whatever characters its path has", "[plugin]") {
  look_in("");
  const test::scratch_folder folder;
  const std::string bytes = test::contents_of(in_c("VERSION_1"));
  for (const char* name : {"R&D=1?.so", " café, 100%41 ", "a:b\n'c'"}) {
    CAPTURE(name);
    const std::string file = folder.put(name, bytes);
    CHECK(info_of(berth::plugin_uri(file)).name == "Plain C");
    CHECK(info_of(berth::plugin_uri(file, "plain?plugin=old&inline=false")).name == "Plain C");
    ::setenv("BERTH_DEVICES", berth::plugin_uri(file).c_str(), 1);
    CHECK(executor{}.queue(device{}).info().name == "Plain C");
    ::unsetenv("BERTH_DEVICES");
  }
  CHECK(info_of("plain?plugin=" + folder.path("R%26D=1?.so")).name == "Plain C");
  CHECK(info_of("plain?plugin=" + folder.put("é 50%.so", bytes)).name == "Plain C");

  // A bare name is a file here, and never one of the system's libraries.
  check_refused("plain?plugin=libm.so.6", {"libm.so.6", "No such file"});
  check_refused("plain?plugin=" + in_c("VERSION_1") + "%00x", {"zero byte"});
}

TEST_CASE("a file that is no usable plug-in gets a clear error", "[plugin]") {
  look_in("");
  const test::scratch_folder folder;
  const auto check_file = [](const std::string& file, std::string_view phrase) {
    check_refused("plain?plugin=" + file, {file, phrase, "Available: cpu://0"});
  };
  check_file(in_c("VERSION_2"), "has version 2 of the plug-in ABI, but this program has version 1");
  check_file(in_c("LACKS_ENTRY"), "is no berth plug-in");
  check_file(in_c("LACKS_DISPATCH"), "every required function");
  check_file(samples() + "/libberth-slow.so", "holds the backend 'slow', not 'plain'");
  check_file(folder.path("missing.so"), "No such file");
  check_file(folder.put("empty.so", ""), "could not be loaded");
  check_file(folder.put("text.so", std::string(5000, 'x')), "could not be loaded");
  const std::string whole = sample_bytes("slow");
  for (const std::size_t size : {std::size_t{20}, std::size_t{9000}, whole.size() - 1}) {
    check_file(folder.put("short.so", whole.substr(0, size)), "cut short");
  }
  check_file(folder.path(""), "no regular file");
  REQUIRE(::mkfifo(folder.path("pipe.so").c_str(), 0600) == 0);
  check_file(folder.path("pipe.so"), "no regular file");
  check_error(errc::no_device, {"version 2"}, [] { berth::plugin_uri(in_c("VERSION_2")); });
  check_refused("plain?plugin=" + in_c("ALIGNMENT_0"), {"copy_alignment 0", "power of two"});
  check_refused("plain?plugin=" + in_c("WRONG_URI"), {"'other://0'", "like plain://0"});
}

TEST_CASE("a plug-in in C sees the documented numbers", "[plugin]") {
  const executor ex{berth::plugin_uri(in_c("VERSION_1"))};
  line x{ex, words{1, 2, 3}};
  ex.fill(x.slice(1, 2), 0x01020304U);
  ex.copy(x.slice(0, 1), x.slice(2, 3));
  CHECK(ex.read(x) == words{1, 0x01020304, 1});
  CHECK(ex.queue(device{}).info().memory_bytes == 1 << 20);

  // A view of uint32; index in int64; load, constant, add and store in uint32.
  check_error(errc::compile_failed,
              {"v1 thousand rank 1 p7/1", " 2:4", " 31:7", " 0:7", " 11:7", " 34:7"},
              [&] { ex.launch(thousand, x.extent(), x); });
}

TEST_CASE("the IR crosses unchanged, and is verified on arrival", "[plugin]") {
  namespace abi = berth::detail::abi;
  using enum berth::ir::opcode;
  using enum berth::scalar_type;
  berth::ir::function kernel;
  kernel.name = std::string{"a\0b", 3};
  kernel.rank = 2;
  kernel.fast_math = true;
  kernel.parameters = {{1, int64, 16, true, 3}, {1, int64, 8, false, 0}};
  kernel.formats = {"é {}"};
  kernel.body = {{index, int64, 0, 0, -1, 1},
                 {atomic, int64, 4, 3, 0, 8, {0, 0, 0}},
                 {print, boolean, 0, 1, -1, 0, {1}},
                 {yield, int64, 2, 1, 1, 0, {1}}};
  const abi::encoded_kernel encoding{kernel};
  const berth::ir::function arrived = abi::decoded(encoding.get());
  CHECK(to_string(arrived) == to_string(kernel));
  CHECK(arrived.parameters[0].position == 3);

  berth_plugin_kernel damaged = encoding.get();
  damaged.version = 2;
  check_error(errc::unsupported, {"version 2"}, [&] { abi::decoded(damaged); });
  damaged = encoding.get();
  damaged.instruction_count = ~std::uint64_t{0};
  check_error(errc::invalid_kernel, {"more than"}, [&] { abi::decoded(damaged); });

  // Whatever happens to one word, the result is an error or a function that keeps the rules.
  std::mt19937 random{7};
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    damaged = encoding.get();
    std::vector body(damaged.body, damaged.body + damaged.instruction_count);
    const auto noise = static_cast<std::uint32_t>(random() % 2 == 0 ? random() % 60 : random());
    const std::size_t at = random() % (body.size() * sizeof body[0] / 4);
    std::memcpy(reinterpret_cast<char*>(body.data()) + 4 * at, &noise, 4);
    damaged.body = body.data();
    berth::ir::function decoded;
    try {
      decoded = abi::decoded(damaged);
    } catch (const berth::error&) {
      ++refused;
      continue;
    }
    berth::ir::verify(decoded);
  }
  CHECK(refused > 500);
}

TEST_CASE("every ordinary opcode has a number in the ABI", "[plugin]") {
  namespace abi = berth::detail::abi;
  for (int code = 0; code <= static_cast<int>(berth::ir::opcode::end); ++code) {
    CHECK_NOTHROW(abi::number_in(abi::opcodes, static_cast<berth::ir::opcode>(code), ""));
  }
}

// The sanitizers have an operator new of their own.
#if !defined(BERTH_DETAIL_MEMORY_SANITIZER) && !defined(BERTH_DETAIL_THREAD_SANITIZER)

static std::atomic<long> allocations = 0;

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  allocations.fetch_add(1, std::memory_order_relaxed);
  if (void* const block = std::malloc(bytes == 0 ? 1 : bytes)) return block;
  throw std::bad_alloc{};
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  std::free(block);
}

[[gnu::noinline]] void operator delete(void* block, std::size_t) noexcept {
  std::free(block);
}

TEST_CASE("steady work on a plug-in allocates nothing, on either side", "[plugin]") {
  look_in(samples());
  for (const std::string uri : {"direct?inline=false", "queued"}) {
    CAPTURE(uri);
    const executor ex{uri};
    line x{ex, extent{8}};
    line y{ex, extent{8}};
    const auto rounds = [&] {
      const long before = allocations;
      for (int round = 0; round < 50; ++round) {
        ex.fill(x, 3).wait();
        // The other one launches with the interpreter, which allocates.
        if (uri != "queued") test::append_digit(x, 1).wait();
        ex.copy(x, y).wait();
      }
      return allocations - before;
    };
    rounds();
    CHECK(rounds() == 0);
  }
}

#endif
