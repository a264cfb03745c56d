// Reductions on a mesh. A shard's items do not begin at a block of the tree, so the kernel leaves
// its values in memory, some rows at a time. The device reduces the whole blocks among them, and
// the host does the rest.
#pragma once

#include <berth/mesh/collector.hpp>
#include <berth/mesh/launch.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace berth::detail {

class mesh_reduction {
public:
  mesh_reduction(mesh_state& mesh, const mesh_request& request, const mesh_launch& launch)
      : mesh_(mesh), request_(request), launch_(launch), range_(request.range) {
    for (const mesh_result& each : request.kernel.results) {
      results.emplace_back(mesh, *each.on_host, range_.size());
    }
    const distributed* const sharded = launch.sharded();
    if (sharded != nullptr && sharded->axis != 0 && range_.size() > 0) {
      run_across(*sharded);
    } else {
      launch.divide([this](std::size_t member, const launch_range& rows) { run(member, rows); });
    }
    for (collector& each : results) {
      each.combine(sharded != nullptr);
    }
  }

  std::vector<collector> results;

private:
  // Values stay in a processor's cache. Other devices gain more from few launches.
  static constexpr std::int64_t host_items = 1 << 17;
  static constexpr std::int64_t device_items = 1 << 24;

  static region flat_slice(const region& all, std::int64_t begin, std::int64_t end) {
    layout flat = packed_layout(extent{all.view.size()}, to_bits(all.view.element_size));
    flat.offset = all.view.offset;
    return {all.memory, sliced(flat, 0, begin, end)};
  }

  [[nodiscard]] std::int64_t row_items() const { return range_.size() / range_.extents[0]; }

  void run(std::size_t device, const launch_range& indices) {
    device_state& where = mesh_.device(device);
    const std::int64_t most_rows =
        divide_up(where.info.is_host ? host_items : device_items, row_items());
    const row_span all = rows_of(indices, 0).moved(-range_.origin[0]);
    std::vector<region> room;
    for (const mesh_result& each : request_.kernel.results) {
      const extent items{(std::min)(most_rows, indices.extents[0]) * row_items()};
      room.push_back(make_region(where, packed_layout(items, to_bits(each.on_host->value_size))));
    }
    // Counted from the range's first row, the pieces often begin at blocks.
    for (std::int64_t row = all.begin / most_rows * most_rows; row < all.end; row += most_rows) {
      const row_span rows = all.within({row, row + most_rows});
      const launch_range piece = with_rows(indices, 0, rows.moved(range_.origin[0]));
      std::vector<region> values = room;
      for (region& each : values) {
        each.view = packed_over(piece, each.view.element_size);
      }
      launch_.submit(device, piece, values);
      if (launch_.sharded() == nullptr && device != mesh_.first()) continue;
      for (std::size_t result = 0; result < values.size(); ++result) {
        collect(result, values[result], rows.begin * row_items());
      }
    }
  }

  /// Along any other axis, neighbouring items lie on different devices. So their values are kept
  /// whole, and sharded anew along the first.
  void run_across(const distributed& sharded) {
    const int axis = sharded.axis;
    const row_span rows = rows_of(range_, axis);
    std::vector<std::int64_t> cuts = sharded.cuts;
    for (std::int64_t& cut : cuts) {
      cut = std::clamp(cut, rows.begin, rows.end) - rows.begin;
    }
    std::vector<shared<distributed>> kept;
    for (const mesh_result& each : request_.kernel.results) {
      kept.push_back(allocate_on(mesh_, packed_over(range_, each.on_host->value_size), axis, cuts));
    }
    launch_.divide([&](std::size_t member, const launch_range& indices) {
      // The kernel's views are contiguous, and a part of a shard's columns is not.
      std::vector<region> values;
      for (const shared<distributed>& each : kept) {
        values.push_back(
            make_region(mesh_.device(member), packed_over(indices, each->element_size)));
      }
      launch_.submit(member, indices, values);
      const row_span place = rows_of(indices, axis).moved(-rows.begin);
      for (std::size_t result = 0; result < kept.size(); ++result) {
        submit_copy(values[result],
                    kept[result]->part(member, with_rows(kept[result]->whole, axis, place)));
      }
    });
    for (std::size_t result = 0; result < kept.size(); ++result) {
      const shared<distributed> by_rows =
          allocate_on(mesh_, packed_over(range_, kept[result]->element_size), 0,
                      cuts_for({}, range_.extents[0], mesh_.size()));
      redistribute(mesh_, *kept[result], *by_rows);
      for (std::size_t device = mesh_.first(); device < mesh_.end(); ++device) {
        collect(result, by_rows->part(device), by_rows->rows(device).begin * row_items());
      }
    }
  }

  /// `values` are those of consecutive items, from `first` on.
  void collect(std::size_t result, const region& values, std::int64_t first) {
    const std::int64_t count = values.view.size();
    const std::int64_t head =
        (std::min)(count, divide_up(first, block_items) * block_items - first);
    const std::int64_t blocks = (count - head) / block_items;
    const std::int64_t tail = head + blocks * block_items;
    results[result].take_values(flat_slice(values, 0, head), first);
    results[result].take_values(flat_slice(values, tail, count), first + tail);
    if (blocks == 0) return;

    const mesh_result& how = request_.kernel.results[result];
    const region folded = make_region(
        *values.memory->device, packed_layout(extent{blocks}, to_bits(how.on_host->result_size)));
    any_argument arguments[] = {flat_slice(values, head, tail).as_argument(), folded.as_argument()};
    constexpr std::uint8_t positions[] = {1, 0};
    submit_launch({*how.blocks, "reduce", {1, {}, {tail - head}}, arguments, positions},
                  mesh_.within());
    results[result].take_blocks(folded, first + head);
  }

  mesh_state& mesh_;
  const mesh_request& request_;
  const mesh_launch& launch_;
  const launch_range& range_;
};

/// Waits, and leaves each result where `found` points.
BERTH_DETAIL_ROOT
void reduce_on_mesh(mesh_state& mesh, const mesh_request& request, void* const* found) {
  const mesh_launch launch = mesh.check([&] {
    mesh.devices[0]->line.refuse_if_recording();
    return mesh_launch{mesh, request};
  });
  mesh.perform([&] {
    const mesh_reduction all{mesh, request, launch};
    for (const collector& each : all.results) {
      each.read(*found++);
    }
  });
}

BERTH_DETAIL_ROOT
void reduce_into_mesh(mesh_state& mesh, const mesh_request& request,
                      const shared<distributed>* destinations) {
  const mesh_launch launch = mesh.check([&] {
    for (const shared<distributed>& each : std::span{destinations, request.kernel.results.size()}) {
      require_on(mesh, each.get(), "the destination of a reduction");
      if (each->whole.size() == 1) continue;
      fail(errc::invalid_argument,
           {"kernel '", request.name, "': the destination of a reduction has extent ",
            extent_text(packed_over(each->whole, 1)), ". Give it one element"});
    }
    return mesh_launch{mesh, request};
  });
  mesh.perform([&] {
    mesh_reduction all{mesh, request, launch};
    for (collector& each : all.results) {
      each.deliver(**destinations++);
    }
  });
}

/// Each device's copy counts as one block of the tree.
BERTH_DETAIL_ROOT
void all_reduce_on_mesh(mesh_state& mesh, const combiner& how, const distributed* copies) {
  mesh.check([&] { require_on(mesh, copies, "the buffer of all_reduce"); });
  if (copies->whole.size() == 0) return;
  mesh.perform([&] {
    const auto item_of = [](std::size_t member) {
      return static_cast<std::int64_t>(member) * block_items;
    };
    collector all{mesh, how, item_of(mesh.size()), copies->whole.size()};
    for (std::size_t device = mesh.first(); device < mesh.end(); ++device) {
      all.take_blocks(copies->part(device), item_of(device));
    }
    all.combine(true);
    all.deliver(*copies);
  });
}

}  // namespace berth::detail
