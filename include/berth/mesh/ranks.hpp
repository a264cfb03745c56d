// The processes of a mesh.
#pragma once

#include <berth/mesh/link.hpp>

#include <string>
#include <utility>

namespace berth {
namespace detail {

class mesh_state;

}  // namespace detail

/// The processes that a mesh spans. A default one is this process alone, and `mpi_ranks` in
/// <berth/mesh/mpi.hpp> gives the others.
class ranks {
public:
  ranks() = default;

  /// This process's number, from 0.
  [[nodiscard]] int own() const { return link_ ? link_->rank() : 0; }
  [[nodiscard]] int size() const { return link_ ? link_->count() : 1; }

  /// Tells the other ranks that this one cannot go on. Their meshes throw an error with this cause,
  /// and so do this rank's. It does nothing in a process alone, or after an earlier failure.
  void abandon(const std::string& cause) const {
    if (link_) link_->abandon({errc::device_failed, cause});
  }

private:
  friend struct detail::insider;
  friend class detail::mesh_state;

  ranks(detail::insider, detail::shared<detail::rank_link> link) : link_(std::move(link)) {}

  detail::shared<detail::rank_link> link_;
};

}  // namespace berth
