// Files of any other format, read or written in one piece.
#pragma once

#include <berth/core/error.hpp>
#include <berth/io/reader.hpp>
#include <berth/os/file.hpp>

#include <cstddef>
#include <new>
#include <string>
#include <string_view>

namespace berth::io {

/// The bytes as they are, of a file or a pipe. More than `most_bytes` is `errc::bad_file`.
inline std::string read_text(const std::string& path, std::size_t most_bytes = 16 << 20) try {
  detail::file_reader reader{path};
  std::string contents{reader.peek(most_bytes)};
  reader.skip(contents.size());
  if (reader.peek() != detail::file_reader::end_of_file) {
    reader.refuse({"is over the limit of ", most_bytes, " bytes"});
  }
  return contents;
} catch (const std::bad_alloc&) {
  detail::fail(errc::out_of_memory, {"'", path, "' is too large for the memory that is free"});
}

/// The file appears whole or not at all.
inline void write_text(const std::string& path, std::string_view contents) {
  detail::output_file file{path};
  file.write(contents);
  file.commit();
}

/// Throws what writing there would, short of a full disk, and leaves no file.
inline void check_output(const std::string& path) {
  detail::check_writable(path);
}

}  // namespace berth::io
