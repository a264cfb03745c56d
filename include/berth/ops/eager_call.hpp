// An eager operation whose types are erased, and the checks of its devices and shapes.
#pragma once

#include <berth/ops/shape_rules.hpp>
#include <berth/runtime/buffer.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail {

using eager_shape = std::vector<std::int64_t>;

struct eager_operand {
  const region* elements = nullptr;  ///< Null for a plain number.
  std::uint64_t bits = 0;
};

struct eager_kernel {
  const kernel_code* code = nullptr;
  const char* name = nullptr;
};

struct eager_call {
  ops::operation op;
  ops::options options;
  scalar_type type;  ///< Of the first operand.
  std::span<const eager_operand> operands;

  /// The rank that the types give the result. It tells whether a reduction keeps its axis.
  int rank = 0;

  /// One for each `axis_form`. An element-wise operation has the first.
  eager_kernel kernels[3]{};

  /// If it has code, it takes the place of the row kernel where there is no host to suit.
  eager_kernel wide_rows{};

  /// Copy each operand, and then the result, if its type allows strides.
  eager_kernel copies[4]{};
};

inline eager_shape shape_of(const layout& view) {
  return {view.extents.begin(), view.extents.begin() + view.rank};
}

inline std::vector<eager_shape> shapes_of(std::span<const eager_operand> operands) {
  std::vector<eager_shape> shapes;
  shapes.reserve(operands.size());
  for (const eager_operand& operand : operands) {
    shapes.push_back(operand.elements != nullptr ? shape_of(operand.elements->view)
                                                 : eager_shape{});
  }
  return shapes;
}

/// No buffer has rank 0, so an empty shape becomes one element.
inline layout layout_of(const eager_shape& shape, std::int64_t element_size) {
  per_axis sizes{1, 1, 1, 1};
  std::copy(shape.begin(), shape.end(), sizes.begin());
  const extent<max_rank> checked{sizes};
  const int rank = shape.empty() ? 1 : static_cast<int>(shape.size());
  return packed({rank, element_size, 0, checked.sizes(), {}});
}

/// The one device of the operands, and of `to` unless that is null.
inline device_state& device_of(ops::operation op, std::span<const eager_operand> operands,
                               const region* to) {
  device_state* found = nullptr;
  const auto take = [&](const region* elements, std::size_t position) {
    if (elements == nullptr) return;
    if (elements->memory && found == nullptr) found = elements->memory->device;
    if (elements->memory && found == elements->memory->device) return;
    const std::string what =
        position == 0 ? text({"the destination"}) : text({"operand ", position});
    if (!elements->memory) region::fail_unplaced(text({what, " of ", ops::name_of(op)}));
    const device_state& other = *elements->memory->device;
    refuse_operands(
        op, {"runs on one device, which is ", found->name, ", but ", what, " is on ", other.name,
             other.kin.get() == found->kin.get() ? "" : " of another executor", ". Copy it first"});
  };
  for (std::size_t index = 0; index < operands.size(); ++index) {
    take(operands[index].elements, index + 1);
  }
  take(to, 0);
  return *found;
}

inline eager_shape shape_of_result(const eager_call& call) {
  const std::vector<eager_shape> shapes = shapes_of(call.operands);
  eager_shape made = result_shape<std::int64_t>(call.op, call.options, shapes);
  if (std::cmp_less(made.size(), call.rank)) made.insert(made.begin() + call.options.axis, 1);
  if (made.empty()) made.push_back(1);
  return made;
}

[[noreturn]] BERTH_DETAIL_COLD inline void refuse_destination(ops::operation op,
                                                              const eager_shape& made,
                                                              const layout& to) {
  refuse_operands(op, {"gives the shape ", sizes_text(made), ", but the destination has ",
                       sizes_text(shape_of(to)), ". Give a destination of that shape"});
}

/// Checks the operands, and gives uninitialized room for their result.
BERTH_DETAIL_ROOT
[[gnu::noinline]] region make_result(const eager_call& call, std::size_t element_size) {
  device_state& device = device_of(call.op, call.operands, nullptr);
  return make_region(device,
                     layout_of(shape_of_result(call), static_cast<std::int64_t>(element_size)));
}

/// The result of an element-wise operation broadcasts to the destination.
BERTH_DETAIL_ROOT
[[gnu::noinline]] void check_destination(const eager_call& call, const region& to) {
  device_of(call.op, call.operands, &to);
  const eager_shape made = shape_of_result(call);
  const eager_shape given = shape_of(to.view);
  const auto fits = [&](std::int64_t size, std::int64_t room) {
    return size == room || (size == 1 && is_elementwise(call.op));
  };
  if (made.size() > given.size() || !std::equal(made.rbegin(), made.rend(), given.rbegin(), fits))
    refuse_destination(call.op, made, to.view);
}

/// Checks the parts of a concatenation, and gives its shape.
BERTH_DETAIL_ROOT
[[gnu::noinline]] eager_shape shape_of_joined(std::span<const eager_operand> parts, int axis,
                                              const region* to) {
  constexpr ops::operation op = ops::operation::concatenate;
  if (parts.empty()) refuse_operands(op, {"needs at least one part"});
  device_of(op, parts, to);
  eager_shape made = result_shape<std::int64_t>(op, {.axis = axis}, shapes_of(parts));
  if (to != nullptr && made != shape_of(to->view)) refuse_destination(op, made, to->view);
  return made;
}

}  // namespace berth::detail
