// op_traits: what is offered to them, when they run, and how long they live.
#pragma once

#include <berth/ops/op_traits/offer.hpp>

#include <atomic>
#include <cstdlib>
#include <new>

#include "../../examples/systolic/systolic_backend.hpp"
#include "ops/matmul_support.hpp"
#include "support/test_backends.hpp"

namespace op_traits_cases {

/// A library that multiplies rightly, until it is told otherwise.
struct spy {
  enum class flaw { none, throws, skips_last_term, writes_past_end };

  static inline flaw planted = flaw::none;
  static inline int alive = 0;
};

inline std::atomic<long> allocations{0};

}  // namespace op_traits_cases

template <>
struct berth::op_traits<op_traits_cases::spy, berth::ops::operation::matmul> {
  using spy = op_traits_cases::spy;
  using backend = berth::cpu;
  static constexpr std::string_view name = "spy";

  op_traits() { ++spy::alive; }
  op_traits(const op_traits&) = delete;
  op_traits& operator=(const op_traits&) = delete;
  ~op_traits() { --spy::alive; }

  static bool supports(const op_case& asked) {
    const layout& result = asked.operands[2].view;
    return asked.target->kind() == "native" && result.extents[0] * result.extents[1] == 1 &&
           asked.operands[0].element == scalar_type::float32 &&
           asked.operands[1].element == scalar_type::float32;
  }

  static void run(const op_call<void>& call) {
    if (spy::planted == spy::flaw::throws) throw error{errc::device_failed, "it is out of order"};
    const auto at = [&call](std::size_t operand, std::int64_t row, std::int64_t column) -> float& {
      const auto& strides = call.operands[operand].view.strides;
      return call.data<float>(operand)[row * strides[2] + column * strides[3]];
    };
    const layout& result = call.operands[2].view;
    const std::int64_t depth =
        call.operands[0].view.extents[3] - (spy::planted == spy::flaw::skips_last_term ? 1 : 0);
    for (std::int64_t place = 0; place < result.size(); ++place) {
      const auto [row, column] = std::div(place, result.extents[3]);
      at(2, row, column) = 0;
      for (std::int64_t k = 0; k < depth; ++k) {
        at(2, row, column) += detail::rounded(at(0, row, k) * at(1, k, column));
      }
    }
    if (spy::planted == spy::flaw::writes_past_end && result.offset > 0)
      call.data<float>(2)[-1] = 9;
  }
};

template <>
struct berth::op_traits<systolic, berth::ops::operation::scan> {
  using memory = backend_traits<systolic>::memory;

  static bool supports(const op_case& asked) { return asked.options.axis == 1; }

  /// It shows what it was given.
  static void run(backend_traits<systolic>::device&, const op_call<memory>& call) {
    const float seen[] = {static_cast<float>(call.options.epsilon),
                          static_cast<float>(call.operands[0].view.size())};
    std::memcpy(call.memory[1]->data(), seen, sizeof seen);
  }
};

/// Its work ends only when the queue is asked about it, and then fails.
template <>
struct berth::op_traits<test::queued_mock, berth::ops::operation::matmul> {
  using traits = backend_traits<test::queued_mock>;

  static bool supports(const op_case&) { return true; }

  static traits::fence run(traits::device& opened, const op_call<traits::memory>&) {
    traits::fence end = std::make_shared<traits::outcome>();
    const std::lock_guard lock{opened.mutex};
    opened.waiting.emplace_back([end] {
      *end = {true, std::make_exception_ptr(error{errc::device_failed, "it overheated"})};
    });
    return end;
  }
};

// The sanitizers have an operator new of their own.
#if !defined(BERTH_DETAIL_THREAD_SANITIZER) && !defined(BERTH_DETAIL_MEMORY_SANITIZER)
// NOLINTBEGIN(misc-definitions-in-headers)
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++op_traits_cases::allocations;
  if (void* const block = std::malloc(bytes + 1)) return block;
  throw std::bad_alloc{};
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  std::free(block);
}

[[gnu::noinline]] void operator delete(void* block, std::size_t) noexcept {
  std::free(block);
}
// NOLINTEND(misc-definitions-in-headers)
#endif

namespace op_traits_cases {

using namespace berth;
using test::counting;
using test::floats;
using test::host;
using card = affinity<1, systolic>;

TEST_CASE("a device that runs no kernels multiplies what it claims, and refuses the rest") {
  executor<host, card> ex;
  const auto a = counting<card>(ex, extent{2, 3});
  CHECK(ex.read(ops::matmul(a, a, {.transpose_right = true})) == floats{14, 32, 32, 77});
  test::check_error(
      errc::unsupported,
      {"device 1 (systolic://0) runs no kernels", "exact matmul of float 2x3 and float 3x2"},
      [&] { (void)ops::matmul(a, a.transpose(), {.exact = true}); });
  CHECK(testing::check_claimed_matmul(queue<card>{ex}, {100, 5'000}) > 30);
}

TEST_CASE("any operation can be claimed, and gets its options") {
  executor<host, card> ex;
  const auto x = counting<card>(ex, extent{5});
  buffer<float, card> y{ex, extent{2}};
  CHECK(!detail::offer<systolic, ops::operation::scan>({.axis = 0}, x, y));
  CHECK(!detail::offer<systolic, ops::operation::softmax>({.axis = 1}, x, y));
  CHECK(ex.read(y) == floats{0, 0});
  CHECK(detail::offer<systolic, ops::operation::scan>({.axis = 1, .epsilon = 0.5}, x, y));
  CHECK(ex.read(y) == floats{0.5, 5});

  std::string listed;
  for (const detail::claim& each : detail::claims_of<any_of<reference, cpu>, systolic, spy>()) {
    detail::append_listed(listed, {each.backend, "/", each.library, "/", name_of(each.op)});
  }
  CHECK(listed == "cpu//matmul, systolic//scan, systolic//matmul, cpu/spy/matmul");
}

TEST_CASE("a claim on a native queue gives a fence, whose failure comes later") {
  test::machine boards;
  using queued = affinity<0, test::queued_mock>;
  executor<queued> ex;
  const auto v = counting<queued>(ex, extent{3});
  buffer<float, queued> out{ex, extent{1}};
  ex.wait();
  boards[0].hold();
  const event done = ops::matmul_into(out, v, v);
  CHECK(done.poll() == event_state::pending);
  boards[0].release();
  test::check_error(errc::device_failed, {"matmul on device 0", "it overheated"},
                    [&] { done.wait(); });
}

TEST_CASE("a library's object lives as long as its device, and its failure is the queue's") {
  {
    executor<host> ex;
    const auto v = counting<host>(ex, extent{3});
    CHECK(ex.read(ops::matmul<spy>(v, v)) == floats{14});
    spy::planted = spy::flaw::throws;
    test::check_error(errc::device_failed,
                      {"matmul by spy on device 0 (cpu://0): it is out of order"},
                      [&] { (void)ex.read(ops::matmul<spy>(v, v)); });
    spy::planted = spy::flaw::none;
    CHECK(ex.read(ops::matmul<spy>(v, v)) == floats{14});
    CHECK(spy::alive == 1);
  }
  CHECK(spy::alive == 0);
}

TEST_CASE("a library that is named must do the work") {
  executor<test::device> ex{"reference"};
  const auto v = counting<test::device>(ex, extent{3});
  test::check_error(errc::unsupported,
                    {"'spy' cannot do the matmul of float 3 and float 3", "another backend"},
                    [&] { (void)ops::matmul<spy>(v, v); });
  executor<host> other;
  const auto stack = counting<host>(other, extent{2, 2, 2});
  test::check_error(errc::unsupported, {"does not take these types, layouts or options"},
                    [&] { (void)ops::matmul<spy>(stack, stack); });
}

TEST_CASE("the check of a claim finds planted faults") {
  const executor<host> ex;
  const auto check = [&ex] {
    return testing::check_claimed_matmul<spy>(queue<host>{ex}, {60, 2'000});
  };
  CHECK(check() > 10);
  spy::planted = spy::flaw::skips_last_term;
  test::check_error(errc::wrong_result, {"matmul with seed", "element (0, 0, 0, 0) is"}, check);
  spy::planted = spy::flaw::writes_past_end;
  test::check_error(errc::wrong_result, {"outside the result was overwritten"}, check);
  spy::planted = spy::flaw::none;
}

TEST_CASE("products keep the queue's order, are recorded, and then allocate nothing") {
  executor<host> ex{"cpu://?threads=2&inline=false"};
  constexpr int size = 120;
  buffer<float, host, 2> a{ex, extent{size, size}};
  buffer<float, host, 2> out{ex, extent{size, size}};
  const slot<float> value;
  auto cube = ex.record(
      [&] {
        ex.fill(a, value);
        ops::matmul_into(out, ops::matmul(a, a), a);
      },
      value);
  CHECK(ex.read(out)[0] == 0);
  const auto rounds = [&] {
    for (int round = 0; round < 3; ++round) {
      cube(2.F);
      ops::matmul_into(a, out, out).wait();
    }
  };
  // Each place in the queue takes memory for its arguments when it is first used.
  for (int round = 0; round < 1100; ++round) {
    ops::matmul_into(a.take(axis<0>, 0).slice(0, 1), out.take(axis<0>, 0), out.take(axis<0>, 0));
  }
  rounds();
  const long before = allocations;
  rounds();
  const long after = allocations;
  CHECK(after == before);
  CHECK(ex.read(out) == floats(std::size_t{size} * size, 8.F * size * size));
}

}  // namespace op_traits_cases
