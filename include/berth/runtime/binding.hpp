// Chooses a real device for each affinity of an executor, and opens it.
#pragma once

#include <berth/core/affinity.hpp>
#include <berth/os/process.hpp>
#include <berth/runtime/device_state.hpp>
#include <berth/runtime/driver_for.hpp>
#include <berth/runtime/peer_copy.hpp>

#include <array>
#include <span>
#include <string>
#include <string_view>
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

struct affinity_entry {
  int ordinal;
  const backend_entry* first;
  std::size_t count;

  [[nodiscard]] const backend_entry* begin() const { return first; }
  [[nodiscard]] const backend_entry* end() const { return first + count; }
};

template <class A, class Facts = facts_of<typename A::backend>>
inline constexpr affinity_entry entry_for{A::ordinal, Facts::entries.data(), Facts::entries.size()};

struct bound_device {
  shared<device_state> device;
  std::size_t affinity;  ///< Its place among the executor's template arguments.
  const backend_entry* backend;
};

class binder {
public:
  BERTH_DETAIL_COLD explicit binder(std::initializer_list<affinity_entry> affinities)
      : affinities_(affinities) {
    for (const affinity_entry& wanted : affinities) {
      has_dynamic_ |= wanted.ordinal == dynamic;
      if (wanted.ordinal >= next_ordinal_) next_ordinal_ = wanted.ordinal + 1;
    }
  }

  /// With no URIs it reads BERTH_DEVICES, and failing that hands devices out in order.
  BERTH_DETAIL_ROOT
  BERTH_DETAIL_COLD list<bound_device> bind(list<std::string_view> uris) {
    if (uris.empty()) {
      for (auto rest = trimmed(environment_value("BERTH_DEVICES")); !rest.empty();) {
        uris.push_back(take_until(rest, ','));
        source_ = " in BERTH_DEVICES";
      }
    }
    const std::size_t count = affinities_.size();
    if (!uris.empty() && (uris.size() < count || (uris.size() > count && !has_dynamic_))) {
      fail(errc::no_device, {"the executor needs ", has_dynamic_ ? "at least " : "", count,
                             count == 1 ? " device URI" : " device URIs", ", but got ", uris.size(),
                             source_, ". Give one for each affinity, in template order"});
    }
    for (std::size_t place = 0, next = 0; place < count; ++place) {
      const bool is_dynamic = affinities_[place].ordinal == dynamic;
      if (uris.empty()) {
        if (!is_dynamic) bind_by_default(place);
        continue;
      }
      for (std::size_t left = is_dynamic ? uris.size() - count + 1 : 1; left > 0; --left) {
        bind_by_uri(place, device_uri{uris[next++]});
      }
    }
    // A dynamic ordinal takes what the others have left.
    for (std::size_t place = 0; uris.empty() && place < count; ++place) {
      if (affinities_[place].ordinal == dynamic) bind_by_default(place);
    }
    return std::move(bound_);
  }

private:
  BERTH_DETAIL_COLD void bind_by_default(std::size_t place) {
    const affinity_entry& wanted = affinities_[place];
    std::string reasons;
    for (const backend_entry& backend : wanted) {
      if (backend.find != nullptr && wanted.count > 1) continue;
      const device_list found = list_devices(backend);
      const std::size_t count = found.devices.size();
      std::size_t next = 0;
      for (const bound_device& earlier : bound_) {
        if (earlier.backend->name == backend.name) ++next;
      }
      if (count == 0 || (next >= count && !found.devices[0].is_host)) {
        const std::string taken = text({backend.name, " has ", count,
                                        ", and all are taken (name one "
                                        "twice by its URI to share it)"});
        append_listed(reasons, {count == 0 ? found.reason : taken}, "; ");
        continue;
      }
      do {
        const device_info& info = found.devices[next % count];
        open(place, backend, info, device_uri{info.uri});
      } while (wanted.ordinal == dynamic && ++next < count);
      return;
    }
    refuse(text({"ordinal ", wanted.ordinal == dynamic ? next_ordinal_ : wanted.ordinal}), reasons);
  }

  BERTH_DETAIL_COLD void bind_by_uri(std::size_t place, const device_uri& uri) {
    const std::string subject = text({"'", uri.to_string(), "'", source_});
    std::string names;
    const backend_entry* chosen = nullptr;
    for (const backend_entry& backend : affinities_[place]) {
      append_listed(names, {backend.name}, " or ");
      const bool fits = backend.find != nullptr || lowered(backend.name) == uri.backend();
      // A name that the program knows comes before one that is looked for.
      if (fits && (!chosen || (chosen->find && !backend.find))) chosen = &backend;
    }
    if (!chosen) refuse(subject, text({"in its place, the program needs the backend ", names}));
    const device_list found = list_devices(*chosen, &uri);
    for (std::size_t at = 0; at < found.devices.size(); ++at) {
      if (!chosen->is_named_by(uri, found.devices[at])) continue;
      check_options(uri, *chosen, found.devices[at]);
      return open(place, *chosen, found.devices[at], uri);
    }
    refuse(subject,
           found.devices.empty() ? found.reason : text({uri.backend(), " has no such device"}));
  }

  BERTH_DETAIL_COLD static void check_options(const device_uri& uri, const backend_entry& backend,
                                              const device_info& info) {
    std::string known = "inline";
    for (std::string_view keys = info.options; !keys.empty();) {
      append_listed(known, {trimmed(take_until(keys, ','))});
    }
    for (const attribute& declared : backend.find ? info.target.attributes() : backend.attributes) {
      append_listed(known, {declared.name});
    }
    for (std::string_view rest = uri.query(); !rest.empty();) {
      std::string_view option = take_until(rest, '&');
      const std::string_view key = take_until(option, '=');
      std::string_view keys = known;
      bool is_known = false;
      while (!keys.empty()) {
        is_known |= trimmed(take_until(keys, ',')) == key;
      }
      if (is_known) continue;
      fail(errc::invalid_argument,
           {"device '", uri.to_string(), "' has no option '", key, "'. Its options: ", known});
    }
  }

  BERTH_DETAIL_COLD void open(std::size_t place, const backend_entry& backend, device_info info,
                              const device_uri& uri) {
    owner<driver> opened;
    try {
      opened.reset(backend.open(uri, info, generated_));
      if (info.copy_alignment == 0 || (info.copy_alignment & (info.copy_alignment - 1)) != 0) {
        fail(errc::unsupported, {"its copy_alignment is ", info.copy_alignment,
                                 ", which is no power of two. Mend the backend's device_info"});
      }
    } catch (...) {
      throw current_error({"cannot open '", uri.to_string(), "': "});
    }
    const int given = affinities_[place].ordinal;
    const int ordinal = given == dynamic ? next_ordinal_++ : given;
    auto* const device = new device_state{std::move(opened), info, uri, ordinal, family_};
    bound_.push_back({shared<device_state>{device}, place, &backend});
    family_->lines.push_back(&device->line);
    device->trace.open(device->name);
  }

  [[noreturn]] BERTH_DETAIL_COLD void refuse(const std::string& subject,
                                             const std::string& reason) const {
    std::string available;
    for (const affinity_entry& wanted : affinities_) {
      for (const backend_entry& backend : wanted) {
        const device_list found = list_devices(backend);
        for (std::size_t at = 0; at < found.devices.size(); ++at) {
          const device_info& info = found.devices[at];
          const bool is_new =
              text({available, ","}).find(text({info.uri, ","})) == std::string::npos;
          if (is_new) append_listed(available, {info.uri});
        }
      }
    }
    fail(errc::no_device, {"no device for ", subject, ": ", reason,
                           ". Available: ", available.empty() ? "none" : available.c_str()});
  }

  list<affinity_entry> affinities_;
  shared<family> family_{new family};
  shared<counted> generated_;
  list<bound_device> bound_;
  const char* source_ = "";
  bool has_dynamic_ = false;
  int next_ordinal_ = 0;
};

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
