// The header of a safetensors file: what its tensors are, and where they lie.
#pragma once

#include <berth/core/element.hpp>
#include <berth/core/error.hpp>
#include <berth/io/array.hpp>
#include <berth/io/foreign.hpp>
#include <berth/io/json.hpp>
#include <berth/io/reader.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::io {

struct safetensors_entry {
  std::string name;
  std::string dtype;                ///< As the file spells it, such as "F32".
  std::optional<scalar_type> type;  ///< Empty if berth has no such type.
  std::vector<std::int64_t> shape;
  std::uint64_t offset = 0;  ///< From the start of the file.
  std::uint64_t bytes = 0;
};

using safetensors_metadata = std::map<std::string, std::string>;

}  // namespace berth::io

namespace berth::detail {

inline constexpr std::size_t safetensors_most_header_bytes = 100'000'000;
inline constexpr std::size_t safetensors_most_axes = 64;
inline constexpr std::string_view safetensors_metadata_key = "__metadata__";

struct safetensors_dtype {
  std::string_view name;
  int bits;
  std::optional<scalar_type> type{};
};

/// In the order in which the reference writer lays out tensors.
inline constexpr safetensors_dtype safetensors_dtypes[] = {
    {"U64", 64, scalar_type::uint64},
    {"I64", 64, scalar_type::int64},
    {"F64", 64, scalar_type::float64},
    {"C64", 64},
    {"F32", 32, scalar_type::float32},
    {"U32", 32, scalar_type::uint32},
    {"I32", 32, scalar_type::int32},
    {"BF16", 16, scalar_type::bfloat16},
    {"F16", 16, scalar_type::half},
    {"U16", 16, scalar_type::uint16},
    {"I16", 16, scalar_type::int16},
    {"F8_E5M2FNUZ", 8},
    {"F8_E4M3FNUZ", 8},
    {"F8_E8M0", 8},
    {"F8_E4M3", 8},
    {"F8_E5M2", 8},
    {"I8", 8, scalar_type::int8},
    {"U8", 8, scalar_type::uint8},
    {"F6_E3M2", 6},
    {"F6_E2M3", 6},
    {"F4", 4},
    {"BOOL", 8, scalar_type::boolean},
};

/// A name from a file, quoted so that it is safe to print.
inline std::string quoted_name(std::string_view name) {
  return excerpt(name, 120);
}

struct safetensors_header {
  std::vector<io::safetensors_entry> entries;  ///< Sorted by name.
  io::safetensors_metadata metadata;
};

class safetensors_parser {
public:
  explicit safetensors_parser(file_reader& reader) : reader_(reader) {}

  safetensors_header parse() {
    const json listed = read_listing();
    safetensors_header header;
    for (std::size_t at = 0; at < listed.keys.size(); ++at) {
      if (listed.keys[at] == safetensors_metadata_key) {
        header.metadata = parse_metadata(listed.items[at]);
      } else {
        header.entries.push_back(parse_entry(listed.keys[at], listed.items[at]));
      }
    }
    check_tiling(header.entries);
    std::ranges::sort(header.entries, {}, &io::safetensors_entry::name);
    return header;
  }

private:
  [[noreturn]] void refuse(text_pieces cause) const {
    reader_.refuse({"is damaged: ", text(cause), ". Download or save it again"});
  }

  [[noreturn]] void refuse(const io::safetensors_entry& entry, text_pieces cause) const {
    refuse({"the tensor ", quoted_name(entry.name), " ", text(cause)});
  }

  json read_listing() {
    // The format has no signature. Text, and other formats' signatures, give a huge length.
    const std::string_view start = reader_.peek(9);
    if (start.size() < 9 || (start[8] != '{' && !is_white_space(start[8])) || start[7] != 0) {
      refuse_foreign(reader_, "a safetensors file");
    }
    std::uint64_t length = 0;
    for (std::size_t at = 8; at-- > 0;) {
      length = length << 8 | static_cast<unsigned char>(start[at]);
    }
    if (length > safetensors_most_header_bytes) {
      refuse({"it claims a header of ", length, " bytes, and the format's limit is ",
              safetensors_most_header_bytes});
    }
    reader_.skip(8);
    reader_.require(length, "its header");
    std::string source(length, '\0');
    reader_.read(source.data(), source.size());

    json listed;
    try {
      listed = parse_json(source, reader_.path());
    } catch (const error& cause) {
      fail(errc::bad_file, {"the safetensors header cannot be read: ", cause.what()});
    }
    if (listed.type != json_type::object) refuse({"its header is no JSON object"});
    return listed;
  }

  io::safetensors_metadata parse_metadata(const json& listed) const {
    if (listed.type != json_type::object && listed.type != json_type::null) {
      refuse({"its metadata is no JSON object"});
    }
    io::safetensors_metadata metadata;
    for (std::size_t at = 0; at < listed.keys.size(); ++at) {
      if (listed.items[at].type != json_type::string) {
        refuse({"the metadata ", quoted_name(listed.keys[at]), " is no string"});
      }
      metadata[listed.keys[at]] = listed.items[at].string;
    }
    return metadata;
  }

  std::vector<std::int64_t> parse_counts(const io::safetensors_entry& entry, const json& listed,
                                         const char* key) const {
    const json* const list = listed.find(key);
    if (!list || list->type != json_type::array) refuse(entry, {"has no list \"", key, "\""});
    std::vector<std::int64_t> counts;
    for (const json& item : list->items) {
      if (item.type != json_type::integer || item.integer < 0) {
        refuse(entry, {"has something other than a whole number from 0 up in \"", key, "\""});
      }
      counts.push_back(item.integer);
    }
    return counts;
  }

  io::safetensors_entry parse_entry(const std::string& name, const json& listed) const {
    io::safetensors_entry entry;
    entry.name = name;
    const json* const dtype = listed.find("dtype");
    if (!dtype || dtype->type != json_type::string) refuse(entry, {"has no string \"dtype\""});
    entry.dtype = dtype->string;
    entry.shape = parse_counts(entry, listed, "shape");
    if (entry.shape.size() > safetensors_most_axes) {
      refuse(entry,
             {"has ", entry.shape.size(), " axes, and the limit is ", safetensors_most_axes});
    }
    const std::vector<std::int64_t> ends = parse_counts(entry, listed, "data_offsets");
    if (ends.size() != 2 || ends[0] > ends[1]) {
      refuse(entry, {"has the data_offsets ", shape_text(ends), ", not a beginning and an end"});
    }
    entry.offset = reader_.position() + static_cast<std::uint64_t>(ends[0]);
    entry.bytes = static_cast<std::uint64_t>(ends[1] - ends[0]);

    // The list of types grows, and an unknown one must not make the other tensors unreadable.
    for (const safetensors_dtype& known : safetensors_dtypes) {
      if (known.name != entry.dtype) continue;
      entry.type = known.type;
      check_length(entry, static_cast<std::uint64_t>(known.bits));
    }
    return entry;
  }

  void check_length(const io::safetensors_entry& entry, std::uint64_t element_bits) const {
    const std::optional<std::uint64_t> count = entry.type && !byte_count(*entry.type, entry.shape)
                                                   ? std::nullopt
                                                   : byte_count(scalar_type::uint8, entry.shape);
    std::uint64_t bits = 0;
    if (!count || __builtin_mul_overflow(*count, element_bits, &bits) || bits % 8 != 0 ||
        bits / 8 != entry.bytes) {
      refuse(entry, {"has ", entry.bytes, " bytes, which does not fit ", entry.dtype, " of shape ",
                     shape_text(entry.shape)});
    }
  }

  /// The tensors fill the rest of the file, with no hole and no overlap.
  void check_tiling(std::vector<io::safetensors_entry>& entries) {
    std::ranges::sort(entries, {}, [](const io::safetensors_entry& entry) {
      return std::pair{entry.offset, entry.bytes};
    });
    std::uint64_t end = reader_.position();
    for (const io::safetensors_entry& entry : entries) {
      if (entry.offset < end) refuse(entry, {"overlaps the one before it"});
      if (entry.offset > end) refuse(entry, {"follows a hole of ", entry.offset - end, " bytes"});
      end += entry.bytes;
    }
    const std::uint64_t data_bytes = end - reader_.position();
    reader_.require(data_bytes, "its tensors");
    if (reader_.available(data_bytes + 1) > data_bytes) {
      refuse({"it goes on after its last tensor, which ends at byte ", end});
    }
  }

  file_reader& reader_;
};

inline safetensors_header parse_safetensors_header(file_reader& reader) {
  return safetensors_parser{reader}.parse();
}

}  // namespace berth::detail
