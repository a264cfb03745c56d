// Launches that can run as one, and the fused launch that takes their place.
#pragma once

#include <berth/ir/fuse.hpp>
#include <berth/runtime/loading.hpp>
#include <berth/runtime/recording/step.hpp>
#include <berth/runtime/recording/tiles.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace berth::detail {

inline element_use element_use_of(const step& launch, std::size_t slot) {
  return element_use_of(launch.kernel->built.kernel, slot);
}

/// Launches on one device, over one range, in which no item needs another item's result.
class launch_group {
public:
  /// What the recording knows of a temporary that only these launches use.
  struct lifetime {
    bool is_private = false;
    std::uint64_t initial_bits = 0;
  };

  static bool can_fuse(const step& launch) {
    if (launch.what != step::sort::launch) return false;
    // A compiled module's kernel is fused already, and there may be no compiler to do more.
    if (launch.kernel->code->trace == nullptr) return false;
    // Its range counts groups, and its arguments are used by other items in other phases.
    if (launch.kernel->built.kernel.has_groups()) return false;
    const driver& backend = *launch.device->backend;
    // The reference is there to run each kernel as it was written. Small native work is in the
    // cache anyway.
    if (backend.takes_checked || (backend.takes_native && launch.range.size() <= least_tiled))
      return false;
    // Tiles run in lanes, and would lose what such a kernel gains one item at a time.
    if (launch.kernel->built.native.run_singly != nullptr &&
        has_instruction(launch.kernel->built.kernel, ir::opcode::atomic))
      return false;
    return !has_instruction(launch.kernel->built.kernel, ir::opcode::print) &&
           words_of(launch) <= most_words(launch);
  }

  [[nodiscard]] const list<step>& members() const { return members_; }

  [[nodiscard]] bool accepts(const step& launch) const {
    if (members_.empty()) return true;
    const step& first = members_[0];
    if (launch.range.rank != first.range.rank || launch.range.origin != first.range.origin ||
        launch.range.extents != first.range.extents ||
        launch.kernel->built.kernel.fast_math != first.kernel->built.kernel.fast_math) {
      return false;
    }
    if (words_ + words_of(launch) > most_words(launch) ||
        instructions_ + size_of(launch) > most_instructions)
      return false;
    return !meets(launch, true);
  }

  /// Whether the step must follow the members. If `fused`, only if it must follow them as a whole.
  [[nodiscard]] bool meets(const step& later, bool fused = false) const {
    for (const step& member : members_) {
      for (std::size_t a = 0; a < member.arguments.size(); ++a) {
        for (std::size_t b = 0; member.uses(a) && b < later.arguments.size(); ++b) {
          if (!later.uses(b) || (!member.writes(a) && !later.writes(b))) continue;
          if (!overlap(member.arguments[a], later.arguments[b])) continue;
          const bool is_item_by_item =
              fused && same_elements(in_space(member.arguments[a]), in_space(later.arguments[b])) &&
              element_use_of(member, a).is_own_element && element_use_of(later, b).is_own_element;
          if (!is_item_by_item) return true;
        }
      }
    }
    return false;
  }

  void add(step launch) {
    words_ += words_of(launch);
    instructions_ += size_of(launch);
    members_.push_back(std::move(launch));
  }

  void clear() { *this = {}; }

  /// `lifetime_of(view, members that use it)` is asked about each temporary that could stay out of
  /// memory, and `keep_private(view)` is told of each that does.
  template <class Ask, class Tell>
  step fused(const Ask& lifetime_of, const Tell& keep_private) const {
    layout_plan plan = merge_arguments();
    const bool has_tiles = members_[0].device->backend->takes_native;
    owner<tile_program> program{has_tiles ? new tile_program : nullptr};
    if (has_tiles && reduces()) program->tile = block_items;
    for (std::size_t slot = 0; slot < plan.views.size(); ++slot) {
      any_argument& argument = plan.launch.arguments[slot];
      const merged_view& view = plan.views[slot];
      if (view.users == 0 || !view.is_own_element ||
          !follows_range(argument.view, plan.launch.range))
        continue;
      const lifetime life =
          view.is_alone && view.is_plain ? lifetime_of(argument, view.users) : lifetime{};
      if (!life.is_private || (has_tiles && !give_room(*program, plan, slot, life))) {
        if (has_tiles && !stream_result(*program, plan, slot)) program->streams.push_back(slot);
        continue;
      }
      keep_private(argument);
      plan.parameters[slot].is_private = true;
      plan.parameters[slot].initial_bits = life.initial_bits;
      argument.memory = nullptr;
    }
    loaded_kernel& kernel = load(plan, std::move(program));
    plan.launch.kernel = &kernel;
    if (has_tiles)
      plan.launch.arguments[0].bits = reinterpret_cast<std::uintptr_t>(kernel.program.get());
    for (std::size_t slot = 0; slot < kernel.uses.size(); ++slot) {
      plan.launch.arguments[slot].is_read = kernel.uses[slot].is_read;
      plan.launch.arguments[slot].is_written = kernel.uses[slot].is_written;
    }
    return std::move(plan.launch);
  }

private:
  static constexpr std::int64_t least_tiled = 2048;
  static constexpr std::size_t most_instructions = 20'000;

  /// OpenCL promises 128 words of arguments, and the range takes some.
  static std::size_t most_words(const step& launch) {
    return launch.device->backend->takes_native ? tile_program::most_words : 96;
  }

  static constexpr kernel_code fused_code{};

  struct merged_view {
    std::size_t users = 0;
    std::size_t first_user = 0;
    std::size_t last_user = 0;
    bool is_own_element = true;
    bool is_overwritten = false;
    bool is_alone = true;  ///< No other argument is in the same memory.
    bool is_plain = true;  ///< Its elements are no structs.
  };

  struct layout_plan {
    step launch;
    list<fused_parameter> parameters;
    list<merged_view> views;
    list<fused_member> members;
  };

  static std::size_t size_of(const step& launch) { return launch.kernel->built.kernel.body.size(); }

  /// Generated code takes a view's memory and offset apart, which is one word more for each.
  static std::size_t words_of(const step& launch) {
    const std::size_t count = launch.arguments.size();
    const std::size_t words = first_word_of(launch.kernel->built.kernel, count);
    return launch.device->backend->takes_native
               ? words
               : words + count - 2 * static_cast<std::size_t>(launch.range.rank);
  }

  [[nodiscard]] bool reduces() const {
    for (const step& member : members_) {
      if (has_instruction(member.kernel->built.kernel, ir::opcode::yield)) return true;
    }
    return false;
  }

  /// The fused argument for one of a member's: an equal view that is there already, or a new one.
  static std::size_t merge(layout_plan& plan, const any_argument& argument,
                           const ir::parameter& parameter) {
    const std::size_t count = plan.parameters.size();
    bool is_alone = true;
    for (std::size_t slot = 0; argument.memory != nullptr && slot < count; ++slot) {
      const any_argument& known = plan.launch.arguments[slot];
      const ir::parameter& described = plan.parameters[slot].description;
      if (known.memory != argument.memory) continue;
      if (same_elements(known.view, argument.view) && described.type == parameter.type &&
          described.is_strided == parameter.is_strided) {
        return slot;
      }
      plan.views[slot].is_alone = is_alone = false;
    }
    plan.launch.arguments.push_back(argument);
    plan.parameters.push_back({parameter});
    plan.views.push_back({});
    plan.views.back().is_alone = is_alone;
    plan.views.back().is_plain =
        parameter.element_size == static_cast<std::int64_t>(berth::size_of(parameter.type));
    return count;
  }

  [[nodiscard]] layout_plan merge_arguments() const {
    layout_plan plan;
    plan.launch.device = members_[0].device;
    plan.launch.range = members_[0].range;
    if (plan.launch.device->backend->takes_native) merge(plan, {}, {0, scalar_type::uint64, 8});
    for (std::size_t at = 0; at < members_.size(); ++at) {
      const step& member = members_[at];
      fused_member placed{&member.kernel->built.kernel, {}};
      for (std::size_t own = 0; own < member.arguments.size(); ++own) {
        const std::size_t slot = merge(plan, member.arguments[own], placed.kernel->parameters[own]);
        placed.slots.push_back(static_cast<int>(slot));
        if (member.uses(own)) note_use(plan.views[slot], at, element_use_of(member, own));
      }
      for (const patch& each : member.patches) {
        plan.launch.patches.push_back(
            {static_cast<std::size_t>(placed.slots[each.argument]), each.word});
      }
      plan.members.push_back(std::move(placed));
    }
    return plan;
  }

  static void note_use(merged_view& view, std::size_t member, element_use use) {
    view.is_own_element &= use.is_own_element;
    if (view.users == 0) {
      view.first_user = member;
      view.is_overwritten = use.is_overwritten;
    } else if (view.first_user == member) {
      view.is_overwritten &= use.is_overwritten;
    }
    if (view.users == 0 || view.last_user != member) ++view.users;
    view.last_user = member;
  }

  /// Returns false if the scratch is full.
  static bool give_room(tile_program& program, const layout_plan& plan, std::size_t slot,
                        lifetime life) {
    const merged_view& view = plan.views[slot];
    const std::int64_t size = plan.launch.arguments[slot].view.element_size;
    std::int64_t room = 0;
    for (bool is_taken = true; is_taken;) {
      is_taken = false;
      for (const tile_program::temporary& other : program.temporaries) {
        const merged_view& rival = plan.views[other.slot];
        const std::int64_t end = other.room + plan.launch.arguments[other.slot].view.element_size;
        if (rival.last_user < view.first_user || view.last_user < rival.first_user) continue;
        if (room >= end || room + size <= other.room) continue;
        room = end;
        is_taken = true;
      }
    }
    if ((room + size) * program.tile > tile_program::scratch_bytes) return false;
    program.temporaries.push_back(
        {slot, room, view.first_user, !view.is_overwritten, life.initial_bits});
    // They are filled in the order of their first use.
    tile_program::temporary* const all = program.temporaries.data();
    for (std::size_t at = program.temporaries.size() - 1;
         at > 0 && all[at - 1].first_member > all[at].first_member; --at) {
      std::swap(all[at - 1], all[at]);
    }
    return true;
  }

  /// A large view that is written whole is made in the scratch, and its old bytes are never
  /// fetched.
  static bool stream_result(tile_program& program, layout_plan& plan, std::size_t slot) {
    merged_view& view = plan.views[slot];
    const any_argument& argument = plan.launch.arguments[slot];
    const bool is_large =
        plan.launch.range.size() * argument.view.element_size >= tile_program::streamed_bytes;
    // Borrowed memory may be another argument's too, under another name.
    if (!is_large || !view.is_overwritten || !view.is_alone || argument.memory->borrowed != nullptr)
      return false;
    // Its room is its alone, since one tile's result leaves while the next is begun.
    const std::size_t writer = std::exchange(view.first_user, 0);
    view.last_user = plan.members.size();
    if (!give_room(program, plan, slot, {})) return false;
    for (const tile_program::temporary& each : program.temporaries) {
      if (each.slot == slot) program.results.push_back(each);
    }
    program.results.back().first_member = writer;
    return true;
  }

  void complete(tile_program& program, const layout_plan& plan) const {
    std::size_t word = 0;
    for (std::size_t at = 0; at < members_.size(); ++at) {
      const ir::function& kernel = *plan.members[at].kernel;
      program.members.push_back({members_[at].kernel->code->native.run_packed, &kernel, word});
      for (std::size_t own = 0; own < kernel.parameters.size(); ++own) {
        const auto slot = static_cast<std::size_t>(plan.members[at].slots[own]);
        for (const tile_program::temporary& each : program.temporaries) {
          if (each.slot != slot) continue;
          program.private_arguments.push_back(
              {word + first_word_of(kernel, own), each.room, kernel.parameters[own].element_size});
        }
        program.slots.push_back(slot);
      }
      word += words_of(members_[at]);
    }
  }

  /// Everything that the fused code depends on, so that other plans and recordings find it again.
  [[nodiscard]] std::string recipe_of(const layout_plan& plan, const tile_program* program) const {
    std::string recipe;
    for (std::size_t at = 0; at < members_.size(); ++at) {
      append(recipe, {"kernel ", reinterpret_cast<std::uintptr_t>(members_[at].kernel), ":"});
      for (const int slot : plan.members[at].slots) {
        const fused_parameter& parameter = plan.parameters[static_cast<std::size_t>(slot)];
        append(recipe, {slot, parameter.is_private ? "=" : "/", parameter.initial_bits, ","});
      }
    }
    for (std::size_t at = 0; program != nullptr && at < program->streams.size(); ++at) {
      append(recipe, {" ", program->streams[at]});
    }
    return recipe;
  }

  loaded_kernel& load(const layout_plan& plan, owner<tile_program> program) const {
    device_state& device = *plan.launch.device;
    const std::string recipe = recipe_of(plan, program.get());
    const locked lock{device.kernels.adding()};
    if (loaded_kernel* const found = device.kernels.find_fused(fused_code, recipe)) return *found;
    owner<loaded_kernel> entry{new loaded_kernel};
    entry->code = &fused_code;
    entry->recipe = recipe;
    for (const fused_member& member : plan.members) {
      append_listed(entry->built.kernel.name, {member.kernel->name}, " + ");
    }
    fuse(plan.members, plan.parameters, entry->built.kernel);
    if (program) {
      complete(*program, plan);
      entry->built.native = {&run_tiles, program->tile};
      entry->program.reset(program.release());
    }
    return install(device, std::move(entry));
  }

  list<step> members_;
  std::size_t words_ = 0;
  std::size_t instructions_ = 0;
};

}  // namespace berth::detail
