// Chooses a portable kernel for a matrix product, and gives its IR for any element types.
#pragma once

#include <berth/kernel/trace.hpp>
#include <berth/ops/matmul/kernels.hpp>
#include <berth/ops/matmul/shape.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace berth::detail {

enum class matmul_method : std::uint8_t { items, tiles, dots };

constexpr const char* kernel_name(matmul_method method) {
  if (method == matmul_method::tiles) return matmul_by_tiles.name();
  return method == matmul_method::dots ? matmul_by_dots.name() : matmul_by_items.name();
}

/// With the element types, this is all that the IR depends on.
struct matmul_variant {
  matmul_method method = matmul_method::items;
  bool is_exact = false;
  bool is_left_turned = false;
  bool is_right_turned = false;

  friend bool operator==(const matmul_variant&, const matmul_variant&) = default;
};

/// The kernel's arguments are the form's left, right and result, as strided views. Along each axis,
/// its range is the result's extent over the step, rounded up.
template <class Size>
struct matmul_plan {
  matmul_form<Size> form;
  matmul_variant variant;
  std::array<std::int64_t, 4> steps{1, 1, 1, 1};
};

/// Throws unless the three fit each other. Every plan runs on every device.
template <class Size>
matmul_plan<Size> plan_matmul(const matmul_view<Size>& left, const matmul_view<Size>& right,
                              const matmul_view<Size>& result, const ops::options& options,
                              bool is_for_gpu) {
  matmul_plan<Size> plan{{left, right, options}, {matmul_method::items, options.exact}};
  matmul_form<Size>& form = plan.form;
  form.write_into(result);
  if (!is_for_gpu) return plan;
  const bool is_left_turned = form.left.strides[3] != Size{1};
  const bool is_right_turned = form.right.strides[2] == Size{1};
  const bool is_deep = most_of(form.left.extents[3]) >= 2 * matmul_tile;
  if (most_of(form.result.extents[2]) >= matmul_side &&
      most_of(form.result.extents[3]) >= matmul_side) {
    plan.variant = {matmul_method::tiles, options.exact, is_left_turned, is_right_turned};
    plan.steps = {1, 1, matmul_tile, matmul_tile};
  } else if (!options.exact && is_deep && !is_left_turned && is_right_turned) {
    plan.variant.method = matmul_method::dots;
  }
  return plan;
}

template <class Kernel, class Left, class Right, class Result, class... More>
using matmul_signature =
    signature<typename Kernel::body, true, 4, reductions<>, view_parameter<const Left, 4, true>,
              view_parameter<const Right, 4, true>, view_parameter<Result, 4, true>, More...>;

template <class Stored>
ir::value_id float_of_load(symbol loaded) {
  return cast<float>(value<symbols, Stored, spread::varying>{loaded}).raw.id;
}

/// Writes a load of the kernel for floats anew, for a view of `stored`.
inline ir::value_id reload(builder& out, ir::instruction step, ir::value_id* operands,
                           std::size_t count, scalar_type stored) {
  step.type = stored;
  if (step.code == ir::opcode::load_or)
    operands[count - 1] = symbol_writer::leaf(&out, ir::opcode::constant, stored, 0).id;
  const symbol loaded{&out, out.add(step, operands, count)};
  if (stored == scalar_type::half) return float_of_load<half>(loaded);
  return stored == scalar_type::bfloat16 ? float_of_load<bfloat16>(loaded) : loaded.id;
}

/// Each kernel is traced for floats alone, and rewritten for the other types: their only constant
/// is zero. Tracing all eighteen pairs would take the host compiler many times as long.
BERTH_DETAIL_ROOT
BERTH_DETAIL_COLD ir::function matmul_kernel(scalar_type left, scalar_type right,
                                             const matmul_variant& variant) {
  const scalar_type types[] = {left, right, matmul_element(left, right)};
  ir::function model;
  ir::function made;
  if (variant.method == matmul_method::tiles) {
    using flag = scalar_parameter<bool>;
    trace<matmul_signature<decltype(matmul_by_tiles), float, float, float, flag, flag>>(model);
  } else if (variant.method == matmul_method::dots) {
    trace<matmul_signature<decltype(matmul_by_dots), float, float, float>>(model);
  } else {
    trace<matmul_signature<decltype(matmul_by_items), float, float, float>>(model);
  }
  made.name = kernel_name(variant.method);
  made.rank = model.rank;
  made.group = model.group;
  made.fast_math = !variant.is_exact && is_real(types[2]);

  builder out{made};
  for (int slot = 0; slot < 3; ++slot) {
    const auto size = static_cast<std::int64_t>(size_of(types[slot]));
    out.add_parameter({4, types[slot], size, true, slot + 1});
  }
  std::vector<ir::value_id> moved;
  for (ir::instruction step : model.body) {
    ir::value_id operands[ir::max_operands]{};
    const std::size_t count = std::exchange(step.operand_count, 0);
    for (std::size_t at = 0; at < count; ++at) {
      operands[at] = moved[static_cast<std::size_t>(step.operand[at])];
    }
    if (step.type == scalar_type::float32) step.type = types[2];
    if (step.code == ir::opcode::scalar) {
      const bool is_turned = step.parameter == 3 ? variant.is_left_turned : variant.is_right_turned;
      step = {.code = ir::opcode::constant, .type = step.type, .immediate = to_bits(is_turned)};
    }
    const bool loads = step.code == ir::opcode::load || step.code == ir::opcode::load_or;
    moved.push_back(loads ? reload(out, step, operands, count, types[step.parameter])
                          : out.add(step, operands, count));
  }
  canonicalize(made);
  return made;
}

}  // namespace berth::detail
