// Level 5: replays, which reach a backend as long spans or prepared work, and fused kernels.
#pragma once

#include <berth/testing/conformance/failures.hpp>
#include <berth/testing/conformance/formulas.hpp>
#include <berth/testing/conformance/launches.hpp>

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

namespace berth::detail::conformance {

// clang-format off
namespace kernels {

inline constexpr kernel square{"square", [](auto k, auto x, auto out) {
  const auto i = k.index();
  out[i] = x[i] * x[i];
}};

inline constexpr kernel deduct{"deduct", [](auto k, auto x, auto out) {
  const auto i = k.index();
  out[i] -= x[i];
}};

}  // namespace kernels
// clang-format on

/// More items than a native kind fuses from, and a multiple of nothing.
inline constexpr std::int64_t fused_items = 5003;

template <class B>
void replayed_transfers(rig<B>& on) {
  guarded<word, B> x{on.device, "x", extent{256}, placed::at_offset_0};
  guarded<word, B> y{on.device, "y", extent{256}, placed::at_offset_0};
  guarded<word, B> z{on.device, "z", extent{256}, placed::at_offset_0};
  const slot<word> filler;
  const auto shift = on.device.record(
      [&] {
        on.device.copy(y.all(), z.all());
        on.device.copy(x.all(), y.all());
        on.device.fill(x.all(), filler);
      },
      filler);
  for (word round = 1; round <= 3; ++round) {
    shift(round * 0x0102'0304);
    z.expect_copy_of(y);
    y.expect_copy_of(x);
    for (std::int64_t i = 0; i < x.size(); ++i) {
      x(i) = round * 0x0102'0304;
    }
    for (guarded<word, B>* each : {&x, &y, &z}) {
      each->check({"replay ", round, " of two copies and a fill whose value is a slot"});
    }
  }
}

// The ranges of the launches below differ, so that they do not fuse.

template <class B>
void replayed_launches(rig<B>& on) {
  on.require_level(kernel_level);
  guarded<word, B> x{on.device, "x", extent{301}};
  guarded<word, B> y{on.device, "y", extent{300}};
  const auto both = on.device.record([&] {
    on.device.launch(kernels::advance, extent{301}, word{5}, x.all());
    on.device.launch(kernels::blend, extent{300}, x.all(), y.all());
  });
  x.check({"recording a launch, which is to run nothing"});
  for (int round = 1; round <= 3; ++round) {
    both();
    expect_advance(5, x);
    expect_blend(x, y);
    y.check({"replay ", round, " of two launches"});
  }
}

template <class B>
void scalar_slots(rig<B>& on) {
  on.require_level(kernel_level);
  guarded<word, B> x{on.device, "x", extent{301}};
  guarded<word, B> y{on.device, "y", extent{300}};
  const slot<word> a;
  const slot<word> b;
  const auto both = on.device.record(
      [&] {
        on.device.launch(kernels::advance, extent{301}, a, x.all());
        on.device.launch(kernels::advance, extent{300}, b, y.all());
      },
      a, b);
  for (word round = 1; round <= 40; ++round) {
    both(round, round / 2);
    expect_advance(round, x);
    expect_advance(round / 2, y);
    if (round > 3 && round < 40) continue;
    for (guarded<word, B>* each : {&x, &y}) {
      each->check({"replay ", round, " with new scalars", round > 3 ? " and no wait since 3" : ""});
    }
  }
}

/// More buffers take turns than a recording keeps plans for, so plans die with work in flight.
template <class B>
void buffer_slots(rig<B>& on) {
  on.require_level(kernel_level);
  std::vector<guarded<word, B>> buffers;
  for (int index = 0; index < 10; ++index) {
    buffers.emplace_back(on.device, "x", extent{100 + index});
  }
  const slot<view<word, affinity<dynamic, B>>> given;
  const auto both = on.device.record(
      [&] {
        on.device.launch(kernels::advance, given.extent(), word{9}, given);
        on.device.launch(kernels::advance, extent{1}, word{4}, given);
      },
      given);
  for (std::size_t turn = 0; turn < 30; ++turn) {
    guarded<word, B>& x = buffers[turn < 10 ? turn % 2 : turn % 10];
    for (int replay = 0; replay < 2; ++replay) {
      both(x.all());
      expect_advance(9, x);
      x(0) = x(0) * 31 + 4;
    }
  }
  for (guarded<word, B>& x : buffers) {
    x.check({"replays that were given ten buffers of different sizes in turn"});
  }
}

template <class B>
void long_recording(rig<B>& on) {
  on.require_level(kernel_level);
  constexpr word launches = 400;
  guarded<word, B> x{on.device, "x", extent{64}};
  guarded<word, B> y{on.device, "y", extent{63}};
  const auto all = on.device.record([&] {
    for (word round = 0; round < launches / 2; ++round) {
      on.device.launch(kernels::advance, extent{64}, round, x.all());
      on.device.launch(kernels::blend, extent{63}, x.all(), y.all());
    }
  });
  all();
  all();
  for (word round = 0; round < launches; ++round) {
    expect_advance(round % (launches / 2), x);
    expect_blend(x, y);
  }
  y.check({"two replays of ", launches, " launches"});
}

template <class B>
void fused_launches(rig<B>& on) {
  on.require_level(kernel_level);
  const extent items{fused_items};
  guarded<word, B> x{on.device, "x", items};
  guarded<word, B> y{on.device, "y", items};
  const slot<word> a;
  const auto chain = on.device.record(
      [&] {
        buffer<word, affinity<dynamic, B>> temporary{on.device, items};
        on.device.launch(kernels::blend, items, x.all(), temporary.all());
        on.device.launch(kernels::advance, items, a, temporary.all());
        on.device.launch(kernels::blend, items, temporary.all(), y.all());
      },
      a);
  for (word round = 1; round <= 2; ++round) {
    chain(round);
    for (std::int64_t i = 0; i < fused_items; ++i) {
      y(i) = y(i) * 3 + (x(i) * 31 + round);
    }
    y.check({"replay ", round, " of three launches that fuse, around a temporary with no memory"});
  }
}

template <class B>
void fused_rounding(rig<B>& on) {
  on.require_level(arithmetic_level);
  const extent items{fused_items};
  guarded<float, B> x{on.device, "x", items};
  guarded<float, B> y{on.device, "y", items};
  noise random{8};
  for (std::int64_t i = 0; i < fused_items; ++i) {
    x(i) = random_real<float>(random);
    y(i) = product_of(x(i), x(i));
  }
  x.send();
  y.send();
  on.device.record([&] {
    buffer<float, affinity<dynamic, B>> squares{on.device, items, uninitialized};
    on.device.launch(kernels::square, items, x.all(), squares.all());
    on.device.launch(kernels::deduct, items, squares.all(), y.all());
  })();
  for (std::int64_t i = 0; i < fused_items; ++i) {
    y(i) = 0;
  }
  y.check({"a replay in which one kernel's product is taken from itself by the next"});
}

template <class B>
void fused_reduction(rig<B>& on) {
  on.require_level(arithmetic_level);
  const extent items{fused_items};
  guarded<float, B> x{on.device, "x", items};
  guarded<float, B> total{on.device, "total", extent{1}};
  const guarded<located<float>, B> least{on.device, "least", extent{1}};
  noise random{10};
  std::vector<float> expected;
  for (std::int64_t i = 0; i < fused_items; ++i) {
    x(i) = random_real<float>(random);
    expected.push_back(product_of(x(i), x(i)));
  }
  x.send();
  on.device.record([&] {
    buffer<float, affinity<dynamic, B>> squares{on.device, items, uninitialized};
    on.device.launch(kernels::square, items, x.all(), squares.all());
    on.device.reduce_into(std::tuple{total.all(), least.all()}, std::tuple{berth::sum, argmin},
                          kernels::add_up, items, squares.all());
  })();
  total(0) = sum_by_tree(expected.data(), expected.size());
  total.check({"a replay that adds up one kernel's products"});
}

template <class B>
void failed_replay(rig<B>& on) {
  on.require_level(kernel_level);
  const stray_launch<B> stray{on.device};
  stray.require_failure();
  guarded<word, B> before{on.device, "before", extent{64}};
  guarded<word, B> after{on.device, "after", extent{64}};
  const auto three = on.device.record([&] {
    on.device.launch(kernels::advance, extent{64}, word{1}, before.all());
    stray.submit();
    on.device.launch(kernels::advance, extent{64}, word{1}, after.all());
  });
  std::optional<error> reported;
  // A backend is asked to prepare a recording at its second replay.
  for (int replay = 0; replay < 2; ++replay) {
    reported = error_from([&] { three().wait(); });
    expect(reported.has_value(), {"the second of a replay's three launches failed with no error"});
    expect_advance(1, before);
    before.check({"the launch before the one that failed in a replay"});
  }
  // A queue of the backend's own may learn of the failure only after all three.
  if (on.state.backend->own_queue != nullptr) return;
  after.check({"the launch after the one that failed in a replay"});
  expect(std::string_view{reported->what()}.find("kernel 'scatter'") != std::string_view::npos,
         {"the error does not say which command of the span failed: ", reported->what()});
}

template <class B>
rungs<B> recording_rungs() {
  constexpr const char* slot_rule =
      "A replay may bring new scalars and fill patterns in commands at the same addresses. Read "
      "them each time, or in update(), and leave earlier replays theirs.";
  return {
      {"replayed transfers", replayed_transfers<B>, slot_rule},
      {"replayed launches", replayed_launches<B>,
       "A replay is one span, whose launches run in order, each with its own arguments. prepare() "
       "runs nothing."},
      {"scalar slots", scalar_slots<B>, slot_rule},
      {"buffer and extent slots", buffer_slots<B>,
       "Equal addresses of commands do not mean equal work, so cache nothing by them."},
      {"a long recording", long_recording<B>,
       "A span may launch one executable any number of times, with different arguments."},
      {"fused launches", fused_launches<B>,
       "A fused kernel is loaded like any other. A temporary that it keeps in variables is a view "
       "with extents and null memory."},
      {"fusion keeps each rounding", fused_rounding<B>,
       "A fused kernel gives the bits of its parts, so contraction stays off in it."},
      {"a fused reduction", fused_reduction<B>,
       "A fused kernel that yields keeps the order of a sum, and fuses no product into it."},
      {"a failure in a replay", failed_replay<B>,
       "dispatch() stops at a command that fails, and throws a command_error with its index, as "
       "for_each_command does."},
  };
}

}  // namespace berth::detail::conformance
