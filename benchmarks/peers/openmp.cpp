// OpenMP as a peer.
#include "peers/schedulers.hpp"

#if defined(_OPENMP)
#include <omp.h>

std::vector<bench::scheduler> bench::openmp_schedulers(int threads) {
#if defined(KMP_VERSION_MAJOR)
  // LLVM's workers would spin for 200 ms after every turn. This still spans any gap within one.
  kmp_set_blocktime(10);
#endif
  // As schedule(static), but no two threads share a cache line.
  const auto evenly = [threads](loop_range all, part_body body) {
#pragma omp parallel num_threads(threads)
    body(all.piece(omp_get_thread_num(), omp_get_num_threads()), omp_get_thread_num());
  };
  const auto on_demand = [threads](loop_range all, part_body body) {
    const index pieces = index{32} * threads;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (index which = 0; which < pieces; ++which) {
      body(all.piece(which, pieces), omp_get_thread_num());
    }
  };
  return {{"OpenMP", "static", evenly}, {"OpenMP", "dynamic", on_demand}};
}

#else

std::vector<bench::scheduler> bench::openmp_schedulers(int) {
  return {};
}

#endif
