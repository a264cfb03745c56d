// Compiling, saving, loading and calling a module, with each step that can fail failing in turn.
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/backends.hpp"
#include "support/faults/faulty_backend.hpp"
#include "support/faults/opencl_shim.hpp"
#include "support/faults/sweep.hpp"
#include "support/faults/writers.hpp"
#include "support/once/compile.hpp"
#include "support/once/frontend.hpp"
#include "support/once/load.hpp"
#include "support/once/matmul.hpp"
#include "support/once/ops.hpp"
#include "support/variable.hpp"

// After the lists of what is compiled once.
#include <berth/program.hpp>
#include <berth/program/partition/cost_file.hpp>

namespace {

using namespace test::faults;

using backend = berth::any_of<berth::cpu, berth::opencl, blocking, queued>;
using first = berth::affinity<0, backend>;
using second = berth::affinity<1, backend>;
using executor = berth::executor<first, second>;
using floats = std::vector<float>;
using signature = berth::buffer<float, first>(berth::view<const float, first>,
                                              berth::view<const float, second>);

/// It has a weight, a temporary, a copy between devices and two launches.
berth::compiled_module compile_for(const std::vector<std::string>& targets) {
  using vector = berth::tensor<float>;
  const berth::dimension n{"n", 1024};
  berth::module m;
  const auto w = m.weight<float>("w", berth::shape{1}, 0);
  const auto shifted = [&](const vector& a, const vector& b) {
    return a * w + berth::ops::reduce_sum(b, berth::axis<0>);
  };
  m.export_function("shifted", shifted, {.shapes = {{n}, {2}}, .arg_device = {{0, 0}, {1, 1}}});
  berth::compile_options options;
  for (const std::string& each : targets) {
    options.targets.emplace_back(berth::parse_target(each));
  }
  return berth::compile(m, options);
}

const berth::compiled_module& shared_code() {
  static const auto code = compile_for({"c -flags=-O0", "opencl"});
  return code;
}

berth::loaded_function<signature> load(const berth::compiled_module& code, const executor& ex) {
  berth::io::array w{berth::scalar_type::float32, {1}};
  w.values<float>()[0] = 3;
  return berth::load(code, ex, berth::weights{}.set("w", w)).function<signature>("shifted");
}

bool gives_right_results(const berth::loaded_function<signature>& shifted, const executor& ex) {
  const berth::buffer<float, second> b{ex, floats{10, 20}};
  const berth::buffer<float, first> a{ex, floats{1, 2, 4}};
  return ex.read(shifted(a, b)) == floats{33, 36, 42} &&
         ex.read(shifted(a.slice(1, 3), b)) == floats{36, 42};
}

/// A load that has returned is not repeated after an error.
attempt loading_and_calling(const executor& ex) {
  const auto kept = std::make_shared<std::optional<berth::loaded_function<signature>>>();
  return [ex, kept] {
    if (!*kept) kept->emplace(load(shared_code(), ex));
    return gives_right_results(**kept, ex);
  };
}

attempt compiling(const executor& ex) {
  return [ex] {
    const berth::compiled_module code = compile_for({"c -flags=-O0", "opencl"});
    const exempt checking;
    return gives_right_results(load(code, ex), ex);
  };
}

}  // namespace

TEST_CASE("each allocation of a compile fails in turn") {
  sweeper<executor>{"compiling", memory_trials({{"cpu", "cpu"}, {}, 20})[1], compiling}.sweep();
}

TEST_CASE("each run of the C compiler for a module fails in turn") {
  const test::variable no_cache{"BERTH_CACHE_DIR", "off"};
  const trial given{{"cpu", "cpu"}, {site::compile}, 10, {"'cc' failed with status 1"}};
  sweeper<executor>{"compiling", given, compiling}.sweep();
}

TEST_CASE("a module or a table of costs is saved whole, or the older one stays") {
  const berth::compiled_module& code = shared_code();
  writer_check{"a.berth", [&](const std::string& path) { code.save(path); }}.run();
  const auto add = [](const std::string& path) {
    berth::detail::partitioning::add_costs(path, {{"new", {{1, {0.5, "note"}}}}});
  };
  writer_check{"costs", add, "berth costs 1\ntarget old\n0123456789abcdef 1\nend\n"}.run();
}

TEST_CASE("each allocation of reading a module fails in turn") {
  const test::scratch_folder folder;
  const std::string path = folder.path("a.berth");
  shared_code().save(path);
  const auto reading = [&](const executor& ex) -> attempt {
    return [&path, ex] {
      const auto code = berth::compiled_module::load(path);
      const exempt checking;
      return gives_right_results(load(code, ex), ex);
    };
  };
  sweeper<executor>{"reading", memory_trials({{"cpu", "cpu"}, {}, 30})[0], reading}.sweep();
}

TEST_CASE("each allocation and driver call of a load and its calls fails in turn") {
  faulty_machine boards;
  const std::vector<std::string> pairs[] = {{"queued://0", "cpu://?threads=1&inline=false"},
                                            {"cpu://?threads=2", "mock://1"}};
  for (const std::vector<std::string>& uris : pairs) {
    trial given{uris, {site::driver}, 100, {"a planted fault"}};
    given.live_objects = [&] { return boards.live_objects(); };
    std::vector<trial> all = memory_trials(given);
    all.push_back(given);
    for (const trial& each : all) {
      sweeper<executor>{"loading and calling", each, loading_and_calling}.sweep();
    }
  }
  CHECK(boards.breaches() == "");
}

TEST_CASE("each OpenCL call of a load and its calls fails in turn") {
  if (!test::has_opencl(2)) return;
  const opencl_shim shim;
  trial given{{"opencl://0", "opencl://1"}, {site::driver}, 10, {"CL_OUT_OF_"}};
  given.live_objects = [] { return opencl_objects.load(); };
  sweeper<executor>{"loading and calling", given, loading_and_calling}.sweep();
}

TEST_CASE("a module loads although no disk can be written") {
  const berth::compiled_module& code = shared_code();
  const executor ex{"cpu", "cpu"};
  arm({site::file, span::for_good, 1, "/tmp", EROFS});
  const test::variable temporary{"TMPDIR", "/tmp"};
  CHECK(gives_right_results(load(code, ex), ex));
  disarm();
  CHECK(has_struck());
}
