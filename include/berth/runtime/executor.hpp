// An application's devices: one real device, and one queue, for each of its affinities.
#pragma once

#include <berth/runtime/binding.hpp>
#include <berth/runtime/queue.hpp>
#include <berth/runtime/verbs.hpp>

#include <initializer_list>

#include <string_view>
#include <utility>
#include <vector>

namespace berth {
namespace detail {

template <int... Ordinals>
consteval bool are_distinct() {
  constexpr int ordinals[] = {Ordinals..., 0};
  for (std::size_t a = 0; a < sizeof...(Ordinals); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      if (ordinals[a] == ordinals[b]) return false;
    }
  }
  return true;
}

/// Waits for every device, then throws the first failure. Those that it caused count as reported.
[[gnu::noinline]] inline void report_first_failure(const list<bound_device>& devices) {
  failure* first = nullptr;
  for (const bound_device& bound : devices) {
    failure* const failed = bound.device->line.drain();
    // A lost device fails for ever, and must not hide what goes wrong on the others.
    if (failed != nullptr &&
        (first == nullptr || (first->is_reported.load() && !failed->is_reported.load())))
      first = failed;
  }
  if (first == nullptr) return;
  for (const bound_device& bound : devices) {
    failure* const failed = bound.device->line.drain();
    if (failed != nullptr && failed->root() == first->root()) failed->mark_reported();
  }
  throw first->root()->cause;
}

}  // namespace detail

/// Copies share the devices. The last owner of a device, which may be a buffer, waits for its work.
template <Affinity... Affinities>
class executor : public detail::verbs<false, Affinities...> {
  static_assert(sizeof...(Affinities) > 0, "berth: an executor needs at least one affinity.");
  static_assert(
      detail::are_distinct<Affinities::ordinal...>(),
      "berth: two of this executor's affinities have the same ordinal. Number them apart; "
      "only one may be berth::dynamic.");

public:
  /// Binds the devices in BERTH_DEVICES, or else each backend's devices in order.
  executor() : executor(bind({})) {}

  /// One URI for each affinity, in template order. A dynamic one takes all that the others leave.
  executor(std::initializer_list<std::string_view> uris) : executor(bind(uris)) {}

  /// An empty range binds as the default constructor does.
  template <class Range>
    requires requires(const Range& uris) { std::string_view{*std::begin(uris)}; }
  explicit executor(const Range& uris) : executor(bind(listed(uris))) {}

  explicit executor(std::string_view uri) : executor({uri}) {}

  // A move copies, so that no executor is ever without devices.
  executor(const executor&) = default;
  executor& operator=(const executor&) = default;
  ~executor() = default;

  /// Blocks until all that was submitted is done. Throws the first failure not yet reported.
  BERTH_DETAIL_INLINE void wait() const {
    for (const detail::bound_device& bound : devices_) {
      if (!bound.device->line.is_quiet()) return detail::report_first_failure(devices_);
    }
  }

  /// `ex.queue(host{})`.
  template <Affinity A>
  [[nodiscard]] berth::queue<A> queue(A) const {
    return *this;
  }

  /// Every device that the affinity can stand for, in the order of binding.
  template <Affinity A>
  [[nodiscard]] std::vector<berth::queue<A>> queues(A) const {
    detail::require_affinity<A, Affinities...>();
    std::vector<berth::queue<A>> found;
    for (const detail::bound_device& bound : devices_) {
      if (matches<A>(bound)) found.push_back(detail::insider::make<berth::queue<A>>(*bound.device));
    }
    return found;
  }

private:
  friend struct detail::insider;

  explicit executor(detail::list<detail::bound_device>&& devices)
      : detail::verbs<false, Affinities...>({devices[0].device->kin.get(), nullptr}),
        devices_(std::move(devices)) {}

  template <class Range>
  static detail::list<std::string_view> listed(const Range& uris) {
    detail::list<std::string_view> all;
    for (const auto& uri : uris) {
      all.push_back(uri);
    }
    return all;
  }

  BERTH_DETAIL_COLD static detail::list<detail::bound_device> bind(
      detail::list<std::string_view> uris) {
    return detail::binder{{detail::entry_for<Affinities>...}}.bind(std::move(uris));
  }

  template <class A>
  static bool matches(const detail::bound_device& bound) {
    constexpr bool may_be[] = {detail::may_coincide<A, Affinities>...};
    return may_be[bound.affinity] && (A::ordinal == dynamic || A::ordinal == bound.device->ordinal);
  }

  template <class A>
  [[nodiscard]] detail::device_state& device_for() const {
    if constexpr (detail::require_affinity<A, Affinities...>()) {
      static_assert(A::ordinal != dynamic,
                    "berth: a dynamic ordinal stands for several devices. Choose one of "
                    "ex.queues(affinity{}), and pass that queue in place of the executor.");
    }
    for (const detail::bound_device& bound : devices_) {
      if (matches<A>(bound)) return *bound.device;
    }
    detail::fail(errc::no_device,
                 {"none of this executor's ", devices_.size(), " devices has ordinal ", A::ordinal,
                  " and that affinity's backend. Bind more devices"});
  }

  detail::list<detail::bound_device> devices_;
};

}  // namespace berth
