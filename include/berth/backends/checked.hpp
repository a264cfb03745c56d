// Any backend, with each launch repeated on the reference and compared.
#pragma once

#include <berth/backends/any_of.hpp>
#include <berth/backends/reference.hpp>
#include <berth/backends/reference/promise.hpp>
#include <berth/runtime/backend.hpp>

#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace berth {

/// It takes the URIs of `B`. The reference runs first, so a faulty kernel never reaches the device.
template <class B>
struct checked {};

namespace detail {

template <class Kind>
struct checked_kind {
  using generator = Kind;
  static constexpr bool takes_native_code = detail::takes_native_code<Kind>;
  static constexpr bool takes_checked_code = true;
};

/// The device's own object, and the reference's beside it.
template <class Own, class Mirror>
struct mirrored {
  Own own;
  Mirror mirror;
};

}  // namespace detail

template <class... Backends>
struct backend_traits<checked<any_of<Backends...>>> {
  using alternatives = backend_list<checked<Backends>...>;
};

template <class B>
struct backend_traits<checked<B>> {
  using own = backend_traits<B>;
  using oracle = backend_traits<reference>;

  static constexpr std::string_view name = own::name;
  static constexpr bool reuses_memory = false;
  using kind = std::conditional_t<std::is_void_v<typename own::kind>, void,
                                  detail::checked_kind<typename own::kind>>;
  using memory = detail::mirrored<typename own::memory, oracle::memory>;
  using executable = detail::mirrored<typename own::executable, oracle::executable>;

  struct device : detail::mirrored<typename backend_traits<B>::device, oracle::device> {
    device_info info;
  };

  static std::vector<device_info> enumerate() { return own::enumerate(); }

  static device open(const device_uri& uri) {
    device_info opened;
    for (const device_info& info : detail::candidates_for<B>(uri)) {
      if (detail::is_named_by<B>(uri, info)) opened = info;
    }
    return {{own::open(uri), oracle::open(device_uri{"reference?print=false"})}, opened};
  }

  static std::vector<device_info> find(const device_uri& uri)
    requires detail::has_find<B>
  {
    return own::find(uri);
  }

  static bool answers_to(const device_uri& uri, const device_info& info)
    requires detail::has_other_names<B>
  {
    return own::answers_to(uri, info);
  }

  static void describe(const device& both, device_info& info)
    requires detail::has_describe<B>
  {
    own::describe(both.own, info);
  }

  static memory allocate(device& both, std::size_t bytes) {
    return {own::allocate(both.own, bytes), oracle::allocate(both.mirror, bytes)};
  }

  static executable load(device& both, const artifact& code) {
    return {own::load(both.own, code), oracle::load(both.mirror, code)};
  }

  static void dispatch(device& both, std::span<const command<checked<B>>> commands) {
    for_each_command(commands, [&](const command<checked<B>>& order) {
      if (order.type == command_type::launch) {
        launch(both, order);
        return;
      }
      if (order.type != command_type::download) forward<reference>(both, order);
      forward<B, true>(both, order);
    });
  }

private:
  template <bool Own, class Pair>
  static auto* side(Pair* pair) {
    if constexpr (Own) {
      return pair != nullptr ? &pair->own : nullptr;
    } else {
      return pair != nullptr ? &pair->mirror : nullptr;
    }
  }

  template <class To, bool Own = false>
  static void forward(device& both, const command<checked<B>>& order) {
    std::vector<argument<To>> arguments;
    for (const argument<checked<B>>& given : order.arguments) {
      arguments.push_back(given.with(side<Own>(given.memory)));
    }
    command<To> passed = order.template as<To>();
    passed.executable = side<Own>(order.executable);
    passed.arguments = arguments;
    passed.source = side<Own>(order.source);
    passed.destination = side<Own>(order.destination);
    backend_traits<To>::dispatch(*side<Own>(&both), {&passed, 1});
  }

  /// The mirror ends up with the device's result, whatever happens, so the next launch starts
  /// equal.
  static void launch(device& both, const command<checked<B>>& order) {
    try {
      forward<reference>(both, order);
      forward<B, true>(both, order);
    } catch (const error& thrown) {
      if (thrown.code() != errc::device_lost) adopt_results(both, order);
      throw;
    }
    const std::string wrong = adopt_results(both, order);
    if (!wrong.empty()) throw error{errc::wrong_result, wrong};
  }

  /// Returns a description of the first difference that the promise of equal bits forbids.
  static std::string adopt_results(device& both, const command<checked<B>>& order) {
    const ir::function& kernel = order.executable->mirror.kernel;
    std::string wrong;
    for (std::size_t slot = 0; slot < order.arguments.size(); ++slot) {
      const argument<checked<B>>& given = order.arguments[slot];
      if (!given.is_written || given.memory == nullptr) continue;
      std::vector<std::byte> bytes;
      const host_argument actual = download(both, given, bytes);
      const host_argument expected = given.with(given.memory->mirror.data());
      const auto parts = detail::promised_parts(kernel, slot, both.info);
      const auto found =
          detail::first_difference(actual, expected, parts, given.memory->mirror.initialized());
      if (found && wrong.empty()) {
        wrong =
            detail::text({found->place, " of ",
                          detail::argument_text(kernel.parameters[slot].position, given.label),
                          " is ", found->first, ", but the reference has ", found->second,
                          ". The device or its compiler computes this kernel wrongly: try another "
                          "driver, or other compiler flags"});
      }
      detail::copy_elements(actual.memory, actual.view, expected.memory, expected.view);
    }
    return wrong;
  }

  static host_argument download(device& both, const argument<checked<B>>& view,
                                std::vector<std::byte>& bytes) {
    const detail::byte_span span = detail::aligned_bounds(view.view, both.info.copy_alignment);
    bytes.resize(static_cast<std::size_t>(span.end - span.begin));
    command<checked<B>> fetch;
    fetch.type = command_type::download;
    fetch.source = view.memory;
    fetch.source_offset = static_cast<std::size_t>(span.begin);
    fetch.bytes = bytes.size();
    fetch.host_destination = bytes;
    forward<B, true>(both, fetch);
    host_argument copy = view.with(bytes.data());
    copy.view.offset -= span.begin;
    return copy;
  }
};

}  // namespace berth
