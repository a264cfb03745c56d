// Takes a compiled module's kernels to code that one device has loaded.
#pragma once

#include <berth/ir/canonical.hpp>
#include <berth/program/loading/host_kernel.hpp>
#include <berth/program/loading/saved_code.hpp>
#include <berth/runtime/loading.hpp>
#include <berth/target/checksum.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::detail::loading {

/// The device's table keeps the kernels, so queued and recorded work may outlive the module, and a
/// module that is loaded again finds them there.
class device_kernels {
public:
  /// A plug-in takes nothing but IR. With `may_compile`, another device may be given that too.
  device_kernels(const compiled::program& code, device_state& device, bool is_plugin,
                 bool may_compile)
      : code_(code),
        device_(device),
        entries_(code.kernels.size()),
        is_ready_(code.kernels.size()),
        units_(code.units.size()),
        fitness_(code.units.size()) {
    const std::string& kind = device.info.target.kind();
    const auto is_late = [&](std::string_view name) {
      return std::ranges::find(code.late_kinds, name) != code.late_kinds.end();
    };
    if (takes_address()) {
      fitness_ = compiled::fitness_of_units(code, target::of<kinds::c>(), true);
      runs_ir_ = may_compile || is_late(kinds::interpreter::name);
    } else if (is_plugin || needs_no_code(kind)) {
      runs_ir_ = true;
    } else {
      fitness_ = compiled::fitness_of_units(code, device.info.target, device.info.is_host);
      runs_ir_ = may_compile || is_late(kind);
    }
  }

  /// If so, a launch's first argument is `address_of` its kernel.
  [[nodiscard]] bool takes_address() const { return device_.backend->takes_native; }

  static std::uint64_t address_of(const loaded_kernel& kernel) {
    return reinterpret_cast<std::uintptr_t>(static_cast<const host_kernel*>(kernel.program.get()));
  }

  /// Analysed, but maybe not built.
  loaded_kernel& find(int index) {
    loaded_kernel*& known = entries_[static_cast<std::size_t>(index)];
    if (known != nullptr) return *known;
    const compiled::kernel& kernel = kernel_at(index);
    const std::string recipe = recipe_of(kernel);
    const kernel_code& list = lists[checksum(recipe) % std::size(lists)];
    const locked lock{device_.kernels.adding()};
    known = device_.kernels.find_fused(list, recipe);
    if (known != nullptr) return *known;
    owner<loaded_kernel> entry{new loaded_kernel};
    entry->code = &list;
    entry->recipe = recipe;
    entry->built.kernel = takes_address() ? host_kernel::with_address(kernel.code) : kernel.code;
    if (device_.backend->takes_checked) entry->built.checked = {&run_watched, true};
    known = &install(device_, std::move(entry));
    return *known;
  }

  /// Builds it, unless that is done. Throws if the module has no code that the device can run.
  void require(int index) {
    if (!is_ready_[static_cast<std::size_t>(index)]) build(index);
    is_ready_[static_cast<std::size_t>(index)] = true;
  }

private:
  struct unit_state {
    std::string identity;
    std::shared_ptr<const loaded_code> library;
  };

  /// The table has a list for each address.
  static constexpr kernel_code lists[128]{};

  void build(int index) {
    loaded_kernel& entry = find(index);
    const compiled::kernel& kernel = kernel_at(index);
    const compiled::entry* const saved = compiled::best_entry(kernel, fitness_);
    if (saved == nullptr && !runs_ir_) refuse(kernel);
    const locked lock{device_.kernels.adding()};
    if (entry.is_built.load()) return;
    try {
      refuse_unsupported(kernel.code, device_.info);
      load_code(device_, entry, code_for(entry, kernel, saved));
    } catch (...) {
      rethrow_at({entry.doing});
    }
    device_.kernels.built.add(1);
    entry.is_built.store(true);
  }

  static bool needs_no_code(const std::string& kind) {
    return kind.empty() || kind == "none" || kind == kinds::checked_lane::name ||
           kind == kinds::interpreter::name;
  }

  [[nodiscard]] const compiled::kernel& kernel_at(int index) const {
    return code_.kernels[static_cast<std::size_t>(index)];
  }

  /// An outside generator may make something else of equal IR, so the code is part of it.
  std::string recipe_of(const compiled::kernel& kernel) {
    std::string recipe = text({kernel.code.name, "\n", canonical_text(kernel.code)});
    const compiled::entry* const saved = compiled::best_entry(kernel, fitness_);
    if (saved == nullptr) return recipe;
    const auto at = static_cast<std::size_t>(saved->unit);
    const compiled::unit& unit = code_.units[at];
    std::string& identity = units_[at].identity;
    if (identity.empty())
      identity = text({checksum(unit.binary), " ", checksum(unit.source), " ", unit.options});
    return text({recipe, identity, " ", saved->name});
  }

  /// It lasts as long as `entry`, since a backend may keep a reference to it.
  const artifact& code_for(loaded_kernel& entry, const compiled::kernel& kernel,
                           const compiled::entry* saved) {
    const target& wanted = device_.info.target;
    if (takes_address()) {
      auto* const made = saved != nullptr
                             ? new host_kernel{kernel.code, library_of(*saved), saved->name}
                             : new host_kernel{kernel.code, nullptr, {}};
      entry.program.reset(made);
      entry.built.native = made->native();
    }
    if (takes_address() || saved == nullptr) return device_.backend->compile(entry.built, wanted);
    auto* const kept = new owned_as<artifact>{
        [&] { return compiled::artifact_of(code_, kernel, *saved, wanted); }};
    entry.program.reset(kept);
    kept->object.checked = entry.built.checked;
    return kept->object;
  }

  std::shared_ptr<const loaded_code> library_of(const compiled::entry& saved) {
    const auto at = static_cast<std::size_t>(saved.unit);
    std::shared_ptr<const loaded_code>& library = units_[at].library;
    if (!library) library = std::make_shared<const loaded_code>(code_.units[at].binary);
    return library;
  }

  [[noreturn]] void refuse(const compiled::kernel& kernel) const {
    const std::string wanted = takes_address() ? "c" : device_.info.target.to_string();
    fail(errc::unsupported,
         {"the module has no code for ", device_.name, ": kernel '", kernel.code.name,
          "' was compiled for ", compiled::targets_text(code_, kernel),
          ". Compile the module for the target '", wanted,
          "' too, or let the load compile what is missing"});
  }

  const compiled::program& code_;
  device_state& device_;
  std::vector<loaded_kernel*> entries_;
  std::vector<bool> is_ready_;
  std::vector<unit_state> units_;
  std::vector<std::int64_t> fitness_;
  bool runs_ir_ = false;
};

}  // namespace berth::detail::loading
