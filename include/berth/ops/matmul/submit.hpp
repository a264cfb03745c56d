// Checks an eager matrix product, and gives it to a claim or to a portable kernel.
#pragma once

#include <berth/ops/matmul/plan.hpp>
#include <berth/ops/op_traits/claims.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace berth::detail {

inline constexpr std::size_t matmul_variant_count = 24;

constexpr matmul_variant matmul_variant_at(std::size_t number) {
  return {static_cast<matmul_method>(number / 8), (number & 1) != 0, (number & 2) != 0,
          (number & 4) != 0};
}

template <scalar_type Left, scalar_type Right, std::size_t Variant>
void trace_matmul(ir::function& kernel) {
  kernel = matmul_kernel(Left, Right, matmul_variant_at(Variant));
}

template <scalar_type Left, scalar_type Right, std::size_t... Variants>
constexpr auto matmul_codes(std::index_sequence<Variants...>) {
  return std::array{kernel_code{&trace_matmul<Left, Right, Variants>, {}, {}, false}...};
}

/// What the types of a call have given.
struct matmul_means {
  scalar_type left;
  scalar_type right;
  std::span<const claim> claims;
  std::string_view library;
  const kernel_code* for_hosts = nullptr;  ///< For devices that run the host compiler's code.
  const kernel_code* variants = nullptr;   ///< For the others. Null if there is no kernel at all.
};

template <class Choices>
inline constexpr bool is_native_beside_cpu = false;

template <class... Backends>
inline constexpr bool is_native_beside_cpu<backend_list<Backends...>> =
    ((facts_of<Backends>::takes_native && !std::is_same_v<Backends, cpu>) || ...);

template <class B, class Left, class Right, class Result>
struct matmul_kernels {
  using types = matmul_signature<decltype(matmul_by_items), Left, Right, Result>;

  /// The cpu claims all floats, so their SIMD form would be compiled for nothing.
  static constexpr kernel_code for_hosts = [] {
    if constexpr (integer<Result> || is_native_beside_cpu<typename choices<B>::type>) {
      return make_code<types, B, native_set<types>>();
    } else if constexpr (facts_of<B>::takes_checked) {
      return make_code<types, reference, void>();
    } else {
      return kernel_code{};
    }
  }();

  static constexpr auto variants = matmul_codes<scalar_type_of<Left>, scalar_type_of<Right>>(
      std::make_index_sequence<matmul_variant_count>{});
};

template <class Library, class B, class Left, class Right, class Result>
inline constexpr matmul_means matmul_means_for = [] {
  constexpr ops::operation op = ops::operation::matmul;
  matmul_means made{scalar_type_of<Left>, scalar_type_of<Right>, {}, {}};
  if constexpr (std::is_void_v<Library>) {
    made.claims = claims_for<op, B>;
    if constexpr (facts_of<B>::runs_kernels) {
      made.for_hosts = &matmul_kernels<B, Left, Right, Result>::for_hosts;
      made.variants = matmul_kernels<B, Left, Right, Result>::variants.data();
    }
  } else {
    made.claims = claims_for<op, Library>;
    made.library = op_traits<Library, op>::name;
  }
  return made;
}();

/// The one device that both are on.
inline device_state& matmul_device(const region& left, const region& other, const char* what) {
  device_state& device = left.device("matmul: the left operand");
  if (!other.memory) region::fail_unplaced(text({"matmul: ", what}));
  const device_state& second = *other.memory->device;
  if (&second == &device) return device;
  fail(errc::invalid_argument,
       {"matmul runs on one device, but the left operand is on ", device.name, " and ", what,
        " on ", second.name, second.kin.get() == device.kin.get() ? "" : " of another executor",
        ". Copy one of them first"});
}

/// The memory of the result, which is not written yet.
[[gnu::noinline]] inline region matmul_result(const region& left, const region& right,
                                              const ops::options& options, scalar_type element) {
  device_state& device = matmul_device(left, right, "the right operand");
  matmul_view<std::int64_t> shape =
      matmul_form{matmul_view_of(left.view), matmul_view_of(right.view), options}.shape();
  if (shape.rank == 0) shape.append(1, 0);
  layout view{static_cast<int>(shape.rank), static_cast<std::int64_t>(size_of(element)), 0, {}, {}};
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < shape.rank; ++axis) {
    view.extents[axis] = shape.extents[axis];
    if (!__builtin_mul_overflow(count, shape.extents[axis], &count)) continue;
    fail(errc::out_of_memory, {"out of memory: matmul would give ", shape.to_string(),
                               ", which is over 2^63 - 1 elements. Work on smaller parts"});
  }
  return make_region(device, packed(view));
}

BERTH_DETAIL_ROOT
[[gnu::noinline]] event submit_matmul(const matmul_means& means, const region& left,
                                      const region& right, const region& result,
                                      const ops::options& options) {
  matmul_device(left, right, "the right operand");
  device_state& device = matmul_device(left, result, "the destination");
  const bool is_host = device.backend->takes_native || device.backend->takes_checked;
  const std::string_view kind = device.info.target.kind();
  const matmul_plan<std::int64_t> plan = plan_matmul(
      matmul_view_of(left.view), matmul_view_of(right.view), matmul_view_of(result.view), options,
      !is_host && (kind == "opencl" || kind == "cuda"));
  any_argument arguments[] = {left.as_argument(), right.as_argument(), result.as_argument()};
  if (overlap(arguments[0], arguments[2]) || overlap(arguments[1], arguments[2])) {
    fail(errc::invalid_argument,
         {"matmul on ", device.name,
          ": the destination overlaps an operand. Write to another buffer"});
  }

  const op_operand operands[] = {{means.left, left.view},
                                 {means.right, right.view},
                                 {matmul_element(means.left, means.right), result.view}};
  const op_case asked{ops::operation::matmul, options, operands};
  if (const claim* const taker = find_claim(means.claims, device, asked, means.library)) {
    allocation* const memory[] = {left.memory.get(), right.memory.get(), result.memory.get()};
    return submit_claim(*taker, device, asked, memory);
  }
  if (means.variants == nullptr) {
    fail(errc::unsupported, {device.name, " runs no kernels, and does not claim the ",
                             case_text(asked), ". Copy the buffers to another device"});
  }

  arguments[0].view = with_axes(left.view, plan.form.left);
  arguments[1].view = with_axes(right.view, plan.form.right);
  arguments[2].view = with_axes(result.view, plan.form.result);
  std::size_t variant = 0;
  while (matmul_variant_at(variant) != plan.variant) {
    ++variant;
  }
  static constexpr std::uint8_t positions[] = {1, 2, 3};
  launch_request request{is_host ? *means.for_hosts : means.variants[variant],
                         kernel_name(plan.variant.method),
                         {},
                         arguments,
                         positions};
  request.range.rank = 4;
  for (std::size_t axis = 0; axis < 4; ++axis) {
    request.range.extents[axis] = divide_up(plan.form.result.extents[axis], plan.steps[axis]);
  }
  return submit_launch(request, {device.kin.get(), &device});
}

}  // namespace berth::detail
