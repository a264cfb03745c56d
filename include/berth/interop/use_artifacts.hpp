// Lets an executor's launches find their code in an artifact file.
#pragma once

#include <berth/runtime/executor.hpp>
#include <berth/target/artifact_file.hpp>
#include <berth/target/compatibility.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth {

/// What a launch does if no file has its code.
enum class if_missing { compile, refuse };

namespace detail {

/// The files that one device has been given.
class device_files final : public saved_kernels {
public:
  static void add(device_state& device, std::shared_ptr<const artifact_file> file,
                  if_missing fallback) {
    device.line.refuse_if_inherited();
    const locked lock{device.kernels.adding()};
    if (!device.saved) device.saved = shared<saved_kernels>{new device_files};
    auto& self = static_cast<device_files&>(*device.saved);
    self.files_.push_back(std::move(file));
    self.fallback_ = fallback;
  }

  void load(device_state& device, loaded_kernel& entry) override {
    artifact& traced = entry.built;
    const target& wanted = device.info.target;
    const auto compile = [&] { load_code(device, entry, device.backend->compile(traced, wanted)); };
    if (!needs_code(wanted)) return compile();
    const std::string ir = canonical_text(traced.kernel);
    if (const saved_kernel* const found = best_for(ir, device.info))
      return load_code(device, entry, restore(*found, traced, wanted));

    const std::string missing = lack(traced.kernel.name, ir, wanted);
    if (fallback_ == if_missing::refuse) fail(errc::unsupported, {missing});
    try {
      compile();
    } catch (...) {
      rethrow_at({missing, ". Compiling it here failed: "});
    }
  }

private:
  /// The others run what is in the program already.
  static bool needs_code(const target& wanted) {
    const std::string& kind = wanted.kind();
    return !kind.empty() && kind != kinds::native::name && kind != kinds::checked_lane::name &&
           kind != kinds::interpreter::name;
  }

  /// Of equally good code, that of the latest file.
  [[nodiscard]] const saved_kernel* best_for(const std::string& ir, const device_info& info) const {
    const saved_kernel* best = nullptr;
    std::int64_t best_fitness = 1;
    for (const std::shared_ptr<const artifact_file>& file : files_) {
      for (const saved_kernel& code : file->kernels()) {
        const std::int64_t found = code.ir == ir ? fitness(code, info.target, info.is_host) : 0;
        if (found < best_fitness) continue;
        best = &code;
        best_fitness = found;
      }
    }
    return best;
  }

  const artifact& restore(const saved_kernel& code, const artifact& traced, const target& wanted) {
    artifact& made = *restored_.emplace_back(std::make_unique<artifact>(traced));
    if (code.is_lowered) made.kernel = ir::lower_groups(traced.kernel);
    made.entry = code.entry;
    made.options = code.options;
    made.source = code.source;
    made.binary = code.binary;
    made.target = saved_target(code, wanted).value_or(wanted);
    return made;
  }

  [[nodiscard]] std::string lack(const std::string& name, const std::string& ir,
                                 const target& wanted) const {
    std::string names;
    std::string targets;
    bool has_name = false;
    for (const std::shared_ptr<const artifact_file>& file : files_) {
      append_listed(names,
                    {file->path().empty() ? "the artifact file" : text({"'", file->path(), "'"})},
                    " or ");
      for (const saved_kernel& code : file->kernels()) {
        has_name |= code.name == name;
        if (code.ir != ir) continue;
        const std::string offer = text({"'", code.target, "'", remark_on(code)});
        if (targets.find(offer) == std::string::npos) append_listed(targets, {offer});
      }
    }
    const std::string start = text({"there is no code for it in ", names});
    if (!targets.empty()) {
      return text({start, " that suits '", wanted.to_string(), "', only for ", targets,
                   ". Compile it ahead for this target"});
    }
    if (!has_name) return text({start, ". Launch it in the run that compiles ahead"});
    return text({start,
                 ": a kernel of that name is there, but with another body or other argument "
                 "types, or from another release of berth. Compile this one ahead"});
  }

  static const char* remark_on(const saved_kernel& code) {
    if (code.convention != calling_convention) return " from another release of berth";
    const bool is_c = code.target == kinds::c::name || code.target.starts_with("c ");
    return is_c && !is_for_this_processor(code.binary) ? " on another processor" : "";
  }

  std::vector<std::shared_ptr<const artifact_file>> files_;
  std::vector<std::unique_ptr<artifact>> restored_;  ///< A backend may keep a reference to one.
  if_missing fallback_ = if_missing::compile;
};

/// Calls `visit(device_state&)` for the one device of a queue, or for all of an executor.
template <Executor Ex, class Visit>
void for_each_device(const Ex& ex, const Visit& visit) {
  if constexpr (Device<Ex>) {
    visit(insider::device_for<typename Ex::affinity_type>(ex));
  } else {
    for (const bound_device& bound : insider::devices_of(ex)) {
      visit(*bound.device);
    }
  }
}

}  // namespace detail

/// From now on, a kernel that is new to a device of `ex` takes its code from the file if that has
/// some for the same IR and a target that suits the device. Files add up, and the latest `fallback`
/// holds. Devices that generate no code, such as plain `cpu`, go on as before.
template <Executor Ex>
void use_artifacts(const Ex& ex, artifact_file file, if_missing fallback = if_missing::compile) {
  const auto kept = std::make_shared<const artifact_file>(std::move(file));
  detail::for_each_device(
      ex, [&](detail::device_state& each) { detail::device_files::add(each, kept, fallback); });
}

}  // namespace berth
