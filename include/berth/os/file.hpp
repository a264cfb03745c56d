// Files that are read from start to end, and files that appear whole or not at all.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/disk.hpp>
#include <berth/os/posix/files.hpp>
#include <berth/os/process.hpp>
#include <berth/os/windows/files.hpp>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace berth::detail {

[[noreturn]] BERTH_DETAIL_COLD inline void fail_file(const char* verb, const std::string& path,
                                                     int cause, const char* advice = "") {
  if (is_disk_full(cause)) advice = ". Free some space, or use another disk";
  fail(errc::io_failed, {"cannot ", verb, " '", path, "': ", std::strerror(cause), advice});
}

/// Owns one of the system's open files.
class file_handle {
public:
  file_handle() = default;
  explicit file_handle(int owned) : descriptor_(owned) {}
  file_handle(file_handle&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~file_handle() { close(); }

  file_handle& operator=(file_handle&& given) noexcept {
    file_handle other{std::move(given)};
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }

  /// On failure the handle is not open, and errno says why.
  file_handle(const std::string& path, int flags, unsigned permissions = 0)
      : descriptor_(os::open(path, flags, permissions)) {}

  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// False if data was lost: network file systems report a full disk only now.
  bool close() { return !is_open() || os::close(std::exchange(descriptor_, -1)); }

private:
  int descriptor_ = -1;
};

/// Some systems refuse a single read or write of 2 GiB.
inline std::size_t one_transfer(std::size_t bytes) {
  constexpr std::size_t most = std::size_t{1} << 30;
  return bytes < most ? bytes : most;
}

/// False, and errno says why, unless all of it was written.
inline bool write_all(const file_handle& file, const void* source, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const char* const next = static_cast<const char*>(source) + done;
    const std::int64_t put = os::write(file.descriptor(), next, one_transfer(bytes - done));
    if (put < 0 && errno != EINTR) return false;
    if (put > 0) done += static_cast<std::size_t>(put);
  }
  return true;
}

/// A file, pipe or device that is read in order, with no buffer. Failures are `errc::io_failed`.
class input_file {
public:
  explicit input_file(std::string path) : path_(std::move(path)), handle_(path_, O_RDONLY) {
    if (!handle_.is_open()) fail_file("read", path_, errno);
    const std::optional<file_status> status = os::status(handle_.descriptor());
    if (!status) fail_file("read", path_, errno);
    if (status->kind == file_kind::folder) fail_file("read", path_, EISDIR, ". Name a file in it");
    if (status->kind == file_kind::regular) size_ = status->bytes;
  }

  [[nodiscard]] const std::string& path() const { return path_; }

  /// The length in bytes when it was opened. Only a regular file has one.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }

  /// Returns how many bytes it read, which is fewer than `bytes` only at the end of the file.
  std::size_t read(void* destination, std::size_t bytes) {
    std::size_t done = 0;
    while (done < bytes) {
      char* const next = static_cast<char*>(destination) + done;
      const std::int64_t got = os::read(handle_.descriptor(), next, one_transfer(bytes - done));
      if (got == 0) break;
      if (got < 0 && errno != EINTR) fail_file("read", path_, errno);
      if (got > 0) done += static_cast<std::size_t>(got);
    }
    return done;
  }

  /// All that has not been read yet.
  std::string read_rest() {
    std::string contents;
    char piece[4096];
    while (const std::size_t got = read(piece, sizeof piece)) {
      contents.append(piece, got);
    }
    return contents;
  }

private:
  std::string path_;
  file_handle handle_;
  std::optional<std::uint64_t> size_;
};

/// Up to and including the last slash. Empty for a name in the working folder.
inline std::string folder_of(const std::string& path) {
  return {path.data(), path.find_last_of(os::path_separators) + 1};
}

/// What a path leads to when it is written.
struct output_target {
  std::string name;        ///< With symbolic links followed, so that a rename leaves them alone.
  bool is_stream = false;  ///< A device, pipe or inherited descriptor, which cannot be replaced.
  std::optional<unsigned> permissions;  ///< Those of the file that is there now.
};

BERTH_DETAIL_COLD inline output_target find_output_target(const std::string& path) {
  if (path.empty()) fail(errc::io_failed, {"cannot write a file with an empty name"});
  output_target target{path, false, std::nullopt};
  if (const std::optional<file_status> status = os::status(path)) {
    if (status->kind == file_kind::folder) fail_file("write", path, EISDIR, ". Name a file in it");
    // A rename would replace even a file that its owner has protected.
    if (!os::is_writable(path)) fail_file("write", path, errno);
    target.is_stream = status->kind != file_kind::regular;
    target.permissions = status->permissions;
  } else if (errno != ENOENT) {
    fail_file("write", path, errno);
  }

  // stat has refused loops of links; the bound is for one that is made meanwhile.
  for (int hops = 0; hops < 64 && !target.is_stream; ++hops) {
    target.is_stream = target.name.starts_with("/dev/fd/") || target.name.starts_with("/proc/");
    const std::optional<std::string> link = os::link_target(target.name);
    if (!link) break;
    target.name = os::is_absolute(*link) ? *link : folder_of(target.name) + *link;
  }
  return target;
}

enum class file_access {
  usual,       ///< That of the file it replaces, or else what the umask allows.
  owner_only,  ///< Nobody else can read or write it.
};

/// A file that is written beside its target, with no buffer. Until `commit` succeeds, the target
/// stays as it was. Where the system allows, it has no name until then, so that a killed process
/// leaves nothing. A device or a pipe is written directly. Failures are `errc::io_failed`.
class output_file {
public:
  explicit output_file(std::string path, file_access access = file_access::usual)
      : path_(std::move(path)), target_(find_output_target(path_)) {
    if (target_.is_stream) {
      // The shell has emptied a redirected /dev/stdout already, if that was wanted.
      handle_ = file_handle{path_, O_WRONLY | O_APPEND};
      if (!handle_.is_open()) fail_file("write", path_, errno);
    } else if (access == file_access::owner_only) {
      open_temporary(0600);
    } else {
      open_temporary(target_.permissions.value_or(0666));
      replaces_ = target_.permissions.has_value();
      // This undoes the umask. It fails where a file system has no permissions, which is harmless.
      if (target_.permissions) os::set_permissions(handle_.descriptor(), *target_.permissions);
    }
  }

  output_file(output_file&& other) noexcept
      : path_(std::move(other.path_)),
        target_(std::move(other.target_)),
        temporary_(std::exchange(other.temporary_, {})),
        handle_(std::move(other.handle_)),
        length_(other.length_),
        replaces_(other.replaces_) {}

  ~output_file() { discard(); }

  [[nodiscard]] const std::string& path() const { return path_; }

  void write(const void* source, std::size_t bytes) {
    length_ += bytes;
    if (!target_.is_stream && !allows_file_length(length_)) give_up(errno);
    if (!write_all(handle_, source, bytes)) give_up(errno);
  }

  void write(std::string_view bytes) { write(bytes.data(), bytes.size()); }

  /// Puts the file in its place. Throws if an earlier write failed.
  void commit() {
    if (!handle_.is_open()) give_up(EBADF);
    flush_replacement();
    if (!target_.is_stream && temporary_.empty()) link_temporary();
    if (!handle_.close()) give_up(errno);
    if (target_.is_stream) return;
    if (!os::rename(temporary_, target_.name)) give_up(errno);
    temporary_.clear();
  }

  /// Whether it is the name of a file before its `commit`.
  static bool is_temporary(std::string_view name) {
    return name.starts_with(prefix) && name.ends_with(suffix);
  }

  /// Whether the process that wrote such a file has ended, if it ran on this machine.
  BERTH_DETAIL_COLD static bool has_lost_writer(std::string_view name) {
    name.remove_prefix(prefix.size());
    const std::int64_t writer = parse_count(take_until(name, '-')).value_or(0);
    return os::has_ended(static_cast<int>(writer));
  }

private:
  static constexpr std::string_view prefix = ".berth-";
  static constexpr std::string_view suffix = ".tmp";

  BERTH_DETAIL_COLD void open_temporary(unsigned permissions) {
#if defined(O_TMPFILE)
    // Only through /proc can it be given a name later.
    if (os::exists("/proc/self/fd/.")) {
      handle_ = {text({folder_of(target_.name), "."}), O_WRONLY | O_TMPFILE, permissions};
      if (handle_.is_open()) return;
    }
#endif
    name_temporary([&](const std::string& name) {
      handle_ = {name, O_WRONLY | O_CREAT | O_EXCL, permissions};
      return handle_.is_open();
    });
  }

  BERTH_DETAIL_COLD void link_temporary() {
#if defined(O_TMPFILE)
    const std::string unnamed = text({"/proc/self/fd/", handle_.descriptor()});
    file_handle copy;
    name_temporary([&](const std::string& name) {
      if (::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0)
        return true;
      // Some sandboxes and file systems allow no links.
      if (errno != EPERM && errno != EACCES && errno != EXDEV && errno != ENOSYS) return false;
      copy = {name, O_WRONLY | O_CREAT | O_EXCL, 0600};
      return copy.is_open();
    });
    if (copy.is_open()) continue_in(std::move(copy), input_file{unnamed});
#endif
  }

  BERTH_DETAIL_COLD void continue_in(file_handle copy, input_file written) {
    if (const std::optional<file_status> status = os::status(handle_.descriptor()))
      os::set_permissions(copy.descriptor(), status->permissions);
    handle_ = std::move(copy);
    char part[16 << 10];
    while (const std::size_t bytes = written.read(part, sizeof part)) {
      if (!write_all(handle_, part, bytes)) give_up(errno);
    }
    flush_replacement();
  }

  /// Some disks turn out to be full only as the bytes reach them. The older file must outlast that.
  void flush_replacement() {
    if (replaces_ && !os::flush(handle_.descriptor()) && (is_disk_trouble(errno) || errno == EIO))
      give_up(errno);
  }

  /// `create` refuses a name that exists, so threads and machines never take the same one.
  template <class Create>
  void name_temporary(const Create& create) {
    for (int attempt = 0; temporary_.empty(); ++attempt) {
      std::string name =
          text({folder_of(target_.name), prefix, os::process_id(), "-", attempt, suffix});
      if (create(name)) {
        temporary_ = std::move(name);
      } else if (errno != EEXIST) {
        give_up(errno, errno == ENOENT ? ". Create its folder first" : "");
      }
    }
  }

  void discard() {
    handle_.close();
    if (!temporary_.empty()) os::remove(temporary_);
    temporary_.clear();
  }

  [[noreturn]] void give_up(int cause, const char* advice = "") {
    discard();
    fail_file("write", path_, cause, advice);
  }

  std::string path_;
  output_target target_;
  std::string temporary_;  ///< Empty while the file has no name.
  file_handle handle_;
  std::uint64_t length_ = 0;
  bool replaces_ = false;
};

/// Throws what opening an `output_file` would, and leaves nothing behind.
inline void check_writable(const std::string& path) {
  // Opening a pipe would wait for its reader, and closing it would end that reader's input.
  if (find_output_target(path).is_stream) return;
  const output_file probe{path};
}

}  // namespace berth::detail
