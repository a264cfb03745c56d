// Tasks, source kernels, adopted memory, DLPack, and compiling ahead.
#pragma once

#include <berth/interop.hpp>
#include <berth/interop/compile_ahead.hpp>
#include <berth/interop/use_artifacts.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "api/pins.hpp"

namespace pins::interop {

using berth::extent;
using gpu = berth::affinity<0, berth::any_of<berth::cuda, berth::opencl>>;
using floats = berth::view<float, gpu>;

inline void tasks(const berth::queue<host>& device, const berth::view<float, host>& x) {
  const auto scale = [](std::span<float>, int) {};
  returns<berth::event>(berth::call_on_host(device, "scale", scale, x, 2));
}

inline void on_opencl(const berth::queue<gpu>& device, const floats& x, _cl_mem* memory) {
  const auto task = [](berth::opencl_queue on, berth::opencl_view<float> to) {
    returns<_cl_context*>(on.context);
    returns<_cl_device_id*>(on.device);
    returns<_cl_command_queue*>(on.queue);
    const berth::opencl_view<const float, 1> fixed = to;
    returns<_cl_mem*>(to.memory);
    returns<std::size_t>(to.byte_offset);
    returns<extent<1>>(to.extent);
    returns<std::array<std::int64_t, 1>>(fixed.strides);
  };
  returns<bool>(berth::has_backend<berth::opencl>(device));
  returns<berth::event>(berth::call_native<berth::opencl>(device, "task", task, x));
  returns<berth::opencl_queue>(berth::native_handles<berth::opencl>(device));
  returns<floats>(berth::adopt<float>(device, memory, extent{3}));
  returns<floats>(berth::adopt<float>(device, memory, extent{3}, 64));

  const berth::source_kernel<berth::opencl> scale{.entry = "f", .source = "", .options = "-w"};
  returns<berth::event>(berth::launch_source(device, scale, extent{2}, extent{2}, x, 1.F,
                                             berth::shared_bytes{.count = 64}));
}

inline void on_cuda(const berth::queue<gpu>& device, const floats& x, float* first) {
  const auto task = [](berth::cuda_queue on, berth::cuda_view<float> to) {
    returns<CUctx_st*>(on.context);
    returns<int>(on.device);
    returns<CUstream_st*>(on.stream);
    const berth::cuda_view<const float, 1> fixed = to;
    returns<float*>(to.data);
    returns<extent<1>>(to.extent);
    returns<std::array<std::int64_t, 1>>(fixed.strides);
  };
  berth::call_native<berth::cuda>(device, "task", task, x);
  returns<floats>(berth::adopt(device, first, extent{3}));
  returns<floats>(berth::adopt<float>(device, 4096ULL, extent{3}));
}

inline void tensors(const berth::queue<gpu>& device, const floats& x) {
  berth::dlpack_ptr<DLManagedTensorVersioned> tensor = berth::to_dlpack(x);
  std::unique_ptr<DLManagedTensor, berth::dlpack_deleter> legacy = berth::to_legacy_dlpack(x);
  returns<floats>(berth::from_dlpack<floats>(device, tensor.release()));
  returns<floats>(berth::from_dlpack<floats>(device, legacy.release()));
  berth::dlpack_deleter{}(tensor.release());
}

inline void ahead(const berth::executor<berth::affinity<0, berth::dry_run>>& ex,
                  const berth::artifact& code) {
  berth::artifact_file file;
  berth::compile_ahead(ex, "cuda -arch=sm_90", file);
  berth::compile_ahead<berth::kinds::c>(ex, "c", file);
  file.add(code.kernel, code);
  file.save(file.path());
  berth::use_artifacts(ex, berth::artifact_file::load("kernels.berth"));
  berth::use_artifacts(ex, file, berth::if_missing::compile);
  berth::use_artifacts(ex, file, berth::if_missing::refuse);

  for (const berth::saved_kernel& each : file.kernels()) {
    for (const auto* part : {&each.name, &each.target, &each.ir, &each.entry, &each.options,
                             &each.source, &each.binary}) {
      returns<std::string>(*part);
    }
    returns<std::uint64_t>(each.convention);
    returns<bool>(each.is_lowered);
  }
}

}  // namespace pins::interop
