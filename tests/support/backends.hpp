// Runs one test body on every backend.
#pragma once

#include <berth/backends/opencl.hpp>
#include <berth/berth.hpp>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace test {

/// A body is compiled once, with all three sets of values, and the URI chooses among them.
using any_backend = berth::any_of<berth::reference, berth::cpu, berth::opencl>;
using device = berth::affinity<0, any_backend>;
using other_device = berth::affinity<1, any_backend>;

/// Without that many OpenCL devices it reports a skip, or a failure in CI.
inline bool has_opencl(std::size_t count = 1) {
  const berth::device_list found = berth::list_devices<berth::opencl>();
  if (found.devices.size() >= count) return true;
  const std::string reason = found.devices.empty() ? found.reason : "there are too few devices";
  if (!berth::detail::environment_value("CI").empty()) FAIL_CHECK("CI needs OpenCL: " << reason);
  std::printf("berth skipped: opencl (%s)\n", reason.c_str());
  return false;
}

inline std::vector<std::string> device_uris() {
  std::vector<std::string> uris{"reference", "cpu://?threads=3"};
  if (has_opencl()) uris.emplace_back("opencl");
  return uris;
}

/// Calls `body(executor<device>&)`.
template <class Body>
void on_each_device(Body body) {
  for (const std::string& uri : device_uris()) {
    INFO("device " << uri);
    berth::executor<device> ex{uri};
    body(ex);
  }
}

/// Calls `body(executor<device, other_device>&)` for each ordered pair, equal ones too.
template <class Body>
void on_each_pair(Body body) {
  const std::vector<std::string> uris = device_uris();
  for (const std::string& first : uris) {
    for (const std::string& second : uris) {
      INFO("devices " << first << " and " << second);
      berth::executor<device, other_device> ex{first, second};
      body(ex);
    }
  }
}

}  // namespace test
