// Machine code that is built while the program runs: what it depends on, and loading it.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/build_folder.hpp>
#include <berth/os/elf.hpp>
#include <berth/os/machine.hpp>
#include <berth/os/temporary_folder.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace berth::detail {

inline bool has_file(const std::string& path) {
  return os::exists(path);
}

/// Changes whenever the file at the end of any links is replaced or written.
inline std::string file_stamp(const std::string& path) {
  const std::optional<file_status> status = os::status(path);
  if (!status) return path;
  return text({path, " ", status->bytes, " ", status->changed, ".", status->changed_nanoseconds});
}

/// The first processor's model and instruction sets, which decide what -march=native means.
inline std::string processor_features() {
  const std::string facts = system_text({"/proc/cpuinfo"});
  std::string features;
  for (std::string_view rest = facts; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    if (line.empty()) break;
    const std::string_view key = trimmed(take_until(line, ':'));
    for (const char* wanted : {"model name", "flags", "Features", "CPU part", "isa", "cpu"}) {
      if (key == wanted) append(features, {line, "\n"});
    }
  }
  return features.empty() ? processor_name() : features;
}

/// A shared object in this process, until this is destroyed.
class loaded_code {
public:
  loaded_code() = default;

  /// Throws `errc::compile_failed` with the system's reason.
  explicit loaded_code(std::string_view bytes) {
    if (is_cut_elf(bytes)) fail(errc::compile_failed, {"its shared object is cut short"});
    std::string reason;
    try {
      const build_folder folder{usual_temporary_parent()};
      open(folder.files().write("kernel.so", bytes), reason);
    } catch (const error& failure) {
      reason = failure.what();
    }
    if (!handle_) open_from_memory(bytes, reason);
    if (handle_) return;
    fail(errc::compile_failed,
         {"its shared object could not be loaded (", reason,
          "). It must be built for this processor, and TMPDIR must allow programs to run"});
  }

  /// Null if there is no such symbol.
  [[nodiscard]] void* find(const std::string& symbol) const {
    return os::find_symbol(handle_.get(), symbol.c_str());
  }

private:
  struct closer {
    void operator()(void* handle) const { os::close_library(handle); }
  };

  void open(const std::string& path, std::string& reason) {
    std::string refusal;
    handle_.reset(os::open_library(path, refusal));
    if (reason.empty()) reason = refusal;
  }

  /// For when TMPDIR is full, read-only or runs no programs. Debuggers cope badly with its path.
  void open_from_memory([[maybe_unused]] std::string_view bytes,
                        [[maybe_unused]] std::string& reason) {
#if defined(MFD_CLOEXEC)
    const file_handle file{::memfd_create("berth-kernel", MFD_CLOEXEC)};
    struct ::stat status {};
    if (::fstat(file.descriptor(), &status) != 0 || !allows_file_length(bytes.size()) ||
        !write_all(file, bytes.data(), bytes.size()))
      return;
    // The loader would answer a path that it knows with that earlier object, and descriptors are
    // used again. So the path also spells the file's own number, in steps that lead nowhere.
    std::string path = "/proc/self/fd";
    for (auto number = status.st_ino; number != 0; number /= 2) {
      path += number % 2 == 0 ? "//" : "/.";
    }
    open(text({path, "/", file.descriptor()}), reason);
#endif
  }

  std::unique_ptr<void, closer> handle_;
};

}  // namespace berth::detail
