// The parts of a mesh that have no types, which a quick build compiles once.
#pragma once

#include <berth/mesh/files.hpp>

#ifdef BERTH_QUICK_BUILD
#ifdef BERTH_ONCE_MESH
#define BERTH_MESH_EXTERN
#else
#define BERTH_MESH_EXTERN extern
#endif

// clang-format off
namespace berth::detail {

BERTH_MESH_EXTERN template void mesh_state::join<>();
BERTH_MESH_EXTERN template void mesh_state::wait<>() const;
BERTH_MESH_EXTERN template shared<distributed> make_distributed<>(mesh_state&, const layout&, int, const sharding&, bool);
BERTH_MESH_EXTERN template void exchange_halos<>(mesh_state&, const distributed*);
BERTH_MESH_EXTERN template void copy_on_mesh<>(mesh_state&, const distributed*, const distributed*);
BERTH_MESH_EXTERN template void fill_on_mesh<>(mesh_state&, const distributed*, const void*);
BERTH_MESH_EXTERN template void write_to_mesh<>(mesh_state&, const void*, std::size_t, const distributed*, host_side);
BERTH_MESH_EXTERN template launch_range check_read<>(const mesh_state&, const distributed*, const launch_range*, host_side);
BERTH_MESH_EXTERN template void read_from_mesh<>(mesh_state&, const distributed&, const launch_range&, void*, host_side);
BERTH_MESH_EXTERN template void launch_on_mesh<>(mesh_state&, const mesh_request&);
BERTH_MESH_EXTERN template void reduce_on_mesh<>(mesh_state&, const mesh_request&, void* const*);
BERTH_MESH_EXTERN template void reduce_into_mesh<>(mesh_state&, const mesh_request&, const shared<distributed>*);
BERTH_MESH_EXTERN template void all_reduce_on_mesh<>(mesh_state&, const combiner&, const distributed*);
BERTH_MESH_EXTERN template void write_mesh_npy<>(mesh_state&, const std::string&, scalar_type, const distributed*);
BERTH_MESH_EXTERN template void read_mesh_npy<>(mesh_state&, const std::string&, scalar_type, const distributed*);
BERTH_MESH_EXTERN template std::vector<std::int64_t> mesh_npy_shape<>(const mesh_state&, const std::string&);

}  // namespace berth::detail
// clang-format on
#endif
