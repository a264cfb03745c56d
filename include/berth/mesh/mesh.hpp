// Any number of devices in one role, in one process or in many, with the verbs of one.
#pragma once

#include <berth/mesh/buffers.hpp>
#include <berth/mesh/event.hpp>
#include <berth/mesh/host_copies.hpp>
#include <berth/mesh/typed_launch.hpp>
#include <berth/runtime/executor.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace berth {

/// Copies share the devices. One thread at a time uses a mesh, its buffers and its recordings.
/// Every rank makes the same calls, in the same order.
template <Affinity A>
class mesh {
public:
  using affinity_type = A;

  /// Opens devices as `executor<A>` does: those named, or else those of BERTH_DEVICES, or all.
  mesh() : mesh(berth::ranks{}) {}
  mesh(std::initializer_list<std::string> uris) : mesh(berth::ranks{}, uris) {}
  explicit mesh(const std::vector<std::string>& uris) : mesh(berth::ranks{}, uris) {}

  /// Each rank names its own devices. If one rank cannot open them, all throw.
  explicit mesh(const berth::ranks& processes, const std::vector<std::string>& uris = {})
      : state_(new detail::mesh_state{processes}) {
    state_->perform([&] { join(executor<A>{uris}); });
  }

  /// Every device of the executor that `A` can stand for.
  template <Executor Ex>
  explicit mesh(const Ex& ex) : mesh(berth::ranks{}, ex) {}

  template <Executor Ex>
  mesh(const berth::ranks& processes, const Ex& ex) : state_(new detail::mesh_state{processes}) {
    state_->perform([&] { join(ex); });
  }

  // A move copies, so that no mesh is ever without devices.
  mesh(const mesh&) = default;
  mesh& operator=(const mesh&) = default;
  ~mesh() = default;

  /// The number of devices on all ranks.
  [[nodiscard]] std::size_t size() const { return state_->size(); }
  [[nodiscard]] const berth::ranks& ranks() const { return state_->group; }

  /// This rank's devices. They are numbered on from `first_device()`.
  [[nodiscard]] std::vector<queue<A>> queues() const {
    std::vector<queue<A>> found;
    for (const detail::shared<detail::device_state>& device : state_->devices) {
      found.push_back(detail::insider::make<queue<A>>(*device));
    }
    return found;
  }

  [[nodiscard]] std::size_t first_device() const { return state_->first(); }

  /// Runs each item on the device that has its row, after fetching the halos that it reads. With no
  /// sharded argument, every device runs every item.
  template <class Body, bool Exact, class Range, class... Arguments>
  mesh_event launch(const kernel<Body, Exact>& work, const Range& range,
                    Arguments&&... arguments) const {
    if constexpr (accepts<void, kernel<Body, Exact>, Range, Arguments...>()) {
      using launcher = launcher_for<void, kernel<Body, Exact>, Range, Arguments...>;
      const auto use = [state = state_](const detail::mesh_request& request) {
        detail::launch_on_mesh(*state, request);
      };
      submit<launcher>(use, work.name(), range, detail::as_operand(arguments)...);
    }
    return submitted();
  }

  /// Waits, and gives every rank the bits that one device would give.
  template <class Op, class Body, bool Exact, class Range, class... Arguments>
  [[nodiscard]] auto reduce(const Op&, const kernel<Body, Exact>& work, const Range& range,
                            Arguments&&... arguments) const {
    static_assert(!detail::has_slot<Arguments...>,
                  "berth: reduce waits for its result, so it cannot be recorded. Use reduce_into.");
    if constexpr (accepts<Op, kernel<Body, Exact>, Range, Arguments...>()) {
      using launcher = launcher_for<Op, kernel<Body, Exact>, Range, Arguments...>;
      typename launcher::results found{};
      const auto use = [&](const detail::mesh_request& request) {
        const auto places = std::apply(
            [](auto&... each) { return std::array{static_cast<void*>(&each)...}; }, found);
        detail::reduce_on_mesh(*state_, request, places.data());
      };
      submit<launcher>(use, work.name(), range, detail::as_operand(arguments)...);
      if constexpr (launcher::has_one_result) {
        return std::get<0>(found);
      } else {
        return found;
      }
    } else {
      return 0;
    }
  }

  /// Leaves the result in a replicated buffer of one element, or each in one of a tuple of them.
  template <class Destination, class Op, class Body, bool Exact, class Range, class... Arguments>
  mesh_event reduce_into(Destination&& destination, const Op& op, const kernel<Body, Exact>& work,
                         const Range& range, Arguments&&... arguments) const {
    if constexpr (requires { destination.extent(); }) {
      reduce_into(std::tie(destination), op, work, range, arguments...);
    } else if constexpr (accepts<Op, kernel<Body, Exact>, Range, Arguments...>()) {
      using launcher = launcher_for<Op, kernel<Body, Exact>, Range, Arguments...>;
      const auto kept = std::apply(
          [](auto&... each) { return destinations<typename launcher::results>(each...); },
          destination);
      const auto use = [state = state_, kept](const detail::mesh_request& request) {
        detail::reduce_into_mesh(*state, request, kept.data());
      };
      submit<launcher>(use, work.name(), range, detail::as_operand(arguments)...);
    }
    return submitted();
  }

  /// Combines the devices' copies element by element, by `sum`, `min` or `max`, and leaves the
  /// result in each. Copies are combined in adjacent pairs, level by level.
  template <detail::names_reduction Op, Scalar T, int Rank>
  mesh_event all_reduce(const Op&, replicated<T, A, Rank>& copies) const {
    constexpr detail::reduction op = reduction_named(Op{});
    static_assert(!keeps_index(op) && detail::is_defined<T>(operation_of(op)),
                  "berth: all_reduce takes berth::sum, berth::min or berth::max, and elements that "
                  "have that operation.");
    detail::all_reduce_on_mesh(*state_, detail::host_reducer<op, detail::canonical_t<T>>::table,
                               readable(copies));
    return submitted();
  }

  /// Between any two buffers of one extent. So it reshards, and into a replicated one, all-gathers.
  template <MeshBuffer Source, MeshBuffer Destination>
  mesh_event copy(const Source& source, Destination& destination) const {
    detail::require_copyable<Source, Destination>();
    detail::copy_on_mesh(*state_, readable(source), writable(destination));
    return submitted();
  }

  /// Launches do this themselves. It is for work of the application's own on `shards()`.
  template <Element T, int Rank, int Axis>
  mesh_event exchange_halos(const sharded<T, A, Rank, Axis>& buffer) const {
    detail::exchange_halos(*state_, readable(buffer));
    return submitted();
  }

  template <MeshBuffer Destination>
  mesh_event fill(Destination& destination, const typename Destination::value_type& element) const {
    detail::fill_on_mesh(*state_, writable(destination), &element);
    return submitted();
  }

  /// Every rank has all the elements, in row-major order, and takes its own part.
  template <detail::host_range Range, MeshBuffer Destination>
  mesh_event write(const Range& elements, Destination& destination) const {
    return write_from(std::nullopt, elements, destination);
  }

  /// Only the root's range is looked at.
  template <detail::host_range Range, Element T, int Rank, int Axis>
  mesh_event scatter(const Range& elements, sharded<T, A, Rank, Axis>& destination,
                     int root = 0) const {
    return write_from(root, elements, destination);
  }

  template <detail::host_range Range, Element T, int Rank>
  mesh_event broadcast(const Range& elements, replicated<T, A, Rank>& destination,
                       int root = 0) const {
    return write_from(root, elements, destination);
  }

  /// Waits, and gives every rank all the elements in row-major order.
  template <MeshBuffer Source>
  [[nodiscard]] std::vector<typename Source::value_type> read(const Source& source) const {
    return read_to(std::nullopt, source, nullptr);
  }

  template <MeshBuffer Source, detail::host_range Range>
  void read(const Source& source, Range&& elements) const {
    detail::require_same_elements<typename Source::value_type, detail::range_element<Range>>();
    detail::require_writable<detail::range_element<Range>>();
    const launch_range all = detail::check_read(*state_, readable(source), nullptr, std::nullopt);
    state_->check([&] { detail::require_host_size(all, std::size(elements)); });
    detail::read_from_mesh(*state_, *readable(source), all, std::data(elements), std::nullopt);
  }

  /// As `read`, but the ranks other than the root get nothing.
  template <MeshBuffer Source>
  [[nodiscard]] std::vector<typename Source::value_type> gather(const Source& source,
                                                                int root = 0) const {
    return read_to(root, source, nullptr);
  }

  template <MeshBuffer Source>
  [[nodiscard]] std::vector<typename Source::value_type> gather(const Source& source,
                                                                const box<Source::rank>& part,
                                                                int root = 0) const {
    launch_range wanted{};
    detail::set_range(wanted, part);
    return read_to(root, source, &wanted);
  }

  /// As an executor's. Slots may stand for the numbers and structs that kernels take. Every rank
  /// records the same, and replays it at the same place among its calls.
  template <std::invocable Body, class... T>
  [[nodiscard]] recording<T...> record(Body body, const slot<T>&... slots) const {
    return detail::insider::make<recording<T...>>(state_->within(), body, slots...);
  }

  /// Blocks until every device of every rank is done. Throws a failure that is not yet reported.
  void wait() const { state_->wait(); }

private:
  friend struct detail::mesh_access;

  template <class Op, class Kernel, class Range, class... Arguments>
  using launcher_for = typename detail::launcher_for_mesh<A, Op, Kernel, Range::rank,
                                                          detail::operand_for<Arguments>...>::type;

  template <class Op, class Kernel, class Range, class... Arguments>
  static consteval bool accepts() {
    return detail::check_mesh_launch<A, Op, Kernel, Range, detail::operand_for<Arguments>...>();
  }

  template <class Ex>
  void join(const Ex& ex) {
    for (const queue<A>& device : ex.queues(A{})) {
      state_->devices.emplace_back(&detail::insider::device_for<A>(device));
    }
    if (state_->devices.empty()) {
      detail::fail(
          errc::no_device,
          {"this executor has no device of the mesh's affinity. Bind one, or give the mesh URIs"});
    }
    state_->join();
  }

  [[nodiscard]] mesh_event submitted() const { return detail::insider::make<mesh_event>(*state_); }

  template <class Launcher, class Use, class Range, class... Operands>
  void submit(const Use& use, const char* name, const Range& range,
              const Operands&... operands) const {
    const auto call = [use, name, range](std::span<const detail::slot_patch> patches,
                                         const auto&... values) {
      Launcher::with_request(use, name, range, patches, values...);
    };
    detail::with_values(*state_, call, operands...);
  }

  /// Null if the buffer is on no mesh.
  template <class X>
  static const detail::distributed* readable(X& buffer) {
    detail::require_mesh_affinity<A, detail::operand_for<X>>();
    return detail::as_operand(buffer).whole.get();
  }

  template <class X>
  static const detail::distributed* writable(X& buffer) {
    detail::require_writable<typename detail::operand_for<X>::element_type>();
    return readable(buffer);
  }

  template <class Results, class... X>
  static auto destinations(X&... each) {
    constexpr bool fit =
        std::is_same_v<std::tuple<replicated<typename X::value_type, A, X::rank>...>,
                       std::tuple<X...>> &&
        std::is_same_v<std::tuple<detail::canonical_t<typename X::value_type>...>, Results>;
    static_assert(fit,
                  "berth: on a mesh, reduce_into needs a berth::replicated of the right type for "
                  "each result: one, or a std::tuple of them.");
    return std::array{detail::as_operand(each).whole...};
  }

  template <class Range, class Destination>
  mesh_event write_from(detail::host_side root, const Range& elements,
                        Destination& destination) const {
    detail::require_same_elements<detail::range_element<const Range>,
                                  typename Destination::value_type>();
    detail::write_to_mesh(*state_, std::data(elements), std::size(elements), writable(destination),
                          root);
    return submitted();
  }

  template <class Source>
  std::vector<typename Source::value_type> read_to(detail::host_side root, const Source& source,
                                                   const launch_range* wanted) const {
    const launch_range indices = detail::check_read(*state_, readable(source), wanted, root);
    // A vector<bool> has no bytes to read into.
    constexpr bool is_bool = std::is_same_v<typename Source::value_type, bool>;
    std::vector<std::conditional_t<is_bool, std::uint8_t, typename Source::value_type>> elements;
    if (!root || *root == ranks().own())
      state_->perform([&] { elements.resize(static_cast<std::size_t>(indices.size())); });
    detail::read_from_mesh(*state_, *readable(source), indices, elements.data(), root);
    if constexpr (is_bool) {
      return {elements.begin(), elements.end()};
    } else {
      return elements;
    }
  }

  detail::shared<detail::mesh_state> state_;
};

}  // namespace berth
