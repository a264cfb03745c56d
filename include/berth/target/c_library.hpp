// Runs what the `c` kind has built, in this process.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/host_code.hpp>
#include <berth/target/artifact.hpp>
#include <berth/target/c/print.hpp>
#include <berth/target/c_entry.hpp>
#include <berth/target/c_kind.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace berth {

/// One kernel's shared object, loaded until this is destroyed. It needs no compiler. `k.print`
/// writes to stdout.
class c_library {
public:
  /// Throws unless the artifact has a shared object for this processor, with its entry point.
  explicit c_library(const artifact& code) : kernel_(code.kernel), name_(code.entry) {
    if (code.binary.empty()) {
      detail::fail(errc::invalid_argument,
                   {"the artifact has no shared object. Give its target the output 'shared'"});
    }
    code_ = detail::loaded_code{code.binary};
    entry_ = reinterpret_cast<c_entry>(find(""));
    if (entry_ == nullptr || !name_.starts_with(detail::c_entry_prefix)) {
      detail::fail(errc::compile_failed, {"its shared object has no entry point '", name_,
                                          "' of this version of berth. Build it again"});
    }
    using hook = int (*)(const char*, ...);
    if (void* const print = find("_print")) *static_cast<hook*>(print) = &detail::print_for_c;
  }

  [[nodiscard]] c_entry entry() const { return entry_; }

  /// The address of the symbol ENTRY`suffix`, such as "_singly", or null if the code has none.
  [[nodiscard]] void* find(std::string_view suffix) const {
    return code_.find(detail::text({name_, suffix}));
  }

  /// Runs all of a launch on this thread. `address_of` is as for `pack_words`.
  template <class Memory, detail::gives_address<Memory> Function>
  void run(const launch_range& range, std::span<const basic_argument<Memory>> arguments,
           const Function& address_of) const {
    detail::check_launch_fits(kernel_, range, arguments.size());
    // Several queues may run one kernel at once, and the usual launch must not allocate.
    constexpr std::size_t usual_words = 256;
    std::uint64_t few[usual_words];
    const std::size_t count = detail::first_word_of(kernel_, arguments.size());
    std::vector<std::uint64_t> many(count > usual_words ? count : 0);
    std::uint64_t* const words = many.empty() ? few : many.data();
    detail::pack_launch(words, kernel_, range, arguments.data(), address_of);
    entry_(words, 0, range.size());
  }

  void run(const launch_range& range, std::span<const host_argument> arguments) const {
    run(range, arguments, [](std::byte& first) { return &first; });
  }

private:
  ir::function kernel_;
  std::string name_;
  detail::loaded_code code_;
  c_entry entry_ = nullptr;
};

}  // namespace berth
