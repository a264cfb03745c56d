// A recording made ready for one choice of buffers and extents: checked, fused, and with memory.
#pragma once

#include <berth/runtime/recording/batch.hpp>
#include <berth/runtime/recording/recorder.hpp>
#include <berth/runtime/recording/simplify.hpp>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace berth::detail {

/// It does not own the buffers that slots gave it, and is used only when they are given again.
class plan {
public:
  /// `spare` has other plans' temporaries. Replays follow each other on each device, so they share.
  plan(list<step> steps, list<shared<device_state>> devices, const frame& values,
       const std::uint64_t* words, list<shared<allocation>> spare)
      : devices_(std::move(devices)) {
    for (const frame::entry& each : values.entries) {
      for (std::size_t word = 0; each.shapes_plan && word < each.word_count; ++word) {
        key_.push_back({each.first_word + word, words[each.first_word + word]});
      }
    }
    for (const step& each : steps) {
      if (recorder::depends_on_slots(each)) rechecked_.push_back(each);
    }
    steps = simplified(std::move(steps));
    give_memory(steps, std::move(spare));
    divide(std::move(steps));
  }

  [[nodiscard]] bool holds_for(const std::uint64_t* words) const {
    for (const key_word& each : key_) {
      if (words[each.word] != each.bits) return false;
    }
    return true;
  }

  [[nodiscard]] const list<shared<allocation>>& temporaries() const { return temporaries_; }

  /// The batch that is all of the plan, if it needs no checks for any values.
  [[nodiscard]] batch* sole_batch() const {
    const bool is_plain =
        key_.empty() && rechecked_.empty() && parts_.size() == 1 && devices_.size() == 1;
    return is_plain ? parts_[0].together.get() : nullptr;
  }

  /// Submits nothing if a slot's value takes a launch out of bounds.
  event submit(const std::uint64_t* words) {
    for (step& launch : rechecked_) {
      for (const patch& changed : launch.patches) {
        launch.arguments[changed.argument].bits = words[changed.word];
      }
      check_bounds(*launch.kernel, launch.range, launch.arguments.data());
    }
    event done;
    for (part& each : parts_) {
      done = each.together ? each.together->submit(words) : submit_alone(each, words);
    }
    if (devices_.size() == 1 && !parts_.empty()) return done;
    // One event stands for the whole replay, so each device waits for the one before it.
    milestone reached;
    for (const shared<device_state>& device : devices_) {
      reached = mark(*device, reached, on_failure::tell);
    }
    return event{reached};
  }

private:
  struct key_word {
    std::size_t word;
    std::uint64_t bits;
  };

  /// A batch, or else a step that is submitted as it was first.
  struct part {
    shared<batch> together;
    step alone;
    std::size_t beginning = 0;  ///< For the end of a split copy: the part that begins it.
    staged_copy begun;
  };

  /// Temporaries that are not needed at once share a block.
  void give_memory(list<step>& steps, list<shared<allocation>> spare) {
    struct need {
      const step* last_user = nullptr;
      allocation* block = nullptr;
    };
    address_map<need> needs;
    const auto is_temporary = [](const step& user, const any_argument& argument) {
      return !user.is_dropped && argument.memory != nullptr && argument.memory->is_unmade();
    };
    for (const step& each : steps) {
      for (const any_argument& argument : each.arguments) {
        if (is_temporary(each, argument)) needs[argument.memory].last_user = &each;
      }
    }
    address_map<bool> is_listed;
    for (step& each : steps) {
      list<allocation*> ended;
      for (any_argument& argument : each.arguments) {
        if (!is_temporary(each, argument)) continue;
        need& own = needs[argument.memory];
        if (own.block == nullptr) {
          const shared<allocation> block = take_block(spare, *argument.memory);
          own.block = block.get();
          if (!std::exchange(is_listed[own.block], true)) temporaries_.push_back(block);
        }
        if (own.last_user == &each) ended.push_back(own.block);
        if (own.last_user == &each) own.last_user = nullptr;
        argument.memory = own.block;
      }
      for (allocation* const block : ended) {
        spare.push_back(shared<allocation>{block});
      }
    }
  }

  static shared<allocation> take_block(list<shared<allocation>>& spare, const allocation& wanted) {
    // Only the latest few are looked at, so that planning stays linear.
    constexpr std::size_t most_tries = 64;
    for (std::size_t tried = 0; tried < spare.size() && tried < most_tries; ++tried) {
      shared<allocation>& candidate = spare[spare.size() - 1 - tried];
      if (candidate->device != wanted.device || candidate->bytes != wanted.bytes) continue;
      if (!wanted.device->backend->reuses_memory) break;
      shared<allocation> found = std::exchange(candidate, spare.back());
      spare.pop_back();
      return found;
    }
    return wanted.device->allocate(static_cast<std::int64_t>(wanted.bytes), 1);
  }

  void divide(list<step> steps) {
    address_map<batch*> open;
    address_map<std::size_t> beginnings;
    for (step& each : steps) {
      if (each.is_dropped) continue;
      if (each.kernel != nullptr && !each.kernel->is_built.load())
        build(*each.device, *each.kernel);
      device_state* const device = each.device;
      if (!batch::takes(each)) {
        open[device] = nullptr;
        if (!each.call) open[each.arguments[0].memory->device] = nullptr;
        if (each.what == step::sort::begin_copy) beginnings[each.host.get()] = parts_.size();
        const std::size_t beginning = beginnings[each.host.get()];
        parts_.push_back({{}, std::move(each), beginning, {}});

        continue;
      }
      if (open[device] == nullptr) {
        parts_.push_back({shared<batch>{new batch{*device}}, {}, 0, {}});
        open[device] = parts_.back().together.get();
      }
      open[device]->add(std::move(each));
    }
    for (part& each : parts_) {
      if (each.together) each.together->seal();
    }
  }

  event submit_alone(part& each, const std::uint64_t* words) {
    const step& alone = each.alone;
    if (alone.call)
      return event{
          alone.call->submit(*alone.device, {alone.arguments.data(), alone.arguments.size()})};
    const region first = alone.region_at(0);
    switch (alone.what) {
      case step::sort::copy: return submit_copy(first, alone.region_at(1));
      case step::sort::write: return event{end_staged({alone.host, {}}, first)};
      case step::sort::begin_copy: return event{(each.begun = begin_staged(first)).taken};
      case step::sort::end_copy:
        return event{end_staged(std::move(parts_[each.beginning].begun), first)};
      default: break;
    }
    if (alone.host) return submit_fill(first, alone.host->bytes);
    return submit_fill(
        first, alone.patches.empty() ? &alone.arguments[0].bits : &words[alone.patches[0].word]);
  }

  list<shared<device_state>> devices_;
  list<key_word> key_;
  list<step> rechecked_;
  list<shared<allocation>> temporaries_;
  list<part> parts_;
};

}  // namespace berth::detail
