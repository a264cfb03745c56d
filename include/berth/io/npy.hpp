// Reading and writing NumPy's .npy files.
#pragma once

#include <berth/core/element.hpp>
#include <berth/core/error.hpp>
#include <berth/core/extent.hpp>
#include <berth/io/array.hpp>
#include <berth/io/foreign.hpp>
#include <berth/io/npy_header.hpp>
#include <berth/io/reader.hpp>
#include <berth/os/file.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace berth::detail {

/// Gives the place in memory of each element in turn, in the order that a file holds them.
class element_walk {
public:
  element_walk(const npy_header& header, std::span<const std::size_t> strides) {
    const std::size_t rank = header.shape.size();
    for (std::size_t i = 0; i < rank; ++i) {
      const std::size_t a = header.fortran_order ? i : rank - 1 - i;
      axes_.push_back({static_cast<std::size_t>(header.shape[a]), strides[a], 0});
    }
  }

  std::size_t next() {
    const std::size_t current = offset_;
    for (counter& each : axes_) {
      offset_ += each.stride;
      if (++each.index < each.size) break;
      offset_ -= each.stride * each.size;
      each.index = 0;
    }
    return current;
  }

private:
  struct counter {
    std::size_t size;
    std::size_t stride;
    std::size_t index;
  };

  std::vector<counter> axes_;  // fastest first
  std::size_t offset_ = 0;
};

/// Throws unless the file can hold all that its header describes.
inline void require_npy_elements(file_reader& reader, const npy_header& header) {
  const std::string what =
      text({"an array of ", name_of(header.type.scalar), " of shape ", shape_text(header.shape)});
  const std::optional<std::uint64_t> bytes = byte_count(header.type.scalar, header.shape);
  if (!bytes) {
    reader.refuse({"is too large: it claims ", what,
                   ", which has more than 2^63 - 1 bytes. Save it again with numpy.save"});
  }
  reader.require(*bytes, what);
}

/// Fills `bytes` with the next elements, as values that are valid on this machine.
inline void read_npy_elements(file_reader& reader, npy_type type, std::span<std::byte> bytes) {
  reader.read(bytes.data(), bytes.size());
  if (type.scalar == scalar_type::boolean) normalize_booleans(bytes);
  if (!type.is_swapped) return;
  const std::size_t width = size_of(type.scalar);
  for (std::size_t first = 0; first < bytes.size(); first += width) {
    for (std::size_t i = 0; i < width / 2; ++i) {
      std::swap(bytes[first + i], bytes[first + width - 1 - i]);
    }
  }
}

/// Calls `use(address)` for each of the next `count` elements, holding one piece at a time.
template <class Use>
void for_each_npy_element(file_reader& reader, npy_type type, std::size_t count, Use use) {
  const std::size_t width = size_of(type.scalar);
  std::vector<std::byte> piece;
  for (std::size_t left = count * width; left != 0; left -= piece.size()) {
    piece.resize(at_most(left, piece_bytes));
    read_npy_elements(reader, type, piece);
    for (std::size_t first = 0; first < piece.size(); first += width) {
      use(&piece[first]);
    }
  }
}

inline io::array parse_npy(file_reader& reader) {
  if (!starts_as_npy(reader)) refuse_foreign(reader, "a .npy file");
  const npy_header header = read_npy_header(reader);
  require_npy_elements(reader, header);
  io::array result{header.type.scalar, header.shape};
  if (!header.fortran_order) {
    read_npy_elements(reader, header.type, result.bytes());
    return result;
  }

  const std::size_t width = size_of(result.type());
  std::vector<std::size_t> byte_strides(header.shape.size(), width);
  for (std::size_t a = byte_strides.size(); a > 1; --a) {
    byte_strides[a - 2] = byte_strides[a - 1] * static_cast<std::size_t>(header.shape[a - 1]);
  }
  element_walk walk{header, byte_strides};
  const auto place = [&](const std::byte* element) {
    std::memcpy(&result.bytes()[walk.next()], element, width);
  };
  for_each_npy_element(reader, header.type, static_cast<std::size_t>(result.size()), place);
  return result;
}

inline void write_npy_bytes(const std::string& path, scalar_type type,
                            std::span<const std::byte> bytes, std::span<const std::int64_t> shape) {
  const auto refuse = [&](text_pieces reason) {
    fail(errc::invalid_argument, {"cannot write '", path, "': ", text(reason)});
  };
  const std::string descr = npy_descr(type);
  if (descr.empty()) refuse({".npy has no type for ", name_of(type), ". Convert it to float"});
  if (shape.size() > npy_most_axes) {
    refuse({"NumPy takes at most ", npy_most_axes, " axes, not ", shape.size(), ". Merge some"});
  }
  if (byte_count(type, shape) != bytes.size()) {
    refuse({bytes.size() / size_of(type), " elements do not have shape ", shape_text(shape),
            ". Give sizes whose product is their number"});
  }
  output_file file{path};
  file.write(npy_header_bytes(descr, shape));
  file.write(bytes.data(), bytes.size());
  file.commit();
}

template <class Range>
using span_element_t = typename decltype(std::span{std::declval<const Range&>()})::value_type;

template <class Range>
concept contiguous_scalars = Scalar<span_element_t<Range>>;

}  // namespace berth::detail

namespace berth::io {

/// The array that numpy.load gives, in row-major order and this machine's byte order.
inline array read_npy(const std::string& path) {
  return detail::read_file(path, detail::parse_npy);
}

/// Writes the bytes that numpy.save would. The file appears whole or not at all.
inline void write_npy(const std::string& path, const array& values) {
  detail::write_npy_bytes(path, values.type(), values.bytes(), values.shape());
}

/// Writes a span, vector or other contiguous range of row-major elements, with no copy.
template <detail::contiguous_scalars Range>
void write_npy(const std::string& path, const Range& values,
               const std::vector<std::int64_t>& shape) {
  constexpr scalar_type type = scalar_type_of<detail::span_element_t<Range>>;
  detail::write_npy_bytes(path, type, std::as_bytes(std::span{values}), shape);
}

template <detail::contiguous_scalars Range, int Rank>
void write_npy(const std::string& path, const Range& values, const extent<Rank>& shape) {
  const auto sizes = shape.sizes();
  write_npy(path, values, std::vector<std::int64_t>(sizes.begin(), sizes.end()));
}

}  // namespace berth::io
