// Plain C++ in a queue: over spans on the host, or with a driver's own queue and memory.
#pragma once

#include <berth/interop/arguments.hpp>
#include <berth/interop/outside_call.hpp>

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace berth {
namespace detail {

/// What a task of one way is handed. A specialization has:
///   leading(visit)          a tuple of what comes before the task's own arguments
///   view<T, Rank>(argument) what stands for a buffer
template <class Way>
struct handed;

template <>
struct handed<host_way> {
  static std::tuple<> leading(void*) { return {}; }

  template <class T, int Rank>
  static std::span<T> view(const native_argument& given) {
    if (given.memory == nullptr) return {};
    void* const first = static_cast<std::byte*>(given.memory) + given.view.offset;
    return {static_cast<T*>(first), static_cast<std::size_t>(given.view.size())};
  }
};

template <int Rank>
std::array<std::int64_t, Rank> strides_of(const layout& view) {
  std::array<std::int64_t, Rank> strides{};
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    strides[axis] = view.strides[axis];
  }
  return strides;
}

/// Keeps a buffer's place among a task's values.
template <class T, int Rank>
struct view_place {};

template <class X>
auto held(X& x) {
  if constexpr (Buffer<X>) {
    return view_place<typename view_for<X>::element_type, X::rank>{};
  } else {
    return x;
  }
}

template <class Way, bool AsConst, class X>
const X& hand(const X& value, const native_argument&) {
  return value;
}

template <class Way, bool AsConst, class T, int Rank>
auto hand(const view_place<T, Rank>&, const native_argument& given) {
  return handed<Way>::template view<std::conditional_t<AsConst, const T, T>, Rank>(given);
}

template <class Way, class Body, class Leading, class Places, class... Held>
class task_call;

template <class Way, class Body, class... Leading, std::size_t... Places, class... Held>
class task_call<Way, Body, std::tuple<Leading...>, std::index_sequence<Places...>, Held...> final
    : public outside_call {
public:
  /// Whether the body can be called with the view at `Const`, if there is one, made const.
  template <std::size_t Const = sizeof...(Held)>
  static constexpr bool is_callable =
      std::is_invocable_v<Body&, Leading...,
                          decltype(hand<Way, Places == Const>(std::declval<const Held&>(), {}))...>;

  explicit task_call(std::shared_ptr<Body> body, Held... values)
      : body_(std::move(body)), values_(std::move(values)...) {}

  /// A parameter such as span<const float> says that a view is only read. Trying a generic body
  /// with const could be a compile error, so that counts as writing.
  static void note_const_parameters([[maybe_unused]] any_argument* arguments) {
    if constexpr (std::is_pointer_v<Body> || requires { &Body::operator(); })
      ((arguments[Places].is_written &= !is_callable<Places>), ...);
  }

private:
  void invoke(void* visit, [[maybe_unused]] const native_argument* arguments) override {
    const auto call = [&](const Leading&... first) {
      (*body_)(first..., hand<Way, false>(std::get<Places>(values_), arguments[Places])...);
    };
    std::apply(call, handed<Way>::leading(visit));
  }

  std::shared_ptr<Body> body_;  ///< The plans of a recording share it.
  std::tuple<Held...> values_;
};

template <class X>
concept strided = Buffer<X> && view_for<X>::is_strided;

template <class Way, class B, class Body, class... Arguments>
event submit_task(const scope& within, std::string_view name, std::shared_ptr<Body> body,
                  Arguments&... arguments) {
  using call = task_call<Way, Body, decltype(handed<Way>::leading(nullptr)),
                         std::index_sequence_for<Arguments...>, decltype(held(arguments))...>;
  if constexpr (std::is_same_v<Way, host_way> && (strided<Arguments> || ...)) {
    static_assert(never<Body>,
                  "berth: a span cannot stand for a strided view. Copy it into a buffer first.");
    return {};
  } else if constexpr (!call::template is_callable<>) {
    static_assert(never<Body>,
                  "berth: this task cannot be called with these arguments. It takes a span or a "
                  "native view for each buffer, with const elements for a const one, and the rest "
                  "as they are. A native task takes the queue first.");
    return {};
  } else {
    std::array<any_argument, sizeof...(Arguments)> views{erased_argument(arguments)...};
    call::note_const_parameters(views.data());
    device_state& device = common_device(within, views, "task", name);
    const shared<outside_call> made{new call{std::move(body), held(arguments)...}};
    made->bind<Way, B>(device, "task", name);
    return made->offer(device, views);
  }
}

template <class Way, class Ex, class Body, class... Arguments>
event call_in_queue(const Ex& ex, std::string_view name, Body body, Arguments&... arguments) {
  using backend = backend_for<Ex, Arguments...>;
  if constexpr (std::is_void_v<backend>) {
    return {};
  } else if constexpr (!may_go<backend, Way>) {
    static_assert(!std::is_same_v<Way, host_way>,
                  "berth: the host cannot touch this backend's memory. Copy the buffers to a host "
                  "backend, or use berth::call_native.");
    static_assert(std::is_same_v<Way, host_way>,
                  "berth: this affinity's backend is not the one that the call is for. Use a queue "
                  "or buffers of that backend, or of an any_of that has it.");
    return {};
  } else if constexpr (has_slot<Arguments...>) {
    const auto later = [within = scope_of(ex), label = std::string{name},
                        shared_body = std::make_shared<Body>(std::move(body))](auto&... given) {
      submit_task<Way, backend>(within, label, shared_body, given...);
    };
    return record_for_later(scope_of(ex), later, kept(arguments)...);
  } else {
    return submit_task<Way, backend>(scope_of(ex), name, std::make_shared<Body>(std::move(body)),
                                     arguments...);
  }
}

}  // namespace detail

/// Calls `body` in the order of its buffers' queue, with a `std::span` for each buffer and a copy
/// of each other argument. Does not wait. What it throws fails the task. It runs on any thread, and
/// must not wait for its own executor. With no buffer, `ex` is a queue.
template <Executor Ex, class Body, class... Arguments>
event call_on_host(const Ex& ex, std::string_view name, Body body, Arguments&&... arguments) {
  return detail::call_in_queue<detail::host_way>(ex, name, std::move(body), arguments...);
}

/// The same for `opencl` or `cuda`. `body` gets the driver's queue, and then a native view for each
/// buffer. It need not wait for what it enqueues there: the event and all later work follow that.
template <Backend B, Executor Ex, class Body, class... Arguments>
event call_native(const Ex& ex, std::string_view name, Body body, Arguments&&... arguments) {
  constexpr bool has_queue = requires { sizeof(detail::handed<B>); };
  static_assert(has_queue,
                "berth: call_native is for berth::opencl and berth::cuda. On a host "
                "backend, use berth::call_on_host.");
  if constexpr (has_queue) {
    return detail::call_in_queue<B>(ex, name, std::move(body), arguments...);
  } else {
    return {};
  }
}

/// The driver's handles under a queue of `opencl` or `cuda`, for making memory to adopt. They last
/// as long as the device. Only what a native task enqueues is in berth's order.
template <Backend B, Affinity A>
[[nodiscard]] typename detail::handed<B>::queue native_handles(const queue<A>& device) {
  detail::device_state& state = detail::insider::device_for<A>(device);
  return detail::handed<B>::queue_of(
      detail::opened_as<B, typename A::backend>(state, "native_handles"));
}

}  // namespace berth
