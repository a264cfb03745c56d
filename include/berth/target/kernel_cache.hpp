// Keeps what device compilers have built on disk, for later runs. docs/opencl.md has the format.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/directory.hpp>
#include <berth/os/file.hpp>
#include <berth/os/process.hpp>
#include <berth/target/checksum.hpp>

#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace berth::detail {

/// Eight bytes, least first.
inline void append_word(std::string& out, std::uint64_t word) {
  for (int shift = 0; shift < 64; shift += 8) {
    out += static_cast<char>(word >> shift);
  }
}

inline void append_counted(std::string& out, std::string_view bytes) {
  append_word(out, bytes.size());
  append(out, {bytes});
}

/// All that a binary depends on. Different lists give different keys.
BERTH_DETAIL_COLD inline std::string cache_key(std::initializer_list<std::string_view> parts) {
  std::string key;
  for (const std::string_view part : parts) {
    append_counted(key, part);
  }
  return key;
}

/// Empty if there is to be no cache.
BERTH_DETAIL_COLD inline std::string cache_folder_from_environment() {
  if (const char* const chosen = std::getenv("BERTH_CACHE_DIR")) {
    return lowered(chosen) == "off" ? "" : chosen;
  }
  // The XDG specification has relative paths ignored.
  const std::string_view caches = environment_value("XDG_CACHE_HOME");
  if (caches.starts_with('/')) return text({caches, "/berth"});
  const std::string_view home = environment_value("HOME");
  return home.starts_with('/') ? text({home, "/.cache/berth"}) : "";
}

/// Any number of threads and processes may share a folder. Trouble with files is never an error.
class kernel_cache {
public:
  static constexpr std::uint64_t usual_capacity = 256 << 20;

  explicit kernel_cache(std::string folder, std::uint64_t capacity = usual_capacity)
      : folder_(std::move(folder)), capacity_(capacity) {}

  [[nodiscard]] BERTH_DETAIL_COLD std::optional<std::string> find(std::string_view key) const {
    // A binary is code that this process will run.
    const std::string folder = protected_folder(folder_, false);
    const std::string path = text({folder, name_of(key)});
    if (folder.empty() || !is_protected_file(path)) return std::nullopt;
    std::string contents;
    try {
      input_file file{path};
      if (file.size() > capacity_) return std::nullopt;
      contents = file.read_rest();
    } catch (const error&) {
      return std::nullopt;
    }
    const std::size_t framing = entry(key, {}).size();
    if (contents.size() < framing) return std::nullopt;
    const std::string_view binary{contents.data() + framing - checksum_bytes,
                                  contents.size() - framing};
    // This holds the version, the key, both lengths and the checksum against what they must be.
    if (contents != entry(key, binary)) return std::nullopt;
    os::touch(path);
    return std::string{binary};
  }

  /// Makes the folder. False if `store` would be in vain, so that no binary need be fetched for it.
  [[nodiscard]] bool prepare() const { return !writable_folder().empty(); }

  BERTH_DETAIL_COLD void store(std::string_view key, std::string_view binary) const {
    const std::string contents = entry(key, binary);
    const std::string folder = contents.size() > capacity_ ? "" : writable_folder();
    if (folder.empty()) return;
    const std::string path = text({folder, name_of(key)});
    // output_file would write through a link or into a pipe.
    if (!is_protected_file(path)) os::remove(path);
    try {
      output_file file{path, file_access::owner_only};
      file.write(contents);
      file.commit();
    } catch (const error&) {
      // The kernel is built again next time.
    }
    trim(folder, name_of(key));
  }

private:
  static constexpr std::string_view signature = "berth kernel cache 1\n";
  static constexpr std::string_view suffix = ".berth-kernel";
  static constexpr std::size_t checksum_bytes = 8;

  BERTH_DETAIL_COLD static std::string entry(std::string_view key, std::string_view binary) {
    std::string contents{signature};
    append_counted(contents, key);
    append_counted(contents, binary);
    append_word(contents, checksum(contents));
    return contents;
  }

  static std::string name_of(std::string_view key) {
    return text({checksum(text({signature, key})), suffix});
  }

  [[nodiscard]] BERTH_DETAIL_COLD std::string writable_folder() const {
    const std::string folder = protected_folder(folder_, true);
    return os::is_writable(folder) ? folder : "";
  }

  /// An entry, or one that is being written. The folder may hold other files too.
  static bool is_ours(std::string_view name) {
    return name.ends_with(suffix) || output_file::is_temporary(name);
  }

  /// A writer on another machine may be taken for dead, which only costs it that entry.
  static bool is_left_over(const listed_file& file) {
    constexpr std::int64_t longest_write_seconds = 3600;
    return output_file::is_temporary(file.name) &&
           (output_file::has_lost_writer(file.name) ||
            std::time(nullptr) - file.changed > longest_write_seconds);
  }

  /// Removes what killed writers have left, and the entries used longest ago until the rest fit.
  BERTH_DETAIL_COLD void trim(const std::string& folder, const std::string& newest) const {
    list<listed_file> files = list_files(folder);
    const auto remove = [&folder](listed_file& file) {
      os::remove(text({folder, file.name}));
      file.name.clear();
    };
    for (listed_file& file : files) {
      if (is_left_over(file)) remove(file);
    }
    for (;;) {
      std::uint64_t total = 0;
      listed_file* oldest = nullptr;
      for (listed_file& file : files) {
        if (!is_ours(file.name)) continue;
        total += file.bytes;
        if (file.name != newest && (!oldest || file.changed < oldest->changed)) oldest = &file;
      }
      if (total <= capacity_ || !oldest) return;
      remove(*oldest);
    }
  }

  std::string folder_;
  std::uint64_t capacity_;
};

}  // namespace berth::detail
