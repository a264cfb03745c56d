// The text files of a model's folder.
#pragma once

#include <berth/core/error.hpp>
#include <berth/io/json.hpp>
#include <berth/io/reader.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace gpt2 {

using berth::detail::json;
using berth::detail::json_type;

/// The message goes on from the file's name: "has no ...".
[[noreturn]] inline void refuse_file(const std::string& path, berth::detail::text_pieces cause) {
  berth::detail::fail(berth::errc::bad_file, {"'", path, "' ", berth::detail::text(cause)});
}

/// Safe to print, whatever a file has put into it.
inline std::string in_quotes(std::string_view words) {
  return berth::detail::excerpt(words, 60);
}

/// It may be a pipe.
inline std::string read_text(const std::string& path) {
  constexpr std::size_t most_bytes = 16 << 20;
  berth::detail::file_reader reader{path};
  const std::string_view contents = reader.peek(most_bytes + 1);
  if (contents.size() > most_bytes) refuse_file(path, {"is over the limit of 16 MiB"});
  return std::string{contents};
}

inline json read_object(const std::string& path) {
  json object = berth::detail::read_json(path);
  if (object.type != json_type::object) refuse_file(path, {"holds no JSON object"});
  return object;
}

}  // namespace gpt2
