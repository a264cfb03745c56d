// The IR that a trace gives: its text, its rules, and what is inferred from it.
#include <berth/ir/print.hpp>
#include <berth/ir/usage.hpp>
#include <berth/ir/verify.hpp>
#include <berth/kernel/cast.hpp>
#include <berth/kernel/trace.hpp>

#include <algorithm>
#include <cstdint>
#include <string>

#include "support/catch.hpp"
#include "support/errors.hpp"

namespace {

namespace detail = berth::detail;
namespace ir = berth::ir;
using ir::opcode;

using number = detail::scalar_parameter<float>;
using floats = detail::view_parameter<float, 1, false>;
using ints = detail::view_parameter<int, 1, false>;

template <class... Parameters, class Body, class Reductions = detail::reductions<>>
ir::function traced(const char* name, Body, Reductions = {}) {
  ir::function kernel;
  kernel.name = name;
  detail::trace<detail::signature<Body, true, 1, Reductions, Parameters...>>(kernel);
  ir::verify(kernel);
  return kernel;
}

/// The text, after a newline, so that the expected one can start on a line of its own.
std::string text_of(const ir::function& kernel) {
  return "\n" + ir::to_string(kernel);
}

ir::function saxpy() {
  return traced<number, floats, floats>("saxpy", [](auto k, auto a, auto x, auto y) {
    auto i = k.index();
    y[i] = a * x[i] + y[i];
  });
}

ir::function nested() {
  const auto body = [](auto k, auto x) {
    auto i = k.index();
    auto sum = k.var(0);
    k.loop(0, x.size(), [&](auto j) {
      k.when(
          j < i, [&] { sum += x.load_or(0, j); }, [&] { k.atomic_max(x[j], sum); });
    });
    k.loop_while([&] { return sum < 0; }, [&] { k.print("at {}", i); });
    return berth::cast<float>(sum);
  };
  return traced<ints>("nested", body, detail::reductions<detail::reduction::sum>{});
}

ir::instruction& first(ir::function& kernel, opcode code) {
  return *std::find_if(kernel.body.begin(), kernel.body.end(),
                       [code](const ir::instruction& step) { return step.code == code; });
}

auto difference(auto a, auto b) {
  return a - b;
}

}  // namespace

// g++ and clang evaluate operands in opposite orders, and both must give these texts.

TEST_CASE("instructions stand in the order of their first use") {
  CHECK(text_of(saxpy()) == R"(
kernel 'saxpy' rank 1 ($0: float, $1: view<float, 1>, $2: view<float, 1>)
  %0: int64 = index axis 0
  %1: float = scalar $0
  %2: float = load $1, %0
  %3: float = multiply %1, %2
  %4: float = load $2, %0
  %5: float = add %3, %4
  store $2, %0, %5
)");
}

TEST_CASE("bodies are indented under the instruction that opens them") {
  CHECK(text_of(nested()) == R"(
kernel 'nested' rank 1 ($0: view<int32, 1>, $1: view<float, 1>)
  %0: int32 = constant 0
  %1: int64 = index axis 0
  %2: int32 = variable %0
  %3: int64 = constant 0
  %4: int64 = extent $0, axis 0
  %5: int64 = loop %3, %4
    %6: bool = less %5, %1
    when %6
      %8: int32 = get %2
      %9: int32 = constant 0
      %10: int32 = load_or $0, %5, %9
      %11: int32 = add %8, %10
      set %2, %11
    otherwise
      %14: int32 = get %2
      %15: int32 = atomic.max $0, %5, %14
    end
  end
  repeat
    %19: int32 = get %2
    %20: int32 = constant 0
    %21: bool = less %19, %20
    exit_unless %21
    print "at {}", %1
  end
  %25: int32 = get %2
  %26: float = convert %25
  yield.sum $1, %26
)");
}

TEST_CASE("the order in which operands are evaluated leaves no mark") {
  const ir::function forwards = traced<floats>("order", [](auto k, auto x) {
    auto i = k.index();
    auto left = x[i] * 2;
    auto right = x[i + 1] / 3;
    x[i] = left - right;
  });
  const ir::function backwards = traced<floats>("order", [](auto k, auto x) {
    auto i = k.index();
    auto right = x[i + 1] / 3;
    auto left = x[i] * 2;
    x[i] = left - right;
  });
  CHECK(text_of(forwards) == text_of(backwards));
}

TEST_CASE("nor does the order in which a helper's parameters copy variables") {
  const ir::function by_helper = traced<floats>("copies", [](auto k, auto x) {
    auto a = k.var(1.F);
    auto b = k.var(2.F);
    a += 1;
    b += 1;
    x[0] = difference(a, b);
  });
  const ir::function by_hand = traced<floats>("copies", [](auto k, auto x) {
    auto a = k.var(1.F);
    auto b = k.var(2.F);
    a += 1;
    b += 1;
    auto left = a;
    auto right = b;
    x[0] = left - right;
  });
  CHECK(text_of(by_helper) == text_of(by_hand));
}

TEST_CASE("reads and writes are inferred, and an unused load is no read") {
  const ir::function kernel = traced<floats, floats, floats, ints, floats, floats>(
      "uses", [](auto k, auto in, auto out, auto both, auto bins, auto unused, auto guarded) {
        auto i = k.index();
        [[maybe_unused]] auto ignored = unused[i] + 1;
        out[i] = in[i];
        both[i] += guarded.load_or(0, i);
        k.when(i > 0, [&] { k.atomic_add(bins[0], 1); });
      });
  std::string found;
  for (const detail::parameter_usage& use : detail::usage_of(kernel)) {
    found += {use.is_read ? 'r' : '-', use.is_written ? 'w' : '-', ' '};
  }
  CHECK(found == "r- -w rw rw -- r- ");
}

TEST_CASE("views share a pattern only if one index expression reaches both") {
  const auto uses = detail::usage_of(traced<floats, floats, floats, floats>(
      "patterns", [](auto k, auto out, auto alike, auto shifted, auto twice) {
        auto i = k.index();
        out[i + 1] = alike[k.index() + 1] + shifted[i + 2] + twice[i] + twice[i + 1];
      }));
  CHECK(uses[0].pattern == uses[1].pattern);
  CHECK(uses[0].pattern != uses[2].pattern);
  CHECK(uses[3].pattern == detail::parameter_usage::several);
}

TEST_CASE("a trace refuses what the compiler cannot see") {
  const auto check = [](const char* phrase, auto body) {
    test::check_error(berth::errc::invalid_kernel, {phrase}, [&] { traced<ints>("wrong", body); });
  };
  check("one {}", [](auto k, auto) { k.print("{} {}", k.index()); });
  check("axis that its buffer lacks", [](auto k, auto x) { k.print("{}", x.extent(1)); });
  check("use k.loop", [](auto, auto x) {
    for (int i = 0; i < 300000; ++i) {
      x[i] = 0;
    }
  });
}

TEST_CASE("verify refuses each kind of broken IR") {
  ir::function kernel = nested();
  const auto check = [&kernel](const char* phrase) {
    test::check_error(berth::errc::invalid_kernel, {"'nested'", phrase},
                      [&] { ir::verify(kernel); });
    kernel = nested();
  };
  const char* const undefined = "an operand is not defined here";
  const char* const unfit = "do not fit its opcode";

  kernel.rank = 5;
  check("rank");
  kernel.parameters[0].element_size = 0;
  check("a parameter");
  kernel.body[0].code = static_cast<opcode>(200);
  check("unknown");
  first(kernel, opcode::add).operand[0] = 1000;
  check(undefined);
  first(kernel, opcode::add).operand[0] = -1;
  check(undefined);
  first(kernel, opcode::convert).operand[0] = first(kernel, opcode::less).operand[0];
  check(undefined);
  first(kernel, opcode::add).operand[0] = first(kernel, opcode::get).operand[0];
  check("a variable is used as a value");
  first(kernel, opcode::add).type = berth::scalar_type::int64;
  check(unfit);
  first(kernel, opcode::add).operand_count = 1;
  check(unfit);
  first(kernel, opcode::convert).code = opcode::sqrt;
  check(unfit);
  first(kernel, opcode::index).immediate = 1;
  check(unfit);
  first(kernel, opcode::constant).immediate = std::uint64_t{1} << 32;
  check(unfit);
  first(kernel, opcode::load_or).parameter = 2;
  check(unfit);
  first(kernel, opcode::load_or).immediate = 1;
  check(unfit);
  first(kernel, opcode::atomic).variant = 9;
  check(unfit);
  first(kernel, opcode::print).immediate = 1;
  check(unfit);
  kernel.formats[0] = "no gap for the value";
  check(unfit);
  first(kernel, opcode::repeat).code = opcode::otherwise;
  check("follows no when");
  first(kernel, opcode::when).code = opcode::exit_unless;
  check("stands in no repeat");
  kernel.body.push_back({opcode::end});
  check("ends no body");
  kernel.body.push_back({opcode::repeat});
  check("has no end");
}
