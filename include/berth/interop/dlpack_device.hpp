// How DLPack names the devices and the memory of each backend.
#pragma once

#include <berth/backends/cuda.hpp>
#include <berth/interop/cuda.hpp>
#include <berth/interop/dlpack_abi.hpp>
#include <berth/interop/opencl.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace berth::detail::dlpack {

template <class B>
concept speaks = may_go<B, host_way> || may_go<B, opencl> || may_go<B, cuda>;

struct device_terms {
  place own{};

  /// Makes a region of elements that lie on the device.
  region (*adopt)(device_state&, const foreign_view&) = nullptr;

  void* (*handle)(allocation&) = nullptr;
  reference_memory* (*tracked)(allocation*) = nullptr;

  /// OpenCL's devices have no numbers that two libraries agree on, so the context decides there.
  [[nodiscard]] bool reaches(const place& other) const {
    if (own.type == opencl_device) return other.type == opencl_device;
    if (other.type == managed_device) return true;
    if (own.type == cuda_device) return other.type == cuda_device && other.id == own.id;
    return other.type == cpu_device || other.type == pinned_device;
  }
};

inline region borrow_elements(device_state& device, const foreign_view& given) {
  const addressed_view found{given};
  return {device.allocate(static_cast<std::int64_t>(found.bytes), 1, found.address()), found.view};
}

template <class B>
device_terms terms_for(device_state& device, driver_for<B>& typed) {
  using way = way_of<B>;
  device_terms terms;
  terms.tracked = &tracked<B>;
  terms.handle = [](allocation& block) {
    return native<B>::handle(*driver_for<B>::memory_of(&block));
  };
  if constexpr (std::is_same_v<way, host_way>) {
    terms.own = {cpu_device, 0};
    if (is_open_to_outside(typed)) terms.adopt = &borrow_elements;
  } else {
    const auto index = static_cast<std::int32_t>(device_uri{device.info.uri}.index());
    terms.own = {std::is_same_v<way, cuda> ? cuda_device : opencl_device, index};
    terms.adopt = [](device_state& home, const foreign_view& given) {
      return adoption<way>::adopt(home, static_cast<driver_for<B>&>(*home.backend).opened(), given);
    };
  }
  return terms;
}

/// Throws if DLPack cannot describe the device. `doing` names the request.
template <class B>
device_terms terms_of(device_state& device, const char* doing) {
  static_assert(speaks<B>,
                "berth: DLPack has no name for this backend's memory. Copy the "
                "elements to a buffer on cpu, opencl or cuda.");
  device.line.refuse_if_inherited();
  refuse_checked<B>(device, doing);
  device_terms terms;
  visit_driver<B>(device, [&]<class Chosen>(std::type_identity<Chosen>, auto& typed) {
    if constexpr (!std::is_void_v<way_of<Chosen>> && !is_checked<Chosen>)
      terms = terms_for(device, typed);
    return true;
  });
  if (terms.adopt != nullptr) return terms;
  fail(errc::unsupported, {doing, ": DLPack has no name for the memory of ", device.name,
                           ". Copy the elements to a buffer on cpu, opencl or cuda"});
}

}  // namespace berth::detail::dlpack
