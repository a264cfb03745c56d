// What only the OpenCL backend has: a driver's limits and failures, binaries, printf and fork.
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <tuple>
#include <vector>

#include "io/scratch.hpp"
#include "runtime/kernels.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"

namespace {

namespace cl = berth::detail::cl;
using berth::errc;
using berth::extent;
using test::append_digit;
using test::word;
using test::words;

using device = berth::affinity<0, berth::opencl>;
using executor = berth::executor<device>;
using traits = berth::backend_traits<berth::opencl>;
using line = berth::buffer<word, device>;

cl::functions real;

/// While it lives, a test may replace the driver's functions, and call on to those in `real`.
struct patched_driver {
  patched_driver() { real = api; }
  patched_driver(const patched_driver&) = delete;
  ~patched_driver() { api = real; }

  cl::functions& api = cl::driver::instance().api;
};

/// Devices that are opened while it lives keep their binaries in an empty folder.
struct private_cache {
  private_cache() { ::setenv("BERTH_CACHE_DIR", folder.path("").c_str(), 1); }
  ~private_cache() { ::setenv("BERTH_CACHE_DIR", before.c_str(), 1); }

  std::string before{berth::detail::environment_value("BERTH_CACHE_DIR")};
  test::scratch_folder folder;
};

template <class T>
cl::status answer(T value, void* out) {
  if (out) std::memcpy(out, &value, sizeof value);
  return cl::success;
}

bool computes(const executor& ex) {
  line x{ex, words{1, 2, 3}};
  append_digit(x, 7);
  return ex.read(x) == words{17, 27, 37};
}

}  // namespace

TEST_CASE("devices are numbered and described, and queues on one share its context") {
  if (!test::has_opencl(2)) return;
  const std::vector<berth::device_info> devices = traits::enumerate();
  CHECK(devices[1].uri == "opencl://1");
  CHECK(devices[1].target.kind() == "opencl");
  CHECK(!devices[1].name.empty());
  CHECK(devices[1].name.find('\0') == std::string::npos);
  // The least that OpenCL allows.
  CHECK(devices[1].largest_allocation >= 1 << 20);
  CHECK(devices[1].memory_bytes >= devices[1].largest_allocation);

  const traits::device first = traits::open(berth::device_uri{"opencl://1"});
  const traits::device second = traits::open(berth::device_uri{"opencl://1"});
  CHECK(first.context == second.context);
  CHECK(first.queue.get() != second.queue.get());
  test::check_error(errc::no_device, {"opencl://999"},
                    [] { traits::open(berth::device_uri{"opencl://999"}); });
}

TEST_CASE("a kernel that comes again is loaded from disk, unless its entry is of no use") {
  if (!test::has_opencl()) return;
  const private_cache cache;
  const patched_driver driver;
  static int builds;
  driver.api.create_program_with_source = [](auto... arguments) {
    ++builds;
    return real.create_program_with_source(arguments...);
  };
  const auto builds_for_a_run = [] {
    builds = 0;
    CHECK(computes(executor{"opencl"}));
    return builds;
  };

  CHECK(builds_for_a_run() == 1);
  builds_for_a_run();  // PoCL is asked for a binary only now.
  CHECK(builds_for_a_run() == 0);
  REQUIRE(cache.folder.file_count() == 1);

  // PoCL would abort the process on this binary.
  const std::string name = berth::detail::list_files(cache.folder.path("")).front().name;
  const std::string whole = test::contents_of(cache.folder.path(name));
  REQUIRE(::truncate(cache.folder.path(name).c_str(), static_cast<long>(whole.size() / 2)) == 0);
  CHECK(builds_for_a_run() == 1);
  builds_for_a_run();
  CHECK(builds_for_a_run() == 0);

  driver.api.create_program_with_binary = [](auto... arguments) -> cl::program {
    *std::get<6>(std::tuple{arguments...}) = -42;
    return nullptr;
  };
  CHECK(builds_for_a_run() == 1);
}

TEST_CASE("sizes and scalars cause no new build and no new shape of group") {
  if (!test::has_opencl()) return;
  const patched_driver driver;
  static int builds;
  static std::vector<cl::size> groups;
  driver.api.build_program = [](auto... arguments) {
    ++builds;
    return real.build_program(arguments...);
  };
  driver.api.enqueue_nd_range_kernel = [](auto... arguments) {
    groups.push_back(std::get<5>(std::tuple{arguments...})[0]);
    return real.enqueue_nd_range_kernel(arguments...);
  };
  const executor ex{"opencl"};
  line x{ex, extent{3000}};
  words wanted(3000);
  for (word round = 1; round <= 1000; ++round) {
    ex.launch(test::step, extent{3 * round}, round, x);
    for (word i = 0; i < 3 * round; ++i) {
      wanted[i] = wanted[i] * 10 + round;
    }
  }
  CHECK((ex.read(x) == wanted));
  CHECK(builds == 1);
  CHECK((groups == std::vector<cl::size>(1000, groups.front())));
}

TEST_CASE("on a device that is no CPU, any limit on groups is kept and changes no result") {
  if (!test::has_opencl()) return;
  static constexpr berth::kernel weigh("weigh", [](auto k, auto x) {
    auto weight = x(k.index(berth::axis<0>), k.index(berth::axis<1>));
    return std::tuple{weight, weight};
  });
  static constexpr berth::kernel spread("spread", [](auto k, auto x) {
    auto [row, col] = k.indices();
    x(row, col) = 1.F / berth::cast<float>((row * 31 + col * 17) % 1009 + 1);
  });
  const auto weighed = [](const auto& ex) {
    berth::buffer<float, test::device, 2> x{ex, extent{70, 131}};
    ex.launch(spread, x.extent(), x);
    const auto [total, best] =
        ex.reduce(std::tuple{berth::sum, berth::argmin}, weigh, x.extent(), x);
    return std::tuple{total, best.value, best.index};
  };
  const auto wanted = weighed(berth::executor<test::device>{"cpu"});

  const patched_driver driver;
  static cl::size for_kernel;
  static cl::size for_dimension;
  static cl::size largest;
  driver.api.get_kernel_work_group_info = [](auto, auto, auto, auto, void* out, auto) {
    return answer(for_kernel, out);
  };
  driver.api.get_device_info = [](auto id, auto what, auto bytes, void* out, auto needed) {
    const cl::status result = real.get_device_info(id, what, bytes, out, needed);
    if (what == cl::device_type) return answer(cl::flags{4}, out);
    return what == cl::device_max_work_item_sizes ? answer(for_dimension, out) : result;
  };
  driver.api.enqueue_nd_range_kernel = [](auto... arguments) {
    const cl::size* const group = std::get<5>(std::tuple{arguments...});
    if (group[0] > largest) largest = group[0];
    const bool fits = group[0] <= for_dimension && group[0] * group[1] * group[2] <= for_kernel;
    return fits ? real.enqueue_nd_range_kernel(arguments...) : -54;
  };
  for (const auto [kernel_limit, dimension_limit, used] :
       {std::array<cl::size, 3>{256, 256, 256}, {7, 256, 7}, {256, 3, 3}}) {
    CAPTURE(kernel_limit, dimension_limit);
    for_kernel = kernel_limit;
    for_dimension = dimension_limit;
    largest = 0;
    CHECK(weighed(berth::executor<test::device>{"opencl"}) == wanted);
    CHECK(largest == used);
  }
}

TEST_CASE("a range that needs several grids runs each item once") {
  if (!test::has_opencl()) return;
  static constexpr berth::kernel mark("mark", [](auto k, auto x) {
    auto [a, b, c, d] = k.indices();
    auto item = ((a + 1) * 300 + b) + c + d;
    x[item] += berth::cast<word>(item);
  });
  const executor ex{"opencl"};
  line x{ex, extent{90'000}};
  ex.launch(mark, berth::box{berth::origin{-1, 0, 5, -5}, extent{300, 300, 1, 1}}, x);
  CHECK((ex.read(x) == test::counting(90'000)));
}

TEST_CASE("a struct that is copied by words sees the field that was just stored") {
  if (!test::has_opencl()) return;
  struct pair {
    float first;
    float second;
  };
  static constexpr berth::kernel shift("shift", [](auto k, auto x, auto from, auto to) {
    x[k.index()][&pair::first] = 5.F;
    x[to] = x[from];
    x[k.index()][&pair::first] = 6.F;
  });
  const executor ex{"opencl"};
  berth::buffer<pair, device> x{ex, std::vector<pair>{{1, 2}, {3, 4}}};
  ex.launch(shift, extent{1}, x, 0, 1);
  const std::vector<pair> result = ex.read(x);
  CHECK((result[0].first == 6 && result[1].first == 5 && result[1].second == 2));
}

TEST_CASE("a kernel's name and a format stay text, and reals are printed in full") {
  if (!test::has_opencl()) return;
  static constexpr berth::kernel hostile("*/ \"x\"\n#error \xc3\xa9 \\", [](auto k, auto x) {
    k.print("%s%n%% \"); */ // $0 ?\?/ ?\?= \\n\n\t\0017 \xc3\xa9 {} {} {} \\", 0.1F, x[0], x[1]);
  });
  const executor ex{"opencl"};
  const berth::buffer<double, device> x{ex, std::vector{0.1, -1e300}};
  const test::scratch_folder folder;
  std::FILE* const file = std::fopen(folder.path("out").c_str(), "w");
  REQUIRE(file != nullptr);
  std::fflush(stdout);
  const int saved = ::dup(STDOUT_FILENO);
  ::dup2(::fileno(file), STDOUT_FILENO);
  std::string failure;
  try {
    ex.launch(hostile, extent{1}, x).wait();
  } catch (const berth::error& thrown) {
    failure = thrown.what();
  }
  std::fflush(stdout);
  ::dup2(saved, STDOUT_FILENO);
  ::close(saved);
  std::fclose(file);
  CHECK(failure == "");
  CHECK(test::contents_of(folder.path("out")) ==
        "%s%n%% \"); */ // $0 ?\?/ ?\?= \\n\n\t\0017 \xc3\xa9 "
        "0.100000001 0.10000000000000001 -1.0000000000000001e+300 \\\n");
}

TEST_CASE("what the driver refuses is reported in its own words") {
  if (!test::has_opencl()) return;
  traits::device opened = traits::open(berth::device_uri{"opencl"});
  berth::artifact code;
  code.source = "kernel void broken() { no_such_name = 1; }";
  code.entry = "broken";
  test::check_error(errc::compile_failed, {"CL_BUILD_PROGRAM_FAILURE", "no_such_name"},
                    [&] { traits::load(opened, code); });

  opened.most_parameter_bytes = 15;
  test::check_error(errc::unsupported, {"16 bytes", "15"}, [&] { traits::load(opened, code); });

  test::check_error(errc::out_of_memory, {"clCreateBuffer", "CL_INVALID_BUFFER_SIZE"},
                    [&] { traits::allocate(opened, std::size_t{1} << 60); });

  traits::memory memory = traits::allocate(opened, 8);
  const std::byte pattern[1]{};
  berth::command<berth::opencl> fills[2];
  for (auto& fill : fills) {
    fill.type = berth::command_type::fill;
    fill.destination = &memory;
    fill.host_source = pattern;
    fill.bytes = 8;
  }
  fills[1].destination_offset = 8;
  test::check_error(errc::device_failed, {"clEnqueueFillBuffer", "INVALID_VALUE"},
                    [&] { traits::dispatch(opened, fills); });
  std::size_t failed = 0;
  try {
    traits::dispatch(opened, fills);
  } catch (const berth::command_error& thrown) {
    failed = thrown.index();
  }
  CHECK(failed == 1);
}

TEST_CASE("a command that fails in the driver is reported, and the queue goes on") {
  if (!test::has_opencl()) return;
  const executor ex{"opencl"};
  line x{ex, words{1}};
  append_digit(x, 0).wait();
  const auto launch = [&] { append_digit(x, 1).wait(); };
  {
    const patched_driver driver;
    driver.api.enqueue_nd_range_kernel = [](auto...) { return cl::mem_object_allocation_failure; };
    test::check_error(errc::out_of_memory, {"'step'", "clEnqueueNDRangeKernel"}, launch);
  }
  {
    const patched_driver driver;
    driver.api.get_event_info = [](cl::event end, auto, auto, void* out, auto) {
      real.wait_for_events(1, &end);
      return answer(cl::out_of_resources, out);
    };
    test::check_error(errc::device_failed, {"'step'", "CL_OUT_OF_RESOURCES"}, launch);
  }
  CHECK(computes(ex));

  const patched_driver driver;
  driver.api.enqueue_nd_range_kernel = [](auto...) { return cl::invalid_command_queue; };
  test::check_error(errc::device_lost, {"CL_INVALID_COMMAND_QUEUE"}, launch);
}

// Leaving main at that point would crash PoCL.
TEST_CASE("PoCL is not left compiling when a launch returns") {
  if (!test::has_opencl() || !traits::open(berth::device_uri{"opencl"}).is_pocl) return;
  const executor ex{"opencl"};
  line x{ex, extent{100'000}};
  const patched_driver driver;
  static int polls;
  driver.api.get_event_info = [](auto, auto, auto, void* out, auto) {
    return answer(cl::status{++polls % 3 == 0 ? 1 : 2}, out);  // Submitted twice, then running.
  };
  for (const int count : {5, 6, 100'000, 99'000}) {
    ex.launch(test::step, extent{count}, 1u, x);
  }
  CHECK(polls == 6);
}

TEST_CASE("a forked child gets errors, and does not hang") {
  if (!test::has_opencl()) return;
  traits::device opened = traits::open(berth::device_uri{"opencl"});
  traits::memory memory = traits::allocate(opened, 8);
  const auto blames_fork = [](auto action) {
    try {
      action();
    } catch (const berth::error& thrown) {
      return std::strstr(thrown.what(), "fork") != nullptr;
    }
    return false;
  };

  const ::pid_t child = ::fork();
  if (child == 0) {
    ::alarm(30);
    const bool is_refused = blames_fork([] { executor{"opencl"}; }) &&
                            blames_fork([&] { traits::allocate(opened, 8); }) &&
                            blames_fork([&] { traits::dispatch(opened, {}); });
    memory = {};
    ::_exit(is_refused ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(computes(executor{"opencl"}));
}
