// What a backend says about one of its devices. The library keeps within it.
#pragma once

#include <berth/core/device_uri.hpp>
#include <berth/core/element.hpp>
#include <berth/target/target.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace berth {

struct device_info {
  std::string uri{};  ///< With no options, such as "opencl://0".
  std::string name{};
  berth::target target{};

  /// The keys of the URI options that the backend takes, such as "threads,pin".
  std::string options{};

  std::uint64_t memory_bytes = 0;        ///< 0 if unknown.
  std::uint64_t largest_allocation = 0;  ///< 0 if only the memory's size limits it.
  std::uint64_t shared_memory_bytes = 0;

  /// Offsets and sizes of uploads, downloads, copies and fills are multiples of this power of two.
  std::uint32_t copy_alignment = 1;
  std::uint32_t address_bits = 64;

  /// It is this process's processor and memory. Affinities then share it when devices run out.
  bool is_host = false;

  // A kernel that needs one of these where it is missing is refused.
  bool has_float64 = true;
  bool has_int64_atomics = true;

  // Without one of these, float results may differ from those of other devices.
  bool has_subnormals = true;
  bool has_exact_division = true;  ///< And square roots.
};

namespace detail {

BERTH_DETAIL_COLD inline bool has_path_of(const device_uri& uri, const device_info& info) {
  return lowered(device_uri{info.uri}.path()) == lowered(uri.path());
}

inline bool has_attribute(const target& code, std::string_view key) {
  for (const attribute& declared : code.attributes()) {
    if (declared.name == key) return true;
  }
  return false;
}

/// What the URI gives comes before what the device says.
BERTH_DETAIL_COLD inline void apply_options(const device_uri& uri, target& code) {
  for (std::string_view rest = uri.query(); !rest.empty();) {
    std::string_view value = take_until(rest, '&');
    const std::string_view key = take_until(value, '=');
    if (has_attribute(code, key)) code.set(key, value);
  }
}

}  // namespace detail
}  // namespace berth
