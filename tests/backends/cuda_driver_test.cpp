// How the CUDA backend uses the driver, as the stand-in sees it.
#include <sys/wait.h>
#include <unistd.h>

#include <berth/backends/cuda.hpp>
#include <berth/berth.hpp>

#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "support/catch.hpp"
#include "support/cuda.hpp"
#include "support/errors.hpp"
#include "support/variable.hpp"

namespace {

namespace cu = berth::detail::cu;
using berth::errc;
using berth::extent;
using gpu = berth::affinity<0, berth::cuda>;
using other_gpu = berth::affinity<1, berth::cuda>;
using traits = berth::backend_traits<berth::cuda>;
using numbers = berth::buffer<std::int64_t, gpu>;
using values = std::vector<std::int64_t>;

constexpr int illegal_address = 700;

// clang-format off
constexpr berth::kernel append{"append", [](auto k, auto digit, auto x) {
  x[k.index()] = x[k.index()] * 10 + digit;
}};

constexpr berth::kernel scatter{"scatter", [](auto k, auto where, auto x) { x[where[k.index()]] = 1; }};

constexpr berth::kernel repeat{"repeat", [](auto, auto x) { return x[0]; }};
// clang-format on

using test::variable;

/// Under a name that it has not had yet, the backend meets the driver for the first time.
variable fresh_driver() {
  static std::string slashes;
  slashes += '/';
  return {"BERTH_CUDA_LIBRARY", slashes + std::getenv("BERTH_CUDA_LIBRARY")};
}

void check_absence(std::initializer_list<std::string_view> phrases) {
  test::check_error(errc::no_device, phrases, [] { berth::executor<gpu>{"cuda://0"}; });
  CHECK(berth::list_devices<berth::cuda>().devices.empty());
}

cu::context current_context() {
  cu::context found = nullptr;
  REQUIRE(cu::driver::instance().api.current_context(&found) == 0);
  return found;
}

}  // namespace

TEST_CASE("without a library there are no devices, and a reason") {
  const variable absent{"BERTH_CUDA_LIBRARY", "libberth-absent.so"};
  check_absence({"libberth-absent.so could not be loaded"});
  const variable other{"BERTH_CUDA_LIBRARY", "libm.so.6"};
  check_absence({"libm.so.6 lacks the function cuDriverGetVersion"});
}

TEST_CASE("a driver or an NVRTC that cannot serve gives no devices, and a reason") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  const variable fresh = fresh_driver();
  driver->now.driver_version = 11080;
  check_absence({"too old", "CUDA 11.8", "525"});
  driver->now = {.init_result = 100};
  check_absence({"found no GPU", "CUDA_VISIBLE_DEVICES"});
  driver->now = {.init_result = 803};
  check_absence({"cuInit failed with CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"});
  driver->now = {.driver_version = 12040};
  check_absence({"a driver of CUDA 12.4", "NVRTC 13.99, not version 12"});

  driver->now = {.capabilities = {61, 70}};
  const variable newer = fresh_driver();
  check_absence({"no longer knows sm_70"});
  driver->now = {};
  const variable absent{"BERTH_NVRTC_LIBRARY", "libberth-absent.so"};
  check_absence({"no NVRTC", "libberth-absent.so could not be loaded", "BERTH_NVRTC_LIBRARY"});
}

TEST_CASE("devices go by number or UUID, and listing them makes no context") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  const variable fresh = fresh_driver();
  const long retained = driver->count("cuDevicePrimaryCtxRetain");
  const std::vector<berth::device_info> found = berth::list_devices<berth::cuda>().devices;
  REQUIRE(found.size() == 2);
  CHECK(found[0].target.get("arch") == "sm_90");
  CHECK(found[1].target.get("arch") == "sm_75");
  CHECK(found[1].shared_memory_bytes == 48 << 10);
  CHECK(driver->count("cuDevicePrimaryCtxRetain") == retained);

  const berth::queue<gpu> named =
      berth::executor<gpu>{"cuda://GPU-b0b1b2b3-B4B5-b6b7-b8b9-babbbcbdbebf"};
  CHECK(named.info().name == "Stand-in 1 (no GPU)");
  CHECK(driver->count("cuDevicePrimaryCtxRetain") == retained + 1);
  for (const char* const uri : {"cuda://2", "cuda://GPU-b0b1"}) {
    test::check_error(errc::no_device, {"cuda://0, cuda://1"}, [&] { berth::executor<gpu>{uri}; });
  }
}

TEST_CASE("a GPU that is newer than NVRTC gets PTX, and an old one hides no other") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  driver->now = {.capabilities = {61, 130}};
  const berth::queue<gpu> queue = berth::executor<gpu>{"cuda://1"};
  CHECK(berth::list_devices<berth::cuda>().devices.size() == 1);
  CHECK(queue.info().target.get("arch") == "compute_120");
  numbers x{queue, values{4}};
  queue.launch(append, x.extent(), 2, x);
  CHECK(queue.read(x) == values{42});
}

TEST_CASE("a binary loads with no NVRTC, unless it is damaged or for another GPU") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  using view = berth::view<std::int64_t, gpu>;
  berth::ir::function kernel;
  berth::detail::trace<berth::detail::signature_for<decltype(append), extent<1>,
                                                    berth::detail::reductions<>, int, view>>(
      kernel);
  berth::artifact code = berth::generate<berth::kinds::cuda>(kernel);

  const variable off{"BERTH_NVRTC_LIBRARY", "off"};
  traits::device turing = traits::open(berth::device_uri{"cuda://1"});
  traits::device hopper = traits::open(berth::device_uri{"cuda://0"});
  CHECK(traits::load(turing, code).handle != nullptr);
  code.kernel.name = "the same IR under another name";
  CHECK(traits::load(turing, code).handle != nullptr);
  test::check_error(errc::compile_failed, {"NO_BINARY_FOR_GPU", "sm_90"},
                    [&] { traits::load(hopper, code); });
  driver->now.max_function_threads = 128;
  test::check_error(errc::unsupported, {"256 threads", "runs 128"},
                    [&] { traits::load(turing, code); });
  code.target.set("max_threads", "64");
  test::check_error(errc::compile_failed, {"no function", "64x2"},
                    [&] { traits::load(turing, code); });
  code.binary.resize(100);
  test::check_error(errc::compile_failed, {"INVALID_IMAGE"}, [&] { traits::load(turing, code); });
  {
    driver->now.driver_version = 12040;
    const variable older = fresh_driver();
    traits::device behind = traits::open(berth::device_uri{"cuda://1"});
    test::check_error(errc::compile_failed, {"-nvrtc=12"}, [&] { traits::load(behind, code); });
  }

  berth::executor<gpu> ex{"cuda://0"};
  numbers x{ex, extent{1}};
  test::check_error(errc::compile_failed, {"'append'", "needs NVRTC"},
                    [&] { ex.launch(append, x.extent(), 1, x); });
}

TEST_CASE("any thread may use or destroy anything, and keeps its own context") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  cu::driver& source = cu::driver::instance();
  const cu::place theirs{&source, source.context_at(1)};
  std::optional<numbers> x;
  {
    const cu::current application{theirs};
    x.emplace(berth::executor<gpu>{"cuda://0"}, values{1, 2});
    x->queue().launch(append, x->extent(), 3, *x);
    CHECK(current_context() == theirs.primary);
  }
  CHECK(current_context() == nullptr);
  std::thread{[&] { x->queue().launch(append, x->extent(), 4, *x); }}.join();
  CHECK(x->queue().read(*x) == values{134, 234});
  std::thread{[&] { x.reset(); }}.join();
}

TEST_CASE("threads that submit, poll and wait at once lose nothing") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  berth::executor<gpu> ex{"cuda://0"};
  std::vector<std::thread> threads;
  int wrong[3] = {};
  for (int& mistakes : wrong) {
    threads.emplace_back([&ex, &mistakes] {
      for (int round = 0; round < 100; ++round) {
        numbers x{ex, values{round}};
        const berth::event done = ex.launch(append, x.extent(), 7, x);
        if (round % 3 == 0) static_cast<void>(done.poll());
        if (round % 3 == 1) done.wait();
        mistakes += ex.read(x) == values{10 * round + 7} ? 0 : 1;
      }
    });
  }
  for (std::thread& each : threads) {
    each.join();
  }
  CHECK(wrong[0] + wrong[1] + wrong[2] == 0);
}

TEST_CASE("a launch is one call that submits, with no event and no wait") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  driver->now.runs_only_when_awaited = true;
  berth::executor<gpu> ex{"cuda://0?max_threads=1"};
  numbers x{ex, extent{1}};
  ex.launch(append, x.extent(), 0, x).wait();
  const long records = driver->count("cuEventRecord");
  const long launches = driver->count("cuLaunchKernel");
  const long questions = driver->count("cuEventQuery");
  berth::event last;
  for (int round = 0; round < 1000; ++round) {
    last = ex.launch(append, x.extent(), round < 998 ? 0 : 7, x);
  }
  CHECK(driver->count("cuLaunchKernel") - launches == 1000);
  CHECK(driver->count("cuEventRecord") - records <= 4);
  CHECK(driver->count("cuEventQuery") == questions);
  CHECK(last.poll() == berth::event_state::pending);
  last.wait();
  CHECK(ex.read(x) == values{77});
}

TEST_CASE("waiting for short work does not wait for long work behind it") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  driver->now.runs_only_when_awaited = true;
  berth::executor<gpu> ex{"cuda://0"};
  numbers large{ex, extent{4 << 20}, berth::uninitialized};
  const berth::event first = ex.fill(large.slice(0, 1), 0);
  const berth::event second = ex.fill(large, 0);
  first.wait();
  CHECK(second.poll() == berth::event_state::pending);
}

TEST_CASE("a wait polls for a millisecond, and then sleeps") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  driver->now.runs_only_when_awaited = true;
  berth::executor<gpu> ex{"cuda://0"};
  numbers x{ex, extent{1}};
  const long sleeps = driver->count("cuEventSynchronize");
  const std::int64_t start = berth::detail::now_in_nanoseconds();
  ex.fill(x, 1).wait();
  CHECK(berth::detail::now_in_nanoseconds() - start >= 1'000'000);
  CHECK(driver->count("cuEventSynchronize") - sleeps == 1);
}

TEST_CASE("a reduction's launches follow each other with no event between them") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  berth::executor<gpu> ex{"cuda://0?max_threads=1"};
  const numbers x{ex, values{3}};
  numbers total{ex, extent{1}};
  ex.wait();
  const long records = driver->count("cuEventRecord");
  ex.reduce_into(total, berth::sum, repeat, extent{65 * 4096}, x);
  // One may follow the last.
  CHECK(driver->count("cuEventRecord") - records <= 1);
  CHECK(ex.read(total) == values{3 * 65 * 4096});
}

TEST_CASE("transfers pass through pinned memory, which is not used again too early") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  driver->now.runs_only_when_awaited = true;
  const long pageable = driver->count("pageable copies");
  traits::device on = traits::open(berth::device_uri{"cuda://0"});
  values sent((11 << 20) / 8 + 3);
  std::iota(sent.begin(), sent.end(), 1);
  const std::span<const std::byte> bytes = std::as_bytes(std::span{sent});
  traits::memory memory = traits::allocate(on, bytes.size());

  berth::command<berth::cuda> order;
  order.type = berth::command_type::upload;
  order.source = order.destination = &memory;
  for (const std::size_t piece : {std::size_t{8}, std::size_t{1 << 20} + 8, bytes.size()}) {
    order.destination_offset += order.bytes;
    order.bytes = std::min(piece, bytes.size() - order.destination_offset);
    order.host_source = bytes.subspan(order.destination_offset, order.bytes);
    CHECK(!traits::is_reached(on, traits::enqueue(on, {&order, 1})));
  }
  values received(sent.size());
  order.type = berth::command_type::download;
  order.bytes = bytes.size();
  order.host_destination = std::as_writable_bytes(std::span{received});
  traits::dispatch(on, {&order, 1});
  CHECK((received == sent));
  CHECK(driver->count("pageable copies") == pageable);
}

TEST_CASE("freed memory is used again, and a shortage leaves the device usable") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  driver->now.memory_bytes = 1 << 20;
  berth::executor<gpu> ex{"cuda://0"};
  const long allocations = driver->count("cuMemAlloc");
  for (int round = 0; round < 10; ++round) {
    const numbers passing{ex, extent{100'000}};
  }
  CHECK(driver->count("cuMemAlloc") - allocations == 1);
  numbers kept{ex, extent{90'000}};
  test::check_error(errc::out_of_memory, {"no room for 720000 bytes"}, [&] {
    numbers{ex, extent{90'000}};
  });
  ex.fill(kept.slice(1, 12), 0x100000002);
  values expected(13, 0x100000002);
  expected.front() = expected.back() = 0;
  CHECK(ex.read(kept.slice(0, 13)) == expected);
}

TEST_CASE("a recording is one graph, whose slots change in place") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  driver->now.runs_only_when_awaited = true;
  berth::executor<gpu> ex{"cuda://0"};
  numbers x{ex, extent{3}};
  numbers y{ex, extent{5}};
  berth::slot<int> digit;
  berth::slot<std::int64_t> filler;
  auto step = ex.record(
      [&] {
        ex.fill(y, filler);
        ex.launch(append, x.extent(), digit, x);
        ex.copy(x, y.slice(1, 4));
      },
      digit, filler);
  const long graphs = driver->count("cuGraphInstantiateWithFlags");
  const long updates = driver->count("cuGraphExecKernelNodeSetParams");
  step(1, 0);
  step(2, 0);
  const long launches = driver->count("cuLaunchKernel");
  step(3, 0);
  step(3, 0x500000006);
  step(4, 0x700000008);
  step = {};
  CHECK(ex.read(y) == values{0x700000008, 12334, 12334, 12334, 0x700000008});
  CHECK(driver->count("cuGraphInstantiateWithFlags") - graphs == 1);
  CHECK(driver->count("cuGraphExecKernelNodeSetParams") - updates == 2);
  CHECK(driver->count("cuLaunchKernel") == launches);
}

TEST_CASE("a copy between devices is direct if that was seen to work, and is ordered on both") {
  using enum stand_in::peer_path;
  for (const stand_in::peer_path path : {works, loses_data, none}) {
    const test::cuda_stand_in driver;
    if (!driver) return;
    const variable fresh = fresh_driver();
    driver->now = {.peers = path, .runs_only_when_awaited = true};
    const long before = driver->count("cuMemcpyPeerAsync");
    berth::executor<gpu, other_gpu> ex{"cuda://0", "cuda://1"};
    numbers x{ex, values{1, 2}};
    berth::buffer<std::int64_t, other_gpu> y{ex, extent{2}};
    for (int digit = 3; digit < 6; ++digit) {
      ex.launch(append, x.extent(), digit, x);
      ex.copy(x, y);
    }
    ex.fill(x, 0).wait();
    CHECK(ex.read(y) == values{1345, 2345});
    CHECK(driver->count("cuMemcpyPeerAsync") - before == (path == works  ? 4
                                                          : path == none ? 0
                                                                         : 1));
  }
}

TEST_CASE("a call that fails stops the queue only until that is reported") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  berth::executor<gpu> ex{"cuda://0"};
  numbers x{ex, values{1}};
  driver->now = {.failing_call = "cuLaunchKernel", .failure = 701};
  ex.launch(append, x.extent(), 2, x);
  test::check_error(errc::device_failed, {"'append'", "cuLaunchKernel", "LAUNCH_OUT_OF_RESOURCES"},
                    [&] { ex.wait(); });
  ex.launch(append, x.extent(), 3, x);
  CHECK(ex.read(x) == values{13});
}

TEST_CASE("a kernel's fault loses its device, with every queue on it, and no other") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  const berth::queue<gpu> queue = berth::executor<gpu>{"cuda://0"};
  const berth::queue<gpu> beside = berth::executor<gpu>{"cuda://0"};
  numbers x{queue, values{1 << 30}};
  numbers y{queue, extent{1}};
  const berth::event before = queue.fill(y, 0);
  before.wait();
  const berth::event faulty = queue.launch(scatter, x.extent(), x, y);
  for (int round = 0; round < 2; ++round) {
    test::check_error(errc::device_lost, {"'scatter'", "CUDA_ERROR_ILLEGAL_ADDRESS"},
                      [&] { faulty.wait(); });
    test::check_error(errc::device_lost, {"ILLEGAL_ADDRESS"},
                      [&] { static_cast<void>(queue.read(y)); });
  }
  CHECK(std::string{driver->take_violations()}.find("not allocated") != std::string::npos);
  CHECK(before.poll() == berth::event_state::done);
  test::check_error(errc::device_lost, {"ILLEGAL_ADDRESS"}, [&] { numbers{beside, extent{1}}; });
  test::check_error(errc::device_lost, {"ILLEGAL_ADDRESS"},
                    [] { berth::executor<gpu>{"cuda://0"}; });
  const numbers elsewhere{berth::executor<gpu>{"cuda://1"}, values{5}};
  CHECK(elsewhere.queue().read(elsewhere) == values{5});
}

TEST_CASE("a direct copy from a device that is lost fails, and spares its destination") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  driver->now.runs_only_when_awaited = true;
  berth::executor<gpu, other_gpu> ex{"cuda://0", "cuda://1"};
  numbers x{ex, extent{2}};
  berth::buffer<std::int64_t, other_gpu> y{ex, x};
  ex.wait();
  driver->fault(0, illegal_address);
  ex.fill(x, 0);
  const berth::event copied = ex.copy(x, y);
  test::check_error(errc::device_failed, {"ILLEGAL_ADDRESS"}, [&] { copied.wait(); });
  ex.fill(y, 3);
  CHECK(ex.read(y) == values{3, 3});
}

TEST_CASE("a forked child is told that it cannot use CUDA, and never calls the driver") {
  const test::cuda_stand_in driver;
  if (!driver) return;
  std::optional<numbers> x{std::in_place, berth::executor<gpu>{"cuda://0"}, values{1}};
  x->queue().wait();
  const pid_t child = ::fork();
  if (child == 0) {
    bool is_refused = false;
    try {
      x->queue().fill(*x, 2);
    } catch (const berth::error& refusal) {
      is_refused = refusal.code() == errc::device_lost;
    }
    x.reset();
    const bool is_told =
        berth::list_devices<berth::cuda>().reason.find("forked") != std::string::npos;
    ::_exit(is_refused && is_told && *driver->take_violations() == '\0' ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(x->queue().read(*x) == values{1});
}
