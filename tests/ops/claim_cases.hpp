// A backend's own form of an operation comes before the library's kernels.
#pragma once

#include <cstring>
#include <vector>

#include "ops/samples.hpp"
#include "support/test_backends.hpp"

/// It takes rows of three floats, and its answer is wrong on purpose, so that it shows.
template <>
struct berth::op_traits<test::storage_mock, ops::operation::negate> {
  using traits = backend_traits<test::storage_mock>;

  static bool supports(const op_case& asked) { return asked.operands[0].view.size() == 3; }

  void run(traits::device&, const op_call<traits::memory>& call) const {
    const float marks[] = {7, 8, 9};
    std::memcpy(call.memory[1]->data() + call.operands[1].view.offset, marks, sizeof marks);
  }
};

TEST_CASE("a device with no kernels does the operations that it claims, and refuses the rest") {
  using fixed = berth::affinity<0, test::storage_mock>;
  test::machine machine;
  const berth::executor<fixed> ex;
  const berth::buffer<float, fixed> x{ex, std::vector<float>{1, 2, 3}};
  CHECK(ex.read(ops::negate(x)) == std::vector<float>{7, 8, 9});
  test::check_error(berth::errc::unsupported, {"negate on device 0", "op_traits does not take"},
                    [&] { static_cast<void>(ops::negate(x.slice(0, 2))); });
}
