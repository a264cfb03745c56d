// Kernels that were compiled ahead, and the file that holds them.
#pragma once

#include <berth/ir/canonical.hpp>
#include <berth/target/artifact.hpp>
#include <berth/target/cuda_kind.hpp>
#include <berth/target/section_file.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace berth {
namespace detail {

/// Raise it with any change to how generated code is called: its words, their order, or the grid
/// that it expects. Saved code of another number is then passed over.
inline constexpr std::uint64_t calling_convention = 1;

/// The types of the sections that hold a compiled module.
inline constexpr std::uint32_t program_section = 2;
inline constexpr std::uint32_t data_section = 3;

inline void note_saved_target(std::string_view words) {
  if (take_until(words, ' ') == kinds::cuda::name) has_saved_cuda_code.store(true);
}

}  // namespace detail

/// One kernel's code for one target.
struct saved_kernel {
  std::string name;    ///< For messages. A launch finds its code by `ir`.
  std::string target;  ///< As `parse_target` takes it.
  std::string ir;
  std::string entry;
  std::string options;
  std::string source;  ///< Only if there is no binary.
  std::string binary;
  std::uint64_t convention = detail::calling_convention;
  bool is_lowered = false;  ///< A group kernel whose code is that of an ordinary one.
};

/// It holds native code, so trust such a file as you would a library. The checksums find damage,
/// and no forgery.
class artifact_file {
public:
  /// Has no kernels.
  artifact_file() = default;

  /// Reads and checks all of a file. Throws `errc::io_failed` or `errc::bad_file`. Once one with
  /// CUDA code has been loaded, `cuda` offers its devices even without NVRTC.
  BERTH_DETAIL_COLD static artifact_file load(const std::string& path) {
    artifact_file loaded = detail::read_file(path, parse);
    loaded.path_ = path;
    for (const saved_kernel& kernel : loaded.kernels_) {
      detail::note_saved_target(kernel.target);
    }
    return loaded;
  }

  /// The file appears whole or not at all. Equal contents give equal bytes.
  BERTH_DETAIL_COLD void save(const std::string& path) const {
    std::vector<detail::section> sections;
    for (const saved_kernel& kernel : kernels_) {
      std::string& out = sections.emplace_back(detail::section{kernel_section, 0, {}}).bytes;
      detail::put_number(out, kernel.convention);
      detail::put_number(out, kernel.is_lowered ? 1 : 0);
      for (const auto field : fields) {
        detail::put_number(out, (kernel.*field).size());
        out += kernel.*field;
      }
    }
    sections.insert(sections.end(), unknown_.begin(), unknown_.end());
    detail::write_sections(path, sections);
  }

  /// Keeps what `generate` made of `kernel`, in place of any code for the same kernel and target.
  BERTH_DETAIL_COLD void add(const ir::function& kernel, const artifact& code) {
    saved_kernel made{kernel.name,
                      code.target.to_string(),
                      detail::canonical_text(kernel),
                      code.entry,
                      code.options,
                      code.binary.empty() ? code.source : "",
                      code.binary};
    made.is_lowered = kernel.has_groups() && !code.kernel.has_groups();
    const auto precedes = [](const saved_kernel& a, const saved_kernel& b) {
      return std::tie(a.target, a.name, a.ir) < std::tie(b.target, b.name, b.ir);
    };
    const auto place = std::find_if_not(kernels_.begin(), kernels_.end(),
                                        [&](const auto& known) { return precedes(known, made); });
    if (place != kernels_.end() && !precedes(made, *place)) {
      *place = std::move(made);
    } else {
      kernels_.insert(place, std::move(made));
    }
  }

  [[nodiscard]] std::span<const saved_kernel> kernels() const { return kernels_; }

  /// Where it was loaded from. Empty if it was not.
  [[nodiscard]] const std::string& path() const { return path_; }

private:
  static constexpr std::uint32_t kernel_section = 1;

  static constexpr std::string saved_kernel::*fields[] = {
      &saved_kernel::name,    &saved_kernel::target, &saved_kernel::ir,    &saved_kernel::entry,
      &saved_kernel::options, &saved_kernel::source, &saved_kernel::binary};

  BERTH_DETAIL_COLD static artifact_file parse(detail::file_reader& in) {
    artifact_file parsed;
    std::size_t number = 0;
    for (detail::section& each : detail::read_sections(in)) {
      ++number;
      if (each.type == kernel_section) {
        parsed.kernels_.push_back(parse_kernel(in, std::exchange(each.bytes, {}), number));
      } else if ((each.flags & detail::section::essential) == 0) {
        parsed.unknown_.push_back(std::move(each));
      } else if (each.type == detail::program_section) {
        in.refuse({"holds a compiled module. Read it with compiled_module::load"});
      } else {
        detail::refuse_as_newer(in, number, each.type);
      }
    }
    return parsed;
  }

  static saved_kernel parse_kernel(const detail::file_reader& in, std::string_view rest,
                                   std::size_t number) {
    const auto require = [&](bool holds) {
      if (holds) return;
      detail::refuse_as_damaged(in,
                                {"the parts of section ", number, " do not add up to its size"});
    };
    const auto next_number = [&] {
      require(rest.size() >= 8);
      return detail::take_number(rest);
    };
    saved_kernel kernel;
    kernel.convention = next_number();
    kernel.is_lowered = next_number() != 0;
    for (const auto field : fields) {
      const std::uint64_t size = next_number();
      require(size <= rest.size());
      kernel.*field = rest.substr(0, static_cast<std::size_t>(size));
      rest.remove_prefix(static_cast<std::size_t>(size));
    }
    require(rest.empty());
    return kernel;
  }

  std::vector<saved_kernel> kernels_;
  std::vector<detail::section> unknown_;  ///< They are saved again as they came.
  std::string path_;
};

}  // namespace berth
