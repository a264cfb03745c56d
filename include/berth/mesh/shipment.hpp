// Copies between the devices of a mesh, on one rank or two: halos, and buffers of other shardings.
#pragma once

#include <berth/mesh/distributed.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace berth::detail {

/// Copies that begin together and end together. Work that is submitted between `send` and `arrive`
/// runs while they travel. Two ranks add the copies that they share in the same order.
class shipment {
public:
  explicit shipment(mesh_state& mesh) : mesh_(mesh), post_(new post_office) {}

  /// Takes the source now, in its queue's order.
  void add(const distributed& from, std::size_t source, const launch_range& taken,
           const distributed& to, std::size_t destination, const launch_range& placed) {
    if (taken.size() == 0 || (!mesh_.is_local(source) && !mesh_.is_local(destination))) return;
    post_->letters.push_back({mesh_.rank_of(source),
                              mesh_.rank_of(destination),
                              taken.size() * from.element_size,
                              &from == &to,
                              {},
                              {}});
    const region read = mesh_.is_local(source) ? from.part(source, taken) : region{};
    const region written = mesh_.is_local(destination) ? to.part(destination, placed) : region{};
    const region& own = read.memory ? read : written;
    const bool is_lent = !(read.memory && written.memory) && can_lend(own);
    destinations_.push_back(is_lent ? region{} : written);
    if (!is_lent && !read.memory) return;
    const auto begin = [post = post_, at = post_->letters.size() - 1, is_lent](mesh_state& mesh,
                                                                               const region& part) {
      is_lent ? post->letters[at].lend(part) : post->letters[at].take(mesh, part);
    };
    mesh_.in_order(*own.memory->device, begin, own, !read.memory);
  }

  /// Between ranks, it waits for the work before it.
  void send(std::uint64_t signature) {
    if (!mesh_.link) return;
    mesh_.in_order(*mesh_.devices[0], [post = post_, signature](mesh_state& mesh, const region&) {
      mesh.link->begin(signature);
      const int own = mesh.group.own();
      for (letter& each : post->letters) {
        if (each.from != own) mesh.link->receive(each.from, each.ready_parcel(mesh));
      }
      for (letter& each : post->letters) {
        if (each.to == own) continue;
        mesh.link->send(each.to, each.ready_parcel(mesh));
        each.copy = {};
      }
      mesh.link->nudge();
    });
  }

  /// Writes the destinations, in their queues' order. Between ranks, it waits for the messages.
  void arrive() {
    if (mesh_.link) await_messages();
    for (std::size_t at = 0; at < destinations_.size(); ++at) {
      if (!destinations_[at].memory) continue;
      const auto place = [post = post_, at](mesh_state&, const region& part) {
        end_staged(std::move(post->letters[at].copy), part);
      };
      mesh_.in_order(*destinations_[at].memory->device, place, destinations_[at], true);
    }
  }

private:
  struct letter {
    void make_room(mesh_state& mesh) {
      constexpr std::size_t kept_for_each_device = 32;
      copy.elements = is_halo ? mesh.spare.take(bytes, kept_for_each_device * mesh.devices.size())
                              : staging::make(bytes);
    }

    void take(mesh_state& mesh, const region& part) {
      const any_argument view = part.as_argument();
      make_room(mesh);
      task work = host_task(&run_transfer<command_type::download>, view, copy.elements->bytes);
      work.staged = copy.elements;
      copy.taken = submit(work, urgency_of(*work.device, part.view));
    }

    void lend(const region& part) {
      lent = {shared<counted>{part.memory.get()}, part.memory->host + part.view.offset, bytes};
      copy.taken = mark(*part.memory->device);
    }

    parcel ready_parcel(mesh_state& mesh) {
      event{copy.taken}.wait();
      if (lent.held) return std::exchange(lent, {});
      if (!copy.elements) make_room(mesh);
      return parcel::in(copy.elements, bytes);
    }

    // Ranks, of which one at least is this one.
    int from;
    int to;

    std::int64_t bytes;
    bool is_halo;
    staged_copy copy;
    parcel lent;  ///< The device's own memory, if the link uses that and not a copy.
  };

  /// A recording's steps share it, and fill it anew at each replay.
  struct post_office final : counted {
    std::vector<letter> letters;
  };

  /// The reference must see each write. A recording's temporary has no address yet.
  static bool can_lend(const region& part) {
    const device_state& device = *part.memory->device;
    return part.memory->host != nullptr && device.info.is_host && !device.backend->takes_checked &&
           is_contiguous(part.view);
  }

  void await_messages() {
    // A replay would otherwise hold back the other devices' launches, in the hope of fusing them.
    for (std::size_t at = 1; at < mesh_.devices.size(); ++at) {
      mesh_.in_order(*mesh_.devices[at], [](mesh_state&, const region&) {});
    }
    mesh_.in_order(*mesh_.devices[0], [](mesh_state& mesh, const region&) {
      std::vector<milestone> busy;
      for (const shared<device_state>& device : mesh.devices) {
        busy.push_back({&device->line, device->line.submitted()});
      }
      mesh.link->finish(busy);
    });
  }

  mesh_state& mesh_;
  shared<post_office> post_;
  std::vector<region> destinations_;  ///< For each letter. Without memory if none is to be written.
};

/// How many rows before and after its own an item reads.
struct reach {
  std::int64_t before = 0;
  std::int64_t after = 0;

  [[nodiscard]] bool has_halo() const { return before > 0 || after > 0; }

  void include(const reach& other) {
    before = (std::max)(before, other.before);
    after = (std::max)(after, other.after);
  }
};

/// This rank's devices, and those with a row in their halos, in order.
inline std::vector<std::size_t> neighbourhood(const distributed& buffer) {
  const std::int64_t count = buffer.row_count();
  const row_span own{buffer.cuts[buffer.mesh->first()], buffer.cuts[buffer.mesh->end()]};
  std::vector<std::size_t> devices;
  for (const std::int64_t turn : {-count, std::int64_t{0}, count}) {
    const row_span rows =
        row_span{own.begin - buffer.halo, own.end + buffer.halo}.moved(turn).within({0, count});
    if (own.empty() || rows.empty() || (turn != 0 && !buffer.is_periodic)) continue;
    const std::size_t first = devices.empty() ? 0 : devices.back() + 1;
    const std::size_t last = buffer.holder_of(rows.end - 1);
    for (std::size_t at = (std::max)(first, buffer.holder_of(rows.begin)); at <= last; ++at) {
      devices.push_back(at);
    }
  }
  return devices;
}

/// The rows that a device needs. If it stores a row of a periodic buffer both before and after its
/// own, an index that has wrapped may find either, so then it needs all of its halos.
inline row_span rows_needed(const distributed& buffer, std::size_t device, const reach& wanted) {
  const row_span stored = buffer.widened(device, buffer.halo, buffer.halo);
  const bool has_twins = stored.end - stored.begin > buffer.row_count();
  return has_twins ? stored : buffer.widened(device, wanted.before, wanted.after);
}

/// A halo may span several devices, and come round to its own. Returns a hash of what it adds.
inline std::uint64_t add_halos(shipment& copies, const distributed& buffer, const reach& wanted) {
  const std::int64_t count = buffer.row_count();
  const auto indices = [&](row_span rows) { return with_rows(buffer.whole, buffer.axis, rows); };
  const std::vector<std::size_t> devices = neighbourhood(buffer);
  for (const std::size_t to : devices) {
    const row_span needed = rows_needed(buffer, to, wanted);
    for (const std::size_t from : devices) {
      for (const std::int64_t turn : {-count, std::int64_t{0}, count}) {
        if (from == to && turn == 0) continue;
        const row_span rows = buffer.rows(from).moved(turn).within(needed);
        copies.add(buffer, from, indices(rows.moved(-turn)), buffer, to, indices(rows));
      }
    }
  }
  return mixed(mixed(buffer.hash, to_bits(wanted.before)), to_bits(wanted.after));
}

BERTH_DETAIL_ROOT
void exchange_halos(mesh_state& mesh, const distributed* buffer) {
  mesh.check([&] { require_on(mesh, buffer, "the buffer of a halo exchange"); });
  mesh.perform([&] {
    shipment copies{mesh};
    const std::uint64_t hash = add_halos(copies, *buffer, {buffer->halo, buffer->halo});
    copies.send(signature_of(mesh_verb::halos, hash));
    copies.arrive();
  });
}

/// The two have one extent.
inline void redistribute(mesh_state& mesh, const distributed& from, const distributed& to) {
  shipment copies{mesh};
  for (std::size_t destination = 0; destination < mesh.size(); ++destination) {
    const bool is_here = mesh.is_local(destination);
    const std::size_t end = is_here ? mesh.size() : mesh.end();
    for (std::size_t source = is_here ? 0 : mesh.first(); source < end; ++source) {
      if (!from.is_sharded() && source != destination) continue;
      const launch_range part = common_part(from.owned(source), to.owned(destination));
      if (part.size() > 0 && is_here && mesh.is_local(source)) {
        submit_copy(from.part(source, part), to.part(destination, part));
      } else {
        copies.add(from, source, part, to, destination, part);
      }
    }
  }
  copies.send(signature_of(mesh_verb::copy, mixed(from.hash, mixed(0, to.hash))));
  copies.arrive();
}

BERTH_DETAIL_ROOT
void copy_on_mesh(mesh_state& mesh, const distributed* from, const distributed* to) {
  mesh.check([&] {
    require_on(mesh, from, "the source of a copy");
    require_on(mesh, to, "the destination of a copy");
    const layout source = packed_over(from->whole, 1);
    const layout destination = packed_over(to->whole, 1);
    if (same_extents(source, destination)) return;
    fail(errc::invalid_argument,
         {"a copy on a mesh: the source has extent ", extent_text(source), ", but the destination ",
          extent_text(destination), ". Give them one extent"});
  });
  if (from != to) mesh.perform([&] { redistribute(mesh, *from, *to); });
}

}  // namespace berth::detail
