// The stand-in driver notices each mistake that other tests rely on it to notice.
#include <berth/backends/cuda/driver.hpp>
#include <berth/target/cuda_kind.hpp>

#include <string>

#include "support/catch.hpp"
#include "support/cuda.hpp"

namespace {

namespace cu = berth::detail::cu;

constexpr const char* source = R"(
extern "C" __global__ void __launch_bounds__(64) clear(float4* at) { at[threadIdx.x] = float4{}; }
)";

/// Device 0, with its context current.
struct workbench {
  void expect(cu::status result, int wanted, const char* rule) const {
    const std::string violations = stand_in->take_violations();
    INFO(violations);
    CHECK(result == wanted);
    CHECK(violations.find(rule) != std::string::npos);
  }

  cu::function function() {
    const std::string image = berth::detail::compile_cuda(
        source, "", berth::target::of<berth::kinds::cuda>().set("arch", "sm_90"));
    code = {where, "load", api.load_module, image.c_str(), 0U, nullptr, nullptr};
    cu::function found = nullptr;
    REQUIRE(api.get_function(&found, code.get(), "clear") == 0);
    return found;
  }

  cu::status launch(cu::address at, unsigned threads, unsigned rows = 1) {
    void* arguments[] = {&at};
    return api.launch(function(), 1, rows, 1, threads, 1, 1, 0, stream.get(), arguments, nullptr);
  }

  [[nodiscard]] cu::status finish() const { return api.synchronize_stream(stream.get()); }

  const test::cuda_stand_in& stand_in;
  cu::driver& driver = cu::driver::instance();
  const cu::functions& api = driver.api;
  cu::place where{&driver, driver.context_at(0)};
  cu::current entered{where};
  cu::owned_stream stream{where, "stream", api.create_stream, cu::stream_non_blocking};
  cu::owned_memory memory{where, "memory", api.allocate, std::size_t{64}};
  cu::owned_module code{};
};

}  // namespace

TEST_CASE("the stand-in enforces the driver's rules") {
  const test::cuda_stand_in stand_in;
  if (!stand_in) return;
  cu::address none = 0;
  CHECK(cu::driver::instance().api.allocate(&none, 1) == 201);
  CHECK(std::string{stand_in->take_violations()} == "cuMemAlloc: no context is current\n");

  workbench on{stand_in};
  const cu::functions& api = on.api;
  SECTION("an event is recorded in its own context") {
    const cu::place other{&on.driver, on.driver.context_at(1)};
    const cu::current entered{other};
    const cu::owned_event signal{other, "event", api.create_event, 0U};
    on.expect(api.record_event(signal.get(), on.stream.get()), 400, "not current");
  }
  SECTION("launch limits") {
    on.expect(on.launch(on.memory.get(), 65), 1, "block is empty or too large");
    on.expect(on.launch(on.memory.get(), 1, 65536), 1, "grid is empty or too large");
  }
  SECTION("a fault comes late, and stays") {
    CHECK(on.launch(on.memory.get(), 5) == 0);
    on.expect(on.finish(), 700, "not allocated");
    CHECK(api.allocate(&none, 1) == 700);
  }
  SECTION("a wide access is aligned") {
    CHECK(on.launch(on.memory.get() + 4, 1) == 0);
    on.expect(on.finish(), 716, "misaligned");
  }
  SECTION("memory outlives the work that uses it") {
    CHECK(on.launch(on.memory.get(), 4) == 0);
    on.memory = {};
    on.expect(on.finish(), 700, "not allocated");
  }
  SECTION("a module outlives its launches") {
    CHECK(on.launch(on.memory.get(), 4) == 0);
    on.code = {};
    on.expect(on.finish(), 700, "unloaded");
  }
  SECTION("pinned memory is read and written when the copy runs") {
    const cu::owned_pinned pinned{on.where, "pinned", api.allocate_pinned, std::size_t{2}, 0U};
    char* const bytes = static_cast<char*>(pinned.get());
    bytes[0] = bytes[1] = 'a';
    CHECK(api.upload(on.memory.get(), bytes, 1, on.stream.get()) == 0);
    CHECK(api.download(bytes + 1, on.memory.get(), 1, on.stream.get()) == 0);
    bytes[0] = 'b';
    CHECK(bytes[1] == 'a');
    CHECK(on.finish() == 0);
    CHECK(bytes[1] == 'b');
  }
  SECTION("an update keeps a fill's size, and needs the graph") {
    cu::owned_graph graph{on.where, "graph", api.create_graph, 0U};
    const cu::memory_set row{on.memory.get(), 0, 7, 4, 2, 1};
    const cu::memory_set longer{on.memory.get(), 0, 7, 4, 3, 1};
    cu::node node = nullptr;
    CHECK(api.add_set_node(&node, graph.get(), nullptr, 0, &row, on.where.primary) == 0);
    const cu::owned_executable_graph ready{on.where, "ready", api.instantiate, graph.get(), 0ULL};
    on.expect(api.update_set_node(ready.get(), node, &longer, on.where.primary), 1,
              "only the value");
    graph = {};
    on.expect(api.update_set_node(ready.get(), node, &row, on.where.primary), 1, "destroyed");
  }
}
