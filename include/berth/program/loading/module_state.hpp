// What a loaded module, its copies and its functions share.
#pragma once

#include <berth/program/compiled_module.hpp>
#include <berth/program/load_options.hpp>
#include <berth/program/loading/function_state.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berth::detail::loading {

class module_state {
public:
  module_state(const compiled_module& given, const std::vector<offered_device>& offered,
               std::span<const claim> claims, const weights& values, const load_options& options)
      : code(compiled::program_of(given)),
        devices(*code, offered, claims, options.compile_missing),
        memory(*code),
        functions_(code->functions.size()) {
    timeline& line = devices.first().line;
    line.refuse_if_guest();
    if (is_recording()) {
      fail(errc::invalid_argument, {"a module cannot be loaded inside record. Load it first, and "
                                    "call its functions in the body"});
    }
    for (const std::string& name : options.functions) {
      add(index_of(name), values, options);
    }
    if (!options.functions.empty()) return;
    bool has_any = functions_.empty();
    for (std::size_t index = 0; index < functions_.size(); ++index) {
      if (!devices.lack(code->functions[index]).empty()) continue;
      add(index, values, options);
      has_any = true;
    }
    if (!has_any) require_devices(0);
  }

  /// Calls are submitted one after the other, so that they can share temporaries and state.
  class turn {
  public:
    explicit turn(module_state& shared_state) : lock_(shared_state.checked_mutex()) {}

  private:
    locked lock_;
  };

  [[nodiscard]] bool is_recording() const {
    device_state& device = devices.first();
    return device.line.recorder(device.kin.get()) != nullptr;
  }

  function_state& function(std::string_view name) {
    const std::size_t index = index_of(name);
    if (functions_[index]) return *functions_[index];
    require_devices(index);
    fail(errc::invalid_argument,
         {"function '", name, "' was not loaded. Add it to the load's `functions`"});
  }

  const std::shared_ptr<const compiled::program> code;
  module_devices devices;
  module_memory memory;

private:
  /// A task that waited for it could hold up the call that has it.
  mutex& checked_mutex() {
    const timeline& line = devices.first().line;
    line.refuse_if_inherited();
    line.refuse_if_guest();
    return mutex_;
  }

  [[nodiscard]] std::size_t index_of(std::string_view name) const {
    const auto found = std::ranges::find(code->functions, name, &compiled::function::name);
    if (found != code->functions.end())
      return static_cast<std::size_t>(found - code->functions.begin());
    std::string names;
    for (const compiled::function& each : code->functions) {
      append_listed(names, {each.name});
    }
    fail(errc::invalid_argument,
         {"the module has no function '", name, "'. It exports: ", names.empty() ? "none" : names});
  }

  void require_devices(std::size_t index) const {
    const std::string lack = devices.lack(code->functions[index]);
    if (!lack.empty()) fail(errc::no_device, {lack});
  }

  void add(std::size_t index, const weights& values, const load_options& options) {
    require_devices(index);
    const compiled::function& source = code->functions[index];
    try {
      functions_[index] = std::make_unique<function_state>(code, source, devices, memory, values);
      if (options.reserve_memory) functions_[index]->reserve();
    } catch (const error&) {
      rethrow_at({"function '", source.name, "': "});
    }
  }

  std::vector<std::unique_ptr<function_state>> functions_;
  mutex mutex_;
};

BERTH_DETAIL_ROOT
std::shared_ptr<module_state> load_module(const compiled_module& code,
                                          const std::vector<offered_device>& offered,
                                          std::span<const claim> claims, const weights& values,
                                          const load_options& options) {
  auto loaded = std::make_shared<module_state>(code, offered, claims, values, options);
  loaded->memory.wait_for_values();
  return loaded;
}

BERTH_DETAIL_ROOT
event call_function(module_state& shared_state, function_state& function,
                    const call_request& request) {
  const module_state::turn own{shared_state};
  const bool is_recording = shared_state.is_recording();
  const event done = function.call(request, is_recording);
  return is_recording ? event{shared_state.devices.first().recorded()} : done;
}

/// Throws what a call would, for values that are on no device yet.
BERTH_DETAIL_ROOT
void check_call(module_state& shared_state, function_state& function,
                std::span<const given_value> arguments) {
  const module_state::turn own{shared_state};
  function.fit(arguments);
}

}  // namespace berth::detail::loading
