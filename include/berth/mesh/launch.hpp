// Submits a launch whose types are erased to each of a rank's devices, around its halo exchange.
#pragma once

#include <berth/mesh/checks.hpp>
#include <berth/mesh/shipment.hpp>
#include <berth/runtime/recording/recorder.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace berth::detail {

class mesh_launch {
public:
  /// Makes the checks.
  mesh_launch(mesh_state& mesh, const mesh_request& request)
      : mesh_(mesh),
        request_(request),
        kernel_(checked_kernel::find(mesh, request)),
        sharded_(kernel_.check(mesh, request)) {}

  /// Null if every device runs every item.
  [[nodiscard]] const distributed* sharded() const { return sharded_; }

  /// Calls `run(device, indices)` for each part of the range that this rank has: first for those
  /// that read no halo, which run while the halos travel, and then for the rest.
  template <class Run>
  void divide(const Run& run) const {
    if (request_.range.size() == 0) return;
    if (sharded_ == nullptr) {
      for (std::size_t device = mesh_.first(); device < mesh_.end(); ++device) {
        run(device, request_.range);
      }
      return;
    }
    const auto run_rows = [&](std::size_t member, row_span rows) {
      rows = rows.within(rows_of(request_.range, sharded_->axis));
      if (!rows.empty()) run(member, with_rows(request_.range, sharded_->axis, rows));
    };
    shipment halos{mesh_};
    const bool has_halos = send_halos(halos);
    if (has_halos && runs_here()) {
      run_between_polls(run_rows);
    } else {
      for (std::size_t device = mesh_.first(); device < mesh_.end(); ++device) {
        run_rows(device, interior_of(device));
      }
    }
    if (!has_halos) return;
    halos.arrive();
    for (std::size_t device = mesh_.first(); device < mesh_.end(); ++device) {
      const row_span interior = interior_of(device);
      run_rows(device, {sharded_->rows(device).begin, interior.begin});
      run_rows(device, {interior.end, sharded_->rows(device).end});
    }
  }

  /// In a reduction, each of `values` has the extent of `indices`, and takes one result.
  void submit(std::size_t device, const launch_range& indices,
              std::span<const region> values = {}) const {
    std::vector<any_argument> arguments;
    std::vector<std::int64_t> frame{sharded_ != nullptr ? sharded_->row_count() : 0};
    for (const mesh_argument& given : request_.arguments) {
      const distributed* const buffer = given.buffer;
      arguments.push_back(buffer != nullptr ? buffer->part(device).as_argument()
                                            : word(given.bits));
      if (buffer == nullptr || !buffer->is_sharded()) continue;
      frame.push_back(rows_of(buffer->stored(device), buffer->axis).begin);
      frame.push_back(buffer->is_periodic ? buffer->row_count() : 0);
    }
    for (std::size_t axis = 0; !values.empty() && axis < to_bits(indices.rank); ++axis) {
      frame.push_back(indices.origin[axis]);
    }
    for (const std::int64_t number : frame) {
      arguments.push_back(word(to_bits(number)));
    }
    for (const region& each : values) {
      arguments.push_back(each.as_argument());
    }

    device_state& where = mesh_.device(device);
    const std::vector<std::uint8_t> positions = load(where);
    for (const slot_patch& each : request_.patches) {
      recorder::current(*where.kin)->expect_slot(each.position, each.word, 1);
    }
    scope within = mesh_.within();
    within.waits_next = runs_here();
    submit_launch({*request_.kernel.on_shard, request_.name, indices, arguments, positions.data()},
                  within);
    if (within.waits_next) where.line.await(where.line.submitted());
  }

private:
  /// A launch that must wait for other ranks' halos anyway does the work of a lone host device on
  /// the calling thread. The queue's thread would only take turns with it on the rank's cores.
  [[nodiscard]] bool runs_here() const {
    device_state& device = *mesh_.devices[0];
    return mesh_.group.size() > 1 && mesh_.devices.size() == 1 && sharded_ != nullptr &&
           std::ranges::any_of(kernel_.reaches, &reach::has_halo) && device.info.is_host &&
           device.backend->own_queue == nullptr && device.runs_inline &&
           device.line.recorder(device.kin.get()) == nullptr;
  }

  /// MPI moves messages only while it is called, so until they are done the interior goes in parts.
  template <class RunRows>
  void run_between_polls(const RunRows& run_rows) const {
    constexpr std::int64_t items_between_polls = 1 << 17;
    const std::int64_t row_items =
        request_.range.size() / request_.range.extents[to_bits(sharded_->axis)];
    row_span rest = interior_of(mesh_.first()).within(rows_of(request_.range, sharded_->axis));
    // A part of the columns would be slower for each item than all of them.
    const std::int64_t rows = (std::max)(divide_up(items_between_polls, row_items),
                                         sharded_->axis == 0 ? 1 : (rest.end - rest.begin) / 8);
    for (; !rest.empty() && !mesh_.link->nudge(); rest.begin += rows) {
      run_rows(mesh_.first(), rest.within({rest.begin, rest.begin + rows}));
    }
    run_rows(mesh_.first(), rest);
  }

  static any_argument word(std::uint64_t bits) {
    return {nullptr, bits, {}, false, false, nullptr};
  }

  /// Returns whether the kernel reads any halo.
  bool send_halos(shipment& halos) const {
    const std::span<const mesh_argument> arguments = request_.arguments;
    std::uint64_t hash = 0;
    bool has_halos = false;
    for (std::size_t slot = 0; slot < arguments.size(); ++slot) {
      reach wanted;
      bool is_first = true;
      for (std::size_t same = 0; same < arguments.size(); ++same) {
        if (arguments[same].buffer != arguments[slot].buffer) continue;
        wanted.include(kernel_.reaches[same]);
        is_first &= same >= slot;
      }
      if (!is_first || !wanted.has_halo()) continue;
      hash = mixed(hash, add_halos(halos, *arguments[slot].buffer, wanted));
      has_halos = true;
    }
    if (has_halos) halos.send(signature_of(mesh_verb::halos, hash));
    return has_halos;
  }

  /// The device's rows that read no halo. If there are none, it is empty and lies among them.
  [[nodiscard]] row_span interior_of(std::size_t device) const {
    const row_span own = sharded_->rows(device);
    row_span interior = own;
    for (std::size_t slot = 0; slot < request_.arguments.size(); ++slot) {
      const reach& wanted = kernel_.reaches[slot];
      if (!wanted.has_halo()) continue;
      const row_span read = request_.arguments[slot].buffer->widened(device, 1, 1);
      interior = interior.within({read.begin < own.begin ? own.begin + wanted.before : own.begin,
                                  read.end > own.end ? own.end - wanted.after : own.end});
    }
    return interior.empty() ? row_span{own.end, own.end} : interior;
  }

  /// Gives the position of each argument. A buffer that is passed twice has a first row in the
  /// frame for each time, which would hide from the device that its indices are the same.
  [[nodiscard]] std::vector<std::uint8_t> load(device_state& device) const {
    loaded_kernel& loaded = trace_kernel(device, *request_.kernel.on_shard, request_.name);
    const locked lock{device.kernels.adding()};
    for (std::size_t slot = 0; slot < request_.arguments.size(); ++slot) {
      std::uint64_t& pattern = loaded.uses[slot].pattern;
      if (pattern != kernel_.uses[slot].pattern) pattern = kernel_.uses[slot].pattern;
    }
    std::vector<std::uint8_t> positions;
    for (const ir::parameter& parameter : loaded.built.kernel.parameters) {
      positions.push_back(static_cast<std::uint8_t>(parameter.position));
    }
    return positions;
  }

  mesh_state& mesh_;
  const mesh_request& request_;
  checked_kernel& kernel_;
  const distributed* sharded_;
};

BERTH_DETAIL_ROOT
void launch_on_mesh(mesh_state& mesh, const mesh_request& request) {
  const mesh_launch launch = mesh.check([&] { return mesh_launch{mesh, request}; });
  mesh.perform([&] {
    launch.divide(
        [&](std::size_t member, const launch_range& indices) { launch.submit(member, indices); });
  });
}

}  // namespace berth::detail
