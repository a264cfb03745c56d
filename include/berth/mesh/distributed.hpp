// A mesh's buffer with no types: which device has which rows, and this rank's memory for them.
#pragma once

#include <berth/mesh/state.hpp>
#include <berth/runtime/buffer.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace berth {

/// How a buffer's rows, which are its indices along the sharded axis, are shared out.
struct sharding {
  /// One for each device of the mesh, on all ranks. With none, the shares are even.
  std::vector<double> weights{};

  /// How many rows before and after its own an item may read.
  std::int64_t halo = 0;

  /// Whether the last row comes before the first, and the first after the last.
  bool periodic = false;
};

namespace detail {

/// In place of an axis, for a buffer that every device has whole.
inline constexpr int no_axis = -1;

struct row_span {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] bool empty() const { return begin >= end; }
  [[nodiscard]] row_span moved(std::int64_t rows) const { return {begin + rows, end + rows}; }

  [[nodiscard]] row_span within(row_span other) const {
    return {(std::max)(begin, other.begin), (std::min)(end, other.end)};
  }
};

inline row_span rows_of(const launch_range& indices, int axis) {
  const std::int64_t first = indices.origin[to_bits(axis)];
  return {first, first + indices.extents[to_bits(axis)]};
}

inline launch_range with_rows(launch_range indices, int axis, row_span rows) {
  indices.origin[to_bits(axis)] = rows.begin;
  indices.extents[to_bits(axis)] = rows.empty() ? 0 : rows.end - rows.begin;
  return indices;
}

inline launch_range common_part(launch_range a, const launch_range& b) {
  for (int axis = 0; axis < a.rank; ++axis) {
    a = with_rows(a, axis, rows_of(a, axis).within(rows_of(b, axis)));
  }
  return a;
}

inline layout packed_over(const launch_range& indices, std::int64_t element_size) {
  return packed({indices.rank, element_size, 0, indices.extents, {}});
}

/// The layout of `part`, where `all` has that of the indices `whole`.
inline layout layout_within(layout all, const launch_range& whole, const launch_range& part) {
  for (int axis = 0; axis < part.rank; ++axis) {
    const row_span rows = rows_of(part, axis).moved(-rows_of(whole, axis).begin);
    all = sliced(all, to_bits(axis), rows.begin, rows.end);
  }
  return all;
}

inline std::uint64_t hash_of(const launch_range& indices, std::uint64_t hash) {
  for (int axis = 0; axis < indices.rank; ++axis) {
    const row_span rows = rows_of(indices, axis);
    hash = mixed(mixed(hash, to_bits(rows.begin)), to_bits(rows.end));
  }
  return hash;
}

struct distributed final : counted {
  [[nodiscard]] bool is_sharded() const { return axis != no_axis; }
  [[nodiscard]] std::int64_t row_count() const { return cuts.back(); }
  [[nodiscard]] row_span rows(std::size_t device) const { return {cuts[device], cuts[device + 1]}; }

  [[nodiscard]] launch_range owned(std::size_t device) const {
    return is_sharded() ? with_rows(whole, axis, rows(device)) : whole;
  }

  /// A device's rows and that many on either side, as far as they exist.
  [[nodiscard]] row_span widened(std::size_t device, std::int64_t before,
                                 std::int64_t after) const {
    const row_span own = rows(device);
    if (own.empty()) return own;
    const row_span wide{own.begin - before, own.end + after};
    return is_periodic ? wide : wide.within({0, row_count()});
  }

  [[nodiscard]] launch_range stored(std::size_t device) const {
    return is_sharded() ? with_rows(whole, axis, widened(device, halo, halo)) : whole;
  }

  /// The device that has a row.
  [[nodiscard]] std::size_t holder_of(std::int64_t row) const {
    return to_bits(std::upper_bound(cuts.begin(), cuts.end(), row) - cuts.begin() - 1);
  }

  [[nodiscard]] const region& part(std::size_t device) const {
    return parts[device - mesh->first()];
  }

  /// Some of what a local device stores, by global indices.
  [[nodiscard]] region part(std::size_t device, const launch_range& indices) const {
    return {part(device).memory, layout_within(part(device).view, stored(device), indices)};
  }

  shared<mesh_state> mesh;
  launch_range whole{};
  std::int64_t element_size = 0;

  int axis = no_axis;
  std::vector<std::int64_t> cuts;  ///< Where each device's rows begin, and then where all end.
  std::int64_t halo = 0;
  bool is_periodic = false;

  std::uint64_t cut_hash = 0;  ///< Equal for like shardings.
  std::uint64_t hash = 0;      ///< Of all the above but the mesh.

  std::vector<region> parts;  ///< One for each local device.
};

inline void check_sharding(const sharding& how, std::int64_t rows, std::size_t devices) {
  constexpr std::int64_t most_rows = std::int64_t{1} << 60;
  if (rows > most_rows || how.halo < 0 || how.halo > (how.periodic ? rows : most_rows)) {
    fail(errc::invalid_argument,
         {"a buffer of ", rows, " rows cannot have a halo of ", how.halo,
          ". Both are from 0 to 2^60, and a periodic halo has no more rows than its buffer"});
  }
  if (how.weights.empty()) return;
  if (how.weights.size() != devices) {
    fail(errc::invalid_argument, {"a sharding has ", how.weights.size(), " weights, but the mesh ",
                                  devices, " devices. Give one for each, on all ranks"});
  }
  double total = 0;
  bool has_negative = false;
  for (const double weight : how.weights) {
    total += weight;
    has_negative |= weight < 0;
  }
  if (has_negative || !(total > 0 && total < std::numeric_limits<double>::infinity())) {
    fail(errc::invalid_argument,
         {"a sharding's weights must be finite and not negative, and one must be above 0"});
  }
}

inline std::vector<std::int64_t> cuts_for(const std::vector<double>& weights, std::int64_t rows,
                                          std::size_t devices) {
  double total = 0;
  for (const double weight : weights) {
    total += weight;
  }
  const auto count = static_cast<std::int64_t>(devices);
  std::vector<std::int64_t> cuts;
  double before = 0;
  for (std::int64_t device = 0; device < count; ++device) {
    if (weights.empty()) {
      cuts.push_back(rows / count * device + rows % count * device / count);
      continue;
    }
    const double nearest = compute<unary::rint>(before / total * static_cast<double>(rows));
    cuts.push_back((std::min)(static_cast<std::int64_t>(nearest), rows));
    before += weights[to_bits(device)];
  }
  cuts.push_back(rows);
  return cuts;
}

/// With unspecified elements.
inline shared<distributed> allocate_on(mesh_state& mesh, const layout& shape, int axis,
                                       std::vector<std::int64_t> cuts, const sharding& how = {}) {
  shared<distributed> made{new distributed};
  made->mesh = shared<mesh_state>{&mesh};
  made->whole = {shape.rank, {}, shape.extents};
  made->element_size = shape.element_size;
  made->axis = axis;
  made->cuts = std::move(cuts);
  made->halo = how.halo;
  made->is_periodic = how.periodic;
  for (const std::int64_t cut : made->cuts) {
    made->cut_hash = mixed(made->cut_hash, to_bits(cut));
  }
  made->hash = hash_of(made->whole, made->cut_hash);
  for (const std::int64_t fact : {shape.element_size, std::int64_t{axis}, how.halo}) {
    made->hash = mixed(made->hash, to_bits(fact) * 2 + to_bits(how.periodic));
  }
  for (std::size_t device = mesh.first(); device < mesh.end(); ++device) {
    made->parts.push_back(
        make_region(mesh.device(device), packed_over(made->stored(device), shape.element_size)));
  }
  return made;
}

BERTH_DETAIL_ROOT
shared<distributed> make_distributed(mesh_state& mesh, const layout& shape, int axis,
                                     const sharding& how, bool is_zeroed) {
  std::vector<std::int64_t> cuts;
  if (axis != no_axis) {
    const std::int64_t rows = shape.extents[to_bits(axis)];
    mesh.check([&] { check_sharding(how, rows, mesh.size()); });
    cuts = cuts_for(how.weights, rows, mesh.size());
  }
  return mesh.perform([&] {
    shared<distributed> made = allocate_on(mesh, shape, axis, std::move(cuts), how);
    for (const region& part : made->parts) {
      if (is_zeroed) submit_zeros(part);
    }
    return made;
  });
}

/// `what` names the buffer in the error.
inline void require_on(const mesh_state& mesh, const distributed* buffer, std::string_view what) {
  if (buffer == nullptr) {
    fail(errc::invalid_argument, {what,
                                  " is on no mesh, since it was default-constructed or "
                                  "moved from. Make it with a mesh"});
  }
  if (buffer->mesh.get() == &mesh) return;
  fail(errc::invalid_argument,
       {what, " belongs to another mesh. Use that mesh, or read and write through the host"});
}

}  // namespace detail
}  // namespace berth
