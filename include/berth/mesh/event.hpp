// What a mesh's verbs return.
#pragma once

#include <berth/mesh/state.hpp>

#include <vector>

namespace berth {

/// A position in the queue of each of this rank's devices. A default one is done.
class mesh_event {
public:
  mesh_event() = default;

  /// Never blocks, and reports nothing.
  [[nodiscard]] event_state poll() const {
    event_state all = event_state::done;
    for (const event& part : parts_) {
      const event_state own = part.poll();
      if (own == event_state::pending) return own;
      if (own == event_state::failed) all = own;
    }
    return all;
  }

  /// Blocks until this rank's part of the work is done. Throws that part's error.
  void wait() const {
    for (const event& part : parts_) {
      try {
        part.wait();
      } catch (const error& cause) {
        if (link_ && part.poll() == event_state::failed) link_->abandon(cause);
        throw;
      }
    }
  }

private:
  friend struct detail::insider;

  /// After all that the mesh's devices have been given.
  mesh_event(detail::insider, const detail::mesh_state& mesh) : link_(mesh.link) {
    for (const detail::shared<detail::device_state>& device : mesh.devices) {
      const bool is_recorded = device->line.recorder(device->kin.get()) != nullptr;
      parts_.emplace_back(is_recorded ? device->recorded() : mark(*device));
    }
  }

  detail::shared<detail::rank_link> link_;
  std::vector<event> parts_;
};

}  // namespace berth
