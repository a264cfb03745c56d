// What a quick build compiles once of loading and calling.
#pragma once

#include <berth/program/load.hpp>

#ifdef BERTH_QUICK_BUILD
#ifdef BERTH_ONCE_LOAD
#define BERTH_LOAD_EXTERN
#else
#define BERTH_LOAD_EXTERN extern
#endif

// clang-format off
namespace berth::detail::loading {

BERTH_LOAD_EXTERN template std::shared_ptr<module_state> load_module<>(const compiled_module&, const std::vector<offered_device>&, std::span<const claim>, const weights&, const load_options&);
BERTH_LOAD_EXTERN template event call_function<>(module_state&, function_state&, const call_request&);
BERTH_LOAD_EXTERN template void check_call<>(module_state&, function_state&, std::span<const given_value>);

}  // namespace berth::detail::loading
// clang-format on
#endif
