// An `op_traits` with its types erased: finding one that takes a case, and putting it in a queue.
#pragma once

#include <berth/interop/outside_call.hpp>
#include <berth/ops/matmul/shape.hpp>
#include <berth/ops/nothing.hpp>
#include <berth/ops/op_traits.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace berth::detail {

/// An operation with more is never claimed.
inline constexpr std::size_t most_claimed_operands = 8;

class claimed_work;

struct claim {
  ops::operation op;
  std::string_view backend;
  std::string_view library;  ///< Empty if the backend itself claims it.
  void (*open)();            ///< Throws if the library is missing.
  bool (*supports)(const op_case&);
  bool (*is_for)(device_state&);
  void (*run)(claimed_work&, const op_call<allocation>&, ticket);
};

/// A case in the form that `op_traits` see.
class settled_case : public op_case {
public:
  explicit settled_case(const op_case& given) : op_case(given) {
    if (op != ops::operation::matmul) return;
    matmul_form<std::int64_t> form{matmul_view_of(operands[0].view),
                                   matmul_view_of(operands[1].view), options};
    form.write_into(matmul_view_of(operands[2].view));
    matrices_[0] = {operands[0].element, with_axes(operands[0].view, form.left)};
    matrices_[1] = {operands[1].element, with_axes(operands[1].view, form.right)};
    matrices_[2] = {operands[2].element, with_axes(operands[2].view, form.result)};
    operands = matrices_;
    options.transpose_left = options.transpose_right = false;
  }

  settled_case(const settled_case&) = delete;
  settled_case& operator=(const settled_case&) = delete;
  ~settled_case() = default;

  /// An empty product never reaches a claim, so its sizes and strides must not count against it.
  void shrink_if_empty() {
    const bool is_empty = matrices_[0].view.size() == 0 || matrices_[1].view.size() == 0;
    if (op != ops::operation::matmul || !is_empty) return;
    for (op_operand& each : matrices_) {
      each.view = with_axes(each.view, {4, {1, 1, 1, 1}, {1, 1, 1, 1}});
    }
  }

private:
  op_operand matrices_[3]{};
};

/// Such as "matmul of float 2x3 and half 3x4".
BERTH_DETAIL_COLD inline std::string case_text(const op_case& asked) {
  std::string inputs;
  for (const op_operand& each : asked.operands.first(asked.operands.size() - 1)) {
    append_listed(inputs, {name_of(each.element), " ", extent_text(each.view)}, " and ");
  }
  return text({asked.options.exact ? "exact " : "", name_of(asked.op), " of ", inputs});
}

/// Needs no device, and does not open the library.
[[gnu::noinline]] inline bool takes(const claim& offered, const op_case& asked,
                                    const target& code) {
  if (offered.op != asked.op || asked.operands.size() > most_claimed_operands) return false;
  settled_case settled{asked};
  settled.target = &code;
  settled.shrink_if_empty();
  return offered.supports(settled);
}

/// With no library named, the backend's own claim that takes the case, or null. A library that is
/// named must take it.
[[gnu::noinline]] inline const claim* find_claim(std::span<const claim> claims,
                                                 device_state& device, const op_case& asked,
                                                 std::string_view library = {}) {
  const char* reason = "the program was not given that library. Name it as a template argument";
  for (const claim& each : claims) {
    if (each.library != library || each.op != asked.op) continue;
    if (!each.is_for(device)) {
      reason = "it serves another backend. Use a device of that one, or leave the library out";
      continue;
    }
    each.open();
    if (takes(each, asked, device.info.target)) return &each;
    reason = "it does not take these types, layouts or options. Leave the library out";
    break;
  }
  if (library.empty()) return nullptr;
  fail(errc::unsupported,
       {"'", library, "' cannot do the ", case_text(asked), " on ", device.name, ": ", reason});
}

/// One claim on one device. All that differs between its uses travels in the arguments, so that
/// none allocates: the views hold their element types as bits, and the options follow as scalars.
class claimed_work final : public outside_work {
public:
  static constexpr std::size_t option_words = (sizeof(ops::options) + 7) / 8;

  claimed_work(const claim& served, device_state& home)
      : what(served),
        device(home),
        doing(home.keep_label(text({name_of(served.op), served.library.empty() ? "" : " by ",
                                    served.library, " on ", home.name, ": "}))) {}

  /// The device's own, which it keeps for as long as it is open.
  static claimed_work& of(const claim& served, device_state& home) {
    const locked lock{home.kernels.adding()};
    if (!home.claims) home.claims.reset(new roster);
    list<shared<claimed_work>>& known = static_cast<roster&>(*home.claims).works;
    for (const shared<claimed_work>& each : known) {
      const claim& own = each->what;
      if (own.op == served.op && own.library == served.library) return *each;
    }
    known.push_back(shared<claimed_work>{new claimed_work{served, home}});
    return *known.back();
  }

  milestone submit(device_state&, std::span<const any_argument> arguments) override {
    std::int64_t elements = 0;
    for (const any_argument& each : arguments) {
      elements += each.view.size();
    }
    task work;
    work.run = &run_task;
    work.device = &device;
    work.arguments = arguments;
    work.batch = shared<counted>{this};
    const bool is_short = device.backend->own_queue != nullptr || elements <= short_elements;
    return detail::submit(work, is_short ? urgency::short_work : urgency::queued);
  }

  const claim what;
  device_state& device;
  const std::string& doing;
  owner<owned> state;  ///< The `op_traits` object, once it has run.

private:
  /// About as much as is done in the time that handing it to the queue's thread takes.
  static constexpr std::int64_t short_elements = 32 << 10;

  struct roster final : owned {
    roster() = default;

    /// A recording may keep a work for a moment longer, but a state needs its device.
    ~roster() override {
      for (const shared<claimed_work>& each : works) {
        each->state.reset();
      }
    }

    list<shared<claimed_work>> works;
  };

  static void run_task(const task& work, ticket at) {
    auto& self = static_cast<claimed_work&>(*work.batch);
    const std::size_t count = work.arguments.size() - option_words;
    op_operand operands[most_claimed_operands]{};
    allocation* memory[most_claimed_operands]{};
    for (std::size_t slot = 0; slot < count; ++slot) {
      const any_argument& given = work.arguments[slot];
      operands[slot] = {static_cast<scalar_type>(given.bits), given.view};
      memory[slot] = given.memory;
    }
    std::uint64_t words[option_words];
    for (std::size_t word = 0; word < option_words; ++word) {
      words[word] = work.arguments[count + word].bits;
    }
    op_call<allocation> call{{self.what.op, {}, {operands, count}, &self.device.info.target},
                             {memory, count}};
    std::memcpy(static_cast<void*>(&call.options), words, sizeof call.options);

    const profile& trace = self.device.trace;
    const std::int64_t start = trace.is_on() ? now_in_nanoseconds() : 0;
    try {
      self.what.run(self, call, at);
    } catch (...) {
      rethrow_at({self.doing});
    }
    if (trace.is_on())
      trace.note("kernel", name_of(call.op), start, "items", operands[count - 1].view.size());
  }
};

/// Submits a case that the claim takes, or records it. `memory` has a block for each operand.
BERTH_DETAIL_ROOT
[[gnu::noinline]] event submit_claim(const claim& taker, device_state& device, const op_case& asked,
                                     std::span<allocation* const> memory) {
  static_assert(std::is_trivially_copyable_v<ops::options>);
  device.line.refuse_if_inherited();
  const settled_case settled{asked};
  const std::size_t count = settled.operands.size();
  const layout& result = asked.operands.back().view;
  if (result.size() == 0) return submit_nothing(device);
  if (asked.op == ops::operation::matmul && asked.operands[0].view.size() == 0) {
    const std::uint64_t zero = 0;
    return submit_fill({shared<allocation>{memory.back()}, result}, &zero);
  }

  any_argument arguments[most_claimed_operands + claimed_work::option_words]{};
  for (std::size_t slot = 0; slot < count; ++slot) {
    const op_operand& each = settled.operands[slot];
    const bool is_result = slot + 1 == count;
    arguments[slot] = {each.view.size() == 0 ? nullptr : memory[slot],
                       static_cast<std::uint64_t>(each.element),
                       each.view,
                       !is_result,
                       is_result,
                       nullptr};
  }
  std::uint64_t words[claimed_work::option_words]{};
  std::memcpy(words, &settled.options, sizeof settled.options);
  for (std::size_t word = 0; word < claimed_work::option_words; ++word) {
    arguments[count + word].bits = words[word];
  }
  const std::span<const any_argument> all{arguments, count + claimed_work::option_words};
  outside_work& work = claimed_work::of(taker, device);
  const bool is_recorded =
      device.is_recorded({submission::sort::call, all.data(), all.size(), &work});
  return event{is_recorded ? device.recorded() : work.submit(device, all)};
}

}  // namespace berth::detail
