// The arguments of all of a function's steps, kept up to date with a call's sizes and buffers.
#pragma once

#include <berth/program/loading/module_devices.hpp>
#include <berth/program/loading/segment.hpp>
#include <berth/program/loading/size_solver.hpp>
#include <berth/program/loading/step_arguments.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::loading {

/// A call changes only what differs from the call before it, and allocates nothing.
class step_table {
public:
  /// Loads the kernels.
  step_table(const std::shared_ptr<const compiled::program>& code, const compiled::function& source,
             module_devices& devices)
      : source_(source), devices_(devices), blocks_(source.storage.size()) {
    std::size_t count = 0;
    for (const compiled::step& each : source.steps) {
      // Room for a segment's version, the head and an address, so that nothing moves.
      count += 3 + each.operands.size();
    }
    arguments_.reserve(count);
    offsets_.resize(count);
    for (std::size_t at = 0; at < blocks_.size(); ++at) {
      follow(source.storage[at].bytes, blocks_[at].bytes);
    }
    for (const compiled::step& each : source.steps) {
      add(each, code);
    }
    // What is taken at the greatest sizes is likely to be taken at all, and then needs no kernels.
    evaluate([](const dimension& size) { return size.most(); });
    for_each_needed_step([](const step_state&) {});
  }

  /// Throws if a step does not work with these sizes.
  void resize(const size_solver& sizes) {
    ++version_.sizes;
    evaluate([&](const dimension& size) { return sizes.value_of(size); });
    for (block_state& block : blocks_) {
      block.is_stale = true;
    }
    for_each_needed_step([this](const step_state& step) { check(step); });
  }

  [[nodiscard]] std::int64_t bytes_of(std::size_t storage) const { return blocks_[storage].bytes; }

  /// The storage begins `offset` bytes into `memory`.
  void bind(std::size_t storage, allocation* memory, std::int64_t offset) {
    block_state& block = blocks_[storage];
    const char* const label = memory->label.load(acquiring);
    if (!block.is_stale && block.serial == memory->serial && block.offset == offset &&
        block.label == label)
      return;
    ++version_.anything;
    block.is_stale = false;
    block.serial = memory->serial;
    block.offset = offset;
    block.label = label;
    for (const std::size_t user : block.users) {
      any_argument& argument = arguments_[user];
      argument.memory = argument.view.size() == 0 ? nullptr : memory;
      argument.view.offset = offset + offsets_[user] * argument.view.element_size;
      argument.label = label;
    }
  }

  /// Room in a device's queue for the tasks of one call, and `more`.
  void reserve_queue(device_state& device, std::size_t more) const {
    std::size_t longest = most_claimed_operands + claimed_work::option_words;
    for (const part& each : parts_) {
      if (steps_[each.first_step].device == &device)
        longest = (std::max)(longest, each.argument_count);
    }
    // A copy between two devices is two tasks on one of them.
    widen_queue(device, 2 * parts_.size() + more, longest);
  }

  /// Returns the event of the last part. A recording takes the steps one by one.
  event submit(bool is_recording) {
    event done;
    for (const part& each : parts_) {
      if (each.together && !is_recording) {
        done = each.together->submit({&arguments_[each.first_argument], each.argument_count},
                                     version_);
        continue;
      }
      for (std::size_t at = each.first_step; at < each.end_step; ++at) {
        const step_state& step = steps_[at];
        if (range_in(*step.head).size() == 0) continue;
        done = submit_alone(*step.source, *step.device, step.kernel, {step.head, 1 + step.count});
      }
    }
    return done;
  }

private:
  struct step_state {
    const compiled::step* source;
    device_state* device;
    loaded_kernel* kernel;
    any_argument* head;  ///< Its strides are the sizes that a launch's range comes from.
    std::size_t count;   ///< Of the arguments after the head. The operands come last.
  };

  struct block_state {
    std::int64_t bytes = 0;
    std::vector<std::size_t> users;  ///< Among the arguments.

    // What they were last given
    bool is_stale = true;
    std::uint64_t serial = 0;
    std::int64_t offset = 0;
    const char* label = nullptr;
  };

  /// A segment, or else one step.
  struct part {
    shared<segment> together;
    std::size_t first_step;
    std::size_t end_step;
    std::size_t first_argument;
    std::size_t argument_count;
  };

  struct formula {
    const dimension* size = nullptr;
    std::vector<std::int64_t*> places;
  };

  /// Keeps `place` equal to `size`.
  void follow(const dimension& size, std::int64_t& place) {
    if (size.is_fixed()) {
      place = size.most();
      return;
    }
    formula& known = formulas_[size.to_string()];
    known.size = &size;
    known.places.push_back(&place);
  }

  template <class ValueOf>
  void evaluate(const ValueOf& value_of) {
    for (const auto& [name, each] : formulas_) {
      const std::int64_t value = value_of(*each.size);
      for (std::int64_t* const place : each.places) {
        *place = value;
      }
    }
  }

  void add(const compiled::step& source, const std::shared_ptr<const compiled::program>& code) {
    const bool is_copy = source.action == compiled::action::copy;
    const auto ordinal_of = [&](const compiled::operand& end) {
      return source_.storage[static_cast<std::size_t>(end.storage)].ordinal;
    };
    device_state& device = devices_.at(is_copy ? ordinal_of(source.operands[1]) : source.ordinal);
    const bool is_shared = segment::takes(source, device) &&
                           (!is_copy || &devices_.at(ordinal_of(source.operands[0])) == &device);
    const bool goes_on =
        is_shared && !parts_.empty() && parts_.back().together && steps_.back().device == &device;
    if (!goes_on) {
      parts_.push_back({shared<segment>{is_shared ? new segment{device, code} : nullptr},
                        steps_.size(), 0, arguments_.size(), 0});
      arguments_.emplace_back();
    }

    part& own = parts_.back();
    const std::size_t head = arguments_.size();
    step_state step{&source, &device, nullptr, &arguments_.emplace_back(), 0};
    step.head->view.rank = 1;
    if (source.action == compiled::action::launch) {
      add_launch(step);
    } else {
      add_transfer(source);
    }
    step.count = arguments_.size() - head - 1;
    steps_.push_back(step);
    own.end_step = steps_.size();
    own.argument_count = arguments_.size() - own.first_argument;
    if (is_shared) own.together->add({&source, step.kernel, head - own.first_argument, step.count});
  }

  void add_launch(step_state& step) {
    const compiled::step& source = *step.source;
    device_kernels& kernels = devices_.kernels(source.ordinal);
    step.kernel = &kernels.find(source.kernel);
    step.head->view.rank = static_cast<int>(source.range.size());
    for (std::size_t axis = 0; axis < source.range.size(); ++axis) {
      follow(source.range[axis].size, step.head->view.strides[axis]);
    }
    const parameter_usage* use = step.kernel->uses.data();
    if (kernels.takes_address()) {
      arguments_.emplace_back();
      ++use;
    }
    for (const compiled::operand& each : source.operands) {
      any_argument& argument = add_operand(each);
      argument.is_read = use->is_read;
      argument.is_written = use++->is_written;
    }
  }

  /// Or an offer. The element of a fill travels in its view's bits.
  void add_transfer(const compiled::step& source) {
    if (source.action != compiled::action::fill) {
      for (const compiled::operand& each : source.operands) {
        add_operand(each);
      }
      return;
    }
    set_scalar(source.operands[1], add_operand(source.operands[0]));
  }

  void set_scalar(const compiled::operand& source, any_argument& argument) {
    argument.bits = source.bits;
    if (source.is_size) follow(source.size, reinterpret_cast<std::int64_t&>(argument.bits));
  }

  any_argument& add_operand(const compiled::operand& source) {
    const std::size_t at = arguments_.size();
    any_argument& argument = arguments_.emplace_back();
    if (source.storage < 0) {
      set_scalar(source, argument);
      return argument;
    }
    argument.view.rank = static_cast<int>(source.extents.size());
    argument.view.element_size = static_cast<std::int64_t>(size_of(source.element));
    for (std::size_t axis = 0; axis < source.extents.size(); ++axis) {
      follow(source.extents[axis], argument.view.extents[axis]);
      follow(source.strides[axis], argument.view.strides[axis]);
    }
    follow(source.offset, offsets_[at]);
    blocks_[static_cast<std::size_t>(source.storage)].users.push_back(at);
    return argument;
  }

  /// Sets each head for the current sizes, and loads the kernels that are then needed.
  template <class Visit>
  void for_each_needed_step(const Visit& visit) {
    int replaced = 0;
    for (const step_state& step : steps_) {
      step.head->view.extents[0] = 0;
      if (replaced > 0) {
        --replaced;
        continue;
      }
      try {
        replaced = prepare(step);
        if (range_in(*step.head).size() != 0) visit(step);
      } catch (...) {
        fail_at(*step.source);
      }
    }
  }

  /// Returns how many of the next steps it stands for.
  int prepare(const step_state& step) {
    const compiled::step& source = *step.source;
    layout& range = step.head->view;
    if (source.action == compiled::action::launch) {
      for (std::size_t axis = 0; axis < source.range.size(); ++axis) {
        const std::int64_t each = source.range[axis].step;
        range.extents[axis] = (range.strides[axis] + each - 1) / each;
      }
      device_kernels& kernels = devices_.kernels(source.ordinal);
      kernels.require(source.kernel);
      if (kernels.takes_address()) step.head[1].bits = device_kernels::address_of(*step.kernel);
      return 0;
    }
    const bool is_empty = step.head[step.count].view.size() == 0;
    const bool is_offer = source.action == compiled::action::offer;
    if (is_offer && !is_empty && !is_claimed(step)) return 0;
    range.extents[0] = is_empty ? 0 : 1;
    return is_offer ? source.replaces : 0;
  }

  bool is_claimed(const step_state& step) {
    const compiled::step& source = *step.source;
    const claim* const taker =
        step.count > most_claimed_operands
            ? nullptr
            : find_claim(devices_.claims, *step.device, offered_case{source, step.head}.asked(),
                         source.toolchain);
    if (taker == nullptr && source.replaces == 0) {
      fail(errc::unsupported,
           {step.device->name, " does not take this ", name_of(source.op),
            ", and the module has no kernels for it. Compile the module for that device"});
    }
    if (taker != nullptr)
      step.head->bits = reinterpret_cast<std::uintptr_t>(&claimed_work::of(*taker, *step.device));
    return taker != nullptr;
  }

  void check(const step_state& step) const {
    const std::vector<compiled::operand>& operands = step.source->operands;
    const bool is_fill = step.source->action == compiled::action::fill;
    const any_argument* argument = step.head + 1 + (is_fill ? 0 : step.count - operands.size());
    for (std::size_t slot = 0; slot < operands.size(); ++slot, ++argument) {
      if (operands[slot].storage < 0 || argument->view.size() == 0) continue;
      layout view = argument->view;
      view.offset =
          offsets_[static_cast<std::size_t>(argument - arguments_.data())] * view.element_size;
      const byte_span span = bounds_of(view);
      if (span.begin >= 0 && span.end <= bytes_of(static_cast<std::size_t>(operands[slot].storage)))
        continue;
      fail(errc::out_of_bounds, {"operand ", slot + 1, " of extent ", extent_text(view),
                                 " leaves the memory that was planned for it"});
    }
    if (step.kernel != nullptr) check_bounds(*step.kernel, range_in(*step.head), step.head + 1);
  }

  const compiled::function& source_;
  module_devices& devices_;
  std::vector<block_state> blocks_;
  std::vector<step_state> steps_;
  std::vector<part> parts_;
  std::vector<any_argument> arguments_;
  std::vector<std::int64_t> offsets_;  ///< For each argument, in elements from its storage's start.
  std::map<std::string, formula> formulas_;
  version version_;
};

}  // namespace berth::detail::loading
