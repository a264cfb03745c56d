// The public names of meshes.
#pragma once

#include <berth/mesh.hpp>
#include <berth/mesh/files.hpp>
#if __has_include(<mpi.h>)
#include <berth/mesh/mpi.hpp>
#endif

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "api/pins.hpp"

namespace pins::mesh {

using devices = berth::mesh<other>;
using columns = berth::sharded<float, other, 2, 1>;
using cut = berth::sharded<float, other>;
using whole = berth::replicated<float, other>;
using floats = std::vector<float>;
using berth::mesh_event;
using std::same_as;

static_assert(same_as<devices::affinity_type, other> && std::copyable<devices>);
static_assert(berth::MeshBuffer<cut> && berth::MeshBuffer<const whole&>);
static_assert(!berth::MeshBuffer<berth::buffer<float, other>>);
static_assert(same_as<cut::value_type, float> && same_as<cut::affinity_type, other>);
static_assert(columns::rank == 2 && std::movable<cut> && !std::copyable<cut>);

inline void opening(const berth::executor<other>& ex, const std::vector<std::string>& uris) {
  const berth::ranks alone{};
  returns<int>(alone.own());
  returns<int>(alone.size());
  alone.abandon("a cause");

  const devices all[] = {devices{},   devices{"reference"}, devices{uris},
                         devices{ex}, devices{alone, uris}, devices{alone, ex}};
  returns<std::size_t>(all[0].size());
  returns<std::size_t>(all[0].first_device());
  returns<berth::ranks>(all[0].ranks());
  returns<std::vector<berth::queue<other>>>(all[0].queues());
}

#if __has_include(<mpi.h>)
inline void over_mpi(MPI_Comm communicator) {
  const berth::mpi_options options{.largest_message = 1, .seconds_before_abort = 0.5};
  returns<berth::ranks>(berth::mpi_ranks(communicator));
  returns<berth::ranks>(berth::mpi_ranks(communicator, options));
}
#endif

inline void buffers(const devices& on, berth::extent<1> rows) {
  const berth::sharding how{.weights = {1.0, 2.0}, .halo = 1, .periodic = true};
  cut x[] = {cut{},
             cut{on, rows},
             cut{on, rows, {}},
             cut{on, rows, how},
             cut{on, rows, berth::uninitialized},
             cut{on, rows, how, berth::uninitialized}};
  whole y[] = {whole{}, whole{on, rows}, whole{on, rows, berth::uninitialized}};
  swap(x[0], x[1]);
  swap(y[0], y[1]);
  returns<berth::extent<1>>(x[0].extent());
  returns<std::int64_t>(y[0].size());
  x[0].set_label("x");

  const berth::shard<float, other, 1> part = x[0].shards()[0];
  returns<berth::view<float, other>>(part.elements);
  returns<std::int64_t>(part.first_stored);
  returns<std::int64_t>(part.begin);
  returns<std::int64_t>(part.end);
}

inline constexpr berth::kernel tally{"tally",
                                     [](auto k, auto x, auto to) { to[0] = x[k.index()]; }};
inline constexpr berth::kernel each{"each", [](auto k, auto x) { return x[k.index()]; }};

// Those that state what they return are named in decltype, which instantiates nothing.
inline void verbs(const devices& on, const cut& x, cut& to, whole& copies, floats& elements) {
  returns<std::vector<berth::shard<const float, other, 1>>>(x.shards());
  static_assert(same_as<decltype(on.launch(tally, x.extent(), x, copies.partial())), mesh_event>);
  returns<float>(on.reduce(berth::sum, each, x.extent(), x));
  static_assert(
      same_as<decltype(on.reduce_into(copies, berth::sum, each, x.extent(), x)), mesh_event>);
  returns<mesh_event>(on.all_reduce(berth::sum, copies));
  returns<mesh_event>(on.copy(x, copies));
  returns<mesh_event>(on.exchange_halos(x));
  returns<mesh_event>(on.fill(to, 1.F));
  returns<mesh_event>(on.write(elements, to));
  returns<mesh_event>(on.scatter(elements, to, 0));
  returns<mesh_event>(on.broadcast(elements, copies, 0));
  returns<floats>(on.read(x));
  on.read(x, elements);
  returns<floats>(on.gather(x, 0));
  returns<floats>(on.gather(x, berth::box<1>{x.extent()}, 0));
  on.wait();

  const mesh_event done{};
  returns<berth::event_state>(done.poll());
  done.wait();
}

inline void recordings(const devices& on, void (*body)(), const berth::slot<float>& factor) {
  static_assert(same_as<decltype(on.record(body, factor)), berth::recording<float>>);
}

inline void files(const devices& on, const std::string& path, cut& x) {
  berth::io::check_npy_output(on, path);
  berth::io::write_npy(on, path, x);
  berth::io::read_npy(on, path, x);
  returns<std::vector<std::int64_t>>(berth::io::npy_shape(on, path));
}

}  // namespace pins::mesh
