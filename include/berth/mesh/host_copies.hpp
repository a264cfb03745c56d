// Copies between a mesh's buffers and the host memory of one rank, or of each.
#pragma once

#include <berth/mesh/distributed.hpp>
#include <berth/mesh/rounds.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

namespace berth::detail {

/// The rank that has the host's end, or none if every rank has its own.
using host_side = std::optional<int>;

/// Host elements with these global indices, in row-major order.
struct host_box {
  std::byte* bytes;
  launch_range indices;
  std::int64_t element_size;

  [[nodiscard]] layout place_of(const launch_range& part) const {
    return layout_within(packed_over(indices, element_size), indices, part);
  }

  [[nodiscard]] parcel packed_copy(const launch_range& part) const {
    parcel made = parcel::of_size(part.size() * element_size);
    copy_elements(bytes, place_of(part), made.data(), packed_over(part, element_size));
    return made;
  }

  void unpack(const parcel& given, const launch_range& part) const {
    copy_elements(given.data(), packed_over(part, element_size), bytes, place_of(part));
  }

  void write(const launch_range& part, const region& to) const {
    const layout place = place_of(part);
    if (is_contiguous(place)) {
      submit_write(bytes + place.offset, to_bits(part.size()), to);
    } else {
      submit_write(packed_copy(part).data(), to_bits(part.size()), to);
    }
  }

  void read(const region& from, const launch_range& part) const {
    const layout place = place_of(part);
    if (is_contiguous(place)) return read_now(from, bytes + place.offset, to_bits(part.size()));
    const parcel between = parcel::of_size(part.size() * element_size);
    read_now(from, between.data(), to_bits(part.size()));
    unpack(between, part);
  }
};

/// Calls `visit(device, part)` for each device that has some of the indices, in order.
template <class Visit>
void for_each_part(const distributed& buffer, const launch_range& indices, const Visit& visit) {
  if (indices.size() == 0) return;
  std::size_t first = buffer.mesh->first();
  std::size_t last = buffer.mesh->end() - 1;
  if (buffer.is_sharded()) {
    first = buffer.holder_of(rows_of(indices, buffer.axis).begin);
    last = buffer.holder_of(rows_of(indices, buffer.axis).end - 1);
  }
  for (std::size_t device = first; device <= last; ++device) {
    const launch_range part = common_part(buffer.owned(device), indices);
    if (part.size() > 0) visit(device, part);
  }
}

/// One part travels at a time, so that no rank holds more than that besides.
inline void scatter_box(const distributed& to, const host_box& from, host_side root) {
  const mesh_state& mesh = *to.mesh;
  const bool has_elements = !root || *root == mesh.group.own();
  for_each_part(to, from.indices, [&](std::size_t member, const launch_range& part) {
    if (mesh.is_local(member) && has_elements) {
      from.write(part, to.part(member, part));
    } else if (mesh.is_local(member)) {
      const parcel bytes = received(*mesh.link, *root, part.size() * to.element_size);
      submit_write(bytes.data(), to_bits(part.size()), to.part(member, part));
    } else if (root && has_elements) {
      mesh.link->send(mesh.rank_of(member), from.packed_copy(part));
      mesh.link->finish();
    }
  });
}

inline void gather_box(const distributed& from, const host_box& to, int root) {
  const mesh_state& mesh = *from.mesh;
  const bool is_root = root == mesh.group.own();
  if (!from.is_sharded()) {
    if (is_root) to.read(from.part(mesh.first(), to.indices), to.indices);
    return;
  }
  for_each_part(from, to.indices, [&](std::size_t member, const launch_range& part) {
    const std::int64_t size = part.size() * from.element_size;
    if (mesh.is_local(member) && is_root) {
      to.read(from.part(member, part), part);
    } else if (mesh.is_local(member)) {
      const parcel bytes = parcel::of_size(size);
      read_now(from.part(member, part), bytes.data(), to_bits(part.size()));
      mesh.link->send(root, bytes);
      mesh.link->finish();
    } else if (is_root) {
      to.unpack(received(*mesh.link, mesh.rank_of(member), size), part);
    }
  });
}

inline void require_rank(const mesh_state& mesh, host_side root) {
  if (!root || (*root >= 0 && *root < mesh.group.size())) return;
  fail(errc::invalid_argument, {"this mesh has no rank ", *root,
                                " to be the root. Give one from 0 to ", mesh.group.size() - 1});
}

inline void require_host_size(const launch_range& indices, std::size_t count) {
  if (count == to_bits(indices.size())) return;
  fail(errc::invalid_argument,
       {"a copy between a mesh and the host has extent ", extent_text(packed_over(indices, 1)),
        ", but the host range has ", count, " elements. Give it ", indices.size()});
}

inline std::uint64_t signature_of(mesh_verb verb, const distributed& buffer,
                                  const launch_range& indices, host_side root) {
  return signature_of(verb, hash_of(indices, mixed(buffer.hash, to_bits(root.value_or(-1)))));
}

BERTH_DETAIL_ROOT
void write_to_mesh(mesh_state& mesh, const void* elements, std::size_t count, const distributed* to,
                   host_side root) {
  mesh.check([&] {
    require_on(mesh, to, "the destination of a write");
    require_rank(mesh, root);
    if (!root) require_host_size(to->whole, count);
  });
  mesh.perform([&] {
    // Nothing writes through this pointer.
    const host_box from{static_cast<std::byte*>(const_cast<void*>(elements)), to->whole,
                        to->element_size};
    const bool is_root = root == mesh.group.own();
    if (is_root) require_host_size(to->whole, count);
    if (!root || !mesh.link) return scatter_box(*to, from, std::nullopt);
    mesh.link->begin(signature_of(mesh_verb::scatter, *to, to->whole, root));
    if (to->is_sharded()) return scatter_box(*to, from, root);
    const parcel all = is_root ? from.packed_copy(to->whole)
                               : parcel::of_size(to->whole.size() * to->element_size);
    spread_from(*mesh.link, *root, all);
    scatter_box(*to, {all.data(), to->whole, to->element_size}, std::nullopt);
  });
}

/// Gives the indices that a read covers: `wanted`, or if that is null, all.
BERTH_DETAIL_ROOT
launch_range check_read(const mesh_state& mesh, const distributed* from, const launch_range* wanted,
                        host_side root) {
  return mesh.check([&] {
    require_on(mesh, from, "the source of a read");
    require_rank(mesh, root);
    mesh.devices[0]->line.refuse_if_recording();
    if (wanted == nullptr) return from->whole;
    // It throws if the box leaves the buffer.
    layout_within(packed_over(from->whole, 1), from->whole, *wanted);
    return *wanted;
  });
}

/// After `check_read`.
BERTH_DETAIL_ROOT
void read_from_mesh(mesh_state& mesh, const distributed& from, const launch_range& indices,
                    void* elements, host_side root) {
  mesh.perform([&] {
    const host_box to{static_cast<std::byte*>(elements), indices, from.element_size};
    if (!mesh.link || !from.is_sharded())
      return gather_box(from, to, root.value_or(mesh.group.own()));
    mesh.link->begin(signature_of(mesh_verb::gather, from, indices, root));
    if (root) return gather_box(from, to, *root);
    const parcel all = parcel::of_size(indices.size() * from.element_size);
    gather_box(from, {all.data(), indices, from.element_size}, 0);
    spread_from(*mesh.link, 0, all);
    to.unpack(all, indices);
  });
}

BERTH_DETAIL_ROOT
void fill_on_mesh(mesh_state& mesh, const distributed* to, const void* element) {
  mesh.check([&] { require_on(mesh, to, "the destination of a fill"); });
  mesh.perform([&] {
    for (const region& part : to->parts) {
      submit_fill(part, element);
    }
  });
}

}  // namespace berth::detail
