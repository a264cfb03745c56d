// Hand-written kernels through OpenCL's own calls, as a peer.
#pragma once

#include <berth/testing/outcome.hpp>
#include <berth/testing/trial.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <variant>
#include <vector>

namespace bench {

/// Bytes become a buffer.
using raw_argument = std::variant<std::int32_t, float, std::span<const std::byte>>;

template <class T>
raw_argument raw_buffer(const berth::detail::peer_array<T>& elements) {
  return std::as_bytes(elements.span());
}

enum class raw_step {
  launch,
  clear_and_launch,  ///< Zeroes the output first.
  launch_and_sum,    ///< Each item leaves a float, and the host adds them up.
  write,             ///< The transfers go from the one argument to the output.
  read,
  copy,
};

struct raw_work {
  const char* kernel;                   ///< In raw_kernels.hpp.
  std::vector<std::int64_t> range;      ///< Fastest axis first, as OpenCL has it.
  std::vector<raw_argument> arguments;  ///< The output follows these.
  raw_step step = raw_step::launch;
  std::int64_t launches = 1;  ///< Before each wait.

  /// For a kernel that is written for one shape of group. It is then not tuned.
  std::vector<std::int64_t> group{};
};

class raw_opencl {
public:
  /// The device that berth calls opencl://`number`. Unless `tunes` is set, the driver chooses the
  /// size of a group, and each kernel is built only once.
  raw_opencl(std::int64_t number, bool tunes);

  /// Adds nothing if the program was built without OpenCL's headers.
  template <class T>
  void add(berth::testing::trial& work, const raw_work& how,
           const berth::detail::outcome<T>& out) const {
    add(work, how, std::as_writable_bytes(out.values()), out.on_host("raw OpenCL", "", {}));
  }

  struct device;

private:
  /// `host` resets and checks `output`.
  void add(berth::testing::trial& work, const raw_work& how, std::span<std::byte> output,
           const berth::testing::contender& host) const;

  std::shared_ptr<device> device_;
  bool tunes_;
};

}  // namespace bench
