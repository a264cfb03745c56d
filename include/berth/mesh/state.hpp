// A mesh with no types: its devices on every rank, and the way that its calls fail.
#pragma once

#include <berth/mesh/link.hpp>
#include <berth/mesh/ranks.hpp>
#include <berth/mesh/rounds.hpp>
#include <berth/runtime/copy.hpp>
#include <berth/runtime/executor.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::detail {

/// What ranks compare, to find that they are in different calls.
enum class mesh_verb : std::uint64_t { open = 1, wait, halos, copy, scatter, gather, reduce, file };

inline std::uint64_t signature_of(mesh_verb verb, std::uint64_t details = 0) {
  return mixed(static_cast<std::uint64_t>(verb), details);
}

/// A failure on this rank alone would leave the others waiting, so they are told of it.
template <class Work>
auto or_abandon(const shared<rank_link>& link, const Work& work) {
  try {
    return work();
  } catch (...) {
    if (link) link->abandon(current_error({}));
    throw;
  }
}

/// Host memory for halos. The allocator would give each step's back to the system, and faulting it
/// in again takes ten times as long as the copy.
class halo_room {
public:
  shared<staging> take(std::int64_t bytes, std::size_t most_kept) {
    for (const auto& [size, room] : kept_) {
      if (size == bytes && room->owners() == 1) return room;
    }
    if (kept_.size() >= most_kept) kept_.erase(kept_.begin());
    return kept_.emplace_back(bytes, staging::make(bytes)).second;
  }

private:
  std::vector<std::pair<std::int64_t, shared<staging>>> kept_;
};

/// Devices are numbered through the whole mesh, in the order of ranks.
class mesh_state final : public counted {
public:
  explicit mesh_state(const ranks& processes) : group(processes), link(processes.link_) {}

  /// Learns how many devices the other ranks have.
  BERTH_DETAIL_ROOT
  void join() {
    std::string counts;
    append_bytes(counts, devices.size());
    if (link) link->begin(signature_of(mesh_verb::open));
    if (link) counts = joined_over_ranks(*link, counts);
    for (std::string_view rest = counts; !rest.empty();) {
      firsts_.push_back(firsts_.back() + take_bytes<std::size_t>(rest));
    }
  }

  [[nodiscard]] std::size_t size() const { return firsts_.back(); }

  // This rank's devices are those from `first` up to `end`.
  [[nodiscard]] std::size_t first() const { return firsts_[to_bits(group.own())]; }
  [[nodiscard]] std::size_t end() const { return first() + devices.size(); }

  [[nodiscard]] bool is_local(std::size_t number) const {
    return number >= first() && number < end();
  }

  [[nodiscard]] device_state& device(std::size_t number) const {
    return *devices[number - first()];
  }

  [[nodiscard]] int rank_of(std::size_t number) const {
    const auto after = std::upper_bound(firsts_.begin(), firsts_.end(), number);
    return static_cast<int>(after - firsts_.begin()) - 1;
  }

  [[nodiscard]] scope within() const { return {devices[0]->kin.get(), nullptr}; }

  /// Runs the checks of a call, which come out alike on every rank, and so leave the mesh usable.
  template <class Checks>
  auto check(const Checks& checks) const {
    if (link) link->require_usable();
    try {
      return checks();
    } catch (const error& refused) {
      if (link) link->note(refused);
      throw;
    }
  }

  /// Runs the rest of a call.
  template <class Work>
  auto perform(const Work& work) const {
    if (link) link->require_usable();
    return or_abandon(link, work);
  }

  /// For a step that waits or calls MPI. It runs now, or if this thread is recording, at its place
  /// in each replay, on the thread that replays. `step` gets `elements`, in the memory that they
  /// have by then.
  template <class Step>
  void in_order(device_state& where, const Step& step, const region& elements = {},
                bool writes = false) {
    struct kept_step final : outside_work {
      kept_step(mesh_state& owner, const Step& given) : mesh(&owner), run(given) {}

      milestone submit(device_state& on, std::span<const any_argument> views) override {
        const region now =
            views.empty() ? region{} : region{shared<allocation>{views[0].memory}, views[0].view};
        mesh->perform([&] { run(*mesh, now); });
        return mark(on);
      }

      shared<mesh_state> mesh;
      Step run;
    };
    if (where.line.recorder(where.kin.get()) == nullptr) return step(*this, elements);
    any_argument view = elements.as_argument();
    view.is_read = !writes;
    view.is_written = writes;
    const shared<outside_work> kept{new kept_step{*this, step}};
    where.is_recorded({submission::sort::call, &view, elements.memory ? 1U : 0U, kept.get()});
  }

  /// Waits for this rank's devices, and then for the other ranks.
  BERTH_DETAIL_ROOT
  void wait() const {
    check([this] { devices[0]->line.refuse_if_recording(); });
    perform([this] {
      list<bound_device> own(devices.size());
      for (std::size_t at = 0; at < devices.size(); ++at) {
        own[at].device = devices[at];
      }
      report_first_failure(own);
      if (!link) return;
      link->begin(signature_of(mesh_verb::wait));
      joined_over_ranks(*link, {});
    });
  }

  const ranks group;
  const shared<rank_link> link;  ///< Null in a process alone.
  std::vector<shared<device_state>> devices;

  /// What launches have found out about kernels.
  std::vector<owner<owned>> kernels;
  halo_room spare;

private:
  std::vector<std::size_t> firsts_{0};
};

}  // namespace berth::detail
