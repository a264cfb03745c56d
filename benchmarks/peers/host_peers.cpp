// Turns a workload's loop into contenders.
#include "peers/host_peers.hpp"

namespace bench {
namespace {

berth::testing::contender contender_for(const std::string& name, const host_work& how,
                                        const loops& build, const scheduler* library) {
  std::string variant = build.variant;
  if (library != nullptr) variant += ", " + library->variant;
  if (!how.variant.empty()) variant += ", " + how.variant;
  const auto run = [round = how.round, &build, library](index rounds) {
    const action all_rounds = [&] {
      for (index done = 0; done < rounds; ++done) {
        round(build, sharing{library});
      }
    };
    library != nullptr ? library->enter(all_rounds) : all_rounds();
  };
  return {name, variant, how.reset, run, how.is_right};
}

}  // namespace

host_peers::host_peers(int threads)
    : threads_(threads), builds_{&narrow_loops(), &wide_loops(), &unrolled_loops()} {
  for (const auto library : {openmp_schedulers, tbb_schedulers, taskflow_schedulers}) {
    for (scheduler& one : library(threads)) {
      schedulers_.push_back(std::move(one));
    }
  }
}

void host_peers::add_loop(berth::testing::trial& work, const host_work& how) const {
  for (const loops* build : builds_) {
    work.contenders.push_back(contender_for("loop", how, *build, nullptr));
  }
}

void host_peers::add_threaded(berth::testing::trial& work, const host_work& how) const {
  for (const scheduler& library : schedulers_) {
    for (const loops* build : builds_) {
      work.contenders.push_back(contender_for(library.name, how, *build, &library));
    }
  }
}

void host_peers::add_libmvec(berth::testing::trial& work, const host_work& how) const {
  const loops* const build = fast_math_loops();
  for (const scheduler& library : schedulers_) {
    if (build == nullptr || library.name != "OpenMP") continue;
    work.contenders.push_back(contender_for("libmvec", how, *build, &library));
  }
}

}  // namespace bench
