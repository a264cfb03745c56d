// Drivers and compilers that fail.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "project/faults/work.hpp"
#include "support/backends.hpp"
#include "support/cuda.hpp"
#include "support/errors.hpp"
#include "support/faults/opencl_shim.hpp"
#include "support/variable.hpp"

namespace test::faults {

TEST_CASE("each call of a backend fails in turn", "[driver]") {
  faulty_machine boards;
  const std::vector<std::string> pairs[] = {{"mock://0", "queued://1"},
                                            {"queued://0?inline=false", "cpu://?threads=1"}};
  const std::pair<errc, span> faults[] = {{errc::device_failed, span::once},
                                          {errc::out_of_memory, span::until_caught},
                                          {errc::device_lost, span::for_good}};
  for (const std::vector<std::string>& uris : pairs) {
    for (const auto& [code, lasts] : faults) {
      planted_code = code;
      sweep_all_work({uris, {site::driver, lasts}, 1000, {"a planted fault"}, [&] {
                        return boards.live_objects();
                      }});
    }
  }
  CHECK(boards.breaches() == "");
}

TEST_CASE("each call of OpenCL, and each allocation around it, fails in turn", "[opencl]") {
  if (!has_opencl(2)) return;
  const opencl_shim shim;
  trial given{{"opencl://0", "opencl://1"}, {site::driver, span::once}, 1000, {"CL_OUT_OF_"}};
  given.live_objects = [] { return opencl_objects.load(); };
  planted_status = cl::out_of_resources;
  sweep_all_work(given);
  {
    const variable no_cache{"BERTH_CACHE_DIR", "off"};
    sweeper<executor>{"building from source", given, launching}.sweep();
  }
  if (!is_exhaustive()) return;

  planted_status = cl::out_of_host_memory;
  given.fault.lasts = span::until_caught;
  sweep_all_work(given);
  sweep_all_work(memory_trials(given)[1]);
}

/// Has the stand-in driver ask `strikes`.
class faulty_cuda : public cuda_stand_in {
public:
  static constexpr int invalid_value = 1;
  static constexpr int out_of_memory = 2;
  static constexpr int illegal_address = 700;

  /// With `illegal_address`, the next operation on device 0 loses it.
  trial trial_with(int result, long most_runs) {
    controls = operator->();
    planted = result;
    controls->now.before_call = &before_call;
    controls->now.after_call = &exempt::end;
    const span lasts = result == illegal_address ? span::for_good : span::once;
    trial made{{"cuda://0", "cuda://1"}, {site::driver, lasts}, most_runs};
    made.phrases = {"CUDA_ERROR_", "out of memory"};
    made.live_objects = [this] { return leaked_objects(); };
    made.restore = [this] {
      INFO(struck_call());
      controls->revive();
      CHECK(std::string{controls->take_violations()} == "");
      // A destructor that cannot enter its context cannot release its one object.
      if (struck_call() == std::string_view{"cuCtxPushCurrent"} && leaked_objects() == 1) excuse(1);
    };
    return made;
  }

private:
  static int before_call(const char* name) {
    exempt::begin();
    // Nobody could mend a release that did not happen.
    for (const char* const part : {"Destroy", "Free", "Unload", "Pop"}) {
      if (std::string_view{name}.find(part) != std::string_view::npos) return 0;
    }
    if (!strikes(site::driver, name)) return 0;
    if (planted != illegal_address) return planted;
    controls->fault(0, planted);
    return 0;
  }

  static inline stand_in::controls* controls = nullptr;
  static inline int planted = 0;
};

TEST_CASE("each call of CUDA, and each allocation around it, fails in turn", "[cuda]") {
  faulty_cuda driver;
  if (!driver) return;
  sweep_all_work(driver.trial_with(faulty_cuda::invalid_value, 1000));
  sweep_all_work(memory_trials(driver.trial_with(0, 10))[1]);
  const trial lost = driver.trial_with(faulty_cuda::illegal_address, 10);
  sweeper<executor>{"copying", lost, copying}.sweep();
  sweeper<executor>{"replaying", lost, replaying}.sweep();
  if (is_exhaustive()) sweep_all_work(driver.trial_with(faulty_cuda::out_of_memory, 1));
}

TEST_CASE("a kernel that NVRTC failed to compile is compiled at its next launch", "[cuda]") {
  const cuda_stand_in driver;
  if (!driver) return;
  const variable no_cache{"BERTH_CACHE_DIR", "off"};
  const attempt work = launching(executor{"cuda://0"});
  {
    // The stand-in runs g++.
    const variable no_tools{"PATH", "/nonexistent"};
    check_error(errc::compile_failed, {"kernel 'step'", "nvrtcCompileProgram"}, work);
  }
  CHECK(work());
}

TEST_CASE("each run of the C compiler, and each allocation around it, fails in turn", "[c]") {
  trial given{{"cpu://?kind=c&flags=-O0&threads=2", "cpu"}, {site::compile}, 100};
  sweeper<executor>{"launching", memory_trials(given)[1], launching}.sweep();
  given.phrases = {"'cc' failed with status 1"};
  const variable no_cache{"BERTH_CACHE_DIR", "off"};
  sweeper<executor>{"launching", given, launching}.sweep();
  if (!is_exhaustive()) return;
  sweeper<executor>{"reducing", given, reducing}.sweep();
  sweeper<executor>{"replaying", given, replaying}.sweep();
}

}  // namespace test::faults
