// It is linked twice, and hides every symbol but one.
#include "project/known_failures/library.hpp"

#include <berth/interop/call.hpp>

#include <utility>
#include <vector>

namespace known_failures {
namespace {

std::vector<part> kept;

queue open_cpu() {
  using host = berth::affinity<0, berth::cpu>;
  return as_any(berth::executor<host>{"cpu://?threads=2"}.queue(host{}));
}

constexpr library functions{
    .open_cpu = &open_cpu,
    .make = [](const queue& on, std::size_t count) { return line(on, berth::extent{count}); },
    .append = [](const part& x, word digit) { test::append_digit(x, digit); },
    .append_slot =
        [](const part& x, const berth::slot<word>& digit) {
          x.queue().launch(test::step, x.extent(), digit, x);
        },
    .record = [](const queue& on, const action& body,
                 const berth::slot<word>& digit) { return on.record(body, digit); },
    .call_on_host = [](const queue& on,
                       action task) { berth::call_on_host(on, "foreign", std::move(task)); },
    .wait = [](const queue& on) { on.wait(); },
    .keep = [](const part& x) { kept.push_back(x); },
};

}  // namespace
}  // namespace known_failures

extern "C" [[gnu::visibility("default")]] const known_failures::library* known_failures_library() {
  return &known_failures::functions;
}
