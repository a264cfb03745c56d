// A kernel that the cpu backend has loaded, and the place where a code generator joins in.
#pragma once

#include <berth/core/device_uri.hpp>
#include <berth/core/error.hpp>
#include <berth/core/pointers.hpp>
#include <berth/ir/irregularity.hpp>
#include <berth/kernel/packing.hpp>
#include <berth/target/artifact.hpp>

#include <cstdint>

namespace berth::detail {

/// Code that was built while the program ran.
class generated_kernel {
public:
  generated_kernel() = default;
  generated_kernel(const generated_kernel&) = delete;
  generated_kernel& operator=(const generated_kernel&) = delete;
  virtual ~generated_kernel() = default;

  /// Turns a launch's arguments into what its `native_code` takes, until the next launch.
  virtual void bind(const launch_range& range, host_argument* arguments) = 0;
};

struct cpu_kernel {
  native_code code;
  bool has_fixed_cost = false;
  double nanoseconds_per_item = -1;  ///< On one thread, as last seen. Negative until it has run.

  irregularity irregular{};
  std::uint32_t runs = 0;
  bool is_quicker_singly = false;

  owner<generated_kernel> generated{};
  packed_entry direct = code.run_packed;
  const ir::function* traced = nullptr;
};

struct cpu_generator {
  void (*choose_target)(const device_uri&, target&);
  void (*load)(const artifact&, cpu_kernel&);
};

/// <berth/backends/cpu_c.hpp> sets it, so that other programs need not compile the generator.
inline const cpu_generator* cpu_c_generator = nullptr;

/// Null for the kind `native`.
BERTH_DETAIL_COLD inline const cpu_generator* cpu_generator_for(const device_uri& uri) {
  const std::string kind = lowered(uri.option("kind").value_or("native"));
  if (kind == "c" && cpu_c_generator != nullptr) return cpu_c_generator;
  if (kind == "c") {
    fail(errc::unsupported, {"this program was built without the kind 'c'. Include "
                             "<berth/backends/cpu_c.hpp> in one of its files"});
  }
  if (kind != "native") {
    fail(errc::invalid_argument, {"the kind of a cpu is native or c, but not '", kind, "'"});
  }
  for (const char* const key : {"compiler", "flags", "keep", "time_limit"}) {
    if (uri.option(key)) fail(errc::invalid_argument, {"the option '", key, "' needs kind=c"});
  }
  return nullptr;
}

}  // namespace berth::detail
