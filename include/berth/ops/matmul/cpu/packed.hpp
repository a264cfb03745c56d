// The product of two large matrices, from copies that are laid out for the caches.
//
// The left is copied once for all threads. Each task takes a band of the right's columns, and
// copies it a panel at a time. A panel stays in the second cache, six rows of the left in the
// first, and a tile of the result in registers. Every element is summed in the order of the summed
// axis.
#pragma once

#include <berth/ops/matmul/cpu/crew.hpp>
#include <berth/ops/matmul/cpu/matrix.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace berth::detail {
inline namespace BERTH_DETAIL_ISA {

template <class Real>
inline constexpr std::int64_t panel_depth = 1536 / sizeof(Real);

inline constexpr std::int64_t panel_width = 128;

/// `left` has rows of `panel_depth`, and `right` is one strip.
template <class Real, int Rows, bool Exact>
[[gnu::noinline]] void multiply_tile(const Real* left, const Real* right, std::int64_t depth,
                                     Real* result, std::int64_t pitch, bool is_first) {
  constexpr int lanes = lanes_in_register<Real>;
  vector<Real> sums[Rows * tile_registers];
#pragma GCC unroll 24
  for (int cell = 0; cell < Rows * tile_registers; ++cell) {
    const Real* const place =
        result + cell / tile_registers * pitch + cell % tile_registers * lanes;
    sums[cell] = is_first ? vector<Real>{} : read_register(place);
  }
#pragma GCC unroll 4
  for (const Real* const end = left + depth; left != end; ++left, right += tile_columns<Real>) {
    vector<Real> across[tile_registers];
#pragma GCC unroll 4
    for (int part = 0; part < tile_registers; ++part) {
      across[part] = read_register(right + part * lanes);
    }
#pragma GCC unroll 24
    for (int cell = 0; cell < Rows * tile_registers; ++cell) {
      const vector<Real> factor = in_each_lane(left[cell / tile_registers * panel_depth<Real>]);
      sums[cell] = add_product<Real, Exact>(sums[cell], factor, across[cell % tile_registers]);
    }
  }
#pragma GCC unroll 24
  for (int cell = 0; cell < Rows * tile_registers; ++cell) {
    write_register(result + cell / tile_registers * pitch + cell % tile_registers * lanes,
                   sums[cell]);
  }
}

/// Asks for the memory of the next panel, a few lines for each tile, so that copying it finds that
/// in a cache.
class lookahead {
public:
  lookahead() = default;

  lookahead(const host_matrix& panel, std::int64_t tiles) {
    const host_matrix runs = panel.column_stride == 1 ? panel : panel.transposed();
    if (runs.column_stride != 1) return;
    run_ = runs.first;
    pitch_ = runs.row_stride * runs.element_size();
    run_bytes_ = runs.columns * runs.element_size();
    runs_left_ = runs.rows;
    lines_each_ = divide_up(runs.rows * (run_bytes_ / 64 + 1), tiles);
  }

  BERTH_DETAIL_INLINE void advance() {
    for (std::int64_t line = 0; line < lines_each_ && runs_left_ > 0; ++line) {
      __builtin_prefetch(run_ + lesser_of(done_, run_bytes_ - 1), 0, 2);
      done_ += 64;
      if (done_ < run_bytes_ + 64) continue;
      done_ = 0;
      if (--runs_left_ > 0) run_ += pitch_;
    }
  }

private:
  const std::byte* run_ = nullptr;
  std::int64_t pitch_ = 0;
  std::int64_t run_bytes_ = 0;
  std::int64_t runs_left_ = 0;
  std::int64_t lines_each_ = 0;
  std::int64_t done_ = 0;
};

template <class Real>
class packed_product {
public:
  packed_product(const crew& team, bool is_exact) : team_(team), is_exact_(is_exact) {}

  void run(const host_matrix& a, const host_matrix& b, const host_matrix& c) const {
    const std::int64_t rows_of_room = team_.common_size<Real>() / panel_depth<Real>;
    const std::int64_t most_rows = lesser_of(rows_of_room, 1032) / tile_rows * tile_rows;
    const std::int64_t height = even_part(a.rows, most_rows, tile_rows);
    const std::int64_t step = even_part(a.columns, panel_depth<Real>, 16);
    const std::int64_t depth = even_part(a.columns, rows_of_room / height * step, step);
    for (std::int64_t top = 0; top < a.rows; top += height) {
      for (std::int64_t done = 0; done < a.columns; done += depth) {
        run_block(a.block(top, done, height, depth), b.block(done, 0, depth, b.columns),
                  c.block(top, 0, height, c.columns), step, done == 0);
      }
    }
  }

private:
  static constexpr int width = tile_columns<Real>;

  /// All of `a` fits the common memory.
  void run_block(const host_matrix& a, const host_matrix& b, const host_matrix& c,
                 std::int64_t step, bool is_first) const {
    const std::int64_t layer_size = divide_up(a.rows, tile_rows) * tile_rows * panel_depth<Real>;
    Real* const layers = team_.common<Real>();
    constexpr std::int64_t copied_rows = 8 * tile_rows;
    team_.share(divide_up(a.rows, copied_rows), [&](std::int64_t task, std::byte*) {
      Real* layer = layers + task * copied_rows * panel_depth<Real>;
      for (std::int64_t done = 0; done < a.columns; done += step, layer += layer_size) {
        const host_matrix part = a.block(task * copied_rows, done, copied_rows, step);
        copy_matrix<Real>(part, {layer, panel_depth<Real>});
        if (part.rows % 2 != 0) clear(layer + part.rows * panel_depth<Real>, part.columns);
      }
    });

    // With too few bands to go round, tasks take parts of the rows, and each copies the band.
    const std::int64_t threads = team_.threads();
    const std::int64_t rounds = divide_up(b.columns, panel_width * threads);
    const std::int64_t band = divide_up(divide_up(b.columns, rounds * threads), width) * width;
    const std::int64_t bands = divide_up(b.columns, band);
    const std::int64_t cuts = divide_up(threads, bands);
    const std::int64_t height = divide_up(a.rows, cuts * tile_rows) * tile_rows;
    team_.share(bands * divide_up(a.rows, height), [&](std::int64_t task, std::byte* own) {
      const std::int64_t top = task / bands * height;
      const std::int64_t left = task % bands * band;
      const host_matrix out = c.block(top, left, height, band);
      const std::int64_t tiles = divide_up(out.rows, tile_rows) * divide_up(out.columns, width);
      const Real* layer = layers + top * panel_depth<Real>;
      for (std::int64_t done = 0; done < b.rows; done += step, layer += layer_size) {
        const host_matrix panel = b.block(done, left, step, band);
        lookahead next;
        if (done + step < b.rows) {
          next = {b.block(done + step, left, step, band), tiles};
        } else if (left + threads * band < b.columns) {
          next = {b.block(0, left + threads * band, step, band), tiles};
        }
        run_panel(layer, copied(panel, own), panel.rows, out, is_first && done == 0, next);
      }
    });
  }

  static void clear(Real* first, std::int64_t count) {
    std::memset(first, 0, static_cast<std::size_t>(count) * sizeof(Real));
  }

  static const Real* copied(const host_matrix& panel, std::byte* own) {
    static_assert(panel_depth<Real> * panel_width * sizeof(Real) <= crew::own_bytes);
    const strips<Real> to{reinterpret_cast<Real*>(own), width, panel.rows * width};
    if (panel.columns % width != 0) clear(to.at(0, panel.columns / width * width), to.strip_pitch);
    copy_matrix(panel, to);
    return to.first;
  }

  /// For the even number of rows at or above `rows`.
  [[nodiscard]] auto tile_for(std::int64_t rows) const {
    if (rows > 4) return is_exact_ ? &multiply_tile<Real, 6, true> : &multiply_tile<Real, 6, false>;
    if (rows > 2) return is_exact_ ? &multiply_tile<Real, 4, true> : &multiply_tile<Real, 4, false>;
    return is_exact_ ? &multiply_tile<Real, 2, true> : &multiply_tile<Real, 2, false>;
  }

  void run_panel(const Real* layer, const Real* panel, std::int64_t depth, const host_matrix c,
                 bool is_first, lookahead next) const {
    for (std::int64_t top = 0; top < c.rows; top += tile_rows) {
      const std::int64_t rows = lesser_of(tile_rows, c.rows - top);
      const auto multiply = tile_for(rows);
      const Real* const left = layer + top * panel_depth<Real>;
      for (std::int64_t column = 0; column < c.columns; column += width) {
        const Real* const right = panel + column * depth;
        next.advance();
        if (top + 2 * tile_rows <= c.rows) {
          for (int row = tile_rows; row < 2 * tile_rows; ++row) {
            __builtin_prefetch(c.at<Real>(top + row, column), 1, 2);
          }
        }
        if (rows % 2 == 0 && column + width <= c.columns && c.column_stride == 1) {
          multiply(left, right, depth, c.at<Real>(top, column), c.row_stride, is_first);
          continue;
        }
        const host_matrix edge = c.block(top, column, rows, width);
        Real tile[tile_rows * width]{};
        if (!is_first) copy_matrix<Real>(edge, {tile, width});
        multiply(left, right, depth, tile, width, is_first);
        store_matrix(tile, width, edge);
      }
    }
  }

  const crew& team_;
  bool is_exact_;
};

}  // namespace BERTH_DETAIL_ISA
}  // namespace berth::detail
