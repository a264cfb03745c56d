// Level 3, last part: two ways to provoke an error that are safe on every device.
#pragma once

#include <berth/testing/conformance/launches.hpp>
#include <berth/testing/conformance/ordering.hpp>

#include <cstdint>
#include <optional>

namespace berth::detail::conformance {

// clang-format off
namespace kernels {

inline constexpr kernel scatter{"scatter", [](auto k, auto places, auto out) {
  const auto i = k.index();
  out[places[i]] = cast<word>(i);
}};

}  // namespace kernels
// clang-format on

/// A launch whose first item stores just past its view, into memory of the same buffer. A device
/// that checks indices fails, and any other comes to no harm.
template <class B>
class stray_launch {
public:
  explicit stray_launch(const queue_of<B>& device)
      : device_(device),
        places_(device, "places", extent{count}),
        out_(device, "out", extent{count + 1}) {
    for (std::int64_t i = 0; i < count; ++i) {
      places_(i) = static_cast<word>(i == 0 ? count : i);
    }
    places_.send();
  }

  event submit() const {
    return device_.launch(kernels::scatter, extent{count}, places_.all(),
                          out_.all().slice(0, count));
  }

  [[nodiscard]] bool fails() const {
    submit();
    return error_from([this] { device_.wait(); }).has_value();
  }

  void require_failure() const {
    skip_unless(fails(), "the device checks no index, so no launch can be made to fail");
  }

  /// The stray store itself may be done or dropped.
  void check_other_items() {
    out_.fetch({"a launch in which one item stores just past its view"});
    for (std::int64_t i = 1; i < count; ++i) {
      expect(out_.found(i) == static_cast<word>(i),
             {"a launch in which item 0 stores past its view reported no error, yet item ", i,
              " never ran: the error was swallowed"});
    }
  }

private:
  static constexpr std::int64_t count = 100;

  queue_of<B> device_;
  guarded<word, B> places_;
  guarded<word, B> out_;
};

template <class B>
void done_or_reported(rig<B>& on) {
  stray_launch<B> stray{on.device};
  if (!stray.fails()) stray.check_other_items();
}

template <class B>
void recovery_after_a_launch(rig<B>& on) {
  const stray_launch<B> stray{on.device};
  stray.require_failure();
  check_recovery(on, stray.submit(), "a launch");
  first_launch(on);
}

/// A backend may refuse the code when it loads or when it runs, or work from the IR instead.
inline void launch_damaged(device_state& device, artifact code, const guarded_bytes& out) {
  skip_unless(!code.source.empty() || !code.binary.empty(), "load() gets no source or binary");
  for (std::string* part : {&code.source, &code.binary}) {
    if (!part->empty()) *part = "This is no program: the conformance suite has damaged it.\n";
  }
  const owner<owned> executable = device.backend->load(code);
  any_argument argument = out.elements().as_argument();
  argument.is_written = true;
  any_command order;
  order.executable = executable.get();
  order.range = {1, {}, {out.size()}};
  order.arguments = {&argument, 1};
  device.backend->perform(&order, 1, 0, device.transferring);
}

template <class B>
void damaged_artifact(rig<B>& on) {
  guarded<word, B> sound{on.device, "sound", extent{64}};
  guarded<word, B> out{on.device, "out", extent{64}};
  number_items(on.device, sound, 0, 64);
  on.device.wait();
  using types = signature_for<std::remove_const_t<decltype(kernels::number)>, box<1>, reductions<>,
                              decltype(out.all())>;
  loaded_kernel& traced = *on.state.kernels.find(launcher<types, B>::code, kernels::number.name());
  const artifact& code = on.state.backend->compile(traced.built, on.info().target);
  try {
    launch_damaged(on.state, code, out);
  } catch (const std::exception&) {
    return first_launch(on);
  }
  out.expect_copy_of(sound);
  out.check({"an artifact with damaged code was loaded and launched with no error"});
}

template <class B>
rungs<B> failure_rungs() {
  return {
      {"a launch is done or reported", done_or_reported<B>,
       "If a launch does not run to its end, dispatch() or the fence's wait() throws."},
      {"work goes on after a failed launch", recovery_after_a_launch<B>,
       "A failure belongs to its own commands. Later ones work again, unless the error is "
       "errc::device_lost."},
      {"damaged code is refused", damaged_artifact<B>,
       "load() throws if the device's compiler or loader refuses the artifact, and the device "
       "stays usable."},
  };
}

}  // namespace berth::detail::conformance
