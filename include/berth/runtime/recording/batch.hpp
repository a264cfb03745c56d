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
  explicit batch(device_state& home) : device_(home) {}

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
    std::size_t count = 0;
    for (const step& each : steps_) {
      count += each.arguments.size();
    }
    const bool is_direct = device_.backend->runs_directly;
    host_arguments_.resize(is_direct ? count : 0);
    host_argument* next = host_arguments_.data();
    for (step& each : steps_) {
      commands_.push_back(command_for(each));
      has_fixed_cost_ &= each.kernel == nullptr || each.kernel->has_fixed_cost;
      for (const patch& changed : each.patches) {
        targets_.push_back({&each.arguments[changed.argument].bits, changed.word});
        if (is_direct) host_targets_.push_back({&next[changed.argument].bits, changed.word});
        if (changed.word >= words_.size()) words_.resize(changed.word + 1);
      }
      if (!is_direct) continue;
      const native_code code = each.kernel != nullptr ? each.kernel->built.native : native_code{};
      calls_.push_back({code.run, next, &each.range, each.range.size()});
      for (const any_argument& argument : each.arguments) {
        *next++ = argument.with(argument.memory != nullptr ? argument.memory->host : nullptr);
      }
    }
  }

  event submit(const std::uint64_t* words) {
    if (is_direct_.load(relaxed) && device_.line.try_enter()) {
      apply(host_targets_, words);
      for (const direct_call& call : calls_) {
        call.run(call.arguments, *call.range, 0, call.items);
      }
      device_.line.leave();
      return {};
    }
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
    decltype(native_code::run) run;
    const host_argument* arguments;
    const launch_range* range;
    std::int64_t items;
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

  static void apply(const list<target_word>& targets, const std::uint64_t* words) {
    for (const target_word& target : targets) {
      *target.bits = words[target.word];
    }
  }

  static void run_task(const task& work, ticket at) {
    batch& self = static_cast<batch&>(*work.batch);
    for (const list<target_word>* targets : {&self.targets_, &self.host_targets_}) {
      for (const target_word& target : *targets) {
        *target.bits = work.arguments[target.word].bits;
      }
    }
    const std::int64_t start = now_in_nanoseconds();
    const bool one_by_one = self.device_.backend->runs_directly || self.device_.trace.is_on();
    const bool were_all_direct = one_by_one ? self.run_each(at) : self.run_together(at);
    const auto nanoseconds = static_cast<double>(now_in_nanoseconds() - start);
    const bool is_short = self.has_fixed_cost_ && nanoseconds <= short_nanoseconds;
    self.is_short_.store(is_short, relaxed);
    self.is_direct_.store(is_short && were_all_direct, relaxed);
  }

  /// Returns whether every step was a direct call.
  bool run_each(ticket at) {
    bool were_all_direct = true;
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      loaded_kernel* const kernel = steps_[index].kernel;
      if (kernel != nullptr && !calls_.empty() && calls_[index].items <= kernel->direct_items) {
        const direct_call& call = calls_[index];
        call.run(call.arguments, *call.range, 0, call.items);
        continue;
      }
      were_all_direct = false;
      if (kernel != nullptr) {
        perform_launch(device_, *kernel, commands_[index], at);
        continue;
      }
      task work;
      work.device = &device_;
      work.arguments = {steps_[index].arguments.data(), steps_[index].arguments.size()};
      const bool is_fill = steps_[index].what == step::sort::fill;
      (is_fill ? run_transfer<command_type::fill> : run_transfer<command_type::copy>)(work, at);
    }
    return were_all_direct;
  }

  bool run_together(ticket at) {
    const std::string& unknown = steps_.size() == 1 ? doing(steps_[0]) : device_.replaying;
    try {
      device_.backend->perform(commands_.data(), commands_.size(), at, unknown);
    } catch (const command_error& failed) {
      throw current_error(
          {failed.index() < steps_.size() ? doing(steps_[failed.index()]) : unknown});
    } catch (...) {
      throw current_error({unknown});
    }
    return false;
  }

  [[nodiscard]] const std::string& doing(const step& each) const {
    return each.kernel != nullptr ? each.kernel->doing : device_.transferring;
  }

  device_state& device_;
  list<step> steps_;
  list<any_command> commands_;
  list<target_word> targets_;
  bool has_fixed_cost_ = true;

  // For a device whose kernels can be called directly
  list<host_argument> host_arguments_;
  list<target_word> host_targets_;
  list<direct_call> calls_;

  /// The slots' values on their way into the queue. The recording's mutex guards it.
  list<any_argument> words_;

  atomic_cell<bool> is_short_{false};
  atomic_cell<bool> is_direct_{false};
};

}  // namespace berth::detail
