// What an operation with an empty result submits.
#pragma once

#include <berth/runtime/launch.hpp>

namespace berth::detail {

/// A position after the device's earlier work.
inline event submit_nothing(device_state& device) {
  device.line.refuse_if_inherited();
  const bool is_recorded = device.is_recorded({submission::sort::launch, nullptr, 0});
  return event{is_recorded ? device.recorded() : mark(device)};
}

}  // namespace berth::detail
