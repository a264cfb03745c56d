// Checks what differs between operating systems: files, variables, threads, libraries and tools.
//
// Its argument is a folder that holds ../backends/plugins/plain.c, built as the plug-in `plain`.
#include <berth/backends/cuda.hpp>
#include <berth/backends/opencl.hpp>
#include <berth/backends/plugin.hpp>
#include <berth/berth.hpp>
#include <berth/core/parse_real.hpp>
#include <berth/interop.hpp>
#include <berth/io.hpp>
#include <berth/mesh.hpp>
#include <berth/os/tool.hpp>

#if defined(WINAPI) || defined(ERROR) || defined(near)
#error "a header of berth has included windows.h"
#endif
#if defined(_WIN32)
#include <windows.h>
#endif

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <thread>

namespace {

namespace fs = std::filesystem;
using berth::errc;
using backend = berth::any_of<berth::cpu, berth::opencl, berth::cuda, berth::plugin>;
using device = berth::affinity<0, backend>;
using executor = berth::executor<device>;
using floats = std::vector<float>;

#if defined(_WIN32)
constexpr bool is_windows = true;
namespace ours = berth::detail::windows;
static_assert(sizeof(ours::file_facts) == sizeof(BY_HANDLE_FILE_INFORMATION));
static_assert(sizeof(ours::folder_entry) == sizeof(WIN32_FIND_DATAW));
static_assert(sizeof(ours::file_position) == sizeof(OVERLAPPED));
static_assert(sizeof(ours::memory_facts) == sizeof(MEMORYSTATUSEX));
static_assert(offsetof(ours::file_position, offset) == offsetof(OVERLAPPED, Offset));
#else
constexpr bool is_windows = false;
#endif

int faults = 0;

void check(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::fprintf(stderr, "system.cpp:%d: the check failed\n", line);
  ++faults;
}

template <class Body>
void check_error(errc code, std::string_view words, const Body& body, int line = __builtin_LINE()) {
  try {
    body();
    check(false, line);
  } catch (const berth::error& failure) {
    const bool fits =
        failure.code() == code && std::string_view{failure.what()}.find(words) != words.npos;
    if (!fits) std::fprintf(stderr, "%s\n", failure.what());
    check(fits, line);
  }
}

/// For the standard library, which is the witness of what berth does to files.
fs::path path_of(const std::string& utf8) {
  return std::u8string{utf8.begin(), utf8.end()};
}

std::string contents_of(const std::string& path) {
  std::ifstream file{path_of(path), std::ios::binary};
  return {std::istreambuf_iterator<char>{file}, {}};
}

void set_variable(const std::string& name, const std::string& value) {
#if defined(_WIN32)
  SetEnvironmentVariableW(path_of(name).c_str(), path_of(value).c_str());
#else
  ::setenv(name.c_str(), value.c_str(), 1);
#endif
}

floats counting(std::size_t count) {
  floats all(count);
  std::iota(all.begin(), all.end(), 0.F);
  return all;
}

constexpr berth::kernel add_one{"add_one", [](auto k, auto x) { x[k.index()] += 1.F; }};

void files(const std::string& folder) {
  // Text mode would change a line feed, and stop at the byte 26.
  const std::vector<std::uint8_t> bytes{10, 13, 10, 26, 0, 255};
  const std::string path = folder + "/naïve 数.npy";
  berth::io::write_npy(path, counting(3), {3});
  berth::io::write_npy(path, bytes, {6});
  check(contents_of(path).substr(128) == std::string(bytes.begin(), bytes.end()));
  check(std::ranges::equal(berth::io::read_npy(path).values<std::uint8_t>(), bytes));
  check(std::distance(fs::directory_iterator{path_of(folder)}, {}) == 1);

  check_error(errc::io_failed, "No such file", [&] { (void)berth::io::read_npy(path + "x"); });
  check_error(errc::io_failed, "Name a file", [&] { (void)berth::io::read_npy(folder); });
  check_error(errc::io_failed, "Name a file", [&] { berth::io::write_npy(folder, bytes, {6}); });
  check_error(errc::io_failed, "Create its folder",
              [&] { berth::io::write_npy(folder + "/none/x.npy", bytes, {6}); });
  berth::io::write_npy(is_windows ? "NUL" : "/dev/null", bytes, {6});
}

void mappings(const std::string& folder) {
  // The second tensor begins past the first unit of mapping, and not at the start of one.
  const floats elements = counting(20'000);
  berth::io::array tensor{berth::scalar_type::float32, {20'000}};
  std::ranges::copy(elements, tensor.values<float>().begin());
  const berth::io::shared_array shared{std::move(tensor)};
  const std::string path = folder + "/weights.safetensors";
  berth::io::write_safetensors(path, {{"a", shared}, {"b", shared}});
  const berth::io::shared_array mapped = berth::io::safetensors_file{path}.read("b");
  check(std::ranges::equal(mapped.values<float>(), elements));
}

void temporary_folders(const std::string& folder) {
  std::string path;
  set_variable("TMPDIR", folder);
  {
    const berth::temporary_folder first, second;
    path = first.path();
    check(path != second.path() && fs::equivalent(path_of(path).parent_path(), path_of(folder)));
    fs::create_directory(path_of(first.path("inner")));
    std::ofstream{path_of(first.path("inner") + "/é")} << "text";
    check(contents_of(first.write("ü", "a\nb")) == "a\nb");
    check_error(errc::invalid_argument, "is not the name", [&] { (void)first.path("../x"); });
    if (is_windows) check_error(errc::invalid_argument, "", [&] { (void)first.path("..\\x"); });
  }
  check(!fs::exists(path_of(path)));
}

void threads(const std::string& folder) {
  set_variable("BERTH_TRACE", folder + "/trace é.json");
  const executor ex{"cpu://?threads=3&inline=false"};
  berth::buffer<float, device> x{ex, berth::extent{100'000}};
  const auto submit = [&] {
    for (int round = 0; round < 50; ++round) {
      const berth::event done = ex.launch(add_one, x.extent(), x);
      if (round % 10 == 0) done.wait();
    }
  };
  std::thread other{submit};
  submit();
  other.join();
  check(ex.read(x) == floats(100'000, 100));

  std::uintptr_t address = 1;
  const auto locate = [&](std::span<float> all) {
    address = reinterpret_cast<std::uintptr_t>(all.data());
  };
  berth::call_on_host(ex, "locate", locate, x).wait();
  check(address % 64 == 0);
  check(berth::has_backend<berth::cpu>(ex.queue(device{})));
  check(!berth::has_backend<berth::opencl>(ex.queue(device{})));
  check(ex.queue(device{}).info().memory_bytes > 100 << 20);
  check(contents_of(folder + "/trace é.json").find("add_one") != std::string::npos);
}

void clocks(const std::string&) {
  const std::int64_t start = berth::detail::now_in_nanoseconds();
  std::this_thread::sleep_for(std::chrono::milliseconds{50});
  const std::int64_t passed = berth::detail::now_in_nanoseconds() - start;
  check(passed > 30'000'000 && passed < 30'000'000'000);
}

void numbers(const std::string&) {
  using namespace berth::detail;
  for (const auto parse : {parse_real, parse_real_by_strtod}) {
    check(parse("0.1") == 0.1 && parse("-12.5E+02") == -1250 && parse("1e00") == 1);
    check(parse(".5") == 0.5 && parse("5.") == 5 && parse("0e99999999999999999999") == 0);
    check(parse("1.7976931348623157e308") == 0x1.fffffffffffffp1023);
    check(parse("9007199254740993.0000000001") == 0x1p53 + 2);
    for (const char* bad : {"", "-", ".", "+1", " 1", "1 ", "1e", "1e+", "1,5", "0x1", "--1", "inf",
                            "nan", "1e309", "1e-400", "1e-99999999999999999999"}) {
      check(!parse(bad));
    }
  }
}

void meshes(const std::string&) {
  using member = berth::affinity<berth::dynamic, backend>;
  const berth::mesh<member> mesh{"cpu", "cpu", "cpu"};
  berth::sharded<float, member> x{mesh, berth::extent{1000}};
  mesh.write(counting(1000), x);
  mesh.launch(add_one, x.extent(), x);
  const floats wanted = counting(1001);
  check(mesh.read(x) == floats(wanted.begin() + 1, wanted.end()));
}

void drivers(const std::string& folder) {
  set_variable("BERTH_CUDA_LIBRARY", folder + "/no cuda");
  check_error(errc::no_device, "no cuda could not be loaded (", [] { executor{"cuda://0"}; });
  set_variable("BERTH_CACHE_DIR", folder + "/cache");
  try {
    const executor ex{"opencl://0"};
    berth::buffer<float, device> x{ex, counting(3)};
    ex.launch(add_one, x.extent(), x);
    check(ex.read(x) == floats{1, 2, 3});
    std::printf("OpenCL ran on %s\n", ex.queue(device{}).info().name.c_str());
  } catch (const berth::error& failure) {
    if (failure.code() != errc::no_device) throw;
    std::printf("OpenCL did not run: %s\n", failure.what());
  }
}

void plugins(const std::string& folder, const std::string& built) {
  const std::string file = is_windows ? "/libberth-plain.dll" : "/libberth-plain.so";
  fs::copy_file(path_of(built + file), path_of(folder + file));
  set_variable("BERTH_PLUGIN_PATH", (is_windows ? "C:\\none;" : "/none:") + folder);
  const executor ex{"plain"};
  check(ex.read(berth::buffer<float, device>{ex, counting(3)}) == counting(3));
  check(berth::list_plugins().size() == 1);
}

void tools(const std::string&) {
  if (is_windows) {
    check_error(errc::unsupported, "on Windows", [] { berth::run_tool({"cmd"}); });
  } else {
    check(berth::run_tool({"cat"}, {.input = "words"}).output == "words");
  }
}

}  // namespace

int main(int count, char** words) try {
  if (count != 2) return 2;
  const std::string built = words[1];
  const std::string folder = built + "/Ünïcode 文件";
  fs::remove_all(path_of(folder));
  fs::create_directory(path_of(folder));
  for (const auto part :
       {files, mappings, temporary_folders, threads, clocks, numbers, meshes, drivers, tools}) {
    part(folder);
  }
  plugins(folder, built);
  return faults == 0 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "system.cpp: %s\n", failure.what());
  return 1;
}
