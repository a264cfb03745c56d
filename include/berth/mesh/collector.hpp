// Brings the devices' parts of one reduction to the host, and its result back to each device.
#pragma once

#include <berth/mesh/distributed.hpp>
#include <berth/mesh/rounds.hpp>
#include <berth/mesh/tree.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail {

class collector {
public:
  /// `width` reductions run side by side.
  collector(mesh_state& mesh, const combiner& how, std::int64_t items, std::int64_t width = 1)
      : mesh_(&mesh), work_(new pending{{&how, items, width, {}}}) {}

  /// The values of consecutive items within one block.
  void take_values(const region& values, std::int64_t first_item) {
    take(values, {first_item, values.view.size(), false, {}});
  }

  /// The results of consecutive blocks. An index in one counts from `first_item`.
  void take_blocks(const region& results, std::int64_t first_item) {
    take(results, {first_item, results.view.size() / work_->given.width, true, {}});
  }

  /// Joins what this rank has taken and, if it `spans_ranks`, what the others have. Only then does
  /// it wait.
  void combine(bool spans_ranks) {
    const auto step = [work = work_, spans_ranks](mesh_state& mesh, const region&) {
      const shared<pending> now{new pending{work->given}};
      for (piece& each : work->given.pieces) {
        each.copy = {};
      }
      now->result.elements = staging::make(now->result_size());
      if (mesh.link && spans_ranks) {
        combine_over_ranks(*mesh.link, *now);
      } else {
        now->result.taken = combine_in_queue(*mesh.devices[0], now);
      }
      work->result = now->result;
    };
    mesh_->in_order(*mesh_->devices[0], step);
  }

  void deliver(const distributed& destination) {
    const auto step = [work = work_](mesh_state&, const region& to) {
      end_staged(work->result, to);
    };
    for (const region& part : destination.parts) {
      mesh_->in_order(*part.memory->device, step, part, true);
    }
  }

  /// Waits.
  void read(void* result) const {
    event{work_->result.taken}.wait();
    std::memcpy(result, work_->result.elements->bytes, to_bits(work_->result_size()));
  }

private:
  struct piece {
    std::int64_t first_item;
    std::int64_t count;
    bool has_blocks;
    staged_copy copy;
  };

  struct inputs {
    const combiner* how;
    std::int64_t items;
    std::int64_t width;
    std::vector<piece> pieces;
  };

  /// It owns only host memory, so a task may hold it.
  struct pending final : counted {
    explicit pending(inputs all) : given(std::move(all)) {}

    [[nodiscard]] std::int64_t result_size() const { return given.how->result_size * given.width; }

    inputs given;
    staged_copy result;
  };

  void take(const region& elements, piece described) {
    if (elements.view.size() == 0) return;
    std::vector<piece>& pieces = work_->given.pieces;
    const auto step = [work = work_, at = pieces.size()](mesh_state&, const region& from) {
      work->given.pieces[at].copy = begin_staged(from);
    };
    pieces.push_back(std::move(described));
    mesh_->in_order(*elements.memory->device, step, elements);
  }

  static tree_part own_part(const pending& work) {
    const inputs& given = work.given;
    // A device runs its interior before the rows ahead of it.
    std::vector<std::pair<std::int64_t, const piece*>> ordered;
    for (const piece& each : given.pieces) {
      ordered.emplace_back(each.first_item, &each);
    }
    std::sort(ordered.begin(), ordered.end());
    tree_part tree{*given.how, given.items, given.width};
    for (const auto& [first, each] : ordered) {
      char* bytes = reinterpret_cast<char*>(each->copy.elements->bytes);
      if (!each->has_blocks) tree.add_values(first, each->count, bytes);
      for (std::int64_t block = 0; each->has_blocks && block < each->count; ++block) {
        if (keeps_index(given.how->op)) move_index(bytes + located_index_offset, first);
        tree.add_node(first / block_items + block, 1, bytes);
        bytes += work.result_size();
      }
    }
    return tree;
  }

  static void move_index(char* at, std::int64_t items) {
    std::int64_t index = 0;
    std::memcpy(&index, at, sizeof index);
    index += items;
    std::memcpy(at, &index, sizeof index);
  }

  static void combine_over_ranks(rank_link& link, const pending& work) {
    const inputs& given = work.given;
    std::uint64_t hash = mixed(to_bits(given.items), to_bits(given.width) << 32);
    hash = mixed(hash, static_cast<std::uint64_t>(given.how->op));
    link.begin(
        signature_of(mesh_verb::reduce, mixed(hash, static_cast<std::uint64_t>(given.how->type))));
    for (const piece& each : given.pieces) {
      event{each.copy.taken}.wait();
    }
    tree_part tree = own_part(work);
    merge_to_first(link, tree);
    if (link.rank() == 0) tree.finish(work.result.elements->bytes);
    spread_from(link, 0, parcel::in(work.result.elements, work.result_size()));
  }

  static milestone combine_in_queue(device_state& device, const shared<pending>& work) {
    for (const piece& each : work->given.pieces) {
      if (each.copy.taken.line != &device.line) mark(device, each.copy.taken, on_failure::fail);
    }
    task joining;
    joining.device = &device;
    joining.is_blocking = true;
    joining.batch = shared<counted>{work.get()};
    joining.run = [](const task& self, ticket) {
      const auto& ready = static_cast<const pending&>(*self.batch);
      try {
        own_part(ready).finish(ready.result.elements->bytes);
      } catch (...) {
        rethrow_at({"a reduction on a mesh: "});
      }
    };
    return submit(joining, device.info.is_host ? urgency::short_work : urgency::queued);
  }

  mesh_state* mesh_;
  shared<pending> work_;
};

}  // namespace berth::detail
