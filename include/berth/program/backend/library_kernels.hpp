// The kernels of the library's operations, each traced once for a module.
#pragma once

#include <berth/ops/matmul/plan.hpp>
#include <berth/ops/traced.hpp>

#include <map>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace berth::detail::compiled {

class library_kernels {
public:
  /// The traces take seconds to instantiate, which a program that never compiles is spared.
  template <class Unused>
  explicit library_kernels(std::type_identity<Unused>)
      : elementwise_(&elementwise_ir<Unused>),
        along_axis_(&axis_ir<Unused>),
        matmul_(&matmul_kernel<Unused>) {}

  BERTH_DETAIL_COLD const ir::function& elementwise(ops::operation op,
                                                    const std::vector<scalar_type>& operands,
                                                    scalar_type result) {
    ir::function& found = slot(op, static_cast<int>(result), operands);
    if (found.body.empty()) found = elementwise_(op, operands, result);
    return found;
  }

  BERTH_DETAIL_COLD const ir::function& along_axis(ops::operation op, axis_form form,
                                                   const std::vector<scalar_type>& operands,
                                                   bool is_for_host) {
    ir::function& found = slot(op, 2 * static_cast<int>(form) + (is_for_host ? 1 : 0), operands);
    if (found.body.empty()) found = along_axis_(op, form, operands, is_for_host);
    return found;
  }

  BERTH_DETAIL_COLD const ir::function& matmul(scalar_type left, scalar_type right,
                                               const matmul_variant& variant) {
    int code = static_cast<int>(variant.method);
    for (const bool flag : {variant.is_exact, variant.is_left_turned, variant.is_right_turned}) {
      code = 2 * code + (flag ? 1 : 0);
    }
    ir::function& found = slot(ops::operation::matmul, code, {left, right});
    if (found.body.empty()) found = matmul_(left, right, variant);
    return found;
  }

private:
  ir::function& slot(ops::operation op, int variant, const std::vector<scalar_type>& operands) {
    std::string key{static_cast<char>(op), static_cast<char>(variant)};
    for (const scalar_type type : operands) {
      key += static_cast<char>(type);
    }
    return traced_[key];
  }

  using types = std::span<const scalar_type>;

  ir::function (*elementwise_)(ops::operation, types, scalar_type);
  ir::function (*along_axis_)(ops::operation, axis_form, types, bool);
  ir::function (*matmul_)(scalar_type, scalar_type, const matmul_variant&);
  std::map<std::string, ir::function> traced_;
};

}  // namespace berth::detail::compiled
