// The headers of Netpbm's formats: PBM, PGM, PPM and PAM.
#pragma once

#include <berth/io/image.hpp>
#include <berth/io/pnm_scanner.hpp>
#include <berth/io/reader.hpp>
#include <berth/io/samples.hpp>
#include <berth/io/text_file.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace berth::detail {

struct pnm_header {
  bool is_text = false;
  bool is_bitmap = false;  ///< A PBM, where 1 is black, and a byte holds eight pixels of one row.
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t channels = 0;
  std::int64_t maxval = 0;

  [[nodiscard]] std::string size_text() const { return image_size_text(rows, columns, channels); }

  /// For text, the fewest that can hold the samples.
  [[nodiscard]] std::uint64_t raster_bytes() const {
    if (is_bitmap)
      return static_cast<std::uint64_t>(rows * (is_text ? columns : (columns + 7) / 8));
    const auto samples = static_cast<std::uint64_t>(rows * columns * channels);
    return samples * (is_text ? 2 : sample_bytes(static_cast<int>(maxval)));
  }
};

/// The digit after the P if this begins one of the formats, and else 0.
inline char pnm_form(std::string_view start) {
  const bool is_pnm = start.size() >= 2 && start[0] == 'P' && start[1] >= '1' && start[1] <= '7';
  return is_pnm ? start[1] : '\0';
}

inline bool starts_as_pnm(file_reader& reader) {
  std::string_view start = reader.peek(byte_order_mark.size() + 6);
  if (start.starts_with(byte_order_mark)) start.remove_prefix(byte_order_mark.size());
  return pnm_form(start) != 0 && !start.starts_with("P7 332");  // xv's thumbnails
}

/// Channels of another meaning, such as CMYK, would give a wrong picture.
inline void check_tuple_type(const file_reader& reader, std::string_view type, std::int64_t depth) {
  constexpr std::string_view alpha = "_ALPHA";
  const bool has_alpha = type.ends_with(alpha);
  const std::string_view colours = type.substr(0, type.size() - (has_alpha ? alpha.size() : 0));
  const bool is_grey = colours == "GRAYSCALE" || colours == "BLACKANDWHITE";
  const int planes = (is_grey ? 1 : 3) + (has_alpha ? 1 : 0);
  if (type.empty() || ((is_grey || colours == "RGB") && depth == planes)) return;
  reader.refuse({"has the tuple type ", excerpt(type), " and a depth of ", depth,
                 ", but an image is grey or RGB, with or without alpha. Convert it, or choose its "
                 "planes, as in: pamchannel -infile INPUT 0 > picture.pam"});
}

/// Stops after the word ENDHDR.
inline void read_pam_lines(file_reader& reader, pnm_scanner& words, pnm_header& header) {
  constexpr std::size_t longest_type = 255;  // netpbm's own limit
  struct field {
    const char* name;
    std::int64_t* value;
    bool is_given = false;
  };
  field fields[] = {{"WIDTH", &header.columns},
                    {"HEIGHT", &header.rows},
                    {"DEPTH", &header.channels},
                    {"MAXVAL", &header.maxval}};
  const auto accept_field = [&] {
    for (field& each : fields) {
      if (!words.accept(each.name)) continue;
      *each.value = words.number(each.name);
      each.is_given = true;
      return true;
    }
    return false;
  };

  std::string type;
  while (!words.accept("ENDHDR")) {
    if (words.accept("TUPLTYPE")) {
      append_listed(type, {words.rest_of_line(longest_type)}, " ");
      type.resize(at_most(type.size(), longest_type));
    } else if (!accept_field()) {
      words.refuse("WIDTH, HEIGHT, DEPTH, MAXVAL, TUPLTYPE or ENDHDR", "Correct the header");
    }
  }
  for (const field& each : fields) {
    if (!each.is_given) reader.refuse({"is damaged: its header has no ", each.name, ". Add it"});
  }
  check_tuple_type(reader, type, header.channels);
}

/// `reader` must be one that `starts_as_pnm`. Stops after the header's last word.
inline pnm_header read_pnm_header(file_reader& reader, pnm_scanner& words) {
  const bool has_mark = reader.peek(byte_order_mark.size()) == byte_order_mark;
  if (has_mark) reader.skip(byte_order_mark.size());
  const char form = pnm_form(reader.peek(2));
  reader.skip(2);
  pnm_header header{.is_text = form <= '3', .is_bitmap = form == '1' || form == '4'};
  if (has_mark && !header.is_text) {
    reader.refuse({"is a binary image that starts with a byte order mark, so a text editor has ",
                   "changed it. Use the original"});
  }

  if (form == '7') {
    read_pam_lines(reader, words, header);
  } else {
    header.channels = form == '3' || form == '6' ? 3 : 1;
    header.columns = words.number("the width");
    header.rows = words.number("the height");
    header.maxval = header.is_bitmap ? 1 : words.number("the maxval");
  }
  check_image_size(reader, header.rows, header.columns, header.channels);
  if (header.maxval < 1 || header.maxval > largest_maxval) {
    reader.refuse({"has maxval ", header.maxval, " by line ", words.line(),
                   ", but PNM allows 1 to ", largest_maxval,
                   ". Correct it, or use .npy for deeper samples"});
  }
  return header;
}

}  // namespace berth::detail
