// Taskflow as a peer: for_each_index, and a graph of tasks.
#include "peers/schedulers.hpp"

#if defined(BERTH_BENCH_TASKFLOW)
#include <taskflow/taskflow.hpp>

#include <taskflow/algorithm/for_each.hpp>

#include <cstddef>
#include <memory>

namespace bench {
namespace {

// Each graph is built once, and is run by `corun` from one of the workers. `run().wait()` would pay
// for putting the caller to sleep in every round.

class shared_loop {
public:
  template <class Partitioner>
  shared_loop(tf::Executor& executor, index pieces, Partitioner partitioner) : executor_(executor) {
    const auto on_piece = [this, pieces](index which) {
      (*body_)(all_.piece(which, pieces), executor_.this_worker_id());
    };
    flow_.for_each_index(index{0}, pieces, index{1}, on_piece, partitioner);
  }

  void share(loop_range all, part_body body) {
    all_ = all;
    body_ = &body;
    executor_.corun(flow_);
  }

private:
  tf::Executor& executor_;
  tf::Taskflow flow_;
  loop_range all_{};
  const part_body* body_ = nullptr;
};

std::shared_ptr<tf::Executor> make_executor(int threads) {
  return std::make_shared<tf::Executor>(static_cast<std::size_t>(threads));
}

}  // namespace

std::vector<scheduler> taskflow_schedulers(int threads) {
  const std::shared_ptr<tf::Executor> executor = make_executor(threads);
  const auto with = [&](const char* variant, index pieces, auto partitioner) -> scheduler {
    const auto loop = std::make_shared<shared_loop>(*executor, pieces, partitioner);
    return {"Taskflow", variant, [loop](loop_range all, part_body body) { loop->share(all, body); },
            [executor](const action& inside) { executor->async(inside).get(); }};
  };
  return {with("static", threads, tf::StaticPartitioner<>{}),
          with("dynamic", index{32} * threads, tf::DynamicPartitioner<>{})};
}

std::vector<chain_graph> taskflow_chains(int threads, index length, const action& step) {
  const auto with = [&](int workers, const char* variant) -> chain_graph {
    const auto flow = std::make_shared<tf::Taskflow>();
    tf::Task last = flow->emplace(step);
    for (index count = 1; count < length; ++count) {
      last = flow->emplace(step).succeed(last);
    }
    const auto replay = [flow, executor = make_executor(workers)](index rounds) {
      const action all_rounds = [&] {
        for (index round = 0; round < rounds; ++round) {
          executor->corun(*flow);
        }
      };
      executor->async(all_rounds).get();
    };
    return {"Taskflow", variant, replay};
  };
  return {with(1, "one thread"), with(threads, "all threads")};
}

}  // namespace bench

#else

std::vector<bench::scheduler> bench::taskflow_schedulers(int) {
  return {};
}

std::vector<bench::chain_graph> bench::taskflow_chains(int, index, const action&) {
  return {};
}

#endif
