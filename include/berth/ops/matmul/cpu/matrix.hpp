// A matrix in host memory, and how its elements get into vector registers.
#pragma once

#include <berth/kernel/cast.hpp>
#include <berth/kernel/simd/registers.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace berth::detail {

struct host_matrix {
  std::byte* first;
  scalar_type type;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_stride;
  std::int64_t column_stride;

  [[nodiscard]] std::int64_t element_size() const {
    return static_cast<std::int64_t>(size_of(type));
  }

  [[nodiscard]] host_matrix transposed() const {
    return {first, type, columns, rows, column_stride, row_stride};
  }

  /// It is cut off at the edges.
  [[nodiscard]] host_matrix block(std::int64_t top, std::int64_t left, std::int64_t height,
                                  std::int64_t width) const {
    return {first + (top * row_stride + left * column_stride) * element_size(),
            type,
            height < rows - top ? height : rows - top,
            width < columns - left ? width : columns - left,
            row_stride,
            column_stride};
  }

  template <class T>
  [[nodiscard]] BERTH_DETAIL_INLINE T* at(std::int64_t row, std::int64_t column) const {
    return reinterpret_cast<T*>(first) + row * row_stride + column * column_stride;
  }
};

/// Calls `visit(Stored{})` with the type of a matrix whose elements widen to `Real`.
template <class Real, class Visit>
void visit_stored([[maybe_unused]] const host_matrix& from, const Visit& visit) {
  if constexpr (std::is_same_v<Real, float>) {
    if (from.type == scalar_type::half) return visit(half{});
    if (from.type == scalar_type::bfloat16) return visit(bfloat16{});
  }
  visit(Real{});
}

inline namespace BERTH_DETAIL_ISA {

/// A tile of the result lives in registers: this many along each of its rows.
#if BERTH_DETAIL_REGISTER_BYTES == 64 || defined(__aarch64__)
inline constexpr int tile_registers = 4;
#else
inline constexpr int tile_registers = 2;
#endif

inline constexpr int tile_rows = 6;

template <class Real>
inline constexpr int tile_columns = tile_registers * lanes_in_register<Real>;

template <class Real>
BERTH_DETAIL_INLINE vector<Real> in_each_lane(Real number) {
  // Unlike adding zero, this keeps -0, and so costs no instruction.
  return number - vector<Real>{};
}

template <class Real>
BERTH_DETAIL_INLINE void write_register(Real* to, vector<Real> lanes) {
  std::memcpy(to, &lanes, sizeof lanes);
}

template <real Real>
BERTH_DETAIL_INLINE auto read_register(const Real* from) {
  vector<Real> lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

template <storage_only Stored>
BERTH_DETAIL_INLINE vector<float> read_register(const Stored* from) {
  using words = vector<std::uint32_t>;
  words bits;
#if BERTH_DETAIL_REGISTER_BYTES > 16
  const auto& stored = *reinterpret_cast<const Stored(*)[lanes_in_register<float>]>(from);
#ifdef __F16C__
  if constexpr (std::is_same_v<Stored, half>) {
    asm("vcvtph2ps {%1, %0|%0, %1}" : "=v"(bits) : "m"(stored));
    return reinterpret_cast<vector<float>>(bits);
  }
#endif
  // g++ 12 would widen the two halves apart.
  asm("vpmovzxwd {%1, %0|%0, %1}" : "=v"(bits) : "m"(stored));
#else
  vector<std::uint16_t, register_bytes / 2> stored;
  std::memcpy(&stored, from, sizeof stored);
  bits = __builtin_convertvector(stored, words);
#endif
  if constexpr (std::is_same_v<Stored, bfloat16>) {
    return reinterpret_cast<vector<float>>(bits << 16);
  } else {
    const auto magnitude = reinterpret_cast<vector<std::int32_t>>(bits & 0x7fffU);
    const auto gap = (112 << 23) + ((magnitude >= 0x7c00) & (112 << 23));
    const auto normal = reinterpret_cast<vector<float>>((magnitude << 13) + gap);
    const vector<float> subnormal = __builtin_convertvector(magnitude, vector<float>) * 0x1p-24F;
    const auto unsigned_bits = reinterpret_cast<words>(magnitude < 0x400 ? subnormal : normal);
    return reinterpret_cast<vector<float>>(unsigned_bits | (bits & 0x8000U) << 16);
  }
}

template <class Real, bool Exact = false>
BERTH_DETAIL_INLINE vector<Real> add_product(vector<Real> sum, vector<Real> a, vector<Real> b) {
  if constexpr (Exact) return sum + rounded(a * b);
#ifdef __FMA__
  return multiply_add<Real>(a, b, sum);
#else
  return sum + a * b;
#endif
}

/// Where a copy puts its elements: in strips that are as wide as a tile.
template <class Real>
struct strips {
  Real* first;
  std::int64_t row_pitch;
  std::int64_t strip_pitch = tile_columns<Real>;  ///< This default gives plain rows.

  [[nodiscard]] BERTH_DETAIL_INLINE Real* at(std::int64_t row, std::int64_t column) const {
    const auto place = static_cast<std::uint64_t>(column);
    return first + row * row_pitch +
           static_cast<std::int64_t>(place / tile_columns<Real>) * strip_pitch +
           place % tile_columns<Real>;
  }
};

/// Four columns, each a register long and contiguous, become that many rows of four.
template <class Real, class Stored>
BERTH_DETAIL_INLINE void turn_columns(const Stored* from, std::int64_t column_stride, Real* to,
                                      std::int64_t row_pitch) {
  using four = vector<Real, 4 * sizeof(Real)>;
  constexpr int lanes = lanes_in_register<Real>;
  Real columns[4][lanes < 4 ? 4 : lanes]{};
#pragma GCC unroll 4
  for (int column = 0; column < 4; ++column) {
    write_register(columns[column], read_register(from + column * column_stride));
  }
#pragma GCC unroll 4
  for (int top = 0; top < lanes; top += 4) {
    four in[4];
#pragma GCC unroll 4
    for (int column = 0; column < 4; ++column) {
      std::memcpy(&in[column], &columns[column][top], sizeof(four));
    }
    const four low[] = {__builtin_shufflevector(in[0], in[1], 0, 4, 1, 5),
                        __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5)};
    const four high[] = {__builtin_shufflevector(in[0], in[1], 2, 6, 3, 7),
                         __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7)};
    const four out[] = {__builtin_shufflevector(low[0], low[1], 0, 1, 4, 5),
                        __builtin_shufflevector(low[0], low[1], 2, 3, 6, 7),
                        __builtin_shufflevector(high[0], high[1], 0, 1, 4, 5),
                        __builtin_shufflevector(high[0], high[1], 2, 3, 6, 7)};
#pragma GCC unroll 4
    for (int row = 0; row < (lanes < 4 ? lanes : 4); ++row) {
      std::memcpy(to + (top + row) * row_pitch, &out[row], sizeof(four));
    }
  }
}

template <class Real, class Stored>
void copy_stored(const host_matrix from, const strips<Real> to) {
  constexpr int lanes = lanes_in_register<Real>;
  std::int64_t rows_done = 0;
  std::int64_t columns_done = 0;
  if (from.column_stride == 1) {
    rows_done = from.rows;
    columns_done = from.columns / tile_columns<Real> * tile_columns<Real>;
    for (std::int64_t row = 0; row < rows_done; ++row) {
      const Stored* const source = from.at<Stored>(row, 0);
      Real* strip = to.at(row, 0);
      for (std::int64_t left = 0; left < columns_done; left += tile_columns<Real>) {
#pragma GCC unroll 4
        for (int lane = 0; lane < tile_columns<Real>; lane += lanes) {
          write_register(strip + lane, read_register(source + left + lane));
        }
        strip += to.strip_pitch;
      }
    }
  } else if (from.row_stride == 1) {
    rows_done = from.rows / lanes * lanes;
    columns_done = from.columns / 4 * 4;
    for (std::int64_t left = 0; left < columns_done; left += 4) {
      for (std::int64_t top = 0; top < rows_done; top += lanes) {
        turn_columns(from.at<Stored>(top, left), from.column_stride, to.at(top, left),
                     to.row_pitch);
      }
    }
  }
  for (std::int64_t row = 0; row < from.rows; ++row) {
    for (std::int64_t column = row < rows_done ? columns_done : 0; column < from.columns;
         ++column) {
      *to.at(row, column) = cast<Real>(*from.at<Stored>(row, column));
    }
  }
}

/// Copies a matrix of any layout, and widens its elements.
template <class Real>
[[gnu::noinline]] void copy_matrix(const host_matrix& from, const strips<Real>& to) {
  visit_stored<Real>(from, [&]<class Stored>(Stored) { copy_stored<Real, Stored>(from, to); });
}

/// From rows that begin `pitch` elements apart.
template <class Real>
[[gnu::noinline]] void store_matrix(const Real* from, std::int64_t pitch, const host_matrix to) {
  for (std::int64_t row = 0; row < to.rows; ++row, from += pitch) {
    if (to.column_stride == 1) {
      std::memcpy(to.at<Real>(row, 0), from, static_cast<std::size_t>(to.columns) * sizeof(Real));
      continue;
    }
    for (std::int64_t column = 0; column < to.columns; ++column) {
      *to.at<Real>(row, column) = from[column];
    }
  }
}

}  // namespace BERTH_DETAIL_ISA
}  // namespace berth::detail
