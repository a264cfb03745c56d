// The library's operations on buffers and views. docs/ops.md describes them.
#pragma once

#include <berth/berth.hpp>
#include <berth/ops/eager.hpp>
#include <berth/ops/matmul.hpp>
#include <berth/ops/moves.hpp>
#include <berth/ops/names.hpp>
