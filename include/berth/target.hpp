// Targets as text, virtual devices and configurations. docs/targets.md describes them.
#pragma once

#include <berth/target/configuration.hpp>
#include <berth/target/kinds.hpp>
#include <berth/target/parse.hpp>
#include <berth/target/virtual_device.hpp>
