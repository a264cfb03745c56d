// Artifact files whose checksums are right, so that mutations reach what lies behind those.
#pragma once

#include <berth/target/section_file.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/parser.hpp"

namespace fuzz {

inline constexpr std::string_view section_mark = "<section>";

/// Each section follows a mark and one byte, which has its type, and 128 if it is essential.
inline std::string marked(const std::vector<berth::detail::section>& sections) {
  std::string input;
  for (const berth::detail::section& each : sections) {
    input += section_mark;
    input += static_cast<char>(each.type | each.flags << 7);
    input += each.bytes;
  }
  return input;
}

/// Gives the table the checksum of whatever it holds now.
inline std::string with_table_checksum(std::string_view input) {
  using namespace berth::detail;
  if (input.size() < section_format::header_bytes) return std::string{input};
  std::string_view count = input.substr(section_format::header_bytes - 4);
  const std::size_t end =
      section_format::header_bytes + take_number(count, 4) * section_format::entry_bytes;
  if (input.size() < end + 8) return std::string{input};
  std::string file{input.substr(0, end)};
  put_number(file, checksum(file));
  return file.append(input.substr(end + 8));
}

/// The path of the file that an input stands for, which is `marked`, or else a file itself.
inline std::string as_section_file(std::string_view input) {
  if (!input.starts_with(section_mark)) return as_file(with_table_checksum(input));
  std::vector<berth::detail::section> sections;
  while (input.size() > section_mark.size()) {
    const std::uint32_t kind = static_cast<unsigned char>(input[section_mark.size()]);
    input.remove_prefix(section_mark.size() + 1);
    sections.push_back(
        {kind % 128, kind / 128, std::string{input.substr(0, input.find(section_mark))}});
    input.remove_prefix(sections.back().bytes.size());
  }
  std::string path = scratch().path("input");
  berth::detail::write_sections(path, sections);
  return path;
}

}  // namespace fuzz
