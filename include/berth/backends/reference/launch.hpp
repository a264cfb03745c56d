// One launch on the reference: the checked lane, and then the IR, which must agree with it.
#pragma once

#include <berth/backends/host_block.hpp>
#include <berth/backends/reference/difference.hpp>
#include <berth/ir/interpreter.hpp>
#include <berth/kernel/monitor.hpp>
#include <berth/target/artifact.hpp>

#include <cstddef>
#include <span>

namespace berth::detail {

class reference_memory {
public:
  /// A pattern that is a NaN as a float, so that reading it back to the host shows.
  explicit reference_memory(std::size_t bytes) : block_(bytes), initialized_(bytes) {
    std::memset(block_.data(), 0xff, bytes);
  }

  explicit reference_memory(std::span<std::byte> borrowed)
      : block_(borrowed), initialized_(borrowed.size()) {
    std::memset(initialized_.data(), 1, borrowed.size());
  }

  [[nodiscard]] std::byte* data() const { return block_.data(); }

  /// One byte for each byte, zero where nothing has been written.
  [[nodiscard]] std::byte* initialized() { return initialized_.data(); }

private:
  host_block block_;
  list<std::byte> initialized_;
};

class reference_launch {
public:
  reference_launch(const artifact& code, std::span<const basic_argument<reference_memory>> given)
      : code_(code) {
    for (const basic_argument<reference_memory>& argument : given) {
      const bool has_memory = argument.memory != nullptr;
      arguments_.push_back(argument.with(has_memory ? argument.memory->data() : nullptr));
      initialized_.push_back(has_memory ? argument.memory->initialized() : nullptr);
    }
    if (!code.checked.is_interpreted) copy_written_views();
  }

  void run(const launch_range& range, bool prints) {
    monitor watching{
        code_.kernel, {arguments_.data(), arguments_.size()}, initialized_.data(), prints};
    code_.checked.run(watching, range);
    mark_block_results();
    if (code_.checked.is_interpreted) return;
    try {
      if (!interpreter{code_.kernel, {copied_.data(), copied_.size()}}.run(range,
                                                                           watching.rounds())) {
        fail(errc::trace_mismatch, {"its loops go round more often"});
      }
    } catch (const error& thrown) {
      fail_mismatch(text({"as traced, ", thrown.what()}));
    }
    for (std::size_t slot = 0; slot < arguments_.size(); ++slot) {
      if (!arguments_[slot].is_written) continue;
      const auto found =
          first_difference(arguments_[slot], copied_[slot], written_parts(code_.kernel, slot));
      if (!found) continue;
      fail_mismatch(
          text({found->place, " of ",
                argument_text(code_.kernel.parameters[slot].position, arguments_[slot].label),
                " is ", found->first, " as run, but ", found->second, " as traced"}));
    }
  }

private:
  [[noreturn]] static void fail_mismatch(const std::string& evidence) {
#if defined(__FAST_MATH__)
    const char* const advice = "Build without -ffast-math, which lets the compiler change results";
#else
    const char* const advice = monitor::trace_advice;
#endif
    fail(errc::trace_mismatch, {"it runs differently than it traces: ", evidence, ". ", advice});
  }

  /// A reduction stores these itself, and not through the monitor.
  void mark_block_results() {
    for (std::size_t slot = 0; slot < arguments_.size(); ++slot) {
      if (code_.kernel.parameters[slot].position != 0) continue;
      const layout& view = arguments_[slot].view;
      std::memset(initialized_[slot] + view.offset, 1,
                  static_cast<std::size_t>(view.size() * view.element_size));
    }
  }

  /// The IR writes to copies, made before the lane runs. A view passed twice has one copy.
  void copy_written_views() {
    copied_ = arguments_;
    copies_.resize(arguments_.size());
    for (std::size_t slot = 0; slot < arguments_.size(); ++slot) {
      const host_argument& original = arguments_[slot];
      list<std::byte>& copy = copies_[monitor::first_with_same_elements(arguments_.data(), slot)];
      if (!original.is_written || !copy.empty()) continue;
      copy.resize(static_cast<std::size_t>(original.view.size() * original.view.element_size));
      copy_elements(original.memory, original.view, copy.data(), packed(original.view));
    }
    for (std::size_t slot = 0; slot < arguments_.size(); ++slot) {
      list<std::byte>& copy = copies_[monitor::first_with_same_elements(arguments_.data(), slot)];
      if (copy.empty()) continue;
      copied_[slot].memory = copy.data();
      copied_[slot].view = packed(arguments_[slot].view);
    }
  }

  const artifact& code_;
  list<host_argument> arguments_;
  list<std::byte*> initialized_;
  list<host_argument> copied_;
  list<list<std::byte>> copies_;
};

}  // namespace berth::detail
