// Neighbouring steps of a call that go to one device as one task.
#pragma once

#include <berth/program/loading/step_arguments.hpp>
#include <berth/runtime/launch.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::loading {

/// Counts the changes to a function's arguments, so that one that has none shows.
struct version {
  std::int64_t sizes = 0;
  std::uint64_t anything = 0;
};

/// A queue keeps the room that its tasks once needed. So this holds it up while empty ones gather.
BERTH_DETAIL_COLD inline void widen_queue(device_state& device, std::size_t tasks,
                                          std::size_t arguments) {
  constexpr std::size_t most_arguments = 1 << 17;
  tasks = (std::min)({tasks, std::size_t{timeline::capacity / 2}, most_arguments / arguments});
  struct barrier final : counted {
    mutex held;
  };
  const shared<barrier> gathering{new barrier};
  const std::vector<any_argument> room(arguments);
  task work;
  work.run = [](const task& self, ticket) {
    const locked lock{static_cast<barrier&>(*self.batch).held};
  };
  work.arguments = room;
  work.batch = shared<counted>{gathering.get()};
  timeline& line = device.line;
  const ticket first = line.submitted();
  line.await(first);
  {
    const locked lock{gathering->held};
    // Other threads' work counts too: at a full queue, this one would wait for itself.
    for (; tasks > 0 && line.submitted() - first < timeline::capacity / 2; --tasks) {
      line.submit(work, urgency::queued);
    }
  }
  line.await(line.submitted());
}

/// Each call brings all the arguments, so calls that wait in the queue may differ in buffers and in
/// sizes. The first holds their version, and the steps' follow. Only the thread that has entered
/// the queue changes a segment.
class segment final : public counted {
public:
  struct member {
    const compiled::step* source;
    loaded_kernel* kernel;  ///< Of a launch.
    std::size_t head;       ///< Among the segment's arguments.
    std::size_t count;      ///< Of the arguments after the head.
  };

  segment(device_state& home, std::shared_ptr<const compiled::program> code)
      : device_(home), line_(home.line), code_(std::move(code)) {}

  ~segment() override {
    if (line_.is_inherited()) static_cast<void>(prepared_.release());
  }

  /// Only launches are sure to be one command each, as a driver's queue needs.
  static bool takes(const compiled::step& source, const device_state& device) {
    return source.action == compiled::action::launch || device.backend->runs_directly;
  }

  void add(const member& step) {
    members_.push_back(step);
    if (step.kernel == nullptr) return;
    words_.scratch(first_word_of(step.kernel->built.kernel, step.count));
  }

  event submit(std::span<any_argument> arguments, version now) {
    gate::pass* const entered =
        direct_for_.load(relaxed) == now.sizes ? device_.line.try_enter() : nullptr;
    if (entered != nullptr) {
      for (const member& step : members_) {
        call_directly(step, &arguments[step.head]);
      }
      gate::leave(entered);
      return {};
    }
    arguments[0].bits = now.anything;
    arguments[0].view.offset = now.sizes;
    task work;
    work.run = &run_task;
    work.device = &device_;
    work.arguments = arguments;
    work.batch = shared<counted>{this};
    const bool is_short =
        device_.backend->own_queue != nullptr || short_for_.load(relaxed) == now.sizes;
    return event{detail::submit(work, is_short ? urgency::short_work : urgency::queued)};
  }

private:
  static void run_task(const task& work, ticket at) {
    segment& self = static_cast<segment&>(*work.batch);
    const any_argument* const arguments = work.arguments.data();
    const std::int64_t start = now_in_nanoseconds();
    bool were_all_direct = false;
    if (self.device_.backend->runs_directly || self.device_.trace.is_on()) {
      were_all_direct = self.run_each(arguments, at);
    } else {
      self.run_together(arguments, at);
    }
    const bool is_short = static_cast<double>(now_in_nanoseconds() - start) <= short_nanoseconds;
    const std::int64_t sizes = arguments[0].view.offset;
    self.short_for_.store(is_short ? sizes : 0, relaxed);
    self.direct_for_.store(is_short && were_all_direct ? sizes : 0, relaxed);
  }

  void call_directly(const member& step, const any_argument* head) {
    const launch_range range = range_in(*head);
    const std::int64_t items = range.size();
    if (items == 0) return;
    pack_launch(words_.data(), step.kernel->built.kernel, range, head + 1,
                [](const allocation& block) { return block.host; });
    step.kernel->direct(words_.data(), 0, items);
  }

  /// Returns whether every step was a direct call.
  bool run_each(const any_argument* arguments, ticket at) {
    bool were_all_direct = true;
    for (const member& step : members_) {
      const any_argument* const head = arguments + step.head;
      const std::int64_t items = range_in(*head).size();
      if (items <= (step.kernel != nullptr ? step.kernel->direct_items : 0)) {
        call_directly(step, head);
        continue;
      }
      were_all_direct = false;
      try {
        run_alone(step, head, at);
      } catch (...) {
        fail_at(*step.source);
      }
    }
    return were_all_direct;
  }

  void run_alone(const member& step, const any_argument* head, ticket at) {
    if (step.kernel != nullptr)
      return perform_launch(device_, *step.kernel, command(step, head), at);
    if (step.source->action == compiled::action::offer) return run_offer(step, head, at);
    task work;
    work.device = &device_;
    work.arguments = {head + 1, step.count};
    const bool is_fill = step.source->action == compiled::action::fill;
    (is_fill ? run_transfer<command_type::fill> : run_transfer<command_type::copy>)(work, at);
  }

  void run_offer(const member& step, const any_argument* head, ticket at) {
    const offered_case offered{*step.source, head};
    claimed_work& work = *claimed_by(*head);
    if (step.source->op == ops::operation::matmul && head[1].view.size() == 0) {
      const std::byte zeros[8]{};
      return transfer{device_, at}.fill(head[step.count], zeros);
    }
    settled_case settled{offered.asked()};
    settled.target = &device_.info.target;
    const std::int64_t start = device_.trace.is_on() ? now_in_nanoseconds() : 0;
    try {
      work.what.run(work, {settled, offered.memory()}, at);
    } catch (...) {
      rethrow_at({work.doing});
    }
    if (start != 0)
      device_.trace.note("kernel", name_of(settled.op), start, "items",
                         head[step.count].view.size());
  }

  static any_command command(const member& step, const any_argument* head) {
    return launch_command(*step.kernel, range_in(*head), {head + 1, step.count});
  }

  void run_together(const any_argument* arguments, ticket at) {
    commands_.clear();
    for (const member& step : members_) {
      const any_command order = command(step, arguments + step.head);
      if (order.range.size() != 0) commands_.push_back(order);
    }
    if (commands_.empty()) return;
    const bool is_as_last_time = std::exchange(last_run_, arguments[0].bits) == arguments[0].bits;
    const std::string& doing = members_.size() == 1 ? members_[0].kernel->doing : device_.replaying;
    try {
      if (is_as_last_time && commands_.size() > 1) {
        device_.backend->repeat(prepared_, commands_, {}, at, doing);
      } else {
        prepared_.reset();
        device_.backend->perform(commands_.data(), commands_.size(), at, doing);
      }
    } catch (const command_error& failed) {
      blame(arguments, failed.index());
    } catch (...) {
      blame(arguments, members_.size() == 1 ? 0 : members_.size());
    }
  }

  /// `index` counts the launches that are not empty.
  [[noreturn]] BERTH_DETAIL_COLD void blame(const any_argument* arguments,
                                            std::size_t index) const {
    for (const member& step : members_) {
      if (range_in(arguments[step.head]).size() == 0 || index-- != 0) continue;
      try {
        rethrow_at({step.kernel->doing});
      } catch (...) {
        fail_at(*step.source);
      }
    }
    rethrow_at({device_.replaying});
  }

  device_state& device_;
  const timeline& line_;
  std::shared_ptr<const compiled::program> code_;
  std::vector<member> members_;

  list<std::uint64_t> words_;
  std::vector<any_command> commands_;
  owner<owned> prepared_;
  std::uint64_t last_run_ = 0;

  // The version of the sizes with which the last run was short, and was all direct calls. Or 0.
  atomic_cell<std::int64_t> short_for_{0};
  atomic_cell<std::int64_t> direct_for_{0};
};

}  // namespace berth::detail::loading
