// A folder for a tool's files.
#pragma once

#include <berth/os/directory.hpp>
#include <berth/os/file.hpp>
#include <berth/os/process.hpp>

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>

namespace berth {
namespace detail {

inline std::string usual_temporary_parent() {
  const std::string_view chosen = environment_value("TMPDIR");
  return chosen.empty() ? os::usual_temporary_folder() : text({chosen});
}

class build_folder;

}  // namespace detail

/// A new folder that only this user can enter. Failures are `errc::io_failed`.
class temporary_folder {
public:
  /// It is made in TMPDIR or /tmp, and removed at the end with all that it holds. Given `keep_in`,
  /// it is made in that folder, which need not exist yet, and kept.
  explicit temporary_folder(std::string_view keep_in = {}) : is_kept_(!keep_in.empty()) {
    if (is_kept_) {
      const std::string parent{keep_in};
      detail::make_folders(parent);
      make(parent, "berth-", "");
    } else {
      make(detail::usual_temporary_parent(), "berth-",
           ". Set TMPDIR to a folder that can be written");
    }
  }

  temporary_folder(temporary_folder&& other) noexcept
      : path_(std::exchange(other.path_, {})), is_kept_(other.is_kept_), owner_(other.owner_) {}

  temporary_folder& operator=(temporary_folder&& given) noexcept {
    temporary_folder other{std::move(given)};
    std::swap(path_, other.path_);
    std::swap(is_kept_, other.is_kept_);
    std::swap(owner_, other.owner_);
    return *this;
  }

  /// A forked child leaves the folder to its parent.
  ~temporary_folder() {
    if (!is_kept_ && owner_ == detail::os::process_id()) detail::os::remove_tree(path_.c_str());
  }

  /// Absolute.
  [[nodiscard]] const std::string& path() const { return path_; }

  /// `name` is a file's name, with no folder in it.
  [[nodiscard]] std::string path(std::string_view name) const {
    const bool has_separator = name.find_first_of(detail::os::path_separators) != name.npos ||
                               name.find('\0') != name.npos;
    if (has_separator || name.empty() || name == "." || name == "..") {
      detail::fail(errc::invalid_argument,
                   {"'", name, "' is not the name of a file in the folder '", path_, "'"});
    }
    return detail::text({path_, "/", name});
  }

  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view bytes) const {
    detail::output_file file{path(name)};
    file.write(bytes);
    file.commit();
    return file.path();
  }

  [[nodiscard]] std::string read(std::string_view name) const {
    return detail::input_file{path(name)}.read_rest();
  }

  void keep() { is_kept_ = true; }
  [[nodiscard]] bool is_kept() const { return is_kept_; }

private:
  friend class detail::build_folder;

  temporary_folder(const std::string& parent, std::string_view prefix) : is_kept_(false) {
    make(parent, prefix, "");
  }

  void make(const std::string& parent, std::string_view prefix, const char* advice) {
    path_ = detail::text({detail::os::absolute_path(parent), "/", prefix, "XXXXXX"});
    if (!detail::os::make_unique_folder(path_))
      detail::fail_file("make a temporary folder in", parent, errno, advice);
  }

  std::string path_;
  bool is_kept_;
  int owner_ = detail::os::process_id();
};

}  // namespace berth
