// A folder that behaves as a full or read-only disk. The linker sends the test's own calls here.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "state.hpp"

namespace {

using namespace test::faults;

bool watches_files() {
  return is_armed && armed.where == site::file;
}

bool refuses(const char* call, std::string_view path) {
  if (!watches_files() || !path.starts_with(armed.disk) || !strikes(site::file, call)) return false;
  errno = armed.cause;
  return true;
}

bool refuses(const char* call, int descriptor) {
  if (!watches_files() || (::fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) return false;
  char link[32];
  char path[4096] = {};
  std::snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return ::readlink(link, path, sizeof path - 1) > 0 && refuses(call, path);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl50-cpp): the linker gives these names.
extern "C" {

decltype(open) __real_open;
decltype(write) __real_write;
decltype(pwrite) __real_pwrite;
decltype(close) __real_close;
decltype(rename) __real_rename;
decltype(linkat) __real_linkat;
decltype(mkdir) __real_mkdir;
decltype(mkdtemp) __real_mkdtemp;
decltype(posix_fallocate) __real_posix_fallocate;

int __wrap_open(const char* path, int flags, ...) {
  const bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  std::va_list rest;
  va_start(rest, flags);
  const mode_t mode = is_unnamed || (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  if (is_unnamed && watches_files() && !armed.has_unnamed_files) {
    errno = EOPNOTSUPP;
    return -1;
  }
  const bool writes = (flags & O_ACCMODE) != O_RDONLY;
  return writes && refuses("open", path) ? -1 : __real_open(path, flags, mode);
}

/// A disk fills up in the middle of a write, so each takes two calls.
ssize_t __wrap_write(int file, const void* bytes, size_t count) {
  static thread_local bool is_second_half = false;
  if (refuses("write", file)) return -1;
  is_second_half = !is_second_half;
  return __real_write(file, bytes, watches_files() && is_second_half ? (count + 1) / 2 : count);
}

/// What lies within the file's length needs no room.
ssize_t __wrap_pwrite(int file, const void* bytes, size_t count, off_t at) {
  struct stat status {};
  const bool grows = ::fstat(file, &status) == 0 && at + static_cast<off_t>(count) > status.st_size;
  if (!grows || !refuses("pwrite", file)) return __real_pwrite(file, bytes, count, at);
  // Room is given in blocks, so a file's first bytes are written whole or not at all.
  return at == 0 ? -1 : __real_pwrite(file, bytes, count / 2, at);
}

/// The bytes need not reach the real disk.
int __wrap_fsync(int file) {
  return refuses("fsync", file) ? -1 : 0;
}

int __wrap_close(int file) {
  const bool fails = refuses("close", file);
  const int result = __real_close(file);
  if (fails) errno = armed.cause;
  return fails ? -1 : result;
}

int __wrap_rename(const char* from, const char* to) {
  return refuses("rename", to) ? -1 : __real_rename(from, to);
}

int __wrap_linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) {
  return refuses("linkat", to) ? -1 : __real_linkat(from_folder, from, to_folder, to, flags);
}

int __wrap_mkdir(const char* path, mode_t mode) {
  return refuses("mkdir", path) ? -1 : __real_mkdir(path, mode);
}

char* __wrap_mkdtemp(char* path) {
  return refuses("mkdtemp", path) ? nullptr : __real_mkdtemp(path);
}

int __wrap_posix_fallocate(int file, off_t at, off_t bytes) {
  return refuses("posix_fallocate", file) ? armed.cause : __real_posix_fallocate(file, at, bytes);
}
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl50-cpp)
