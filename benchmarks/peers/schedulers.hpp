// Other libraries' ways to share a loop among threads, and to replay a chain of calls.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "peers/loops.hpp"

namespace bench {

/// Refers to a callable that takes a part, and a number below the count of threads that no other
/// running call has.
class part_body {
public:
  template <class Body>
  explicit part_body(const Body* body) : body_(body), call_(&call<Body>) {}

  void operator()(part range, int thread) const {
    if (range.begin < range.end) call_(body_, range, thread);
  }

private:
  template <class Body>
  static void call(const void* body, part range, int thread) {
    (*static_cast<const Body*>(body))(range, thread);
  }

  const void* body_;
  void (*call_)(const void*, part, int);
};

/// The items from 0 to `count`, which may be cut at multiples of `grain`.
struct loop_range {
  index count;
  index grain;

  [[nodiscard]] index grains() const { return (count + grain - 1) / grain; }

  [[nodiscard]] part of_grains(index first, index last) const {
    return {first * grain, last * grain < count ? last * grain : count};
  }

  [[nodiscard]] part piece(index which, index pieces) const {
    return of_grains(grains() * which / pieces, grains() * (which + 1) / pieces);
  }
};

using action = std::function<void()>;

/// One library, in one configuration.
struct scheduler {
  std::string name;
  std::string variant;
  std::function<void(loop_range, part_body)> share;
  /// Runs code from which `share` is called. Entering a library's threads is then paid only once.
  std::function<void(const action&)> enter = [](const action& inside) { inside(); };
};

/// A graph of calls, each after the last, that is built once. `replay` runs it so many times.
struct chain_graph {
  std::string name;
  std::string variant;
  std::function<void(index)> replay;
};

// Each gives nothing if its library was not found.

std::vector<scheduler> openmp_schedulers(int threads);
std::vector<scheduler> tbb_schedulers(int threads);
std::vector<scheduler> taskflow_schedulers(int threads);
std::vector<chain_graph> tbb_chains(int threads, index length, const action& step);
std::vector<chain_graph> taskflow_chains(int threads, index length, const action& step);

}  // namespace bench
