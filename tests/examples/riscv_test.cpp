// The RISC-V plug-in: its results, and what happens when its process or its tools are gone.
// ctest gives BERTH_PLUGIN_PATH, and the programs' paths in DENOISE and CONFORMANCE.
#include <berth/backends/plugin.hpp>
#include <berth/berth.hpp>
#include <berth/os/tool.hpp>

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "../../examples/riscv/memory_map.hpp"
#include "os/stand_in_tools.hpp"
#include "support/errors.hpp"

namespace {

using berth::errc;
using test::check_error;
using word = std::uint64_t;
using words = std::vector<word>;
using host = berth::affinity<0, berth::cpu>;
using board = berth::affinity<1, berth::plugin>;
using second_board = berth::affinity<2, berth::plugin>;

constexpr const char* compiler = "riscv64-linux-gnu-gcc";
constexpr const char* emulator = "qemu-riscv64";

// clang-format off
constexpr berth::kernel triple{"triple", [](auto k, auto rounds, auto x) {
  auto value = k.var(x[k.index()]);
  k.loop(0, rounds, [&](auto) { value = value * 3; });
  x[k.index()] = value;
}};

constexpr std::int64_t once = 1;
constexpr std::int64_t for_ever = std::int64_t{1} << 62;

constexpr berth::kernel scatter{"scatter", [](auto k, auto places, auto x) {
  k.print("item {} writes to {}", k.index(), places[k.index()]);
  x[places[k.index()]] = 1;
}};
// clang-format on

bool has_tools() {
  for (const char* tool : {compiler, emulator}) {
    if (berth::find_tool(tool)) continue;
    if (!berth::detail::environment_value("CI").empty()) FAIL_CHECK("CI needs " << tool);
    std::printf("berth skipped: riscv (%s is not installed)\n", tool);
    return false;
  }
  return true;
}

std::string program(const char* variable) {
  const char* const path = std::getenv(variable);
  if (path == nullptr) FAIL("set " << variable << " to the program's absolute path");
  return path;
}

/// The device's name ends in it.
int process_of(const berth::device_info& info) {
  return std::stoi(info.name.substr(info.name.rfind(' ')));
}

/// In clock ticks, of which a second has 100.
long processor_time(int process) {
  std::ifstream fields{"/proc/" + std::to_string(process) + "/stat"};
  std::string field;
  for (int count = 0; count < 14; ++count) {
    fields >> field;
  }
  return std::stol(field);
}

template <class A>
berth::event start_endless_kernel(berth::buffer<word, A>& x) {
  const berth::queue<A> queue = x.queue();
  queue.launch(triple, x.extent(), std::int64_t{0}, x).wait();
  const int process = process_of(queue.info());
  const long idle = processor_time(process);
  const berth::event endless = queue.launch(triple, x.extent(), for_ever, x);
  REQUIRE(test::comes_true([&] { return processor_time(process) > idle + 5; }));
  return endless;
}

}  // namespace

TEST_CASE("riscv passes the conformance suite", "[.conformance]") {
  if (!has_tools()) return;
  const berth::process_result run = berth::run_tool({program("CONFORMANCE"), "--device=riscv"},
                                                    {.time_limit = 550, .allows_any_status = true});
  INFO(run.output << run.messages);
  CHECK(run.end.status == 0);
  CHECK(run.output.find("passed every rung") != std::string::npos);
}

TEST_CASE("denoise gives the same bytes on cpu alone and split with riscv", "[.denoise]") {
  if (!has_tools()) return;
  const berth::temporary_folder files;
  std::string picture = "P6 61 47 255\n";
  std::minstd_rand random{3};
  for (int sample = 0; sample < 61 * 47 * 3; ++sample) {
    picture += static_cast<char>(sample / 100 + static_cast<int>(random() % 40));
  }
  files.write("in.ppm", picture);
  const std::string denoise = program("DENOISE");
  berth::run_tool({denoise, "in.ppm", "--output=none.npy", "--device=cpu", "--rate=0"}, files);
  berth::run_tool({denoise, "in.ppm", "--output=alone.npy", "--device=cpu"}, files);
  const berth::process_result split = berth::run_tool(
      {denoise, "in.ppm", "--output=split.npy", "--device=cpu", "--device=riscv"}, files);
  CHECK(split.output.find("riscv://0") != std::string::npos);
  CHECK((files.read("split.npy") == files.read("alone.npy")));
  CHECK((files.read("split.npy") != files.read("none.npy")));
}

TEST_CASE("kernels run in an emulator, which ends with the device", "[device]") {
  if (!has_tools()) return;
  int process = 0;
  {
    berth::executor<host, board> ex{"cpu", "riscv"};
    berth::buffer<word, board> x{ex, words{1, 2, 3}};
    ex.launch(triple, x.extent(), once, x);
    CHECK(ex.read(x) == words{3, 6, 9});

    const berth::device_info& info = x.queue().info();
    CHECK(info.target.to_string() == "c -compiler=riscv64-linux-gnu-gcc -device_type=riscv");
    process = process_of(info);
    CHECK(std::filesystem::equivalent("/proc/" + std::to_string(process) + "/exe",
                                      berth::find_tool(emulator).value()));
  }
  CHECK(test::process_state(process) == 'X');
}

TEST_CASE("a killed device is lost, and the others go on", "[device]") {
  if (!has_tools()) return;
  berth::executor<host, board, second_board> ex{"cpu", "riscv", "riscv"};
  berth::buffer<word, host> here{ex, words{1, 2}};
  berth::buffer<word, board> doomed{ex, here};
  berth::buffer<word, second_board> spared{ex, here};
  ex.wait();
  const int process = process_of(doomed.queue().info());

  SECTION("while it is idle") {
    ::kill(process, SIGKILL);
    REQUIRE(test::dies(process));
  }
  SECTION("in the middle of a kernel") {
    const berth::event endless = start_endless_kernel(doomed);
    // Buffers come and go without waiting for the kernel.
    (void)berth::buffer<word, board>{ex, berth::extent{1000}};
    CHECK(endless.poll() == berth::event_state::pending);
    ::kill(process, SIGKILL);
    check_error(errc::device_lost, {"'triple'", "riscv://0", "SIGKILL"}, [&] { endless.wait(); });
  }
  for (int time = 0; time < 2; ++time) {
    check_error(errc::device_lost, {"riscv://0", "'qemu-riscv64' was killed by SIGKILL"},
                [&] { (void)ex.read(doomed); });
  }

  ex.launch(triple, here.extent(), once, here);
  ex.copy(here, spared);
  ex.launch(triple, spared.extent(), once, spared);
  CHECK(ex.read(here) == words{3, 6});
  CHECK(ex.read(spared) == words{9, 18});
}

TEST_CASE("a kernel can print, and its wild store harms only its own device", "[device]") {
  if (!has_tools()) return;
  const test::scratch_folder folder;
  berth::executor<board> ex{"riscv"};
  berth::buffer<word, board> x{ex, words{0, 0}};
  berth::buffer<std::int64_t, board> places{ex, std::vector<std::int64_t>{1}};

  std::fflush(stdout);
  const berth::detail::file_handle terminal{::dup(1)};
  ::dup2(berth::detail::file_handle{folder.put("out", ""), O_WRONLY}.descriptor(), 1);
  const words result = (ex.launch(scatter, places.extent(), places, x), ex.read(x));
  std::fflush(stdout);
  ::dup2(terminal.descriptor(), 1);
  CHECK(result == words{0, 1});
  CHECK(test::contents_of(folder.path("out")) == "item 0 writes to 1\n");

  ex.fill(places, std::int64_t{1} << 57);
  ex.launch(scatter, places.extent(), places, x);
  check_error(errc::device_lost, {"'scatter'", "crashed with SIGSEGV"}, [&] { ex.wait(); });
}

TEST_CASE("the emulator ends when its host is killed in the middle of a kernel", "[device]") {
  if (!has_tools()) return;
  const test::scratch_folder folder;
  const ::pid_t application = ::fork();
  if (application == 0) {
    try {
      berth::buffer<word, board> x{berth::executor<board>{"riscv"}, words{1}};
      start_endless_kernel(x);
      folder.put("process", std::to_string(process_of(x.queue().info())));
      ::raise(SIGKILL);
    } catch (...) {
      ::_exit(1);
    }
  }
  ::waitpid(application, nullptr, 0);
  const int process = std::stoi(test::contents_of(folder.path("process")));
  const bool has_died = test::dies(process);
  if (!has_died) ::kill(process, SIGKILL);
  CHECK(has_died);
}

TEST_CASE("the device's memory runs out, and comes back", "[device]") {
  if (!has_tools()) return;
  berth::executor<board> ex{"riscv"};
  const auto most_of_it = [&] {
    return berth::buffer<word, board>{ex, berth::extent{3 << 26}, berth::uninitialized};
  };
  berth::buffer<word, board> first = most_of_it();
  check_error(errc::out_of_memory, {"riscv://0"}, most_of_it);
  first = {};
  berth::buffer<word, board> second = most_of_it();
  const auto last = second.slice(second.size() - 1, second.size());
  ex.fill(last, 7);
  CHECK(ex.read(last) == words{7});
}

TEST_CASE("blocks never overlap, and every gap is found", "[device]") {
  constexpr word start = 4096;
  constexpr word unit = 64;
  std::string units(50, '.');
  riscv::memory_map map{start, units.size() * unit};
  std::vector<std::pair<word, word>> taken;
  std::minstd_rand random{4};
  for (int round = 0; round < 1000; ++round) {
    const word bytes = 1 + random() % (9 * unit);
    const word count = (bytes + unit - 1) / unit;
    const word first = units.find(std::string(count, '.'));
    if (first != std::string::npos) {
      REQUIRE(map.take(bytes) == start + first * unit);
      units.replace(first, count, count, '#');
      taken.emplace_back(first, count);
      continue;
    }
    REQUIRE_THROWS_AS(map.take(bytes), berth::error);
    std::swap(taken[random() % taken.size()], taken.back());
    const auto [freed, length] = taken.back();
    taken.pop_back();
    map.release(start + freed * unit);
    units.replace(freed, length, length, '.');
  }
}

TEST_CASE("code that the device cannot load is refused, and does it no harm", "[device]") {
  if (!has_tools()) return;
  const auto check_refusal = [](const std::string& option, errc code, const char* reason) {
    berth::executor<board> ex{"riscv://0?" + option};
    berth::buffer<word, board> x{ex, words{5}};
    check_error(code, {"'triple'", reason}, [&] { ex.launch(triple, x.extent(), once, x); });
    CHECK(ex.read(x) == words{5});
  };
  check_refusal("compiler=cc", errc::compile_failed, "another processor");
  check_refusal("output=object", errc::compile_failed, "no shared object");
  check_refusal("flags=-fvisibility=hidden", errc::device_failed, "undefined symbol");

  const test::scratch_folder folder;
  const std::string cuts = test::script(folder, "cuts", R"(
    riscv64-linux-gnu-gcc "$@"
    while [ "$1" != -o ]; do shift; done
    truncate -s 1000 "$2")");
  check_refusal("compiler=" + cuts, errc::compile_failed, "cut short");
}

TEST_CASE("without its tools there is no device, and the error says why", "[device]") {
  const test::scratch_folder tools;
  const auto check_refusal = [&](std::initializer_list<std::string_view> phrases) {
    check_error(errc::compile_failed, phrases, [&] {
      berth::run_tool({program("DENOISE"), "--device=riscv"},
                      {.folder = tools.path(""), .environment = {"PATH=" + tools.path("")}});
    });
  };
  check_refusal({"no device", "riscv64-linux-gnu-gcc was not found", "gcc-riscv64-linux-gnu"});
  test::script(tools, compiler, "echo \"${1#*=}\"");
  check_refusal({"no device", "qemu-riscv64 was not found", "qemu-user"});
  test::script(tools, emulator, "exit 1");
  check_refusal({"lacks crt1.o", "libc6-dev-riscv64-cross"});
}
