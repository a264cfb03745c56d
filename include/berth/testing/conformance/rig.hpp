// The device under test, the host devices beside it, and what a rung is.
#pragma once

#include <berth/berth.hpp>
#include <berth/testing/conformance/guarded.hpp>
#include <berth/testing/conformance/report.hpp>

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace berth::detail::conformance {

using word = std::uint32_t;

inline constexpr int kernel_level = 3;
inline constexpr int arithmetic_level = 4;

template <class... Backends>
bool holds_only_buffers(backend_list<Backends...>, const device_state& device) {
  // The kind `void` arrives from a plug-in under this name.
  if (device.info.target.kind() == "void") return true;
  return ((std::is_void_v<typename traits<Backends>::kind> &&
           lowered(traits<Backends>::name) == device.uri.backend()) ||
          ...);
}

/// What the rungs that launch nothing need, and so no template.
struct basic_rig {
  const testing::conformance_options& options;
  device_state& state;
  bool runs_kernels;

  [[nodiscard]] const device_info& info() const { return state.info; }

  /// Skips the rung unless the device claims the level.
  BERTH_DETAIL_COLD void require_level(int level) const {
    const bool needs_kernels = level == kernel_level || level == arithmetic_level;
    skip_unless(runs_kernels || !needs_kernels, "the backend's kind is void");
    bool is_claimed = options.levels.empty();
    for (const int claimed : options.levels) {
      is_claimed |= claimed == level;
    }
    if (!is_claimed) throw skip{text({"level ", level, " is not claimed"})};
  }

  void require_float64() const { skip_unless(info().has_float64, "has_float64 is false"); }
  void require_subnormals() const { skip_unless(info().has_subnormals, "has_subnormals is false"); }

  void require_exact_division() const {
    skip_unless(info().has_exact_division, "has_exact_division is false");
  }
};

/// One or two queues of the backend, in one executor with cpu and reference.
template <class B>
struct bound_queues {
  using executor_type = executor<affinity<dynamic, B>, affinity<0, cpu>, affinity<1, reference>>;

  BERTH_DETAIL_COLD explicit bound_queues(std::vector<std::string> uris)
      : ex(with_hosts(std::move(uris))) {}

  static executor_type with_hosts(std::vector<std::string> uris) {
    uris.emplace_back("cpu://?threads=1");
    uris.emplace_back("reference://?print=false");
    return executor_type{uris};
  }

  [[nodiscard]] BERTH_DETAIL_COLD queue_of<B> tested(std::size_t index) const {
    return ex.queues(affinity<dynamic, B>{})[index];
  }

  executor_type ex;
  queue_of<B> device = tested(0);
  queue_of<cpu> host = ex.queue(affinity<0, cpu>{});
  queue_of<reference> oracle = ex.queue(affinity<1, reference>{});
};

template <class B>
class rig : public bound_queues<B>, public basic_rig {
public:
  explicit rig(const testing::conformance_options& given)
      : bound_queues<B>({given.device}),
        basic_rig{given, state_of(this->device),
                  !holds_only_buffers(typename choices<B>::type{}, state_of(this->device))} {}

  /// The device and its peer, opened anew when a rung first asks.
  BERTH_DETAIL_COLD const bound_queues<B>& pair() {
    if (!pair_) pair_.emplace(std::vector{options.device, options.peer});
    return *pair_;
  }

  void close_pair() { pair_.reset(); }

private:
  std::optional<bound_queues<B>> pair_;
};

template <class B>
struct rung {
  const char* name;
  void (*run)(rig<B>&);
  const char* rule;  ///< Shown as the next step if the rung fails.
};

template <class B>
using rungs = std::vector<rung<B>>;

/// Makes a rung of a function that needs no types.
template <void (*Run)(const basic_rig&), class B>
void untyped(rig<B>& on) {
  Run(on);
}

/// Calls `work(0)` to `work(count - 1)` at the same time, and throws what the first of them throws.
inline void on_threads(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::exception_ptr> thrown(count);
  {
    std::vector<std::jthread> threads;
    for (std::size_t index = 0; index < count; ++index) {
      threads.emplace_back([&work, &thrown, index] {
        try {
          work(index);
        } catch (...) {
          thrown[index] = std::current_exception();
        }
      });
    }
  }
  for (const std::exception_ptr& each : thrown) {
    if (each) std::rethrow_exception(each);
  }
}

inline std::optional<error> error_from(const std::function<void()>& work) {
  try {
    work();
  } catch (const flaw&) {
    throw;
  } catch (...) {
    return current_error({});
  }
  return std::nullopt;
}

}  // namespace berth::detail::conformance
