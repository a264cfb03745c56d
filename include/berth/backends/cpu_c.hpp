// Include this in any one file of a program, and `cpu://?kind=c` builds kernels for the processor
// that it runs on, with the machine's C compiler. docs/c-kind.md has the options.
#pragma once

#include <berth/backends/cpu.hpp>
#include <berth/target/c_library.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace berth::detail {

class cpu_c_kernel final : public generated_kernel {
public:
  explicit cpu_c_kernel(const artifact& code)
      : kernel_(code.kernel),
        library_(code),
        singly_(reinterpret_cast<c_entry>(library_.find("_singly"))),
        words_(first_word_of(kernel_, kernel_.parameters.size())) {}

  /// The first argument comes to point to this object. Every launch has one.
  void bind(const launch_range& range, host_argument* arguments) override {
    pack_launch(words_.data(), kernel_, range, arguments, [](std::byte& first) { return &first; });
    arguments[0].memory = reinterpret_cast<std::byte*>(this);
  }

  void describe(cpu_kernel& loaded) const {
    const auto* const lanes = static_cast<const int*>(library_.find("_lanes"));
    loaded.code = {&run, reduces(kernel_) || lanes == nullptr ? grain_of(kernel_) : *lanes};
    loaded.direct = library_.entry();
    if (library_.find("_one_thread") != nullptr) {
      loaded.code.grain = highest<std::int64_t>;
    } else if (singly_ != nullptr) {
      loaded.code.run_singly = &run_singly;
      loaded.irregular.is_worth_trying = true;
    }
  }

private:
  static const cpu_c_kernel& bound(const host_argument* arguments) {
    return *reinterpret_cast<const cpu_c_kernel*>(arguments[0].memory);
  }

  static void run(const host_argument* arguments, const launch_range&, std::int64_t begin,
                  std::int64_t end) {
    bound(arguments).library_.entry()(bound(arguments).words_.data(), begin, end);
  }

  static void run_singly(const host_argument* arguments, const launch_range&, std::int64_t begin,
                         std::int64_t end) {
    bound(arguments).singly_(bound(arguments).words_.data(), begin, end);
  }

  ir::function kernel_;
  c_library library_;
  c_entry singly_;
  std::vector<std::uint64_t> words_;
};

inline void choose_cpu_c_target(const device_uri& uri, target& chosen) {
  chosen = target::of<kinds::c>();
  apply_options(uri, chosen);
#if defined(__x86_64__) || defined(__aarch64__)
  for (const std::string& flag : chosen.list("flags")) {
    if (flag.starts_with("-march=") || flag.starts_with("-mcpu=")) return;
  }
  chosen.set("flags", text({"-march=native,", chosen.get("flags").value_or("")}));
#endif
}

inline void load_cpu_c(const artifact& code, cpu_kernel& loaded) {
  // An artifact that comes with its binary needs no compiler.
  owner<cpu_c_kernel> made{
      new cpu_c_kernel{code.binary.empty() ? generate<kinds::c>(code.kernel, code.target) : code}};
  made->describe(loaded);
  loaded.generated.reset(made.release());
}

inline constexpr cpu_generator cpu_c_functions{&choose_cpu_c_target, &load_cpu_c};
inline const bool has_cpu_c = (cpu_c_generator = &cpu_c_functions) != nullptr;

}  // namespace berth::detail
