// Times work where it runs: in a device's queue.
#pragma once

#include <berth/runtime/copy.hpp>

#include <cstdint>

namespace berth::detail {

/// Notes when the device gets to this place in its queue.
class timestamp {
public:
  timestamp() = default;

  explicit timestamp(device_state& device) : nanoseconds_(staging::make(sizeof(std::int64_t))) {
    device.line.refuse_if_recording();
    task work;
    work.device = &device;
    work.is_blocking = true;
    work.staged = nanoseconds_;
    work.run = [](const task& self, ticket) {
      const std::int64_t now = now_in_nanoseconds();
      std::memcpy(self.staged->bytes, &now, sizeof now);
    };
    reached_ = event{submit(work, urgency::short_work)};
  }

  /// Waits for it.
  [[nodiscard]] std::int64_t nanoseconds() const {
    reached_.wait();
    return read_scalar<std::int64_t>(nanoseconds_->bytes);
  }

private:
  shared<staging> nanoseconds_;
  event reached_;
};

}  // namespace berth::detail
