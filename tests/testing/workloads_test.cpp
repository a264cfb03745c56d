// The portable workloads, as a backend's author would run them.
#include <berth/testing.hpp>

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "support/catch.hpp"
#include "support/errors.hpp"

namespace {

/// The cpu backend, except that it skips large launches.
struct hasty {};

}  // namespace

template <>
struct berth::backend_traits<hasty> {
  using real = backend_traits<cpu>;
  static constexpr std::string_view name = "hasty";
  using kind = real::kind;
  using device = real::device;
  using memory = real::memory;
  using executable = real::executable;

  static std::vector<device_info> enumerate() {
    return detail::host_devices(name, target::of<kind>(), "a hasty processor", "");
  }

  static device open(const device_uri& uri) { return device{1, uri}; }
  static memory allocate(device&, std::size_t bytes) { return memory{bytes}; }
  static executable load(device& on, const artifact& code) { return real::load(on, code); }

  static void dispatch(device& on, std::span<const command<hasty>> commands) {
    for (const command<hasty>& order : commands) {
      if (order.type != command_type::launch) {
        on.transfer(order);
      } else if (order.range.size() < 16'000) {
        on.launch(*order.executable, order.range, order.arguments);
      }
    }
  }
};

TEST_CASE("the portable workloads run on a backend from outside, and catch its fault") {
  using device = berth::affinity<0, hasty>;
  const berth::executor<device> ex;
  berth::testing::benchmark_options options{.is_quick = true, .print = [](std::string_view) {}};

  options.filter = "stream,transfer";
  berth::testing::benchmark small{options};
  berth::testing::run_portable_workloads(small, ex.queue(device{}));
  CHECK(small.results().size() == 11);

  options.filter = "";
  berth::testing::benchmark all{options};
  test::check_error(berth::errc::wrong_result, {"'berth'", "saxpy/16000"},
                    [&] { berth::testing::run_portable_workloads(all, ex.queue(device{})); });
}

TEST_CASE("an outcome allows its tolerance and its outliers, and no more") {
  berth::detail::outcome<float> out{3, [](std::int64_t i) { return 100 * i; }};
  out.values()[2] = 201;
  CHECK(!out.is_right());
  out.tolerance = 0.01;
  CHECK(out.is_right());
  out.values()[0] = std::numeric_limits<float>::quiet_NaN();
  CHECK(!out.is_right());
  out.most_outliers = 1;
  CHECK(out.is_right());
  out.reset();
  CHECK(out.values()[2] == 200);
}
