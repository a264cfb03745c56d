// Every file that uses berth would compile its runtime again, which is more than half of what the
// tests compile. Files that include this leave that to compiled_once.cpp.
#pragma once

#include <berth/backends/opencl.hpp>
#include <berth/berth.hpp>

#ifndef BERTH_TEST_EXTERN
#define BERTH_TEST_EXTERN extern
#endif

// clang-format off
namespace berth {

struct cuda;
struct plugin;

BERTH_TEST_EXTERN template artifact generate<kinds::c>(const ir::function&, const target&);
BERTH_TEST_EXTERN template artifact generate<kinds::cuda>(const ir::function&, const target&);
BERTH_TEST_EXTERN template artifact generate<kinds::opencl>(const ir::function&, const target&);

namespace detail {

#define BERTH_TEST_BACKEND(B)                                                   \
  BERTH_TEST_EXTERN template std::vector<device_info> enumerate_devices<B>();   \
  BERTH_TEST_EXTERN template driver* open_driver<B>(const device_uri&, device_info&, shared<counted>&)
BERTH_TEST_BACKEND(cpu);
BERTH_TEST_BACKEND(cuda);
BERTH_TEST_BACKEND(opencl);
BERTH_TEST_BACKEND(plugin);
BERTH_TEST_BACKEND(reference);

BERTH_TEST_EXTERN template void canonicalize<>(ir::function&);
BERTH_TEST_EXTERN template ir::value_id builder::add<>(ir::instruction, const ir::value_id*, std::size_t);
BERTH_TEST_EXTERN template device_list list_devices<>(const backend_entry&, const device_uri*);
BERTH_TEST_EXTERN template list<bound_device> binder::bind<>(list<std::string_view>);
BERTH_TEST_EXTERN template region make_region<>(device_state&, const layout&);
BERTH_TEST_EXTERN template event submit_launch<>(const launch_request&, const scope&);
BERTH_TEST_EXTERN template event submit_fill<>(const region&, const void*);
BERTH_TEST_EXTERN template event submit_write<>(const void*, std::size_t, const region&);
BERTH_TEST_EXTERN template event submit_copy<>(const region&, const region&);
BERTH_TEST_EXTERN template void read_now<>(const region&, void*, std::size_t);
BERTH_TEST_EXTERN template staged_copy begin_staged<>(const region&);
BERTH_TEST_EXTERN template milestone end_staged<>(staged_copy, const region&);
BERTH_TEST_EXTERN template ticket timeline::submit<>(const task&, urgency);
BERTH_TEST_EXTERN template void timeline::await<>(ticket, bool);
BERTH_TEST_EXTERN template bool timeline::is_done<>(ticket);
BERTH_TEST_EXTERN template failure* timeline::drain_slowly<>();
BERTH_TEST_EXTERN template event recording_state::replay<>(const void* const*, const std::uint64_t*, bool);

}  // namespace detail
}  // namespace berth
// clang-format on
