// Level 6: the device beside cpu, and beside a second queue of its own backend.
#pragma once

#include <berth/testing/conformance/launches.hpp>
#include <berth/testing/conformance/ordering.hpp>

#include <cstdint>

namespace berth::detail::conformance {

template <class From, class To>
void copy_between(const queue_of<From>& source, const queue_of<To>& destination,
                  const char* direction) {
  for (const std::int64_t count : {1024, 1, 1001, 300'001}) {
    const placed how = count == 1024 ? placed::at_offset_0 : placed::after_guard;
    guarded<std::uint16_t, From> from{source, "from", extent{count}, how};
    guarded<std::uint16_t, To> to{destination, "to", extent{count}, how};
    source.copy(from.all(), to.all());
    to.expect_copy_of(from);
    to.check({"a copy of ", 2 * count, " bytes at offset ", to.shape().offset, " ", direction});
  }
  guarded<std::uint16_t, From, 2> from{source, "from", extent{19, 5}, per_axis{1, 21}};
  guarded<std::uint16_t, To, 2> to{destination, "to", extent{19, 5}, per_axis{7, 1}};
  source.copy(from.strided(), to.strided());
  to.expect_copy_of(from);
  to.check({"a copy of a strided view ", direction});
}

template <class B>
void copies_with_cpu(rig<B>& on) {
  copy_between(on.host, on.device, "from cpu");
  copy_between(on.device, on.host, "to cpu");
}

template <class B>
void separate_queues(rig<B>& on) {
  const queue_of<B> first = on.pair().tested(0);
  const queue_of<B> second = on.pair().tested(1);
  guarded<word, B> x{first, "x", extent{1000}};
  first.wait();
  guarded<word, B> y{second, "y", extent{1000}};
  y.check({"an upload to a second queue"});
  x.check({"memory of one queue changed when another's was written"});
}

template <class B>
void copies_between_queues(rig<B>& on) {
  copy_between(on.pair().tested(0), on.pair().tested(1), "to the second queue");
  copy_between(on.pair().tested(1), on.pair().tested(0), "from the second queue");
}

/// The source changes right after each copy, and the destination is used right after it.
template <class B>
void copies_join_queues(rig<B>& on) {
  on.require_level(kernel_level);
  const queue_of<B> first = on.pair().tested(0);
  const queue_of<B> second = on.pair().tested(1);
  const extent items{4096};
  guarded<word, B> source{first, "source", items, placed::at_offset_0};
  guarded<word, B> arrived{second, "arrived", items, placed::at_offset_0};
  guarded<word, B> total{second, "total", items};
  for (word round = 0; round < 12; ++round) {
    advance(first, round, source);
    first.copy(source.all(), arrived.all());
    arrived.expect_copy_of(source);
    blend(second, arrived, total);
  }
  total.check({"launches on two queues with copies between them, and no wait"});
}

template <class B>
void split_copies(rig<B>& on) {
  const queue_of<B> first = on.pair().tested(0);
  guarded<word, B> from{first, "from", extent{1000}};
  guarded<word, B> to{on.pair().tested(1), "to", extent{1000}};
  pending_copy travelling = first.begin_copy(from.all(), to.all());
  first.fill(from.all(), 0);
  to.check({"a copy that has begun and not ended"});
  travelling.end();
  to.expect_copy_of(from);
  to.check({"a split copy whose source was filled on the way"});
}

template <class B>
void replay_across_queues(rig<B>& on) {
  on.require_level(kernel_level);
  const auto& ex = on.pair().ex;
  const extent items{1024};
  guarded<word, B> x{on.pair().tested(0), "x", items, placed::at_offset_0};
  guarded<word, B> y{on.pair().tested(1), "y", items, placed::at_offset_0};
  const auto there_and_back = ex.record([&] {
    ex.launch(kernels::advance, items, word{1}, x.all());
    ex.copy(x.all(), y.all());
    ex.launch(kernels::advance, items, word{2}, y.all());
    ex.copy(y.all(), x.all());
  });
  for (int round = 0; round < 5; ++round) {
    there_and_back();
    expect_advance(1, x);
    expect_advance(2, x);
  }
  x.check({"five replays that pass a buffer to a second queue and back"});
}

template <class B>
void queues_at_once(rig<B>& on) {
  on.require_level(kernel_level);
  const bound_queues<B>& both = on.pair();
  on_threads(2, [&](std::size_t index) {
    const queue_of<B> own = both.tested(index);
    guarded<word, B> x{own, "x", extent{500 + index}};
    for (word round = 0; round < 100; ++round) {
      advance(own, round + 1000 * static_cast<word>(index), x);
      if (round % 10 == 9) x.check({"launches of one kernel on two queues at the same time"});
    }
  });
}

template <class B>
void closing_and_opening(rig<B>& on) {
  guarded<word, B> kept{on.device, "kept", extent{1000}};
  on.pair();
  on.close_pair();
  kept.check({"memory of one queue, once another had been closed"});
  use_memory(on.pair().device, 1, "a copy on a device that was closed and opened again");
}

template <class B>
void kernels_after_reopening(rig<B>& on) {
  on.require_level(kernel_level);
  for (int opening = 1; opening <= 2; ++opening) {
    on.close_pair();
    guarded<word, B> x{on.pair().device, "x", extent{100}};
    advance(on.pair().device, 3, x);
    x.check({"a kernel that a queue had loaded which is closed by now"});
  }
}

template <class B>
rungs<B> device_rungs() {
  constexpr const char* order_rule =
      "A copy between queues follows earlier work on both, and later work on both follows it. "
      "enqueue_copy() must order both ends.";
  return {
      {"copies to and from cpu", copies_with_cpu<B>,
       "Uploads and downloads may come from the thread of another queue, with its memory as their "
       "host end."},
      {"a second queue", separate_queues<B>,
       "open() may be called again for one device, and the queues' memory stays apart."},
      {"copies between two queues", copies_between_queues<B>,
       "enqueue_copy() honours both offsets. can_copy() is false where a direct copy does not "
       "work."},
      {"copies order both queues", copies_join_queues<B>, order_rule},
      {"split copies", split_copies<B>,
       "A download takes its bytes at its place in the queue, before later commands change them."},
      {"a replay across queues", replay_across_queues<B>, order_rule},
      {"two queues at once", queues_at_once<B>,
       "Calls for different opened devices run at the same time, so guard whatever they share."},
      {"closing a queue", closing_and_opening<B>,
       "Destroying one opened device leaves the others working, and it can be opened again."},
      {"kernels after reopening", kernels_after_reopening<B>,
       "Loaded code belongs to its opened device. Keep none in a static, or by a device's number."},
  };
}

}  // namespace berth::detail::conformance
