// The partitioner, which a quick build compiles once.
#pragma once

#include "compile.hpp"
#include "load.hpp"

// After those, so that their declarations are seen first.
#include <berth/program/partition.hpp>

#ifdef BERTH_QUICK_BUILD
#ifdef BERTH_ONCE_PARTITION
#define BERTH_PARTITION_EXTERN
#else
#define BERTH_PARTITION_EXTERN extern
#endif

// clang-format off
namespace berth::detail {

BERTH_PARTITION_EXTERN template partition_plan plan_partition<>(const graph::module&, const partition_options&, const cost_estimator&);
BERTH_PARTITION_EXTERN template cost_estimator measuring_estimator<>(const partitioning::test_bench&);
BERTH_PARTITION_EXTERN template std::vector<partition_target> usual_targets<>(const partitioning::test_bench&, std::span<const claim>, std::span<const kind_description* const>);

}  // namespace berth::detail
// clang-format on
#endif
