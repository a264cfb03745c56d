// Executors, queues, buffers, views, events and recordings.
#pragma once

#include <berth/berth.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/pins.hpp"

namespace pins::runtime {

using berth::axis;
using berth::extent;
using floats = berth::buffer<float, host>;
using matrix = berth::buffer<float, host, 2>;
using executor = berth::executor<host, other>;
using queue = berth::queue<host>;

static_assert(berth::Backend<berth::any_of<berth::cpu, berth::checked<berth::reference>>>);
static_assert(berth::Executor<executor> && berth::Executor<queue> && !berth::Executor<floats>);
static_assert(berth::Device<queue> && !berth::Device<executor>);
static_assert(berth::Buffer<const floats&> && !berth::Buffer<std::vector<float>>);
static_assert(std::copyable<executor> && std::copyable<queue> && std::semiregular<berth::event>);
static_assert(std::movable<floats> && !std::copyable<floats> && std::default_initializable<floats>);
static_assert(std::semiregular<berth::view<float, host>> && std::semiregular<berth::slot<int>>);
static_assert(std::semiregular<berth::recording<int>> && std::movable<berth::pending_copy>);

inline void binding(const std::vector<std::string>& uris) {
  const berth::executor<host, other> by_default;
  const berth::executor<host, other> listed{"cpu://?threads=2", "reference"};
  const berth::executor<host> single(uris[0]);
  const berth::executor<many> several{uris};
  returns<std::vector<berth::queue<many>>>(several.queues(many{}));
  returns<queue>(listed.queue(host{}));
  listed.wait();

  const berth::device_list found = berth::list_devices<berth::cpu>();
  returns<std::vector<berth::device_info>>(found.devices);
  returns<std::string>(found.reason);
}

inline void queues(const executor& ex) {
  const berth::queue<host> device = ex;
  const berth::queue<many> any = device;
  static_assert(std::same_as<queue::affinity_type, host>);
  device.wait();
  returns<double>(device.time([] {}));
  returns<berth::device_info>(device.info());
  returns<berth::device_uri>(device.uri());
  returns<int>(any.ordinal());
  returns<std::int64_t>(device.kernels_loaded());
  returns<bool>(device == queue{any});
}

inline void transfers(const executor& ex, const queue& device, floats& x,
                      berth::buffer<float, other>& y, std::vector<float>& elements) {
  const berth::event copied = ex.copy(x, y);
  copied.wait();
  using enum berth::event_state;
  for (const berth::event_state state : {pending, done, failed}) {
    returns<bool>(copied.poll() == state);
  }
  berth::pending_copy travelling = device.begin_copy(x, y);
  returns<berth::event>(travelling.end());
  returns<std::vector<float>>(ex.read(y));
  device.read(x, elements);
  returns<berth::event>(device.write(elements, x));
  returns<berth::event>(ex.fill(x, 1));
}

inline void buffers(const executor& ex, const queue& device, std::vector<float>& elements) {
  const berth::uninitialized_t raw = berth::uninitialized;
  const berth::borrow_t lent = berth::borrow;
  berth::buffer<float, host> x{ex, extent{3}};
  floats y{device, elements};
  const floats unset{ex, extent{3}, raw};
  const floats borrowed{ex, lent, elements};
  const matrix shaped{ex, extent{1, 3}, elements};
  const matrix borrowed_shaped{ex, extent{1, 3}, lent, elements};
  const berth::buffer<float, other> there{ex, x};
  returns<berth::view<const float, host>>(berth::borrow_view(device, std::as_const(elements)));

  x.swap(y);
  swap(x, y);
  x.set_label("x");
  returns<std::string_view>(x.label());
  returns<extent<1>>(x.extent());
  returns<std::int64_t>(x.extent(0));
  returns<std::int64_t>(x.size());
  returns<bool>(x.empty());
  returns<queue>(x.queue());
  static_assert(std::same_as<floats::element_type, floats::value_type> && matrix::rank == 2);
  static_assert(std::same_as<floats::affinity_type, host>);
}

inline void views_of_buffers(matrix& m, const matrix& fixed) {
  returns<berth::view<float, host, 2>>(m.all());
  returns<berth::view<const float, host, 2>>(fixed.all());
  returns<berth::view<float, host, 2>>(m.slice(1, 2));
  returns<berth::strided_view<const float, host, 2>>(fixed.slice(axis<1>, 1, 2));
  returns<berth::view<float, host>>(m.take(axis<0>, 1));
  returns<berth::strided_view<float, host, 2>>(m.transpose());
  returns<berth::view<float, host>>(m.reshape(extent{4}));
  returns<berth::strided_view<float, host, 2>>(m.pitched(extent{2, 2}, 5));
}

inline void views(matrix& m) {
  using whole = berth::basic_view<float, host, 2, false>;
  using strided = berth::strided_view<float, host, 2>;
  const berth::view<float, host, 2> v = m;
  const berth::strided_view<const float, many, 2> wider = v;
  const berth::strided_view<const float, host, 2> placed{wider};
  static_assert(!std::is_convertible_v<berth::view<float, many>, berth::view<float, host>>);
  static_assert(std::same_as<decltype(wider)::element_type, const float>);
  static_assert(std::same_as<decltype(wider)::value_type, float>);
  static_assert(std::same_as<whole::affinity_type, host> && whole::rank == 2 && !whole::is_strided);

  returns<extent<2>>(v.extent());
  returns<std::int64_t>(v.extent(0) * v.stride(0) + v.size());
  returns<bool>(v.empty());
  returns<std::string_view>(v.label());
  returns<queue>(v.queue());
  returns<whole>(v.all());
  returns<whole>(v.slice(0, v.size()));
  returns<strided>(v.slice(axis<1>, 0, 1));
  returns<berth::strided_view<float, host>>(v.take(axis<1>, 0));
  returns<strided>(v.transpose(axis<0>, axis<1>));
  returns<berth::view<float, host, 3>>(v.reshape(extent{1, 2, 2}));
  returns<strided>(v.pitched(extent{2, 2}, 5));
}

inline void recordings(const executor& ex, floats& x) {
  const berth::slot<float> value;
  const berth::slot<floats> target;
  const auto body = [&] {
    const berth::slot<extent<1>> range = target.extent();
    const berth::slot<std::int64_t> half =
        berth::derive([](std::int64_t size) { return size / 2; }, target.size());
    const berth::slot<floats> scratch{ex, range};
    ex.fill(scratch, value);
    ex.copy(scratch.slice(0, half), x.slice(0, half));
  };
  const berth::recording<float, floats> step = ex.record(body, value, target);
  returns<berth::event>(step(1.F, x));
  static_assert(std::same_as<berth::slot<floats>::value_type, berth::view<float, host>>);
}

}  // namespace pins::runtime
