// Gives a test the stand-in CUDA driver, which berth_use_cuda_stand_in names in its environment.
#pragma once

#include <dlfcn.h>

#include <berth/os/process.hpp>

#include <cstdio>
#include <string>

#include "cuda_stand_in/controls.hpp"
#include "support/catch.hpp"

namespace test {

inline void skip_cuda(const std::string& reason) {
  if (!berth::detail::environment_value("CI").empty())
    FAIL_CHECK("CI needs the CUDA toolkit: " << reason);
  std::printf("berth skipped: cuda (%s)\n", reason.c_str());
}

/// For the length of a test, which fails if it breaks a rule of the driver or leaks an object.
/// False, after reporting a skip, if the stand-in was not built.
class cuda_stand_in {
public:
  cuda_stand_in() {
    const std::string path{berth::detail::environment_value("BERTH_CUDA_LIBRARY")};
    void* const library = path.empty() ? nullptr : ::dlopen(path.c_str(), RTLD_NOW);
    void* const symbol = library ? ::dlsym(library, "berth_stand_in_controls") : nullptr;
    if (symbol == nullptr) {
      skip_cuda("BERTH_CUDA_LIBRARY does not name the stand-in driver, which needs cuda.h");
      return;
    }
    controls_ = reinterpret_cast<decltype(&berth_stand_in_controls)>(symbol)();
    objects_ = controls_->live_objects();
  }

  cuda_stand_in(const cuda_stand_in&) = delete;
  cuda_stand_in& operator=(const cuda_stand_in&) = delete;

  ~cuda_stand_in() {
    if (controls_ == nullptr) return;
    CHECK(std::string{controls_->take_violations()} == "");
    CHECK(controls_->live_objects() == objects_);
    controls_->now = {};
    controls_->revive();
  }

  explicit operator bool() const { return controls_ != nullptr; }

  [[nodiscard]] long leaked_objects() const { return controls_->live_objects() - objects_; }

  /// For objects that nobody could have released.
  void excuse(long objects) { objects_ += objects; }

  stand_in::controls* operator->() const { return controls_; }

private:
  stand_in::controls* controls_ = nullptr;
  long objects_ = 0;
};

}  // namespace test
