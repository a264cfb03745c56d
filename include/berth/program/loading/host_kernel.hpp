// Runs a compiled module's kernel where a backend expects one that the program's compiler built.
#pragma once

#include <berth/ir/interpret.hpp>
#include <berth/kernel/monitor.hpp>
#include <berth/os/host_code.hpp>
#include <berth/runtime/driver.hpp>
#include <berth/target/c/emit.hpp>
#include <berth/target/c/print.hpp>
#include <berth/target/c_entry.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::loading {

/// Native code is a plain function, so each launch brings this object's address as a first
/// argument. With no library, the IR is interpreted on one thread.
class host_kernel final : public owned {
public:
  host_kernel(const ir::function& code, std::shared_ptr<const loaded_code> library,
              const std::string& name)
      : code_(ir::lower_groups(code)),
        library_(std::move(library)),
        word_count_(first_word_of(code_, code_.parameters.size())) {
    if (!library_) return;
    const auto find = [&](const char* suffix) { return library_->find(name + suffix); };
    entry_ = reinterpret_cast<c_entry>(find(""));
    if (entry_ == nullptr || !name.starts_with(c_entry_prefix)) {
      fail(errc::compile_failed, {"its shared object has no entry point '", name,
                                  "' of this version of berth. Compile the module again"});
    }
    using printer = int (*)(const char*, ...);
    if (void* const print = find("_print")) *static_cast<printer*>(print) = &print_for_c;
    if (find("_one_thread") != nullptr) return;
    singly_ = reinterpret_cast<c_entry>(find("_singly"));
    const auto* const lanes = static_cast<const int*>(find("_lanes"));
    grain_ = reduces(code_) || lanes == nullptr ? grain_of(code_) : *lanes;
  }

  /// The kernel as the backend sees it: with the parameter for the address.
  static ir::function with_address(ir::function code) {
    list<ir::parameter> parameters{{0, scalar_type::uint64, 8, false, 1}};
    for (const ir::parameter& each : code.parameters) {
      parameters.push_back(each);
    }
    code.parameters = std::move(parameters);
    for (ir::instruction& step : code.body) {
      if (step.parameter >= 0) ++step.parameter;
    }
    return code;
  }

  [[nodiscard]] native_code native() const {
    if (entry_ == nullptr) return {&interpret, grain_};
    constexpr packed_entry by_rank[max_rank] = {&run_packed<1>, &run_packed<2>, &run_packed<3>,
                                                &run_packed<4>};
    // A direct call cannot fail, so it must not allocate.
    return {&run<&host_kernel::entry_>, grain_,
            singly_ != nullptr ? &run<&host_kernel::singly_> : nullptr,
            word_count_ <= usual_words ? by_rank[code_.rank - 1] : nullptr};
  }

private:
  static constexpr std::size_t usual_words = 512;

  static const host_kernel& at(std::uint64_t address) {
    return *reinterpret_cast<const host_kernel*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  /// Several threads may run one kernel at once, and the usual launch must not allocate.
  template <class Use>
  void with_words(const Use& use) const {
    std::uint64_t few[usual_words];
    if (word_count_ <= usual_words) return use(few);
    use(std::vector<std::uint64_t>(word_count_).data());
  }

  template <c_entry host_kernel::*Entry>
  static void run(const host_argument* arguments, const launch_range& range, std::int64_t begin,
                  std::int64_t end) {
    const host_kernel& self = at(arguments[0].bits);
    self.with_words([&](std::uint64_t* words) {
      pack_launch(words, self.code_, range, arguments + 1, [](std::byte& first) { return &first; });
      (self.*Entry)(words, begin, end);
    });
  }

  template <std::size_t Rank>
  static void run_packed(const std::uint64_t* given, std::int64_t begin, std::int64_t end) {
    constexpr std::size_t range_words = 2 * Rank;
    const host_kernel& self = at(given[range_words]);
    self.with_words([&](std::uint64_t* words) {
      std::memcpy(words, given, 8 * range_words);
      std::memcpy(words + range_words, given + range_words + 1,
                  8 * (self.word_count_ - range_words));
      self.entry_(words, begin, end);
    });
  }

  static void interpret(const host_argument* arguments, const launch_range& range, std::int64_t,
                        std::int64_t) {
    const ir::function& code = at(arguments[0].bits).code_;
    ir::interpret(code, range, {arguments + 1, code.parameters.size()});
  }

  ir::function code_;
  std::shared_ptr<const loaded_code> library_;
  std::size_t word_count_;
  c_entry entry_ = nullptr;
  c_entry singly_ = nullptr;
  std::int64_t grain_ = highest<std::int64_t>;
};

/// Interprets the monitor's kernel, and shows it every access.
inline void run_watched(monitor& watching, const launch_range& range) {
  struct context {
    monitor& watching;
    const launch_range& range;
    std::int64_t item;
  };
  const auto see = [](void* given, std::int64_t item, const ir::instruction& step,
                      const per_axis& indices) {
    context& run = *static_cast<context*>(given);
    if (std::exchange(run.item, item) != item)
      run.watching.begin_item(item, run.range.indices_of(item));
    const watched_place place{step.parameter, indices, static_cast<std::int64_t>(step.immediate)};
    const monitor::access kind = step.code == ir::opcode::store    ? monitor::writes
                                 : step.code == ir::opcode::atomic ? monitor::updates
                                                                   : monitor::reads;
    run.watching.check(place, kind, size_of(step.type),
                       {run.watching.is_initialized(place), false});
  };
  const ir::function& code = watching.kernel();
  context run{watching, range, -1};
  watching.set_range(range);
  interpreter items{code,
                    {watching.arguments(), code.parameters.size()},
                    watching.prints() ? &print_interpreted : nullptr};
  items.watch({see, &run});
  items.run(range);
}

}  // namespace berth::detail::loading
