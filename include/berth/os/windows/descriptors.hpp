// The calls of posix/descriptors.hpp, which describes them, for Windows.
#pragma once
#if defined(_WIN32)

#include <berth/os/windows/api.hpp>

#include <fcntl.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string>

namespace berth::detail::windows {

inline constexpr word no_attributes = ~word{0};
inline constexpr word to_read = 0x8000'0000, to_write = 0x4000'0000, to_set_times = 0x100;
inline constexpr word create_new = 1, open_existing = 3, open_or_create = 4;
inline constexpr word folders_too = 0x200'0000;

inline int errno_of(word code) {
  switch (code) {
    case 2:                   // No such file,
    case 3:                   // folder,
    case 15:                  // drive,
    case 53: return ENOENT;   // or server.
    case 4: return EMFILE;    // Too many open files.
    case 5: return EACCES;    // Access is denied.
    case 6: return EBADF;     // Invalid handle.
    case 8: return ENOMEM;    // Not enough memory.
    case 19: return EROFS;    // Write-protected.
    case 32: return EBUSY;    // Another process has it open.
    case 39:                  // The disk is full,
    case 112: return ENOSPC;  // in two spellings.
    case 80:                  // It exists,
    case 183: return EEXIST;  // likewise.
    case 109:                 // The pipe is broken,
    case 232: return EPIPE;   // or closing.
    case 123: return EINVAL;  // A character that no name may have.
    case 206: return ENAMETOOLONG;
    default: return EIO;
  }
}

/// Sets errno after a call that has failed.
inline bool succeeded(bool result) {
  if (!result) errno = errno_of(last_error());
  return result;
}

/// A descriptor is a handle, of which only 32 bits count. The invalid one is -1.
inline handle handle_of(int file) {
  return reinterpret_cast<handle>(std::intptr_t{file});
}

inline int open(const std::string& path, word access, word way, word flags) {
  constexpr word shared_in_all_ways = 7;
  const std::wstring name = wide(path);
  const handle file =
      create_file(name.c_str(), access, shared_in_all_ways, nullptr, way, flags, nullptr);
  succeeded(file != handle_of(-1));
  return static_cast<int>(reinterpret_cast<std::intptr_t>(file));
}

inline std::int64_t read(int file, void* destination, std::size_t bytes, file_position* at) {
  constexpr word end_of_file = 38, end_of_pipe = 109;
  word got = 0;
  const bool is_read = read_file(handle_of(file), destination, static_cast<word>(bytes), &got, at);
  const bool has_ended = !is_read && (last_error() == end_of_file || last_error() == end_of_pipe);
  return succeeded(is_read || has_ended) ? std::int64_t{got} : -1;
}

inline std::int64_t write(int file, const void* source, std::size_t bytes, file_position* at) {
  word put = 0;
  const bool is_written = write_file(handle_of(file), source, static_cast<word>(bytes), &put, at);
  return succeeded(is_written) ? std::int64_t{put} : -1;
}

}  // namespace berth::detail::windows

namespace berth::detail::os {

inline constexpr int without_waiting = 0;

/// It knows O_WRONLY, O_CREAT and O_EXCL. A new file takes the access list of its folder.
inline int open(const std::string& path, int flags, unsigned) {
  using namespace windows;
  if ((flags & O_WRONLY) == 0) return windows::open(path, to_read, open_existing, folders_too);
  const word way = flags & O_EXCL ? create_new : flags & O_CREAT ? open_or_create : open_existing;
  return windows::open(path, to_write, way, 0);
}

inline bool exists(const std::string& path) {
  return windows::attributes(windows::wide(path).c_str()) != windows::no_attributes;
}

inline void remove(const std::string& path) {
  windows::delete_file(windows::wide(path).c_str());
}

inline bool close(int file) {
  return windows::succeeded(windows::close_handle(windows::handle_of(file)));
}

inline std::int64_t read(int file, void* destination, std::size_t bytes) {
  return windows::read(file, destination, bytes, nullptr);
}

inline std::int64_t read_at(int file, void* destination, std::size_t bytes, std::uint64_t offset) {
  windows::file_position at{{}, offset, nullptr};
  return windows::read(file, destination, bytes, &at);
}

inline std::int64_t write(int file, const void* source, std::size_t bytes) {
  return windows::write(file, source, bytes, nullptr);
}

inline std::int64_t write_at(int file, const void* source, std::size_t bytes,
                             std::uint64_t offset) {
  windows::file_position at{{}, offset, nullptr};
  return windows::write(file, source, bytes, &at);
}

inline bool shorten(int file, std::uint64_t bytes) {
  constexpr int end_of_file = 6;
  return windows::succeeded(
      windows::set_file_fact(windows::handle_of(file), end_of_file, &bytes, sizeof bytes));
}

inline int reserve(int file, std::uint64_t bytes) {
  return shorten(file, bytes) ? 0 : errno;
}

inline bool flush(int file) {
  return windows::succeeded(windows::flush_file(windows::handle_of(file)));
}

/// A lock keeps readers away too, so it is on a byte that no file has.
inline bool claim(int file) {
  constexpr windows::word locked_already = 33;
  return windows::lock_file(windows::handle_of(file), 0, 0x7fff'ffff, 1, 0) ||
         windows::last_error() != locked_already;
}

inline void set_permissions(int, unsigned) {}

inline std::size_t mapping_unit() {
  return 64 << 10;
}

inline void* map(int file, std::uint64_t offset, std::size_t bytes) {
  using namespace windows;
  constexpr word read_only_pages = 2, view_to_read = 4;
  const handle whole = create_mapping(handle_of(file), nullptr, read_only_pages, 0, 0, nullptr);
  if (whole == nullptr) return nullptr;
  void* const start = map_view(whole, view_to_read, static_cast<word>(offset >> 32),
                               static_cast<word>(offset), bytes);
  close_handle(whole);
  return start;
}

inline void unmap(void* start, std::size_t) {
  windows::unmap_view(start);
}

}  // namespace berth::detail::os

#endif
