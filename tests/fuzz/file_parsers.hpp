// The parsers of JSON, arrays, weights and images.
#pragma once

#include <berth/io.hpp>
#include <berth/io/json.hpp>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/parser.hpp"

namespace fuzz {

inline bool check_json(std::string_view input) {
  using berth::detail::json_text;
  using berth::detail::parse_json;
  const auto value = unless_refused([&] { return berth::detail::read_json(as_file(input)); });
  if (!value) return false;
  const std::string printed = json_text(*value);
  require(json_text(parse_json(printed, "printed")) == printed, "printed JSON reads back");
  return true;
}

template <class Array>
bool are_equal_arrays(const Array& a, const Array& b) {
  return a.type() == b.type() && a.shape() == b.shape() && std::ranges::equal(a.bytes(), b.bytes());
}

inline bool check_npy(std::string_view input) {
  const auto values = unless_refused([&] { return berth::io::read_npy(as_file(input)); });
  if (!values) return false;
  require(values->bytes().size() < input.size(), "an array is smaller than its file");
  const std::string copy = scratch().path("copy.npy");
  berth::io::write_npy(copy, *values);
  require(are_equal_arrays(berth::io::read_npy(copy), *values), "a written array reads back");
  return true;
}

/// The `count` lowest bytes, least first.
inline std::string little_endian(std::size_t number, int count) {
  std::string bytes;
  for (int at = 0; at < count; ++at) {
    bytes.push_back(static_cast<char>(number >> 8 * at));
  }
  return bytes;
}

/// A mutation seldom changes a header and its length together. So an input that begins with '{' is
/// a header up to its first '~', and gets its length here. Any other is the file as it is.
inline std::string with_header_length(std::string_view input, std::string_view start, int bytes) {
  if (!input.starts_with('{')) return std::string{input};
  const std::string header{berth::detail::take_until(input, '~')};
  return std::string{start} + little_endian(header.size(), bytes) + header + std::string{input};
}

inline std::string npy_file(std::string_view input) {
  return with_header_length(input, {"\x93NUMPY\x01\x00", 8}, 2);
}

inline bool check_safetensors(std::string_view input) {
  using berth::io::safetensors_file;
  const std::string path = as_file(with_header_length(input, "", 8));
  const auto file = unless_refused([&] { return safetensors_file{path}; });
  if (!file) return false;
  std::map<std::string, berth::io::shared_array> tensors;
  for (const berth::io::safetensors_entry& entry : file->entries()) {
    const auto values = unless_refused([&] { return file->read(entry.name); });
    require(values.has_value() == entry.type.has_value(), "each tensor of a known type is read");
    if (values) tensors.emplace(entry.name, *values);
  }
  berth::io::write_safetensors(scratch().path("copy"), tensors, file->metadata());
  const safetensors_file copy{scratch().path("copy")};
  require(copy.metadata() == file->metadata(), "written metadata reads back");
  for (const auto& [name, values] : tensors) {
    require(are_equal_arrays(copy.read(name), values), "a written tensor reads back");
  }
  return true;
}

inline bool check_image(std::string_view input) {
  const auto picture = unless_refused([&] { return berth::io::read_image(as_file(input)); });
  if (!picture) return false;
  require(picture->pixels().size() <= 8 * input.size(), "each sample takes a bit of the file");
  const bool needs_npy = input.starts_with('\x93') || picture->channels() % 2 == 0;
  const std::string path = scratch().path(needs_npy ? "copy.npy" : "copy.pnm");
  berth::io::write_image(path, *picture);
  const berth::io::image copy = berth::io::read_image(path);
  require(copy.rows() == picture->rows() && copy.columns() == picture->columns() &&
              std::ranges::equal(std::as_bytes(copy.pixels()), std::as_bytes(picture->pixels())),
          "a written image reads back");
  return true;
}

inline parser json_parser() {
  return {"json",
          check_json,
          {R"({"a": [1, -2.5e-3, true, false, null], "b": {"c": "\u00e9\ud83d\ude00\n"}})",
           "\xEF\xBB\xBF[\r\n\"\xC3\xA9\", 1E+300, -0, {}, []]", "0"},
          dictionary(R"(true false null \u \ud800 \udc00 \u0000 e-400 e308 [[[[ {"a": "":)")};
}

inline parser npy_parser() {
  const auto check = [](std::string_view input) {
    const std::string file = npy_file(input);
    check_image(file);
    return check_npy(file);
  };
  const std::string scalar = R"({"descr": "|b1", "fortran_order": False, "shape": ()})";
  return {"npy",
          check,
          {"{'descr': '<f2', 'fortran_order': False, 'shape': (2, 1, 3), }\n~abcdefghijkl",
           "{'descr': '>i2', 'fortran_order': True, 'shape': (2L, 3L)}~abcdefghijkl",
           npy_file("{'descr': '<f8', 'fortran_order': False, 'shape': (0,), }"),
           std::string{"\x93NUMPY\x03\x00", 8} + little_endian(scalar.size(), 4) + scalar + "x"},
          dictionary("'descr': 'shape': 'fortran_order': True False b1 i1 u2 i4 u8 f2 f4 f8 c8 V2 "
                     "|O [( 0, 1, u' float32 \x93NUMPY PK\x03\x04")};
}

inline parser safetensors_parser() {
  return {
      "safetensors",
      check_safetensors,
      {R"({"__metadata__":{"format":"pt"},"a":{"dtype":"F32","shape":[1,2],)"
       R"("data_offsets":[0,8]},"b":{"dtype":"BOOL","shape":[],"data_offsets":[8,9]}}~123456789)",
       R"({"a":{"dtype":"F4","shape":[2],"data_offsets":[0,1]},)"
       R"("b":{"dtype":"I16","shape":[0,3],"data_offsets":[1,1]}} ~1)",
       with_header_length("{}      ", "", 8)},
      dictionary(R"("dtype": "shape": "data_offsets": "__metadata__": null U64 F64 C64 BF16 )"
                 R"(F16 U8 F6_E3M2 F8_E4M3 BOOL [0,0] \u0000)")};
}

inline parser pnm_parser() {
  return {
      "pnm",
      check_image,
      {"P2\r\n# grey\r\n2 2\r\n9\r\n0 1\r\n8 9\r\n", "\xEF\xBB\xBFP3 1 1 65535 1 2 3",
       "P5 2 2 255\nabcdP5 1 1 255\na", "P6\n1 1 #\n65535\r\nabcdef", "P1 3 2 010 1 1 0",
       "P4 9 2\nabcd",
       "P7\nWIDTH 2\nHEIGHT 1\nDEPTH 2\nMAXVAL 255\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\nabcd"},
      dictionary(
          "P1 P2 P3 P4 P5 P6 P7 WIDTH HEIGHT DEPTH MAXVAL TUPLTYPE ENDHDR RGB BLACKANDWHITE #")};
}

inline std::vector<parser> file_parsers() {
  return {json_parser(), npy_parser(), safetensors_parser(), pnm_parser()};
}

}  // namespace fuzz
