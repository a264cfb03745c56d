// Machine code that is built while the program runs: what it depends on, and loading it.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/elf.hpp>
#include <berth/os/machine.hpp>
#include <berth/os/temporary_folder.hpp>

#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>
#include <string>
#include <string_view>

namespace berth::detail {

inline bool has_file(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

/// Changes whenever the file at the end of any links is replaced or written.
inline std::string file_stamp(const std::string& path) {
  struct ::stat status {};
  if (::stat(path.c_str(), &status) != 0) return path;
  return text({path, " ", status.st_size, " ", status.st_mtim.tv_sec, ".", status.st_mtim.tv_nsec});
}

/// The first processor's model and instruction sets, which decide what -march=native means.
inline std::string processor_features() {
  const std::string facts = system_text("/proc/cpuinfo");
  std::string features;
  for (std::string_view rest = facts; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    if (line.empty()) break;
    const std::string_view key = trimmed(take_until(line, ':'));
    for (const char* wanted : {"model name", "flags", "Features", "CPU part", "isa", "cpu"}) {
      if (key == wanted) append(features, {line, "\n"});
    }
  }
  return features;
}

/// A shared object in this process, until this is destroyed.
class loaded_code {
public:
  loaded_code() = default;

  /// Throws `errc::compile_failed` with the system's reason.
  explicit loaded_code(std::string_view bytes) {
    if (is_cut_elf(bytes)) fail(errc::compile_failed, {"its shared object is cut short"});
    const temporary_folder files;
    handle_.reset(::dlopen(files.write("kernel.so", bytes).c_str(), RTLD_NOW | RTLD_LOCAL));
    if (handle_) return;
    const char* const reason = ::dlerror();
    fail(errc::compile_failed,
         {"its shared object could not be loaded (", reason ? reason : "no reason",
          "). It must be built for this processor, and TMPDIR must allow programs to run"});
  }

  /// Null if there is no such symbol.
  [[nodiscard]] void* find(const std::string& symbol) const {
    return ::dlsym(handle_.get(), symbol.c_str());
  }

private:
  struct closer {
    void operator()(void* handle) const { ::dlclose(handle); }
  };

  std::unique_ptr<void, closer> handle_;
};

}  // namespace berth::detail
