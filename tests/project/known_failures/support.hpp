// Runs one body on every backend there is.
#pragma once

#include <berth/backends/cpu_c.hpp>

#include <dlfcn.h>

#include <cstdlib>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "project/known_failures/library.hpp"
#include "support/backends.hpp"
#include "support/cuda.hpp"
#include "support/errors.hpp"

namespace known_failures {

using berth::errc;
using berth::extent;
using test::append_digit;
using test::check_error;

struct place {
  std::string uri;
  bool is_checked = false;
  bool takes_host_tasks = true;

  [[nodiscard]] place with(const std::string& option) const {
    return {uri + (uri.find('?') == std::string::npos ? "?" : "&") + option, is_checked,
            takes_host_tasks};
  }
};

inline std::string from_environment(const char* name) {
  const char* const found = std::getenv(name);
  REQUIRE(found != nullptr);
  return found;
}

inline std::vector<place> places() {
  const std::string samples = from_environment("BERTH_TEST_SAMPLES");
  std::vector<place> all{{"reference"},
                         {"cpu://?threads=3"},
                         {"cpu://?kind=c&threads=2"},
                         {"cpu://?threads=1", true},
                         {berth::plugin_uri(samples + "/libberth-direct.so")},
                         {berth::plugin_uri(samples + "/libberth-queued.so"), false, false}};
  if (test::has_opencl()) {
    all.insert(all.end(), {{"opencl", false, false}, {"opencl", true, false}});
  }
  if (test::cuda_stand_in{}) all.push_back({"cuda", false, false});
  return all;
}

template <class Backend>
std::vector<queue> open_as(const std::vector<std::string>& uris) {
  using own = berth::affinity<berth::dynamic, Backend>;
  std::vector<queue> opened;
  for (const berth::queue<own>& each : berth::executor<own>{uris}.queues(own{})) {
    opened.push_back(as_any(each));
  }
  return opened;
}

/// The queues of one executor, which are all checked if the first is.
inline std::vector<queue> open(const place& first, std::vector<std::string> others) {
  others.insert(others.begin(), first.uri);
  return first.is_checked ? open_as<checked_backend>(others) : open_as<plain_backend>(others);
}

inline queue open(const place& only) {
  return open(only, {}).front();
}

/// The stand-in driver fails the test if a rule is broken or an object leaks.
inline void at_each_place(const std::function<void(const place&)>& body) {
  for (const place& each : places()) {
    INFO((each.is_checked ? "checked " : "") << each.uri);
    std::optional<test::cuda_stand_in> driver;
    if (each.uri == "cuda") driver.emplace();
    body(each);
  }
}

inline void on_each_queue(const std::function<void(const queue&)>& body) {
  at_each_place([&](const place& each) { body(open(each)); });
}

/// Lets a test replace a driver's functions for a scope, and call on to those in `real`.
template <class Driver>
struct patched {
  patched() { real = api; }
  patched(const patched&) = delete;
  ~patched() { api = real; }

  static inline decltype(Driver::api) real;
  decltype(Driver::api)& api = Driver::instance().api;
};

using patched_opencl = patched<berth::detail::cl::driver>;

inline std::string library_path(const std::string& name) {
  return from_environment("BERTH_TEST_LIBRARIES") + "/lib" + name + ".so";
}

inline const library& functions_in(void* handle) {
  REQUIRE(handle != nullptr);
  return *reinterpret_cast<const library* (*)()>(::dlsym(handle, "known_failures_library"))();
}

/// "first" or "second".
inline const library& load_library(const std::string& name) {
  return functions_in(::dlopen(library_path(name).c_str(), RTLD_NOW | RTLD_LOCAL));
}

}  // namespace known_failures
