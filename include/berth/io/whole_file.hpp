// Files of any other format, read or written in one piece.
#pragma once

#include <berth/core/error.hpp>
#include <berth/io/reader.hpp>
#include <berth/io/text_file.hpp>
#include <berth/os/file.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace berth::io {

/// Of a file or a pipe, without a UTF-8 byte order mark, and with its line ends as they are.
/// UTF-16, or more than `most_bytes`, is `errc::bad_file`.
inline std::string read_text(const std::string& path, std::size_t most_bytes = 16 << 20) {
  return detail::read_file(path, [most_bytes](detail::file_reader& reader) {
    return std::string{detail::whole_text(reader, most_bytes)};
  });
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
