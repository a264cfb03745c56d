// Random work on several devices, with every step repeated on plain vectors.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "stress_site.hpp"

namespace stress {

/// One thread at a time uses it. Its seed alone decides what it submits, and what must come of it.
class client {
public:
  client(site& shared, unsigned seed) : site_(shared), ex_(shared.ex), random_(seed), seed_(seed) {}

  /// What it has added to each device's totals.
  std::vector<words> added{site::devices, words(usual_size)};

  /// The buffers that it makes from now on are on the first `devices` devices.
  void begin(std::size_t devices) {
    devices_ = devices;
    for (std::size_t device = 0; device < site::devices; ++device) {
      digests_.push_back(zeros(device, 1));
    }
    while (buffers_.size() < 8) {
      buffers_.push_back(zeros(below(devices_), any_size()));
    }
  }

  void submit_one() {
    static constexpr struct {
      void (client::*submit)();
      std::size_t percent;
    } choices[] = {
        {&client::launch_step, 18},    {&client::launch_mix, 14},  {&client::add_to_totals, 4},
        {&client::copy, 14},           {&client::copy_strided, 3}, {&client::begin_copy, 3},
        {&client::end_copy, 3},        {&client::fill, 2},         {&client::write, 2},
        {&client::replace, 10},        {&client::reduce_into, 4},  {&client::record, 2},
        {&client::replay_own, 10},     {&client::replay_bump, 4},  {&client::replay_carry, 4},
        {&client::ask_about_event, 1}, {&client::reduce, 1},       {&client::read, 1},
    };
    ++submitted_;
    std::size_t drawn = below(100);
    const auto* choice = choices;
    for (; drawn >= choice->percent; ++choice) {
      drawn -= choice->percent;
    }
    (this->*choice->submit)();
  }

  /// Checks all that it has, and drops it.
  void finish() {
    travelling_.clear();
    routines_.clear();
    for (auto* const held : {&buffers_, &digests_}) {
      for (const part& each : std::exchange(*held, {})) {
        check(each);
      }
    }
  }

private:
  struct split_copy {
    berth::pending_copy pending;
    part to;
    words values;
  };

  struct routine {
    berth::recording<word> replay;
    std::function<void(word)> model;
  };

  std::size_t below(std::size_t end) { return random_() % end; }
  word any_word() { return static_cast<word>(random_()); }

  /// A large buffer is queued, shared among threads, fused and reduced in blocks.
  std::size_t any_size() { return below(40) == 0 ? 17'000 + below(4) : usual_size + below(80); }

  static part whole(numbers elements, words expected, std::size_t device) {
    const std::size_t size = expected.size();
    return {std::make_shared<tracked>(tracked{std::move(elements), std::move(expected), device}), 0,
            size};
  }

  part zeros(std::size_t device, std::size_t size) {
    return whole(numbers{site_.queues[device], berth::extent{size}}, words(size), device);
  }

  part& any_buffer() { return buffers_[below(buffers_.size())]; }

  part inside(const part& outer, std::size_t size) {
    return {outer.owner, outer.first + below(outer.size - size + 1), size};
  }

  /// Only a launch with the size of the one before it can be a direct call.
  std::size_t size_up_to(std::size_t most) { return below(2) == 0 ? usual_size : below(most + 1); }

  part any_part() {
    const part& outer = any_buffer();
    return inside(outer, size_up_to(outer.size));
  }

  /// Of one size. With `is_for_launch`, they are on one device and in two buffers.
  std::pair<part, part> two_parts(bool is_for_launch) {
    const part first = any_buffer();
    part second = any_buffer();
    const auto fits = [&] {
      return second.device() == first.device() && second.owner != first.owner;
    };
    for (int tries = 0; is_for_launch && !fits(); ++tries) {
      second = tries < 20 ? any_buffer() : zeros(first.device(), first.size);
    }
    const std::size_t size = size_up_to(std::min(first.size, second.size));
    return {inside(first, size), inside(second, size)};
  }

  void require(bool holds, const char* what) const {
    if (holds) return;
    throw std::logic_error{"the client with seed " + std::to_string(seed_) + " found " + what +
                           " after " + std::to_string(submitted_) + " operations"};
  }

  void check(const part& x) { require(ex_.read(x.there()) == x.values(), "wrong elements"); }

  void launch_step() {
    const part x = any_part();
    const word addend = any_word();
    latest_ = ex_.launch(step, x.extent(), word{3}, addend, x.there());
    model::step(3, addend, x.here());
  }

  void launch_mix() {
    const auto [x, y] = two_parts(true);
    mix_into(x, y);
  }

  void mix_into(const part& x, const part& y) {
    latest_ = ex_.launch(mix, x.extent(), word{5}, x.there(), y.there());
    model::mix(5, x.here(), y.here());
  }

  void add_to_totals() {
    const part x = inside(any_buffer(), usual_size);
    latest_ = ex_.launch(mix, x.extent(), word{1}, x.there(), site_.totals[x.device()].all());
    model::mix(1, x.here(), added[x.device()]);
  }

  /// The two may overlap. Now and then the source is one that other threads copy from too.
  void copy() {
    const auto [from, to] = two_parts(false);
    if (to.size == usual_size && below(4) == 0) {
      latest_ = ex_.copy(site_.constants[below(devices_)], to.there());
      return to.expect(site::constant_values());
    }
    latest_ = ex_.copy(from.there(), to.there());
    to.expect(from.values());
  }

  void copy_strided() {
    const part from = inside(any_buffer(), usual_size);
    const part to = inside(any_buffer(), usual_size);
    const berth::extent shape{3, 2};
    latest_ = ex_.copy(from.there().pitched(shape, 5), to.there().pitched(shape, 7));
    const words values = from.values();
    for (std::size_t at = 0; at < 6; ++at) {
      to.here()[at / 2 * 7 + at % 2] = values[at / 2 * 5 + at % 2];
    }
  }

  void begin_copy() {
    const auto [from, to] = two_parts(false);
    travelling_.push_back({ex_.begin_copy(from.there(), to.there()), to, from.values()});
    // The oldest is given up.
    if (travelling_.size() > 4) travelling_.pop_front();
  }

  void end_copy() {
    if (travelling_.empty()) return begin_copy();
    latest_ = travelling_.back().pending.end();
    travelling_.back().to.expect(travelling_.back().values);
    travelling_.pop_back();
  }

  void fill() {
    const part x = any_part();
    const word value = any_word();
    latest_ = ex_.fill(x.there(), value);
    std::ranges::fill(x.here(), value);
  }

  void write() {
    const part x = any_part();
    std::iota(x.here().begin(), x.here().end(), any_word());
    latest_ = ex_.write(x.values(), x.there());
  }

  /// Frees a buffer while work that reads it is queued, and makes another.
  void replace() {
    part& old = any_buffer();
    const part total = zeros(old.device(), 1);
    reduce_part_into(old, total);
    mix_into(total, digests_[old.device()]);
    const std::size_t device = below(devices_);
    if (below(2) == 0) {
      old = whole(numbers{site_.queues[device], old.there()}, old.values(), device);
    } else {
      old = {};
      old = zeros(device, any_size());
    }
  }

  void reduce_part_into(const part& x, const part& total) {
    latest_ = ex_.reduce_into(total.there(), berth::sum, weighted, x.extent(), x.there());
    total.here()[0] = model::weighted(x.here());
  }

  void reduce_into() {
    const part x = any_part();
    reduce_part_into(x, inside({x.owner, 0, usual_size}, 1));
  }

  void reduce() {
    const part x = any_part();
    const word found = ex_.reduce(berth::sum, weighted, x.extent(), x.there());
    require(found == model::weighted(x.here()), "a wrong sum");
  }

  void read() { check(any_buffer()); }

  void ask_about_event() {
    require(latest_.poll() != berth::event_state::failed, "a failed event");
    if (below(2) == 0) latest_.wait();
  }

  /// There are few forms, since a driver compiles each new chain of fused kernels.
  void record() {
    const bool is_on_one_device = below(2) == 0;
    const auto [x, y] = two_parts(is_on_one_device);
    routines_.push_back(is_on_one_device ? fused_routine(x, y) : copying_routine(x, y));
    if (routines_.size() > 4) routines_.pop_front();
  }

  routine fused_routine(const part& x, const part& y) {
    berth::slot<word> addend;
    const auto body = [&] {
      ex_.launch(step, x.extent(), word{3}, addend, x.there());
      ex_.launch(mix, x.extent(), word{5}, x.there(), y.there());
    };
    return {ex_.record(body, addend), [x, y](word given) {
              model::step(3, given, x.here());
              model::mix(5, x.here(), y.here());
            }};
  }

  /// Swaps the two through a temporary and a split copy, and changes one on the way.
  routine copying_routine(const part& x, const part& y) {
    berth::slot<word> addend;
    const auto body = [&] {
      berth::pending_copy pending = ex_.begin_copy(y.there(), x.there());
      numbers temporary{site_.queues[y.device()], x.there()};
      ex_.launch(step, x.extent(), word{3}, addend, temporary.all());
      ex_.copy(temporary, y.there());
      pending.end();
    };
    return {ex_.record(body, addend), [x, y](word given) {
              const words pending = y.values();
              words temporary = x.values();
              model::step(3, given, temporary);
              y.expect(temporary);
              x.expect(pending);
            }};
  }

  void replay_own() {
    if (routines_.empty()) record();
    const routine& chosen = routines_[below(routines_.size())];
    const word addend = any_word();
    latest_ = chosen.replay(addend);
    chosen.model(addend);
  }

  void replay_bump() {
    const std::size_t device = below(devices_);
    const word addend = any_word();
    latest_ = site_.bump[device](addend);
    model::step(1, addend, added[device]);
    model::mix(1, site::constant_values(), added[device]);
  }

  void replay_carry() {
    const auto [x, y] = two_parts(false);
    const word addend = any_word();
    latest_ = site_.carry[y.device()](addend, x.there(), y.there());
    words temporary = x.values();
    model::step(3, addend, temporary);
    model::mix(5, temporary, y.here());
  }

  site& site_;
  berth::executor<anywhere> ex_;
  std::mt19937 random_;
  unsigned seed_;
  std::int64_t submitted_ = 0;
  std::size_t devices_ = 0;

  std::vector<part> buffers_;
  std::vector<part> digests_;  ///< For each device, of all the buffers that it has freed there.
  std::deque<split_copy> travelling_;
  std::deque<routine> routines_;
  berth::event latest_;
};

}  // namespace stress
