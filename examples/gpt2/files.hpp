// The text files of a model's folder, and errors about them.
#pragma once

#include <berth/io.hpp>

#include <cstddef>
#include <iomanip>
#include <locale>
#include <sstream>
#include <string>
#include <string_view>

namespace gpt2 {

using berth::io::json;

/// The message goes on from the file's name: "has no ...".
template <class... Pieces>
[[noreturn]] void refuse_file(const std::string& path, const Pieces&... cause) {
  std::ostringstream message;
  message.imbue(std::locale::classic());
  ((message << "'" << path << "' ") << ... << cause);
  throw berth::error{berth::errc::bad_file, message.str()};
}

/// Safe to print, whatever a file has put into it.
inline std::string in_quotes(std::string_view words) {
  constexpr std::size_t longest = 60;
  std::ostringstream out;
  out << '"' << std::hex << std::setfill('0');
  for (const char c : words.substr(0, longest)) {
    if (c >= ' ' && c <= '~') {
      out << c;
    } else {
      out << "\\x" << std::setw(2) << int{static_cast<unsigned char>(c)};
    }
  }
  out << (words.size() > longest ? "...\"" : "\"");
  return out.str();
}

inline json read_object(const std::string& path) {
  json object = berth::io::read_json(path);
  if (!object.is_object()) refuse_file(path, "holds no JSON object");
  return object;
}

}  // namespace gpt2
