// A mesh's buffers in .npy files. Rank 0 has the file, and one small piece of the array at a time.
#pragma once

#include <berth/io/npy.hpp>
#include <berth/mesh.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berth {
namespace detail {

/// Gives every rank what `work` gives on rank 0. If that throws, all do, and the mesh stays usable.
template <class Work>
std::string from_first_rank(const mesh_state& mesh, const Work& work) {
  const std::string answer = mesh.perform([&] {
    std::string own;
    try {
      if (mesh.group.own() == 0) own = std::string(sizeof(errc), '\0') + work();
    } catch (...) {
      const error cause = current_error({});
      append_bytes(own, cause.code());
      own += cause.what();
    }
    if (!mesh.link) return own;
    mesh.link->begin(signature_of(mesh_verb::file));
    return joined_over_ranks(*mesh.link, own);
  });
  std::string_view rest = answer;
  const auto code = take_bytes<errc>(rest);
  if (code != errc{}) mesh.check([&] { fail(code, {rest}); });
  return std::string{rest};
}

/// Calls `visit(piece, bytes)` for boxes that follow each other in row-major order.
template <class Visit>
void for_each_piece(const distributed& buffer, const Visit& visit) {
  constexpr std::int64_t most_bytes = 256 << 10;
  const mesh_state& mesh = *buffer.mesh;
  if (mesh.link) mesh.link->begin(signature_of(mesh_verb::file, buffer.hash));
  if (buffer.whole.size() == 0) return;
  const layout all = packed_over(buffer.whole, buffer.element_size);
  std::size_t axis = 0;
  while (axis + 1 < to_bits(all.rank) && all.strides[axis] * all.element_size > most_bytes) {
    ++axis;
  }
  const std::int64_t most_rows = divide_up(most_bytes, all.strides[axis] * all.element_size);
  const parcel room = parcel::of_size(most_rows * all.strides[axis] * all.element_size);
  for (std::int64_t done = 0; done < all.size();) {
    launch_range piece{all.rank, buffer.whole.indices_of(done), all.extents};
    std::fill_n(piece.extents.begin(), axis, 1);
    piece.extents[axis] = (std::min)(most_rows, all.extents[axis] - piece.origin[axis]);
    visit(host_box{room.data(), piece, all.element_size}, to_bits(piece.size() * all.element_size));
    done += piece.size();
  }
}

inline std::span<const std::int64_t> shape_of(const distributed& buffer) {
  return {buffer.whole.extents.data(), to_bits(buffer.whole.rank)};
}

BERTH_DETAIL_ROOT
void write_mesh_npy(mesh_state& mesh, const std::string& path, scalar_type type,
                    const distributed* from) {
  check_read(mesh, from, nullptr, 0);
  std::optional<output_file> file;
  from_first_rank(mesh, [&] {
    if (npy_descr(type).empty()) {
      fail(errc::invalid_argument, {"cannot write '", path, "': .npy has no type for ",
                                    name_of(type), ". Convert it to float"});
    }
    file.emplace(path).write(npy_header_bytes(npy_descr(type), shape_of(*from)));
    return "";
  });
  std::exception_ptr refusal;
  mesh.perform([&] {
    for_each_piece(*from, [&](const host_box& piece, std::size_t bytes) {
      gather_box(*from, piece, 0);
      try {
        if (file && !refusal) file->write(piece.bytes, bytes);
      } catch (const error&) {
        // The other ranks go on sending, and all hear of a full disk at the end.
        refusal = std::current_exception();
      }
    });
  });
  from_first_rank(mesh, [&] {
    if (refusal) std::rethrow_exception(refusal);
    file->commit();
    return "";
  });
}

inline npy_header begin_npy(file_reader& reader) {
  if (!starts_as_npy(reader)) refuse_foreign(reader, "a .npy file");
  npy_header header = read_npy_header(reader);
  require_npy_elements(reader, header);
  return header;
}

BERTH_DETAIL_ROOT
std::vector<std::int64_t> mesh_npy_shape(const mesh_state& mesh, const std::string& path) {
  const std::string sizes = from_first_rank(mesh, [&] {
    file_reader reader{path};
    std::string bytes;
    for (const std::int64_t size : begin_npy(reader).shape) {
      append_bytes(bytes, size);
    }
    return bytes;
  });
  std::vector<std::int64_t> shape;
  for (std::string_view rest = sizes; !rest.empty();) {
    shape.push_back(take_bytes<std::int64_t>(rest));
  }
  return shape;
}

BERTH_DETAIL_ROOT
void read_mesh_npy(mesh_state& mesh, const std::string& path, scalar_type type,
                   const distributed* to) {
  mesh.check([&] {
    require_on(mesh, to, "the destination of read_npy");
    mesh.devices[0]->line.refuse_if_recording();
  });
  std::optional<file_reader> reader;
  npy_header header;
  from_first_rank(mesh, [&] {
    header = begin_npy(reader.emplace(path));
    if (header.type.scalar != type || !std::ranges::equal(header.shape, shape_of(*to))) {
      reader->refuse({"holds ", name_of(header.type.scalar), " of shape ", shape_text(header.shape),
                      ", but the buffer ", name_of(type), " of shape ", shape_text(shape_of(*to)),
                      ". Make a buffer that fits it, or convert it"});
    }
    if (header.fortran_order && header.shape.size() > 1)
      reader->refuse({"is in Fortran order. Save numpy.ascontiguousarray of it"});
    return "";
  });
  mesh.perform([&] {
    for_each_piece(*to, [&](const host_box& piece, std::size_t bytes) {
      if (reader) read_npy_elements(*reader, header.type, {piece.bytes, bytes});
      if (to->is_sharded() || !mesh.link) {
        scatter_box(*to, piece, 0);
      } else {
        const parcel all = parcel_of(piece.bytes, bytes);
        spread_from(*mesh.link, 0, all);
        scatter_box(*to, {all.data(), piece.indices, piece.element_size}, std::nullopt);
      }
      // Otherwise a busy queue would be left holding a copy of every piece.
      insider::make<mesh_event>(mesh).wait();
    });
  });
}

}  // namespace detail

namespace io {

/// Writes the bytes that numpy.save would, for any devices and ranks. The file appears whole or not
/// at all, and no rank returns before it has.
template <Affinity A, MeshBuffer Source>
  requires Scalar<typename Source::value_type>
void write_npy(const mesh<A>& devices, const std::string& path, const Source& source) {
  detail::write_mesh_npy(detail::mesh_access::state_of(devices), path,
                         scalar_type_of<detail::canonical_t<typename Source::value_type>>,
                         mesh_operand_of(source).whole.get());
}

/// Throws what `write_npy` would, short of a full disk, and leaves no file. Call it before a long
/// run.
template <Affinity A>
void check_npy_output(const mesh<A>& devices, const std::string& path) {
  detail::from_first_rank(detail::mesh_access::state_of(devices), [&] {
    detail::check_writable(path);
    return "";
  });
}

/// The shape of the array in rank 0's file, on every rank.
template <Affinity A>
[[nodiscard]] std::vector<std::int64_t> npy_shape(const mesh<A>& devices, const std::string& path) {
  return detail::mesh_npy_shape(detail::mesh_access::state_of(devices), path);
}

/// The file must have the buffer's element type and extent. Waits.
template <Affinity A, MeshBuffer Destination>
  requires Scalar<typename Destination::value_type>
void read_npy(const mesh<A>& devices, const std::string& path, Destination& destination) {
  detail::require_writable<typename detail::operand_for<Destination>::element_type>();
  detail::read_mesh_npy(detail::mesh_access::state_of(devices), path,
                        scalar_type_of<detail::canonical_t<typename Destination::value_type>>,
                        mesh_operand_of(destination).whole.get());
}

}  // namespace io
}  // namespace berth
