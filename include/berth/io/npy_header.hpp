// The header of a .npy file: a signature, a version, a length and a Python dictionary.
#pragma once

#include <berth/core/element.hpp>
#include <berth/core/text.hpp>
#include <berth/io/array.hpp>
#include <berth/io/npy_type.hpp>
#include <berth/io/reader.hpp>

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::detail {

inline constexpr std::string_view npy_signature = "\x93NUMPY";
inline constexpr std::size_t npy_most_axes = 64;  // NumPy's own limit
inline constexpr std::size_t npy_longest_header = 1024 * 1024;

struct npy_header {
  npy_type type;
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
};

/// Reads the part of Python's syntax that writers of .npy files use.
class npy_dictionary_parser {
public:
  /// `dictionary` is what `reader` has just taken.
  npy_dictionary_parser(const file_reader& reader, std::string_view dictionary)
      : reader_(reader), rest_(dictionary) {}

  npy_header parse() {
    std::optional<npy_type> type;
    std::optional<bool> fortran_order;
    std::optional<std::vector<std::int64_t>> shape;
    expect("{");
    while (!accept("}")) {
      if (accept_key("descr")) {
        type = parse_type();
      } else if (accept_key("fortran_order")) {
        fortran_order = parse_truth();
      } else if (accept_key("shape")) {
        shape = parse_shape();
      } else {
        refuse("'descr', 'fortran_order' or 'shape'");
      }
      if (!accept(",") && !rest_.starts_with('}')) refuse("',' or '}'");
    }
    skip_space();
    if (!rest_.empty()) refuse("nothing more");
    if (!type) refuse("a 'descr' key");
    if (!fortran_order) refuse("a 'fortran_order' key");
    if (!shape) refuse("a 'shape' key");
    return {*type, *fortran_order, std::move(*shape)};
  }

private:
  void skip_space() {
    while (!rest_.empty() && is_white_space(rest_.front())) {
      rest_.remove_prefix(1);
    }
  }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(text({"'", token, "'"}));
  }

  std::optional<std::string_view> accept_string() {
    if (accept("'") || accept("u'")) return take_until(rest_, '\'');
    if (accept("\"") || accept("u\"")) return take_until(rest_, '"');
    return std::nullopt;
  }

  bool accept_key(std::string_view key) {
    skip_space();
    const std::string_view before = rest_;
    if (accept_string() != key) {
      rest_ = before;
      return false;
    }
    expect(":");
    return true;
  }

  npy_type parse_type() {
    if (const auto descr = accept_string()) return parse_npy_type(reader_, *descr);
    if (rest_.find_first_of("[(") == 0) refuse_npy_type(reader_, "records", rest_);
    refuse("a type such as '<f4'");
  }

  bool parse_truth() {
    if (accept("True")) return true;
    if (accept("False")) return false;
    refuse("True or False");
  }

  std::int64_t parse_size() {
    skip_space();
    if (rest_.empty() || !is_digit(rest_.front())) refuse("a size of 0 or more");
    std::int64_t size = 0;
    const auto [end, problem] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
    if (problem != std::errc{}) refuse("a size below 2^63");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");  // Python 2
    return size;
  }

  std::vector<std::int64_t> parse_shape() {
    std::vector<std::int64_t> shape;
    expect("(");
    while (!accept(")")) {
      if (shape.size() == npy_most_axes) refuse(text({"at most ", npy_most_axes, " axes"}));
      shape.push_back(parse_size());
      // To Python, (6) is a number and only (6,) is a tuple.
      if (!accept(",") && (shape.size() == 1 || !rest_.starts_with(')'))) refuse("','");
    }
    return shape;
  }

  [[noreturn]] BERTH_DETAIL_COLD void refuse(std::string_view expected) const {
    const std::string found = rest_.empty() ? "the header's end" : excerpt(trimmed(rest_));
    reader_.refuse({"has a damaged .npy header: at byte ", reader_.position() - rest_.size(),
                    ", expected ", expected, " but found ", found,
                    ". Save it again with numpy.save"});
  }

  const file_reader& reader_;
  std::string_view rest_;
};

/// True for a file that is cut within the signature, too.
inline bool starts_as_npy(file_reader& reader) {
  const std::string_view start = reader.peek(npy_signature.size());
  return !start.empty() && npy_signature.starts_with(start);
}

inline std::string take_npy_header_part(file_reader& reader, std::size_t bytes) {
  reader.require(bytes, "its .npy header");
  std::string part(bytes, '\0');
  reader.read(part.data(), bytes);
  return part;
}

/// Leaves `reader`, which `starts_as_npy`, at the first element.
inline npy_header read_npy_header(file_reader& reader) {
  const std::string start = take_npy_header_part(reader, npy_signature.size() + 2);
  const int version = static_cast<unsigned char>(start[npy_signature.size()]);
  const int revision = static_cast<unsigned char>(start.back());
  if (version < 1 || version > 3 || revision != 0) {
    reader.refuse({"has .npy version ", version, ".", revision,
                   ", but only 1.0, 2.0 and 3.0 are known. Save it again with numpy.save"});
  }

  std::size_t length = 0;
  int shift = 0;
  for (const char byte : take_npy_header_part(reader, version == 1 ? 2 : 4)) {
    length |= std::size_t{static_cast<unsigned char>(byte)} << shift;
    shift += 8;
  }
  if (length > npy_longest_header) {
    reader.refuse({"claims a .npy header of ", length, " bytes, but the limit is ",
                   npy_longest_header, ". Save it again with numpy.save"});
  }
  const std::string dictionary = take_npy_header_part(reader, length);
  return npy_dictionary_parser{reader, dictionary}.parse();
}

/// Byte for byte what numpy.save puts before the elements.
inline std::string npy_header_bytes(std::string_view descr, std::span<const std::int64_t> shape) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t prefix_bytes = npy_signature.size() + 4;
  constexpr std::size_t digits_to_grow_into = 21;

  std::string dictionary = text(
      {"{'descr': '", descr, "', 'fortran_order': False, 'shape': ", shape_text(shape), ", }"});
  if (!shape.empty()) dictionary.append(digits_to_grow_into - text({shape[0]}).size(), ' ');
  dictionary.append(alignment - (prefix_bytes + dictionary.size() + 1) % alignment, ' ');
  dictionary.push_back('\n');

  const char version_and_length[] = {1, 0, static_cast<char>(dictionary.size() % 256),
                                     static_cast<char>(dictionary.size() / 256)};
  return text({npy_signature, std::string_view{version_and_length, 4}, dictionary});
}

}  // namespace berth::detail
