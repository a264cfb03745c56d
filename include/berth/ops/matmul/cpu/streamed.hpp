// A few rows times a large matrix. Memory is the limit, so that is read once, where it lies.
//
// The processor's prefetcher does best with a few long runs that lie far apart. Reading
// neighbouring rows together, with or without prefetch instructions, was a quarter slower.
#pragma once

#include <berth/ops/matmul/cpu/crew.hpp>
#include <berth/ops/matmul/cpu/matrix.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace berth::detail {
inline namespace BERTH_DETAIL_ISA {

// With more rows on the left, copying the right pays.
inline constexpr std::int64_t most_rows_by_rows = 12;
inline constexpr std::int64_t most_rows_by_columns = 16;

/// A task has this many columns of the left in its own memory at a time.
inline constexpr std::int64_t streamed_depth = 768;

/// Adds multiples of `Depth` rows of `b`, which are `gap` rows apart, to `count` rows of sums.
/// They are summed apart first, so that a long sum, which rounds more coarsely, is rounded once.
template <class Real, class Stored, int Depth>
BERTH_DETAIL_INLINE void add_rows(const Real* __restrict factors, std::int64_t count,
                                  const host_matrix b, std::int64_t gap, Real* sums,
                                  std::int64_t pitch) {
  constexpr int lanes = lanes_in_register<Real>;
  const Stored* const first = b.at<Stored>(0, 0);
  std::int64_t column = 0;
  for (; column + 2 * lanes <= b.columns; column += 2 * lanes) {
    vector<Real> low[Depth];
    vector<Real> high[Depth];
#pragma GCC unroll 8
    for (int k = 0; k < Depth; ++k) {
      const Stored* const place = first + k * gap * b.row_stride + column;
      low[k] = read_register(place);
      high[k] = read_register(place + lanes);
    }
    for (std::int64_t row = 0; row < count; ++row) {
      Real* const place = sums + row * pitch + column;
      const vector<Real> first_factor = in_each_lane(factors[row * streamed_depth]);
      vector<Real> low_sum = first_factor * low[0];
      vector<Real> high_sum = first_factor * high[0];
#pragma GCC unroll 8
      for (int k = 1; k < Depth; ++k) {
        const vector<Real> factor = in_each_lane(factors[row * streamed_depth + k * gap]);
        low_sum = add_product<Real>(low_sum, factor, low[k]);
        high_sum = add_product<Real>(high_sum, factor, high[k]);
      }
      write_register(place, read_register(place) + low_sum);
      write_register(place + lanes, read_register(place + lanes) + high_sum);
    }
  }
  for (; column < b.columns; ++column) {
    for (int k = 0; k < Depth; ++k) {
      const Real element = cast<Real>(first[k * gap * b.row_stride + column]);
      for (std::int64_t row = 0; row < count; ++row) {
        sums[row * pitch + column] += factors[row * streamed_depth + k * gap] * element;
      }
    }
  }
}

/// `sums` becomes `a` times `b`, whose rows are contiguous.
template <class Real, class Stored>
void sum_rows(const host_matrix& a, const host_matrix& b, Real* factors, Real* sums,
              std::int64_t pitch) {
  constexpr int together = 6;
  std::memset(sums, 0, static_cast<std::size_t>(a.rows * pitch) * sizeof(Real));
  for (std::int64_t done = 0; done < b.rows; done += streamed_depth) {
    const host_matrix part = a.block(0, done, a.rows, streamed_depth);
    copy_matrix<Real>(part, {factors, streamed_depth});
    const std::int64_t gap = part.columns / together;
    const auto rows_from = [&](std::int64_t k) { return b.block(done + k, 0, b.rows, b.columns); };
    for (std::int64_t k = 0; k < gap; ++k) {
      // With the count known, the factors stay in registers.
      if (a.rows == 1) {
        add_rows<Real, Stored, together>(factors + k, 1, rows_from(k), gap, sums, pitch);
      } else {
        add_rows<Real, Stored, together>(factors + k, a.rows, rows_from(k), gap, sums, pitch);
      }
    }
    for (std::int64_t k = gap * together; k < part.columns; ++k) {
      add_rows<Real, Stored, 1>(factors + k, a.rows, rows_from(k), 0, sums, pitch);
    }
  }
}

/// One band if that will do, or else a multiple of the threads.
constexpr std::int64_t even_band(std::int64_t columns, std::int64_t most, std::int64_t threads) {
  const std::int64_t bands = columns <= most ? 1 : divide_up(columns, most * threads) * threads;
  return divide_up(columns, bands * 32) * 32;
}

/// For a right whose rows are contiguous. A task reads long runs of them. If that leaves too few
/// tasks, each takes only some of the rows, and their sums are added afterwards.
template <class Real>
void multiply_by_rows(const crew& team, const host_matrix& a, const host_matrix& b,
                      const host_matrix& c) {
  constexpr std::int64_t most_sums = (160 << 10) / sizeof(Real);
  static_assert((most_rows_by_rows * (streamed_depth + 16) + most_sums) * sizeof(Real) <=
                crew::own_bytes);
  const std::int64_t width = even_band(b.columns, most_sums / a.rows / 32 * 32, team.threads());
  const std::int64_t bands = divide_up(b.columns, width);
  // An odd number of cache lines keeps the rows of sums from evicting each other.
  const std::int64_t pitch = width + 64 / std::int64_t{sizeof(Real)};
  const std::int64_t sums_size = a.rows * pitch;
  const std::int64_t wanted = divide_up(team.threads(), bands);
  const std::int64_t cuts = lesser_of(wanted, 1 + team.common_size<Real>() / 2 / sums_size / bands);
  const std::int64_t depth = divide_up(b.rows, cuts * 12) * 12;
  const std::int64_t parts = divide_up(b.rows, depth);

  team.share(bands * parts, [&](std::int64_t task, std::byte* own) {
    const std::int64_t left = task / parts * width;
    const std::int64_t top = task % parts * depth;
    auto* const factors = reinterpret_cast<Real*>(own);
    Real* const sums =
        parts > 1 ? team.common<Real>() + task * sums_size : factors + a.rows * streamed_depth;
    visit_stored<Real>(b, [&]<class Stored>(Stored) {
      sum_rows<Real, Stored>(a.block(0, top, a.rows, depth), b.block(top, left, depth, width),
                             factors, sums, pitch);
    });
    if (parts == 1) store_matrix(sums, pitch, c.block(0, left, c.rows, width));
  });
  for (std::int64_t band = 0; parts > 1 && band < bands; ++band) {
    Real* const total = team.common<Real>() + band * parts * sums_size;
    for (std::int64_t at = 0; at < sums_size; at += lanes_in_register<Real>) {
      vector<Real> sum = read_register(total + at);
      for (std::int64_t part = 1; part < parts; ++part) {
        sum += read_register(total + part * sums_size + at);
      }
      write_register(total + at, sum);
    }
    store_matrix(total, pitch, c.block(0, band * width, c.rows, width));
  }
}

template <class Real, std::size_t Bytes = register_bytes>
BERTH_DETAIL_INLINE Real sum_of_lanes(vector<Real, Bytes> lanes) {
  if constexpr (Bytes == 2 * sizeof(Real)) {
    return lanes[0] + lanes[1];
  } else {
    vector<Real, Bytes / 2> halves[2];
    std::memcpy(halves, &lanes, Bytes);
    return sum_of_lanes<Real, Bytes / 2>(halves[0] + halves[1]);
  }
}

/// One row times `Count` contiguous columns.
template <class Real, class Stored, int Count>
void dot_columns(const Real* factors, const host_matrix b, Real* out, std::int64_t out_stride,
                 bool is_first) {
  constexpr int lanes = lanes_in_register<Real>;
  const Stored* const first = b.at<Stored>(0, 0);
  vector<Real> low[Count]{};
  vector<Real> high[Count]{};
  std::int64_t done = 0;
  for (; done + 2 * lanes <= b.rows; done += 2 * lanes) {
    const vector<Real> low_factors = read_register(factors + done);
    const vector<Real> high_factors = read_register(factors + done + lanes);
#pragma GCC unroll 8
    for (int column = 0; column < Count; ++column) {
      const Stored* const place = first + column * b.column_stride + done;
      low[column] = add_product<Real>(low[column], low_factors, read_register(place));
      high[column] = add_product<Real>(high[column], high_factors, read_register(place + lanes));
    }
  }
#pragma GCC unroll 8
  for (int column = 0; column < Count; ++column) {
    Real sum = sum_of_lanes<Real>(low[column] + high[column]);
    if (!is_first) sum += out[column * out_stride];
    for (std::int64_t k = done; k < b.rows; ++k) {
      sum += factors[k] * cast<Real>(first[column * b.column_stride + k]);
    }
    out[column * out_stride] = sum;
  }
}

template <class Real, class Stored>
void dot_band(const Real* factors, const host_matrix& b, const host_matrix& c, bool is_first) {
  constexpr int together = 4;
  const std::int64_t gap = b.columns / together;
  const auto dot_rows = [&](const auto dot, std::int64_t left) {
    host_matrix columns = b.block(0, left, b.rows, together);
    columns.column_stride *= gap;
    for (std::int64_t row = 0; row < c.rows; ++row) {
      dot(factors + row * b.rows, columns, c.at<Real>(row, left), gap * c.column_stride, is_first);
    }
  };
  for (std::int64_t left = 0; left < gap; ++left) {
    dot_rows(&dot_columns<Real, Stored, together>, left);
  }
  for (std::int64_t left = gap * together; left < b.columns; ++left) {
    dot_rows(&dot_columns<Real, Stored, 1>, left);
  }
}

/// For a right whose columns are contiguous.
template <class Real>
void multiply_by_columns(const crew& team, const host_matrix& a, const host_matrix& b,
                         const host_matrix& c) {
  const std::int64_t room = crew::own_bytes / std::int64_t{sizeof(Real)} / a.rows;
  const std::int64_t depth = even_part(b.rows, room / 32 * 32, 32);
  // Short tasks would cut the runs short too.
  const std::int64_t each = lesser_of(16, 1 + b.rows * b.columns / team.threads() / (512 << 10));
  const std::int64_t tasks = team.threads() * each;
  const std::int64_t width = divide_up(b.columns, 4 * tasks) * 4;
  team.share(divide_up(b.columns, width), [&](std::int64_t task, std::byte* own) {
    auto* const factors = reinterpret_cast<Real*>(own);
    for (std::int64_t done = 0; done < b.rows; done += depth) {
      const host_matrix band = b.block(done, task * width, depth, width);
      copy_matrix<Real>(a.block(0, done, a.rows, depth), {factors, band.rows});
      visit_stored<Real>(b, [&]<class Stored>(Stored) {
        dot_band<Real, Stored>(factors, band, c.block(0, task * width, c.rows, width), done == 0);
      });
    }
  });
}

}  // namespace BERTH_DETAIL_ISA
}  // namespace berth::detail
