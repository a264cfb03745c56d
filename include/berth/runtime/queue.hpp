// A handle to one device's queue.
#pragma once

#include <berth/runtime/stopwatch.hpp>
#include <berth/runtime/verbs.hpp>

#include <concepts>
#include <cstdint>
#include <utility>

namespace berth {

/// What stands for one bound device: a queue.
template <class X>
concept Device = Executor<X> && Affinity<typename X::affinity_type> && requires(const X& device) {
  { device.info() } -> std::same_as<const device_info&>;
  { device.ordinal() } -> std::same_as<int>;
};

/// Copies share the queue, and keep its device open.
template <Affinity A>
class queue : public detail::verbs<true, A> {
public:
  using affinity_type = A;

  /// The queue that an executor has for `A`. From another queue, it changes the ordinal from static
  /// to dynamic or back, and throws if the device's ordinal is another.
  template <Executor Ex>
  queue(const Ex& ex) : queue({}, detail::insider::device_for<A>(ex)) {}

  // A move copies, so that no queue is ever without a device.
  queue(const queue&) = default;
  queue& operator=(const queue&) = default;
  ~queue() = default;

  /// Blocks until all that was submitted is done. Throws the first failure not yet reported.
  void wait() const {
    if (detail::failure* const failed = device_->line.drain()) failed->report();
  }

  /// The seconds from when the device has done its earlier work until it has done what `body`
  /// submits to it. Waits for that.
  template <std::invocable Body>
  [[nodiscard]] double time(Body body) const {
    const detail::timestamp start{*device_};
    body();
    const std::int64_t end = detail::timestamp{*device_}.nanoseconds();
    return static_cast<double>(end - start.nanoseconds()) * 1e-9;
  }

  [[nodiscard]] const device_info& info() const { return device_->info; }

  /// As it was bound, options included.
  [[nodiscard]] const device_uri& uri() const { return device_->uri; }

  /// Never `dynamic`: those devices are numbered on from the highest static ordinal.
  [[nodiscard]] int ordinal() const { return device_->ordinal; }

  /// How many kernels this queue has compiled or loaded.
  [[nodiscard]] std::int64_t kernels_loaded() const { return device_->kernels.built.load(); }

  friend bool operator==(const queue& a, const queue& b) {
    return a.device_.get() == b.device_.get();
  }

private:
  friend struct detail::insider;

  queue(detail::insider, detail::device_state& state)
      : detail::verbs<true, A>({state.kin.get(), &state}), device_(&state) {}

  template <class Wanted>
  [[nodiscard]] detail::device_state& device_for() const {
    detail::require_affinity<Wanted, A>();
    if (Wanted::ordinal != dynamic && A::ordinal == dynamic)
      detail::check_ordinal(*device_, Wanted::ordinal);
    return *device_;
  }

  detail::shared<detail::device_state> device_;
};

}  // namespace berth
