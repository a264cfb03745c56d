#include "by_hand.hpp"

#include <mpi.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <new>
#include <utility>

namespace bench {

by_hand::by_hand(std::int64_t size)
    : size_(size), plane_(size * size), before_(MPI_PROC_NULL), after_(MPI_PROC_NULL) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (rank > 0) before_ = rank - 1;
  if (rank + 1 < ranks) after_ = rank + 1;
  own_ = size * (rank + 1) / ranks - size * rank / ranks;

  // The gap keeps the two grids from falling on the same cache sets.
  constexpr std::int64_t gap = 528;
  constexpr std::size_t large_page = 2 << 20;
  const std::int64_t points = (own_ + 2) * plane_ + gap;
  const std::size_t pages = static_cast<std::size_t>(2 * points) * sizeof(float) / large_page + 1;
  block_.reset(static_cast<float*>(std::aligned_alloc(large_page, pages * large_page)));
  if (!block_) throw std::bad_alloc{};
#ifdef MADV_HUGEPAGE
  madvise(block_.get(), pages * large_page, MADV_HUGEPAGE);
#endif
  std::fill_n(block_.get(), 2 * points, 0.F);
  u_ = block_.get();
  next_ = u_ + points;
}

std::span<float> by_hand::planes() const {
  return {u_ + plane_, static_cast<std::size_t>(own_ * plane_)};
}

void by_hand::compute(std::int64_t first, std::int64_t end) const {
  const std::int64_t row = size_;
  const std::int64_t plane = plane_;
  for (std::int64_t z = first; z < end; ++z) {
    for (std::int64_t y = 1; y + 1 < row; ++y) {
      const float* __restrict const u = u_ + z * plane + y * row;
      float* __restrict const next = next_ + z * plane + y * row;
#pragma omp simd
      for (std::int64_t x = 1; x < row - 1; ++x) {
        const float across = u[x - plane] + u[x + plane] + u[x - row] + u[x + row];
        next[x] = u[x] + 0.125F * (across + u[x - 1] + u[x + 1] - 6 * u[x]);
      }
    }
  }
}

void by_hand::step() {
  const auto count = static_cast<int>(plane_);
  MPI_Request requests[4];
  MPI_Irecv(u_, count, MPI_FLOAT, before_, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(u_ + (own_ + 1) * plane_, count, MPI_FLOAT, after_, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(u_ + plane_, count, MPI_FLOAT, before_, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(u_ + own_ * plane_, count, MPI_FLOAT, after_, 0, MPI_COMM_WORLD, &requests[3]);
  compute(2, own_);
  MPI_Status statuses[4];
  MPI_Waitall(4, requests, statuses);
  if (before_ != MPI_PROC_NULL) compute(1, 2);
  if (after_ != MPI_PROC_NULL) compute(own_, own_ + 1);
  std::swap(u_, next_);
}

}  // namespace bench
