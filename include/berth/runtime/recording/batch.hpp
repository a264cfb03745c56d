// Steps of a replay that go to one device together, as one span of commands.
#pragma once

#include <berth/runtime/launch.hpp>
#include <berth/runtime/recording/step.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace berth::detail {

/// Once it is sealed, only the thread that has entered its device's queue changes it. So replays
/// that wait in the queue each bring their own slot values.
class batch final : public counted {
public:
  explicit batch(device_state& home) : device_(home), line_(home.line) {}

  ~batch() override {
    if (line_.is_inherited()) static_cast<void>(prepared_.release());
  }

  /// Whether the step is one command.
  static bool takes(const step& each) {
    if (each.what == step::sort::launch) return true;
    const bool is_fill =
        each.what == step::sort::fill && 8 % each.arguments[0].view.element_size == 0;
    if (!is_fill && each.what != step::sort::copy) return false;
    for (const any_argument& end : each.arguments) {
      const std::int64_t misfit =
          (end.view.offset | bytes_in(end.view)) % each.device->info.copy_alignment;
      if (end.memory->device != each.device || !is_contiguous(end.view) || misfit != 0)
        return false;
    }
    return is_fill || !overlap(each.arguments[0], each.arguments[1]);
  }

  void add(step each) { steps_.push_back(std::move(each)); }

  void seal() {
    const bool is_direct = device_.backend->runs_directly;
    std::size_t count = 0;
    for (const step& each : steps_) {
      if (is_direct && each.kernel != nullptr)
        count += first_word_of(each.kernel->built.kernel, each.arguments.size());
    }
    packed_.resize(count);
    calls_.resize(is_direct ? steps_.size() : 0);
    commands_.resize(is_direct ? 0 : steps_.size());
    std::uint64_t* next = packed_.data();
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      const step& each = steps_[index];
      has_fixed_cost_ &= each.kernel == nullptr || each.kernel->has_fixed_cost;
      if (!is_direct) commands_[index] = command_for(each);
      if (is_direct && each.kernel != nullptr && each.kernel->direct != nullptr)
        calls_[index] = pack(each, next);
      if (!each.patches.empty()) patched_.push_back(index);
      for (const patch& changed : each.patches) {
        if (changed.word >= words_.size()) words_.resize(changed.word + 1);
      }
    }
    packed_values_.resize(words_.size());
    changed_.resize(patched_.size());
  }

  /// Runs all of it here and now, if it is short and the queue is idle.
  bool run_directly(const std::uint64_t* words) {
    gate::pass* const entered = is_direct_.load(relaxed) ? device_.line.try_enter() : nullptr;
    if (entered == nullptr) return false;
    patch_calls([words](std::size_t word) { return words[word]; });
    for (const direct_call& call : calls_) {
      call.run(call.words, 0, call.items);
    }
    gate::leave(entered);
    return true;
  }

  event submit(const std::uint64_t* words) {
    if (run_directly(words)) return {};
    for (std::size_t word = 0; word < words_.size(); ++word) {
      words_[word].bits = words[word];
    }
    task work;
    work.run = &run_task;
    work.device = &device_;
    work.arguments = {words_.data(), words_.size()};
    work.batch = shared<counted>{this};
    const bool is_short = device_.backend->own_queue != nullptr || is_short_.load(relaxed);
    return event{detail::submit(work, is_short ? urgency::short_work : urgency::queued)};
  }

private:
  struct target_word {
    std::uint64_t* bits;
    std::size_t word;
  };

  struct direct_call {
    packed_entry run;
    const std::uint64_t* words;
    std::int64_t items;
    const loaded_kernel* kernel;
  };

  static any_command command_for(const step& each) {
    if (each.what == step::sort::launch) {
      return launch_command(*each.kernel, each.range,
                            {each.arguments.data(), each.arguments.size()});
    }
    const any_argument& from = each.arguments[0];
    const any_argument& to = each.arguments.back();
    const bool is_fill = each.what == step::sort::fill;
    any_command order =
        ranged_command(is_fill ? command_type::fill : command_type::copy, to, bounds_of(to.view));
    if (is_fill) {
      order.host_source = {reinterpret_cast<const std::byte*>(&to.bits),
                           static_cast<std::size_t>(to.view.element_size)};
    } else {
      order.source = from.memory;
      order.source_offset = static_cast<std::size_t>(from.view.offset);
    }
    return order;
  }

  direct_call pack(const step& launch, std::uint64_t*& next) {
    const ir::function& kernel = launch.kernel->built.kernel;
    const direct_call call{launch.kernel->direct, next, launch.range.size(), launch.kernel};
    for (const patch& changed : launch.patches) {
      targets_.push_back({next + first_word_of(kernel, changed.argument), changed.word});
    }
    pack_range(next, launch.range, kernel.rank);
    for (std::size_t slot = 0; slot < launch.arguments.size(); ++slot) {
      const any_argument& argument = launch.arguments[slot];
      pack_argument(next,
                    argument.with(argument.memory != nullptr ? argument.memory->host : nullptr),
                    kernel.parameters[slot]);
    }
    return call;
  }

  /// Does nothing if the calls have these values already.
  template <class ValueOf>
  void patch_calls(const ValueOf& value_of) {
    bool has_changed = !std::exchange(is_patched_, true);
    for (std::size_t word = 0; word < packed_values_.size(); ++word) {
      has_changed |= std::exchange(packed_values_[word], value_of(word)) != value_of(word);
    }
    if (!has_changed) return;
    for (const target_word& target : targets_) {
      *target.bits = value_of(target.word);
    }
  }

  /// Returns whether that changed the step.
  static bool patch_step(step& each, const task& work) {
    bool differs = false;
    for (const patch& changed : each.patches) {
      const std::uint64_t bits = work.arguments[changed.word].bits;
      differs |= std::exchange(each.arguments[changed.argument].bits, bits) != bits;
    }
    return differs;
  }

  static void run_task(const task& work, ticket at) {
    batch& self = static_cast<batch&>(*work.batch);
    self.patch_calls([&work](std::size_t word) { return work.arguments[word].bits; });
    const std::int64_t start = now_in_nanoseconds();
    const bool one_by_one = self.device_.backend->runs_directly || self.device_.trace.is_on();
    const bool were_all_direct = one_by_one ? self.run_each(work, at) : self.run_together(work, at);
    const auto nanoseconds = static_cast<double>(now_in_nanoseconds() - start);
    const bool is_short = self.has_fixed_cost_ && nanoseconds <= short_nanoseconds;
    self.is_short_.store(is_short, relaxed);
    self.is_direct_.store(is_short && were_all_direct, relaxed);
  }

  /// Returns whether every step was a direct call.
  bool run_each(const task& replay, ticket at) {
    bool were_all_direct = true;
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      const direct_call* const call = calls_.empty() ? nullptr : &calls_[index];
      if (call != nullptr && call->run != nullptr && call->items <= call->kernel->direct_items) {
        call->run(call->words, 0, call->items);
        continue;
      }
      were_all_direct = false;
      step& each = steps_[index];
      patch_step(each, replay);
      if (each.kernel != nullptr) {
        perform_launch(device_, *each.kernel, command_for(each), at);
        continue;
      }
      task work;
      work.device = &device_;
      work.arguments = {each.arguments.data(), each.arguments.size()};
      const bool is_fill = each.what == step::sort::fill;
      (is_fill ? run_transfer<command_type::fill> : run_transfer<command_type::copy>)(work, at);
    }
    return were_all_direct;
  }

  bool run_together(const task& replay, ticket at) {
    std::size_t changes = 0;
    for (const std::size_t index : patched_) {
      if (patch_step(steps_[index], replay)) changed_[changes++] = index;
    }
    const std::string& unknown = steps_.size() == 1 ? doing(steps_[0]) : device_.replaying;
    try {
      // Preparing costs more than one run, and some plans never run again.
      if (std::exchange(has_run_, true) && commands_.size() > 1) {
        device_.backend->repeat(prepared_, {commands_.data(), commands_.size()},
                                {changed_.data(), changes}, at, unknown);
      } else {
        device_.backend->perform(commands_.data(), commands_.size(), at, unknown);
      }
    } catch (const command_error& failed) {
      rethrow_at({failed.index() < steps_.size() ? doing(steps_[failed.index()]) : unknown});
    } catch (...) {
      rethrow_at({unknown});
    }
    return false;
  }

  [[nodiscard]] const std::string& doing(const step& each) const {
    return each.kernel != nullptr ? each.kernel->doing : device_.transferring;
  }

  device_state& device_;
  const timeline& line_;
  list<step> steps_;
  bool has_fixed_cost_ = true;

  // For a device that takes commands
  list<any_command> commands_;
  list<std::size_t> patched_;  ///< The steps that have slots.
  list<std::size_t> changed_;
  owner<owned> prepared_;
  bool has_run_ = false;

  // For a device whose kernels can be called directly
  list<std::uint64_t> packed_;
  list<target_word> targets_;
  list<std::uint64_t> packed_values_;
  bool is_patched_ = false;
  list<direct_call> calls_;

  /// The slots' values on their way into the queue. The recording's mutex guards it.
  list<any_argument> words_;

  atomic_cell<bool> is_short_{false};
  atomic_cell<bool> is_direct_{false};
};

}  // namespace berth::detail
