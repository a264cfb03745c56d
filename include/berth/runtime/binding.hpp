// Chooses a real device for each affinity of an executor, and opens it.
#pragma once

#include <berth/core/affinity.hpp>
#include <berth/os/process.hpp>
#include <berth/runtime/backend_table.hpp>
#include <berth/runtime/device_state.hpp>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berth::detail {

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
    std::string known = text({"inline"});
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

  BERTH_DETAIL_COLD void open(std::size_t place, const backend_entry& backend,
                              const device_info& listed, const device_uri& uri) {
    device_info info = copy_of(listed);
    owner<driver> opened;
    try {
      opened.reset(backend.open(uri, info, generated_));
      if (info.copy_alignment == 0 || (info.copy_alignment & (info.copy_alignment - 1)) != 0) {
        fail(errc::unsupported, {"its copy_alignment is ", info.copy_alignment,
                                 ", which is no power of two. Mend the backend's device_info"});
      }
    } catch (...) {
      rethrow_at({"cannot open '", uri.to_string(), "': "});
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

}  // namespace berth::detail
