// Binds a compiled module to devices and weights, and gives its functions by name.
#pragma once

#include <berth/ops/op_traits/claims.hpp>
#include <berth/program/any_function.hpp>
#include <berth/program/compiled_module.hpp>
#include <berth/program/loaded_function.hpp>
#include <berth/program/weights.hpp>
#include <berth/runtime/executor.hpp>

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace berth {

/// Copies share the weights and the state. It keeps its devices open.
class loaded_module {
public:
  // A move copies, so that no module is ever empty.
  loaded_module(const loaded_module&) = default;
  loaded_module& operator=(const loaded_module&) = default;
  ~loaded_module() = default;

  /// Throws unless the module exports it, and it has its devices.
  [[nodiscard]] any_function function(std::string_view name) const { return {state_, name}; }

  /// Also throws unless the signature's element types, ranks and affinities are the function's.
  template <class Signature>
    requires std::is_function_v<Signature>
  [[nodiscard]] loaded_function<Signature> function(std::string_view name) const {
    return loaded_function<Signature>{function(name)};
  }

  // Each of these follows the calls that were submitted before it.

  /// What a weight or state holds. Waits for that.
  [[nodiscard]] io::array read(const std::string& global) const {
    const turn own{*state_};
    return state_->memory.global(global).read();
  }

  /// Copies a weight or state into a buffer on any of the executor's devices.
  event read(const std::string& global, const any_buffer& destination) const {
    if (destination.is_const()) {
      detail::fail(errc::invalid_argument,
                   {"'", global, "' cannot be read into const elements. Pass a view that is not"});
    }
    const turn own{*state_};
    return state_->memory.read_into(global, detail::loading::given_by(destination));
  }

  event write(const std::string& state, const io::array& values) const {
    const turn own{*state_};
    return state_->memory.write_state(state, {values.type(), values.shape()},
                                      values.bytes().data());
  }

  event write(const std::string& state, const any_buffer& values) const {
    const turn own{*state_};
    return state_->memory.write_state(state, detail::loading::given_by(values), nullptr);
  }

  /// All state holds again what it did after the load.
  void reset_state() const {
    const turn own{*state_};
    state_->memory.reset_state();
  }

private:
  friend struct detail::insider;

  using turn = detail::loading::module_state::turn;

  loaded_module(detail::insider, std::shared_ptr<detail::loading::module_state> state)
      : state_(std::move(state)) {}

  std::shared_ptr<detail::loading::module_state> state_;
};

namespace detail::loading {

template <class... Backends>
offered_device offer_as(int ordinal, device_state& device) {
  const auto is_found = []<class B>(std::type_identity<B>, auto&) { return has_find<B>; };
  return {ordinal, shared<device_state>{&device},
          (visit_driver<Backends>(device, is_found) || ...)};
}

template <class A>
offered_device offer_queue(int ordinal, const queue<A>& device) {
  return offer_as<typename A::backend>(ordinal, insider::device_for<A>(device));
}

/// `Claimants` are the devices' backends, and the libraries.
template <class... Claimants>
loaded_module load_on(const compiled_module& code, const std::vector<offered_device>& devices,
                      const weights& values, const load_options& options) {
  return insider::make<loaded_module>(
      load_module(code, devices, claims_of<Claimants...>(), values, options));
}

/// That of all the module's functions, if they have one and the same.
inline int sole_ordinal(const compiled_module& code, int otherwise) {
  std::set<int> used;
  for (const compiled::function& each : compiled::program_of(code)->functions) {
    used.merge(ordinals_of(each));
  }
  return used.size() == 1 ? *used.begin() : otherwise;
}

}  // namespace detail::loading

/// Each of the module's ordinals is the executor's device of that ordinal. `Libraries` are those,
/// such as `cblas`, that the module's operations name. Throws if a device has no code in the
/// module, or if a weight is missing or has another type.
template <class... Libraries, Affinity... A>
loaded_module load(const compiled_module& code, const executor<A...>& ex,
                   const weights& values = {}, const load_options& options = {}) {
  std::vector<detail::loading::offered_device> devices;
  for (const detail::bound_device& bound : detail::insider::devices_of(ex)) {
    devices.push_back(
        detail::loading::offer_as<typename A::backend...>(bound.device->ordinal, *bound.device));
  }
  return detail::loading::load_on<typename A::backend..., Libraries...>(code, devices, values,
                                                                        options);
}

/// The queue stands for the module's only ordinal, or if that has several, for its own.
template <class... Libraries, Affinity A>
loaded_module load(const compiled_module& code, const queue<A>& device, const weights& values = {},
                   const load_options& options = {}) {
  const int ordinal = detail::loading::sole_ordinal(code, device.ordinal());
  return detail::loading::load_on<typename A::backend, Libraries...>(
      code, {detail::loading::offer_queue(ordinal, device)}, values, options);
}

/// The nth queue stands for ordinal n. They are of one executor, and one may be given twice.
template <class... Libraries, Affinity A>
loaded_module load(const compiled_module& code, const std::vector<queue<A>>& queues,
                   const weights& values = {}, const load_options& options = {}) {
  std::vector<detail::loading::offered_device> devices;
  devices.reserve(queues.size());
  for (const queue<A>& each : queues) {
    devices.push_back(detail::loading::offer_queue(static_cast<int>(devices.size()), each));
  }
  return detail::loading::load_on<typename A::backend, Libraries...>(code, devices, values,
                                                                     options);
}

/// The same, for queues of several affinities.
template <class... Libraries, Affinity... A>
loaded_module load(const compiled_module& code, const std::tuple<queue<A>...>& queues,
                   const weights& values = {}, const load_options& options = {}) {
  const auto load_all = [&](const queue<A>&... each) {
    int ordinal = 0;
    return detail::loading::load_on<typename A::backend..., Libraries...>(
        code, {detail::loading::offer_queue(ordinal++, each)...}, values, options);
  };
  return std::apply(load_all, queues);
}

}  // namespace berth
