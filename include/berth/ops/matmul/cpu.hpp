// The cpu backend's own matrix product.
#pragma once

#include <berth/ops/op_traits.hpp>
