// Takes another library's DLPack tensor as a view, with no copy.
#pragma once

#include <berth/interop/dlpack_export.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace berth {
namespace detail::dlpack {

/// What the view's type asks of a tensor.
struct wanted_view {
  data_type type;
  int rank;
  bool is_const;
  bool is_strided;
  std::size_t alignment;
};

struct offered_tensor {
  tensor described;
  bool is_read_only;
  const exported* own;  ///< If berth made it.
};

inline offered_tensor read_offer(const ::DLManagedTensorVersioned* theirs) {
  const auto head = read_as<versioned_head>(theirs);
  if (head.major != major_version) {
    fail(errc::unsupported, {"the tensor is of DLPack ", head.major, ".", head.minor,
                             ", but berth reads 1.x. Ask its producer for that version"});
  }
  const auto whole = read_as<versioned>(theirs);
  const void* const own = head.deleter == &exported::delete_versioned ? head.context : nullptr;
  return {whole.described, (whole.flags & read_only_flag) != 0, static_cast<const exported*>(own)};
}

inline offered_tensor read_offer(const ::DLManagedTensor* theirs) {
  const auto whole = read_as<legacy>(theirs);
  const void* const own = whole.deleter == &exported::delete_legacy ? whole.context : nullptr;
  return {whole.described, false, static_cast<const exported*>(own)};
}

/// Axes of one element, and all axes of an empty tensor, get the strides of row-major order.
inline layout layout_of(const tensor& given, int rank) {
  if (given.ndim != rank && !(given.ndim == 0 && rank == 1)) {
    fail(errc::invalid_argument, {"the tensor has ", given.ndim, " axes, but the view has ", rank,
                                  ". Ask for that rank, or reshape the tensor"});
  }
  if (given.ndim > 0 && given.shape == nullptr)
    fail(errc::invalid_argument, {"the tensor has no shape"});
  layout view{rank, given.dtype.bits / 8, 0, {1, 1, 1, 1}, {}};
  std::int64_t bytes = view.element_size;
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(given.ndim); ++axis) {
    view.extents[axis] = checked_size(given.shape[axis]);
    if (given.shape[axis] != 0 && __builtin_mul_overflow(bytes, given.shape[axis], &bytes))
      fail_too_many(given.shape, given.ndim);
  }
  view = packed(view);
  if (view.size() == 0) return view;

  // With this bound on the offset and on each axis, no sum of them overflows.
  constexpr std::int64_t most_bytes = std::int64_t{1} << 59;
  bool fits = given.byte_offset <= most_bytes;
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(given.ndim); ++axis) {
    if (view.extents[axis] == 1) continue;
    if (given.strides != nullptr) view.strides[axis] = given.strides[axis];
    const std::int64_t most = most_bytes / view.element_size / (view.extents[axis] - 1);
    fits &= view.strides[axis] >= -most && view.strides[axis] <= most;
  }
  if (!fits) fail(errc::invalid_argument, {"the tensor's strides or offset reach past any memory"});
  view.offset = static_cast<std::int64_t>(given.byte_offset);
  return view;
}

/// Whether each stride passes all that the smaller ones reach, so that no element is there twice.
inline bool has_nested_strides(const layout& view) {
  std::pair<std::int64_t, std::int64_t> axes[max_rank]{};
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(view.rank); ++axis) {
    const std::int64_t stride = view.strides[axis];
    axes[axis] = {stride < 0 ? -stride : stride, view.extents[axis]};
  }
  std::sort(axes, axes + max_rank);
  std::int64_t reach = 0;
  for (const auto& [step, count] : axes) {
    if (count <= 1) continue;
    if (step <= reach) return false;
    reach += step * (count - 1);
  }
  return true;
}

inline layout checked_layout(const offered_tensor& offer, const wanted_view& wanted,
                             const device_terms& terms) {
  const tensor& given = offer.described;
  if (!terms.reaches(given.device)) {
    fail(errc::invalid_argument, {"the tensor is on ", place_text(given.device),
                                  ". Import it to a queue there, and then copy it"});
  }
  if (given.dtype != wanted.type) {
    fail(errc::invalid_argument,
         {"the tensor holds ", type_text(given.dtype), ", but the view ", type_text(wanted.type),
          ". Nothing is converted: ask for the tensor's type"});
  }
  if (offer.is_read_only && !wanted.is_const)
    fail(errc::invalid_argument, {"the tensor is read-only. Ask for const elements"});
  const layout view = layout_of(given, wanted.rank);
  if (view.size() == 0) return view;
  const auto refuse = [&view](const char* reason) {
    fail(errc::invalid_argument, {"the tensor has extent ", extent_text(view), " and strides ",
                                  joined(view.strides.data(), view.rank, ", "), reason});
  };
  if (!wanted.is_strided && !is_contiguous(view))
    refuse(", which are not those of row-major order. Ask for a strided_view");
  if (!wanted.is_const && !has_nested_strides(view))
    refuse(", so its elements may share memory. Ask for const elements");
  return view;
}

/// Back where it came from, a tensor is the same buffer, and so is seen to overlap that. Its
/// holder may have sliced or reshaped it meanwhile.
inline region own_part(const offered_tensor& offer, layout view, const device_terms& terms,
                       std::size_t alignment) {
  const shared<allocation>& memory = offer.own->elements.memory;
  const address shift = reinterpret_cast<address>(offer.described.data) -
                        reinterpret_cast<address>(terms.handle(*memory));
  if (shift <= (terms.own.type == opencl_device ? 0 : memory->used_bytes)) {
    view.offset += static_cast<std::int64_t>(shift);
    const byte_span span = bounds_of(view);
    if (span.begin >= 0 && to_bits(span.end) <= memory->used_bytes &&
        to_bits(view.offset) % alignment == 0) {
      return {memory, view};
    }
  }
  fail(errc::invalid_argument, {"the tensor was changed after to_dlpack, and its elements are "
                                "now misaligned or outside the buffer"});
}

template <class Tensor>
region import_tensor(device_state& device, const device_terms& terms, dlpack_ptr<Tensor>& theirs,
                     const wanted_view& wanted) try {
  if (!theirs) fail(errc::invalid_argument, {"the tensor is null"});
  const offered_tensor offer = read_offer(theirs.get());
  const layout view = checked_layout(offer, wanted, terms);
  if (view.size() == 0) return make_region(device, view);
  if (offer.own != nullptr && offer.own->elements.memory->device == &device)
    return own_part(offer, view, terms, wanted.alignment);
  region made =
      terms.adopt(device, {offer.described.data, view, wanted.is_const, wanted.alignment});
  made.memory->keeper.reset(new owned_as<dlpack_ptr<Tensor>>{[&] { return std::move(theirs); }});
  return made;
} catch (...) {
  rethrow_at({"from_dlpack on ", device.name, ": "});
}

template <class X>
inline constexpr bool is_view = false;

template <class T, class A, int Rank, bool Strided>
inline constexpr bool is_view<basic_view<T, A, Rank, Strided>> = true;

template <class View, class Ex, class Tensor>
View import_view(const Ex& ex, dlpack_ptr<Tensor> theirs) {
  static_assert(is_view<View>,
                "berth: from_dlpack gives a berth::view or a berth::strided_view. Name one of "
                "those as its template argument.");
  if constexpr (is_view<View>) {
    using element = typename View::element_type;
    using affinity = typename View::affinity_type;
    device_state& device = insider::device_for<affinity>(ex);
    const device_terms terms = terms_of<typename affinity::backend>(device, "from_dlpack");
    constexpr wanted_view wanted{type_for<typename View::value_type>(), View::rank,
                                 std::is_const_v<element>, View::is_strided, alignof(element)};
    return insider::make<View>(import_tensor(device, terms, theirs, wanted));
  } else {
    return {};
  }
}

}  // namespace detail::dlpack

/// `View` says what the tensor must be, as in `strided_view<const float, host, 2>`. A tensor with
/// no axes gives one element at rank 1. The producer's work on it must be done.
///
/// It takes the tensor over, even if it throws. The deleter is called once, by the thread that
/// drops the last view, after that has waited for the queue.
template <class View, Executor Ex>
[[nodiscard]] View from_dlpack(const Ex& ex, ::DLManagedTensorVersioned* tensor) {
  return detail::dlpack::import_view<View>(ex, dlpack_ptr<::DLManagedTensorVersioned>{tensor});
}

template <class View, Executor Ex>
[[nodiscard]] View from_dlpack(const Ex& ex, ::DLManagedTensor* tensor) {
  return detail::dlpack::import_view<View>(ex, dlpack_ptr<::DLManagedTensor>{tensor});
}

}  // namespace berth
