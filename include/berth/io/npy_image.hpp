// Images in .npy files, where the channel is the last axis.
#pragma once

#include <berth/core/element.hpp>
#include <berth/io/image.hpp>
#include <berth/io/npy.hpp>
#include <berth/io/reader.hpp>
#include <berth/io/samples.hpp>
#include <berth/os/file.hpp>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>
#include <vector>

namespace berth::detail {

inline float sample_of_half(half value) {
  const std::uint32_t exponent = value.bits >> 10 & 0x1fu;
  const std::uint32_t fraction = value.bits & 0x3ffu;
  const std::uint32_t wide_exponent = exponent == 0x1f ? 0xff : exponent + (127 - 15);
  const float magnitude = exponent == 0 ? static_cast<float>(fraction) * 0x1p-24f
                                        : from_bits<float>(wide_exponent << 23 | fraction << 13);
  return value.bits >> 15 ? -magnitude : magnitude;
}

/// Integers are divided in double and then narrowed, as in NumPy. Up to 16 bits, that is also the
/// correctly rounded float quotient.
template <Scalar T>
float sample_of(T value) {
  if constexpr (integer<T>) {
    constexpr auto largest = static_cast<double>((std::numeric_limits<T>::max)());
    return static_cast<float>(static_cast<double>(value) / largest);
  } else if constexpr (std::is_same_v<T, half>) {
    return sample_of_half(value);
  } else if constexpr (std::is_same_v<T, bfloat16>) {
    return from_bits<float>(std::uint32_t{value.bits} << 16);
  } else {
    return static_cast<float>(value);
  }
}

inline void check_npy_image_shape(const file_reader& reader, std::span<const std::int64_t> shape) {
  const bool has_channels = shape.size() == 3;
  if (shape.size() != 2 && !(has_channels && shape[2] <= most_channels)) {
    const bool is_planar = has_channels && shape[0] <= most_channels;
    reader.refuse({"has shape ", shape_text(shape),
                   ", but an image has shape (H, W), or (H, W, C) with 1 to 4 channels. ",
                   is_planar ? "Put the channels last with numpy.moveaxis(a, 0, -1)"
                             : "Reshape it, or save one slice"});
  }
  check_image_size(reader, shape[0], shape[1], has_channels ? shape[2] : 1);
}

/// `reader` must be one that `starts_as_npy`.
inline io::image parse_npy_image(file_reader& reader) {
  const npy_header header = read_npy_header(reader);
  check_npy_image_shape(reader, header.shape);
  require_npy_elements(reader, header);

  const scalar_type type = header.type.scalar;
  const bool has_channels = header.shape.size() == 3;
  const int channels = has_channels ? static_cast<int>(header.shape[2]) : 1;
  const int maxval = is_integer(type) && size_of(type) > 1 ? largest_maxval : 255;
  io::image picture{header.shape[0], header.shape[1], channels, {maxval, has_channels}};

  const std::span<float> samples = picture.pixels();
  const auto cols = static_cast<std::size_t>(picture.columns());
  const std::size_t strides[] = {cols, 1, picture.channel(0).size()};
  element_walk walk{header, strides};
  visit_type(type, [&]<class T>(T) {
    for_each_npy_element(reader, header.type, samples.size(), [&](const std::byte* element) {
      samples[walk.next()] = sample_of(read_scalar<T>(element));
    });
  });
  return picture;
}

inline void write_npy_image(output_file& file, const io::image& picture) {
  std::vector<std::int64_t> shape{picture.rows(), picture.columns()};
  if (picture.channels() > 1 || picture.encoding().channel_axis)
    shape.push_back(picture.channels());
  file.write(npy_header_bytes(npy_descr(scalar_type::float32), shape));

  const std::span<const float> samples = picture.pixels();
  const std::size_t plane = picture.channel(0).size();
  std::vector<float> piece;
  for (std::size_t pixel = 0; pixel < plane; ++pixel) {
    for (std::size_t at = pixel; at < samples.size(); at += plane) {
      piece.push_back(samples[at]);
    }
    if ((pixel + 1) % piece_pixels == 0 || pixel + 1 == plane) {
      file.write(piece.data(), piece.size() * sizeof(float));
      piece.clear();
    }
  }
}

}  // namespace berth::detail
