// The container of an artifact file: a versioned table of typed, checksummed sections.
#pragma once

#include <berth/io/reader.hpp>
#include <berth/os/file.hpp>
#include <berth/target/checksum.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth::detail {

struct section {
  /// A reader that does not know the type must refuse the file, and not pass the section over.
  static constexpr std::uint32_t essential = 1;

  std::uint32_t type = 0;
  std::uint32_t flags = 0;
  std::string bytes;
};

/// docs/artifacts.md gives the layout.
struct section_format {
  static constexpr std::string_view signature{
      "\x89"
      "berth\r\n",
      8};
  static constexpr std::uint32_t version = 1;
  static constexpr std::size_t header_bytes = 16;
  static constexpr std::size_t entry_bytes = 24;
  static constexpr std::uint64_t most_sections = 65'536;
  static constexpr std::uint64_t most_section_bytes = std::uint64_t{1} << 30;
};

/// Least byte first.
inline void put_number(std::string& out, std::uint64_t number, int bytes = 8) {
  for (int at = 0; at < bytes; ++at) {
    out.push_back(static_cast<char>(number >> 8 * at));
  }
}

/// The caller has made sure that the bytes are there.
inline std::uint64_t take_number(std::string_view& rest, std::size_t bytes = 8) {
  std::uint64_t number = 0;
  for (std::size_t at = bytes; at-- > 0;) {
    number = number << 8 | static_cast<unsigned char>(rest[at]);
  }
  rest.remove_prefix(bytes);
  return number;
}

BERTH_DETAIL_COLD inline void write_sections(const std::string& path,
                                             const std::vector<section>& sections) {
  std::string head{section_format::signature};
  put_number(head, section_format::version, 4);
  put_number(head, sections.size(), 4);
  bool fits = sections.size() <= section_format::most_sections;
  for (const section& each : sections) {
    fits &= each.bytes.size() <= section_format::most_section_bytes;
    put_number(head, each.type, 4);
    put_number(head, each.flags, 4);
    put_number(head, each.bytes.size());
    put_number(head, checksum(each.bytes));
  }
  if (!fits) {
    fail(errc::invalid_argument,
         {"cannot write '", path, "': an artifact file holds at most ",
          section_format::most_sections, " sections of 1 GiB each. Split it into several files"});
  }
  put_number(head, checksum(head));
  output_file file{path};
  file.write(head);
  for (const section& each : sections) {
    file.write(each.bytes);
  }
  file.commit();
}

[[noreturn]] BERTH_DETAIL_COLD inline void refuse_as_damaged(const file_reader& in,
                                                             text_pieces evidence) {
  in.refuse({"is damaged: ", text(evidence), ". Copy or save it again"});
}

[[noreturn]] BERTH_DETAIL_COLD inline void refuse_as_newer(const file_reader& in,
                                                           std::size_t number, std::uint32_t type) {
  in.refuse({"needs a newer berth: its section ", number, " has the type ", type,
             ", which this one does not know. Update the program"});
}

inline std::string read_bytes(file_reader& in, std::uint64_t count, std::string what) {
  in.require(count, std::move(what));
  std::string bytes(static_cast<std::size_t>(count), '\0');
  in.read(bytes.data(), bytes.size());
  return bytes;
}

/// Gives the table's entries, once their checksum has been found right.
BERTH_DETAIL_COLD inline std::string read_section_table(file_reader& in) {
  const std::string_view start = in.peek(section_format::signature.size());
  if (start.empty()) in.refuse({"is empty, and so is no artifact file"});
  if (!section_format::signature.starts_with(start)) {
    in.refuse({"is no artifact file of berth: it begins with ", excerpt(start),
               ". Name a file that `save` has written"});
  }
  const std::string header = read_bytes(in, section_format::header_bytes, "its header");
  std::string_view rest = std::string_view{header}.substr(section_format::signature.size());
  const std::uint64_t version = take_number(rest, 4);
  const std::uint64_t count = take_number(rest, 4);
  if (version == 0) refuse_as_damaged(in, {"its format's version is 0"});
  if (version > section_format::version) {
    in.refuse({"has version ", version, " of the format, but this berth reads up to ",
               section_format::version, ". Update the program, or save the file with its berth"});
  }
  if (count > section_format::most_sections) {
    refuse_as_damaged(
        in, {"it claims ", count, " sections, and the limit is ", section_format::most_sections});
  }
  std::string table =
      read_bytes(in, count * section_format::entry_bytes + 8, "its table of sections");
  rest = std::string_view{table}.substr(table.size() - 8);
  const std::uint64_t expected = take_number(rest);
  table.resize(table.size() - 8);
  if (checksum(header + table) != expected)
    refuse_as_damaged(in, {"its table of sections has the wrong checksum"});
  return table;
}

BERTH_DETAIL_COLD inline std::vector<section> read_sections(file_reader& in) {
  const std::string table = read_section_table(in);
  std::vector<section> sections;
  for (std::string_view rest = table; !rest.empty();) {
    section& next = sections.emplace_back();
    next.type = static_cast<std::uint32_t>(take_number(rest, 4));
    next.flags = static_cast<std::uint32_t>(take_number(rest, 4));
    const std::uint64_t size = take_number(rest);
    const std::string name = text({"section ", sections.size()});
    if (size > section_format::most_section_bytes)
      refuse_as_damaged(in, {name, " claims ", size, " bytes, and the limit is 1 GiB"});
    next.bytes = read_bytes(in, size, name);
    if (checksum(next.bytes) != take_number(rest))
      refuse_as_damaged(in, {name, " has the wrong checksum"});
  }
  if (in.peek() != file_reader::end_of_file)
    refuse_as_damaged(in, {"it goes on after its last section, at byte ", in.position()});
  return sections;
}

}  // namespace berth::detail
