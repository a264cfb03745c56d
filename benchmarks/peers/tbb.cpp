// oneTBB as a peer: parallel_for, and the flow graph.
#include "peers/schedulers.hpp"

#if defined(BERTH_BENCH_TBB)
#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <deque>
#include <memory>

namespace bench {
namespace {

template <class Partitioner>
scheduler partitioned(const char* variant, const std::shared_ptr<tbb::task_arena>& arena) {
  const auto share = [](loop_range all, part_body body) {
    const auto on_range = [&](const tbb::blocked_range<index>& grains) {
      const int thread = tbb::this_task_arena::current_thread_index();
      body(all.of_grains(grains.begin(), grains.end()), thread);
    };
    tbb::parallel_for(tbb::blocked_range<index>{0, all.grains()}, on_range, Partitioner{});
  };
  return {"oneTBB", variant, share, [arena](const action& inside) { arena->execute(inside); }};
}

/// A lightweight node runs on its predecessor's thread, and needs no task.
class flow_chain {
public:
  flow_chain(int threads, index length, const action& step) : arena_(threads) {
    // A graph belongs to the arena in which it was last reset.
    arena_.execute([this] { graph_.reset(); });
    const auto body = [step](tbb::flow::continue_msg) noexcept {
      step();
      return tbb::flow::continue_msg{};
    };
    for (index count = 0; count < length; ++count) {
      nodes_.emplace_back(graph_, body);
      if (count > 0) tbb::flow::make_edge(nodes_[nodes_.size() - 2], nodes_.back());
    }
  }

  void replay(index rounds) {
    arena_.execute([&] {
      for (index round = 0; round < rounds; ++round) {
        nodes_.front().try_put({});
        graph_.wait_for_all();
      }
    });
  }

private:
  tbb::task_arena arena_;
  tbb::flow::graph graph_;
  std::deque<tbb::flow::continue_node<tbb::flow::continue_msg, tbb::flow::lightweight>> nodes_;
};

}  // namespace

std::vector<scheduler> tbb_schedulers(int threads) {
  const auto arena = std::make_shared<tbb::task_arena>(threads);
  return {partitioned<tbb::static_partitioner>("static", arena),
          partitioned<tbb::auto_partitioner>("auto", arena)};
}

std::vector<chain_graph> tbb_chains(int threads, index length, const action& step) {
  const auto with = [&](int workers, const char* variant) -> chain_graph {
    const auto chain = std::make_shared<flow_chain>(workers, length, step);
    return {"oneTBB flow graph", variant, [chain](index rounds) { chain->replay(rounds); }};
  };
  return {with(1, "one thread"), with(threads, "all threads")};
}

}  // namespace bench

#else

std::vector<bench::scheduler> bench::tbb_schedulers(int) {
  return {};
}

std::vector<bench::chain_graph> bench::tbb_chains(int, index, const action&) {
  return {};
}

#endif
