// The checks of a launch on a mesh. They see only what every rank knows, so all ranks agree.
#pragma once

#include <berth/ir/bounds.hpp>
#include <berth/ir/describe.hpp>
#include <berth/mesh/reach.hpp>
#include <berth/mesh/tree.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail {

/// One result of a reduction.
struct mesh_result {
  const combiner* on_host;
  const kernel_code* blocks;  ///< Reduces the blocks of a view of values.
};

/// What the host compiler made of one signature for meshes. Its address names it.
struct mesh_kernel {
  void (*trace)(ir::function&);  ///< As one device would run it.
  const kernel_code* on_shard;
  std::span<const mesh_result> results;
};

/// An argument whose bits each replay takes from a word of its slots.
struct slot_patch {
  std::size_t position;
  std::size_t word;
};

struct mesh_request {
  const mesh_kernel& kernel;
  const char* name;
  launch_range range;
  std::span<const mesh_argument> arguments;
  std::span<const slot_patch> patches;
};

/// A kernel as one mesh knows it.
class checked_kernel final : public owned {
public:
  static checked_kernel& find(mesh_state& mesh, const mesh_request& request) {
    for (const owner<owned>& entry : mesh.kernels) {
      auto& known = static_cast<checked_kernel&>(*entry);
      if (known.code_ == &request.kernel && known.name_ == request.name) return known;
    }
    mesh.kernels.emplace_back(new checked_kernel{request});
    return static_cast<checked_kernel&>(*mesh.kernels.back());
  }

  /// Returns a sharded argument, or null if there is none.
  const distributed* check(const mesh_state& mesh, const mesh_request& request) {
    const distributed* const sharded = check_placement(mesh, request);
    check_writes(request, sharded != nullptr);
    if (request.range.size() == 0) return sharded;
    std::vector<std::uint64_t> facts{hash_of(request.range, 0)};
    for (std::size_t slot = 0; slot < request.arguments.size(); ++slot) {
      const mesh_argument& argument = request.arguments[slot];
      if (argument.buffer != nullptr) facts.push_back(argument.buffer->hash);
      if (plain_.parameters[slot].type <= scalar_type::uint64) facts.push_back(argument.bits);
    }
    if (facts == approved_) return sharded;
    approved_.clear();
    check_bounds(request);
    if (sharded != nullptr) check_reach(request, *sharded);
    approved_ = std::move(facts);
    return sharded;
  }

  list<parameter_usage> uses;

  /// For each argument, of the launch that was checked last.
  std::vector<reach> reaches;

private:
  explicit checked_kernel(const mesh_request& request)
      : code_(&request.kernel), name_(request.name) {
    plain_.name = name_;
    code_->trace(plain_);
    uses = usage_of(plain_);
    reaches.resize(request.arguments.size());
  }

  [[nodiscard]] std::string describe(const mesh_request& request, std::size_t slot) const {
    const distributed* const buffer = request.arguments[slot].buffer;
    return argument_text(plain_.parameters[slot].position,
                         buffer != nullptr ? buffer->parts[0].as_argument().label : nullptr);
  }

  [[noreturn]] BERTH_DETAIL_COLD void refuse(errc code, text_pieces reason) const {
    fail(code, {"kernel '", name_, "' on a mesh: ", text(reason)});
  }

  [[nodiscard]] const distributed* check_placement(const mesh_state& mesh,
                                                   const mesh_request& request) const {
    const distributed* found = nullptr;
    std::size_t first = 0;
    for (std::size_t slot = 0; slot < request.arguments.size(); ++slot) {
      const distributed* const buffer = request.arguments[slot].buffer;
      if (plain_.parameters[slot].rank == 0) continue;
      if (buffer == nullptr || buffer->mesh.get() != &mesh)
        require_on(mesh, buffer, text({"kernel '", name_, "': ", describe(request, slot)}));
      if (!buffer->is_sharded()) continue;
      if (found == nullptr) first = slot;
      if (found == nullptr) found = buffer;
      if (found->cut_hash == buffer->cut_hash) continue;
      std::size_t device = 0;
      while (found->rows(device).end == buffer->rows(device).end) {
        ++device;
      }
      refuse(errc::invalid_argument,
             {describe(request, first), " and ", describe(request, slot),
              " are not sharded alike: the rows of device ", device, " end at ",
              found->rows(device).end, " and at ", buffer->rows(device).end,
              ". Give them the same number of rows and weights, or copy one of them first"});
    }
    return found;
  }

  void check_writes(const mesh_request& request, bool is_divided) const {
    const std::span<const mesh_argument> arguments = request.arguments;
    for (std::size_t a = 0; a < arguments.size(); ++a) {
      if (!uses[a].is_written) continue;
      if (is_divided && !arguments[a].buffer->is_sharded() && !arguments[a].is_partial) {
        refuse(errc::invalid_argument,
               {describe(request, a),
                " is replicated, but each device would write only its own items' part. Shard it, "
                "or pass its partial() and call all_reduce"});
      }
      for (std::size_t b = 0; b < arguments.size(); ++b) {
        const std::uint64_t pattern = uses[b].pattern;
        if (a == b || arguments[a].buffer != arguments[b].buffer) continue;
        if (pattern == parameter_usage::unused) continue;
        if (pattern == uses[a].pattern && pattern != parameter_usage::several) continue;
        refuse(errc::invalid_argument,
               {describe(request, a), " is written and overlaps ", describe(request, b),
                ", which the kernel uses at other indices. The result would depend on the order "
                "of items: write to another buffer"});
      }
    }
  }

  /// As on one device, except that a periodic buffer has rows before its first and after its last.
  void check_bounds(const mesh_request& request) const {
    ir::function kernel = plain_;
    ir::value_id own_index[max_rank];
    std::fill_n(own_index, max_rank, -1);
    for (std::size_t id = 0; id < kernel.body.size(); ++id) {
      ir::instruction& step = kernel.body[id];
      if (step.code == ir::opcode::index) own_index[step.immediate] = static_cast<ir::value_id>(id);
      if (step.code != ir::opcode::load) continue;
      const distributed& buffer = *request.arguments[to_bits(step.parameter)].buffer;
      if (!buffer.is_periodic) continue;
      // With the item's own row in its place, the other axes are still checked.
      if (own_index[buffer.axis] >= 0) step.operand[buffer.axis] = own_index[buffer.axis];
    }
    std::vector<any_argument> whole(request.arguments.size());
    for (std::size_t slot = 0; slot < whole.size(); ++slot) {
      const mesh_argument& argument = request.arguments[slot];
      whole[slot].bits = argument.bits;
      if (argument.buffer != nullptr) whole[slot].view = packed_over(argument.buffer->whole, 1);
    }
    bounds_check bounds;
    bounds.prepare(kernel);
    const stray_index stray = bounds.find(kernel, request.range, whole.data());
    if (stray.access == nullptr) return;
    const std::size_t slot = to_bits(stray.access->parameter);
    refuse(errc::out_of_bounds,
           {describe(request, slot), " has extent ", extent_text(whole[slot].view),
            ", but the launch ", ir::has_effect(stray.access->code) ? "writes" : "reads", " index ",
            stray.index, " along axis ", stray.axis, ". ", bounds_advice});
  }

  void check_reach(const mesh_request& request, const distributed& sharded) {
    const row_span rows = rows_of(request.range, sharded.axis);
    if (rows.begin < 0 || rows.end > sharded.row_count()) {
      refuse(errc::out_of_bounds,
             {"its range goes from ", rows.begin, " to ", rows.end, " along axis ", sharded.axis,
              ", but the devices have the rows from 0 to ", sharded.row_count(),
              ". Launch over a smaller range"});
    }
    reach_finder finder{plain_, request.range, sharded.axis, request.arguments};
    if (!finder.stays_within(rows)) refuse_reach(request, finder);
    reaches = std::move(finder.reaches);
  }

  [[noreturn]] BERTH_DETAIL_COLD void refuse_reach(const mesh_request& request,
                                                   const reach_finder& finder) const {
    const overreach& stray = finder.stray;
    const std::size_t slot = to_bits(stray.access->parameter);
    const bool writes = ir::has_effect(stray.access->code);
    const bool is_known = stray.index.is_exact() && !finder.has_given_up();
    const std::string limit =
        writes ? "is sharded" : text({"has a halo of ", request.arguments[slot].buffer->halo});
    const std::string row = is_known ? text({"row ", static_cast<std::int64_t>(stray.index.least)})
                                     : "a row that cannot be shown to be close enough";
    refuse(errc::out_of_bounds,
           {describe(request, slot), " ", limit, ", but an item of row ", stray.row,
            writes ? " writes " : " reads ", row, ". ",
            writes     ? "An item can write only its own row"
            : is_known ? "Give the buffer a wider or periodic halo, or read a replicated copy"
                       : "Keep the index within the halo with berth::min and berth::max, or read "
                         "a replicated copy"});
  }

  const mesh_kernel* code_;
  const char* name_;
  ir::function plain_;
  std::vector<std::uint64_t> approved_;  ///< All that the last launch's bounds depended on.
};

}  // namespace berth::detail
