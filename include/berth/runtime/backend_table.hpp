// The backends that an affinity's type offers, as a table, and the devices that they list.
#pragma once

#include <berth/runtime/driver_for.hpp>
#include <berth/runtime/peer_copy.hpp>

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace berth {

struct device_list {
  std::vector<device_info> devices;
  std::string reason;  ///< Why a backend has none.
};

namespace detail {

struct backend_entry {
  std::string_view name;
  std::vector<device_info> (*enumerate)();
  driver* (*open)(const device_uri&, device_info&, shared<counted>&);
  bool (*is_named_by)(const device_uri&, const device_info&);

  /// Null unless its devices get their names at run time.
  std::vector<device_info> (*find)(const device_uri&);

  std::span<const attribute> attributes;  ///< Those of its kind, which a URI may set.
};

template <class... Lists>
struct joined_lists {
  using type = backend_list<>;
};

template <class... Backends>
struct joined_lists<backend_list<Backends...>> {
  using type = backend_list<Backends...>;
};

template <class... A, class... B, class... Rest>
struct joined_lists<backend_list<A...>, backend_list<B...>, Rest...>
    : joined_lists<backend_list<A..., B...>, Rest...> {};

/// The real backends that `B` stands for, in the order of preference.
template <class B>
struct choices {
  using type =
      std::conditional_t<(check_backend<B>() && Backend<B>), backend_list<B>, backend_list<>>;
};

template <class... Backends>
struct choices<backend_list<Backends...>> : joined_lists<typename choices<Backends>::type...> {};

template <is_choice B>
struct choices<B> : choices<typename traits<B>::alternatives> {};

template <class B>
BERTH_DETAIL_COLD std::vector<device_info> enumerate_devices() {
  return traits<B>::enumerate();
}

template <class B>
BERTH_DETAIL_COLD driver* open_driver(const device_uri& uri, device_info& info,
                                      shared<counted>& generated) {
  driver* const opened = new driver_for<B>{uri, info, generated};
  if constexpr (has_peer_copy<B>) opened->copy_to_peer = &submit_peer_copy<B>;
  return opened;
}

template <class B>
consteval backend_entry describe_backend() {
  backend_entry entry{
      traits<B>::name, &enumerate_devices<B>, &open_driver<B>, &has_path_of, nullptr, {}};
  using generator = typename generator_for<typename traits<B>::kind>::type;
  if constexpr (has_other_names<B>) entry.is_named_by = &is_named_by<B>;
  if constexpr (has_find<B>) entry.find = &candidates_for<B>;
  if constexpr (Kind<generator>)
    entry.attributes = declared_kind<generator>::description.attributes;
  return entry;
}

template <class List>
struct backend_facts;

template <class... Backends>
struct backend_facts<backend_list<Backends...>> {
  static constexpr std::array<backend_entry, sizeof...(Backends)> entries{
      describe_backend<Backends>()...};

  static constexpr bool takes_native = (takes_native_code<typename traits<Backends>::kind> || ...);
  static constexpr bool takes_checked =
      (takes_checked_code<typename traits<Backends>::kind> || ...);
  static constexpr bool runs_kernels = (!std::is_void_v<typename traits<Backends>::kind> || ...);
  static constexpr bool can_borrow = (has_borrow<Backends> || ...);
};

template <class B>
using facts_of = backend_facts<typename choices<B>::type>;

/// A backend that cannot list its devices has none, and says why. But a lack of memory is thrown,
/// or it would make `any_of` choose another backend.
BERTH_DETAIL_ROOT
BERTH_DETAIL_COLD device_list list_devices(const backend_entry& backend,
                                           const device_uri* wanted = nullptr) {
  device_list found;
  try {
    (wanted && backend.find ? backend.find(*wanted) : backend.enumerate()).swap(found.devices);
    if (found.devices.empty()) found.reason = text({backend.name, " found no device"});
  } catch (...) {
    const error cause = current_error({});
    if (cause.code() == errc::out_of_memory) throw;
    append(found.reason, {cause.what()});
  }
  return found;
}

}  // namespace detail

/// The devices of a backend, or of each alternative of an `any_of`. It opens none of them.
template <Backend B>
device_list list_devices() {
  device_list all;
  for (const detail::backend_entry& backend : detail::facts_of<B>::entries) {
    const device_list found = detail::list_devices(backend);
    all.devices.insert(all.devices.end(), found.devices.begin(), found.devices.end());
    if (found.devices.empty()) detail::append_listed(all.reason, {found.reason}, "; ");
  }
  return all;
}

}  // namespace berth
