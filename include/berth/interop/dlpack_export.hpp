// Lends a view's memory to another library, as a DLPack tensor.
#pragma once

#include <berth/interop/dlpack_device.hpp>

#include <cstddef>
#include <cstring>
#include <memory>
#include <type_traits>

namespace berth {

/// Calls a tensor's own deleter.
struct dlpack_deleter {
  void operator()(::DLManagedTensorVersioned* tensor) const noexcept {
    const auto head = detail::dlpack::read_as<detail::dlpack::versioned_head>(tensor);
    if (head.deleter != nullptr) head.deleter(tensor);
  }

  void operator()(::DLManagedTensor* tensor) const noexcept {
    const auto whole = detail::dlpack::read_as<detail::dlpack::legacy>(tensor);
    if (whole.deleter != nullptr) whole.deleter(tensor);
  }
};

/// `release()` gives the pointer that a consumer takes over.
template <class Tensor>
using dlpack_ptr = std::unique_ptr<Tensor, dlpack_deleter>;

namespace detail::dlpack {

/// A managed tensor of berth's, and all that it points to.
struct exported {
  alignas(versioned) std::byte managed[sizeof(versioned)];
  region elements;

  static void delete_versioned(::DLManagedTensorVersioned* tensor) {
    delete static_cast<exported*>(read_as<versioned_head>(tensor).context);
  }

  static void delete_legacy(::DLManagedTensor* tensor) {
    delete static_cast<exported*>(read_as<legacy>(tensor).context);
  }
};

inline tensor describe(region& elements, const device_terms& terms, data_type type, bool is_const) {
  layout& view = elements.view;
  tensor made{nullptr, terms.own, view.rank, type, view.extents.data(), view.strides.data(), 0};
  if (view.size() == 0) return made;
  made.data = terms.handle(*elements.memory);
  if (terms.own.type == opencl_device) {
    made.byte_offset = static_cast<std::uint64_t>(view.offset);
  } else {
    // Some consumers ignore the byte offset.
    made.data = pointer_to(reinterpret_cast<address>(made.data) + to_bits(view.offset));
  }
  // The consumer may write any element.
  if (reference_memory* const block = terms.tracked(elements.memory.get()); block && !is_const)
    mark_initialized(*block, view);
  return made;
}

template <class Tensor, class View>
dlpack_ptr<Tensor> export_view(const View& whole) {
  constexpr data_type type = type_for<typename View::value_type>();
  constexpr bool is_const = std::is_const_v<typename View::element_type>;
  const region& elements = insider::region_of(whole);
  device_state& device = elements.device("the argument of to_dlpack");
  const device_terms terms = terms_of<typename View::affinity_type::backend>(device, "to_dlpack");
  // A tensor carries no stream and no event.
  device.line.refuse_if_recording();
  whole.queue().wait();
  if (elements.memory->is_unmade()) {
    fail(errc::invalid_argument, {"to_dlpack: a buffer made inside record has no memory until "
                                  "record returns. Export it after that"});
  }

  auto made = std::make_unique<exported>();
  made->elements = elements;
  const tensor described = describe(made->elements, terms, type, is_const);
  if constexpr (std::is_same_v<Tensor, ::DLManagedTensor>) {
    const legacy managed{described, made.get(), &exported::delete_legacy};
    std::memcpy(made->managed, &managed, sizeof managed);
  } else {
    const versioned managed{{major_version, minor_version, made.get(), &exported::delete_versioned},
                            is_const ? read_only_flag : 0,
                            described};
    std::memcpy(made->managed, &managed, sizeof managed);
  }
  return dlpack_ptr<Tensor>{static_cast<Tensor*>(static_cast<void*>(made.release()->managed))};
}

}  // namespace detail::dlpack

/// A tensor that shares the elements' memory, and keeps it and its device alive. It is read-only if
/// they are const. Waits for their queue first, and throws what `wait` does.
template <Buffer Source>
[[nodiscard]] dlpack_ptr<::DLManagedTensorVersioned> to_dlpack(Source&& elements) {
  return detail::dlpack::export_view<::DLManagedTensorVersioned>(elements.all());
}

/// The same in the form of DLPack 0.x.
template <Buffer Source>
[[nodiscard]] dlpack_ptr<::DLManagedTensor> to_legacy_dlpack(Source&& elements) {
  static_assert(!std::is_const_v<typename detail::view_for<Source>::element_type>,
                "berth: a legacy DLPack tensor cannot be read-only, but these elements are const. "
                "Use berth::to_dlpack, or export a copy.");
  return detail::dlpack::export_view<::DLManagedTensor>(elements.all());
}

}  // namespace berth
