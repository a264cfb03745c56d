// The cpu backend's own matrix product, for floats and doubles.
#pragma once

#include <berth/backends/cpu.hpp>
#include <berth/ops/matmul/cpu/packed.hpp>
#include <berth/ops/matmul/cpu/streamed.hpp>
#include <berth/ops/op_traits.hpp>

#include <cstddef>
#include <cstdint>

namespace berth {
namespace detail {
inline namespace BERTH_DETAIL_ISA {

template <class Real>
void multiply_matrices(const crew& team, const host_matrix& a, const host_matrix& b,
                       const host_matrix& c, bool is_exact) {
  // Few columns are best taken as few rows. Otherwise the result is best written along its rows.
  const bool is_thin = lesser_of(c.rows, c.columns) <= most_rows_by_columns;
  const bool turns = is_thin ? c.columns < c.rows : c.column_stride != 1 && c.row_stride == 1;
  if (turns) {
    return multiply_matrices<Real>(team, b.transposed(), a.transposed(), c.transposed(), is_exact);
  }
  if (!is_exact && a.rows <= most_rows_by_columns && b.row_stride == 1) {
    multiply_by_columns<Real>(team, a, b, c);
  } else if (!is_exact && a.rows <= most_rows_by_rows && b.column_stride == 1) {
    multiply_by_rows<Real>(team, a, b, c);
  } else {
    packed_product<Real>{team, is_exact}.run(a, b, c);
  }
}

inline host_matrix matrix_at(const op_call<host_block>& call, std::size_t operand,
                             std::int64_t place) {
  const layout& view = call.operands[operand].view;
  const std::int64_t offset = view.offset_of({place / view.extents[1], place % view.extents[1]});
  return {call.memory[operand]->data() + offset,
          call.operands[operand].element,
          view.extents[2],
          view.extents[3],
          view.strides[2],
          view.strides[3]};
}

BERTH_DETAIL_ROOT
void multiply_on_cpu(const crew& team, const op_call<host_block>& call) {
  const auto multiply = [&call](const crew& those, std::int64_t place) {
    const bool is_double = call.operands[2].element == scalar_type::float64;
    (is_double ? &multiply_matrices<double>
               : &multiply_matrices<float>)(those, matrix_at(call, 0, place),
                                            matrix_at(call, 1, place), matrix_at(call, 2, place),
                                            call.options.exact);
  };
  const per_axis& sizes = call.operands[2].view.extents;
  const std::int64_t batch = sizes[0] * sizes[1];
  // In multiplications, of which loading an element is worth several.
  const double cost = static_cast<double>(call.operands[0].view.extents[3]) *
                      static_cast<double>(sizes[2] * sizes[3] + 6 * (sizes[2] + sizes[3]));
  constexpr double worth_threads = 300e3;
  const bool shares_batch = batch >= 4 * team.threads() || (batch > 1 && cost < 8 * worth_threads);
  if (shares_batch && team.threads() > 1 && cost * static_cast<double>(batch) >= worth_threads) {
    const auto each = static_cast<std::int64_t>(worth_threads / 8 / cost) + 1;
    return team.share(divide_up(batch, each), [&](std::int64_t task, std::byte* own) {
      for (std::int64_t place = task * each; place < lesser_of(batch, (task + 1) * each); ++place) {
        multiply(crew{own}, place);
      }
    });
  }
  for (std::int64_t place = 0; place < batch; ++place) {
    multiply(cost >= worth_threads ? team : team.alone(), place);
  }
}

}  // namespace BERTH_DETAIL_ISA
}  // namespace detail

template <>
struct op_traits<cpu, ops::operation::matmul> {
  static bool supports(const op_case& asked) { return detail::is_real(asked.operands[2].element); }

  /// A template, so that only the programs that multiply compile all this.
  template <class Device>
  void run(Device& processor, const op_call<detail::host_block>& call) {
    detail::thread_pool& pool = processor.pool();
    if (!scratch_)
      scratch_.reset(new detail::host_block{detail::crew::scratch_bytes(pool.threads())});
    detail::multiply_on_cpu({pool, scratch_->data()}, call);
  }

private:
  detail::owner<detail::host_block> scratch_;  ///< The system backs only the pages that are used.
};

}  // namespace berth
