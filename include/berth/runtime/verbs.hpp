// What an executor and a queue can both be asked to do. Any thread may ask.
#pragma once

#include <berth/runtime/buffer.hpp>
#include <berth/runtime/copy.hpp>
#include <berth/runtime/recording/later.hpp>
#include <berth/runtime/recording/recording.hpp>
#include <berth/runtime/reduce.hpp>
#include <berth/runtime/typed_launch.hpp>

#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace berth {

/// A copy that has taken its source and not yet written its destination. Dropping it gives up the
/// copy.
class [[nodiscard]] pending_copy {
public:
  pending_copy() = default;
  pending_copy(pending_copy&&) = default;
  pending_copy& operator=(pending_copy&&) = default;
  pending_copy(const pending_copy&) = delete;
  pending_copy& operator=(const pending_copy&) = delete;
  ~pending_copy() = default;

  /// Writes the destination, in its queue's order. Later work there follows the copy.
  event end() {
    if (!destination_.memory) {
      detail::fail(errc::invalid_argument, {"this copy has ended already, or was never begun. Call "
                                            "end() once, on what begin_copy gave"});
    }
    const detail::region to = std::exchange(destination_, {});
    return event{detail::end_staged(std::move(begun_), to)};
  }

private:
  friend struct detail::insider;

  pending_copy(detail::insider, const detail::region& from, detail::region to)
      : begun_(detail::begin_staged(from)), destination_(std::move(to)) {}

  detail::staged_copy begun_;
  detail::region destination_{};
};

namespace detail {

template <bool IsQueue, class... Affinities>
class verbs {
public:
  /// Runs the kernel once for each index of `range`, an extent or a box, where its buffers are.
  template <class Body, bool Exact, class Range, class... Arguments>
  BERTH_DETAIL_INLINE event launch(const kernel<Body, Exact>& work, const Range& range,
                                   Arguments&&... arguments) const {
    using kernel_type = kernel<Body, Exact>;
    if constexpr (has_slot<Range, Arguments...>) {
      const auto call = [self = *this, work](const auto&... given) { self.launch(work, given...); };
      return record_launch_for_later(scope_, call, std::tuple{range},
                                     std::index_sequence_for<Arguments...>{}, arguments...);
    } else if constexpr (!allowed::template check<kernel_type, Range, Arguments...>()) {
      return {};
    } else {
      using types = signature_for<kernel_type, Range, reductions<>, Arguments...>;
      return launcher<types, backend_of<Arguments...>>::launch(scope_, work.name(), range,
                                                               arguments...);
    }
  }

  /// Reduces what the kernel returns for each index, and waits for the result. If it returns a
  /// tuple, so does this, and `op` may be a tuple too.
  template <class Op, class Body, bool Exact, class Range, class... Arguments>
  [[nodiscard]] auto reduce(const Op&, const kernel<Body, Exact>& work, const Range& range,
                            Arguments&&... arguments) const {
    using reducing = decltype(plan_for<Op, kernel<Body, Exact>, Range, Arguments...>());
    if constexpr (std::is_void_v<reducing>) {
      return 0;
    } else {
      return reducing::reduce(scope_, work.name(), box<Range::rank>{range}, arguments...);
    }
  }

  /// Leaves the result in a view of one element, or each in one of a tuple of views. Does not wait.
  template <class Destination, class Op, class Body, bool Exact, class Range, class... Arguments>
  event reduce_into(Destination&& destination, const Op& op, const kernel<Body, Exact>& work,
                    const Range& range, Arguments&&... arguments) const {
    if constexpr (has_slot<Range, Arguments...> || holds_slot<std::remove_cvref_t<Destination>>) {
      const auto call = [self = *this, op, work](const auto& into, const auto&... given) {
        self.reduce_into(into, op, work, given...);
      };
      return record_launch_for_later(scope_, call,
                                     std::tuple{kept_destinations(destination), range},
                                     std::index_sequence_for<Arguments...>{}, arguments...);
    } else if constexpr (Buffer<Destination>) {
      return reduce_into(std::tie(destination), op, work, range, arguments...);
    } else {
      using reducing = decltype(plan_for<Op, kernel<Body, Exact>, Range, Arguments...>());
      using destinations = std::remove_cvref_t<Destination>;
      if constexpr (accepts_destinations<reducing, destinations, Arguments...>()) {
        return reducing::reduce_into(destination, scope_, work.name(), range, arguments...);
      } else {
        return {};
      }
    }
  }

  /// Between any two devices. It follows earlier work on both, and later work on both follows it.
  /// Views that overlap are copied as memmove does.
  template <Buffer Source, Buffer Destination>
  event copy(const Source& source, Destination&& destination) const {
    check_ends(source, destination);
    return submit_copy(insider::region_of(source), insider::region_of(destination));
  }

  /// Takes the source, in its queue's order, and holds up neither queue. The result's `end` writes
  /// it.
  template <Buffer Source, Buffer Destination>
  pending_copy begin_copy(const Source& source, Destination&& destination) const {
    check_ends(source, destination);
    return insider::make<pending_copy>(insider::region_of(source), insider::region_of(destination));
  }

  /// Waits for the work before it, and gives the elements in row-major order.
  template <Buffer Source>
  [[nodiscard]] std::vector<typename Source::value_type> read(const Source& source) const {
    const region& from = checked(source, "the source of a read");
    const auto count = static_cast<std::size_t>(from.view.size());
    // A vector<bool> has no bytes to read into.
    constexpr bool is_bool = std::is_same_v<typename Source::value_type, bool>;
    std::vector<std::conditional_t<is_bool, std::uint8_t, typename Source::value_type>> elements(
        count);
    read_now(from, elements.data(), count);
    if constexpr (is_bool) {
      return {elements.begin(), elements.end()};
    } else {
      return elements;
    }
  }

  template <Buffer Source, host_range Range>
  void read(const Source& source, Range&& elements) const {
    require_same_elements<typename Source::value_type, range_element<Range>>();
    require_writable<range_element<Range>>();
    using plain = std::remove_const_t<range_element<Range>>;
    read_now(checked(source, "the source of a read"), const_cast<plain*>(std::data(elements)),
             std::size(elements));
  }

  /// Does not wait for the device, and has finished with `elements` when it returns.
  template <host_range Range, Buffer Destination>
  event write(const Range& elements, Destination&& destination) const {
    using whole = view_for<Destination>;
    require_same_elements<range_element<const Range>, typename whole::value_type>();
    require_writable<typename whole::element_type>();
    return submit_write(std::data(elements), std::size(elements),
                        checked(destination, "the destination of a write"));
  }

  template <Buffer Destination>
  event fill(Destination&& destination,
             const typename view_for<Destination>::value_type& element) const {
    require_writable<typename view_for<Destination>::element_type>();
    return submit_fill(checked(destination, "the destination of a fill"), &element);
  }

  // The same with slots, in the body of `record`.

  template <class Source, class Destination>
    requires has_slot<Source, Destination>
  event copy(const Source& source, Destination&& destination) const {
    const auto call = [self = *this](const auto& from, const auto& to) { self.copy(from, to); };
    return record_for_later(scope_, call, kept(source), kept(destination));
  }

  template <class Destination, class X>
    requires has_slot<Destination, X>
  event fill(Destination&& destination, const X& element) const {
    const auto call = [self = *this](const auto& to, const auto& given) { self.fill(to, given); };
    using whole = decltype(value_in(std::declval<frame&>(), kept(destination)));
    using wanted = typename whole::value_type;
    if constexpr (is_slot<X>) {
      static_assert(std::is_same_v<typename X::value_type, wanted>,
                    "berth: the slot of a fill must have the type of the buffer's elements.");
      return record_for_later(scope_, call, kept(destination), kept_argument(element, 0));
    } else {
      return record_for_later(scope_, call, kept(destination), static_cast<wanted>(element));
    }
  }

  /// Takes all that the calling thread submits in `body`, to any queue of the executor, and runs
  /// none of it. The result replays it, with a value for each slot. In `body`, waiting throws.
  template <std::invocable Body, class... T>
  [[nodiscard]] recording<T...> record(Body body, const slot<T>&... slots) const {
    return insider::make<recording<T...>>(scope_, body, slots...);
  }

protected:
  explicit verbs(scope within) : scope_(within) {}

private:
  friend struct insider;

  using allowed = launch_rules<Affinities...>;

  template <class Op, class Kernel, class Range, class... Arguments>
  static consteval auto plan_for() {
    if constexpr (has_slot<Range, Arguments...>) {
      static_assert(
          never<Op>,
          "berth: reduce waits for its result, so it cannot be recorded. Use reduce_into.");
    } else if constexpr (allowed::template check<Kernel, Range, Arguments...>()) {
      return plan_reduction<Op, Kernel, Range, Arguments...>();
    }
  }

  template <class Plan, class Destinations, class... Arguments>
  static consteval bool accepts_destinations() {
    if constexpr (std::is_void_v<Plan>) {
      return false;
    } else if constexpr (destination_count<Destinations> != Plan::count) {
      static_assert(never<Plan>,
                    "berth: reduce_into needs a view for each result: one view, or a std::tuple of "
                    "them.");
      return false;
    } else {
      return require_together<Arguments...>(std::type_identity<Destinations>{});
    }
  }

  template <class X>
  const region& checked(const X& elements, const char* what) const {
    require_affinity<affinity_of<X>, Affinities...>();
    const region& found = insider::region_of(elements);
    scope_.check(found.memory.get(), what);
    return found;
  }

  /// A queue needs only one end to be its own.
  template <class Source, class Destination>
  void check_ends(const Source& source, Destination& destination) const {
    using from = affinity_of<Source>;
    using to = affinity_of<Destination>;
    require_copyable<Source, view_for<Destination>>();
    require_writable<typename view_for<Destination>::element_type>();
    if constexpr (!IsQueue) {
      if constexpr (require_affinity<from, Affinities...>()) require_affinity<to, Affinities...>();
    } else if constexpr (!(may_coincide<from, Affinities> && ...)) {
      require_affinity<to, Affinities...>();
    }
    check_copy(insider::region_of(source), insider::region_of(destination));
    if (scope_.includes(*insider::region_of(source).memory->device)) return;
    scope_.check(insider::region_of(destination).memory.get(), "the destination of a copy");
  }

  scope scope_;
};

}  // namespace detail
}  // namespace berth
