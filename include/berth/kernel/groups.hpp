// Group kernels: items that share arrays and work in phases. docs/groups.md describes them.
#pragma once

#include <berth/kernel/group/checked.hpp>
#include <berth/kernel/group/group.hpp>
#include <berth/kernel/group/lanes.hpp>
#include <berth/kernel/group/symbols.hpp>
