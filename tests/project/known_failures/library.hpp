// What the test asks of a shared library that has a copy of berth of its own.
#pragma once

#include <berth/backends/cuda.hpp>
#include <berth/backends/opencl.hpp>
#include <berth/backends/plugin.hpp>
#include <berth/berth.hpp>

#include <cstddef>
#include <functional>

#include "runtime/kernels.hpp"

namespace known_failures {

using test::word;
using test::words;

using plain_backend =
    berth::any_of<berth::reference, berth::cpu, berth::opencl, berth::cuda, berth::plugin>;
using checked_backend = berth::checked<berth::any_of<berth::cpu, berth::opencl>>;

/// One type for every device, so that each body is compiled once.
using device = berth::affinity<berth::dynamic, berth::any_of<plain_backend, checked_backend>>;
using queue = berth::queue<device>;
using line = berth::buffer<word, device>;
using part = berth::view<word, device>;
using action = std::function<void()>;

/// No public conversion widens a queue's backend.
template <berth::Affinity A>
queue as_any(const berth::queue<A>& own) {
  using berth::detail::insider;
  return insider::make<queue>(insider::device_for<A>(own));
}

struct library {
  queue (*open_cpu)();
  line (*make)(const queue&, std::size_t count);
  void (*append)(const part&, word digit);
  void (*append_slot)(const part&, const berth::slot<word>& digit);
  berth::recording<word> (*record)(const queue&, const action& body, const berth::slot<word>&);
  void (*call_on_host)(const queue&, action task);
  void (*wait)(const queue&);

  /// Until the process ends.
  void (*keep)(const part&);
};

}  // namespace known_failures
