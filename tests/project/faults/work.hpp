// The eager and recorded work that faults are put into.
#pragma once

#include <berth/backends/cpu_c.hpp>
#include <berth/backends/cuda.hpp>
#include <berth/backends/opencl.hpp>
#include <berth/berth.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/kernels.hpp"
#include "support/faults/faulty_backend.hpp"
#include "support/faults/sweep.hpp"

namespace test::faults {

using berth::errc;
using berth::extent;

using backend =
    berth::any_of<berth::cpu, berth::reference, berth::opencl, berth::cuda, blocking, queued>;
using device = berth::affinity<berth::dynamic, backend>;
using executor = berth::executor<device>;
using queue = berth::queue<device>;
using numbers = berth::buffer<word, device>;

inline queue queue_of(const executor& ex, std::size_t index) {
  return ex.queues(device{}).at(index);
}

/// Whether element `i` is `scale * i + first`.
inline bool is_line(const words& found, word scale, word first) {
  for (word i = 0; i < found.size(); ++i) {
    if (found[i] != scale * i + first) return false;
  }
  return !found.empty();
}

inline attempt launching(const executor& ex) {
  return [here = queue_of(ex, 0)] {
    numbers x{here, counting(100)};
    x.set_label("a label too long for a string's own room");
    const berth::event done = append_digit(x, 1);
    append_digit(x, 2);
    static_cast<void>(done.poll());
    done.wait();
    return is_line(here.read(x), 100, 12);
  };
}

inline attempt copying(const executor& ex) {
  return [ex, here = queue_of(ex, 0), there = queue_of(ex, 1)] {
    const words first = counting(64, 5);
    numbers x{here, first};
    numbers y{there, x};
    here.fill(x, 9);
    ex.begin_copy(y, x).end();
    there.write(counting(64, 1), y);
    ex.copy(x.slice(0, 63), x.slice(1, 64));
    numbers z{here, y};
    // There and back again, each time turned about.
    ex.copy(z.reshape(extent{8, 8}).transpose(), y.reshape(extent{8, 8}));
    ex.copy(y.reshape(extent{8, 8}), z.reshape(extent{8, 8}).transpose());
    return is_line(ex.read(x.slice(1, 64)), 1, 5) && is_line(ex.read(z), 1, 1);
  };
}

/// It has two blocks, and so two launches.
inline attempt reducing(const executor& ex) {
  const auto x = std::make_shared<numbers>(queue_of(ex, 0), counting(4100));
  return [ex, x] { return ex.reduce(berth::sum, element, x->extent(), *x) == 4100 * 4099 / 2; };
}

/// Its launches fuse, it has a temporary, and its later replays are prepared and then updated.
inline attempt replaying(const executor& ex) {
  struct kept {
    numbers source;
    numbers sum;
    numbers result;
    std::optional<berth::recording<word, numbers>> replay;
  };
  const queue here = queue_of(ex, 0);
  const std::int64_t count = here.info().uri.starts_with("reference") ? 8 : 2050;
  const auto own = std::make_shared<kept>();
  own->source = {here, counting(static_cast<std::size_t>(count))};
  own->result = {queue_of(ex, 1), extent{8}};
  return [ex, here, own, count] {
    const berth::slot<word> digit;
    const berth::slot<numbers> result;
    const auto body = [&] {
      numbers passing{here, own->source};
      own->sum = {here, extent{count}};
      here.launch(step, extent{count}, digit, passing);
      here.launch(add, extent{count}, passing, own->sum);
      ex.copy(own->sum.slice(0, 8), result);
    };
    if (!own->replay) own->replay = ex.record(body, digit, result);
    bool is_right = true;
    for (word given = 1; given <= 3; ++given) {
      (*own->replay)(given, own->result);
      is_right &= is_line(ex.read(own->result), 10, given);
    }
    return is_right;
  };
}

inline void sweep_all_work(const trial& given) {
  sweeper<executor>{"opening", given, nullptr}.sweep();
  sweeper<executor>{"launching", given, launching}.sweep();
  sweeper<executor>{"copying", given, copying}.sweep();
  sweeper<executor>{"reducing", given, reducing}.sweep();
  sweeper<executor>{"replaying", given, replaying}.sweep();
}

}  // namespace test::faults
