// What the image formats share: size checks, and samples as big-endian integers.
#pragma once

#include <berth/io/image.hpp>
#include <berth/io/reader.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace berth::detail {

inline constexpr std::size_t piece_pixels = piece_bytes / most_channels;

inline void check_image_size(const file_reader& reader, std::int64_t rows, std::int64_t cols,
                             std::int64_t channels) {
  if (const char* const rule = broken_image_rule(rows, cols, channels)) {
    reader.refuse({"claims ", image_size_text(rows, cols, channels), ", but ", rule});
  }
}

constexpr std::size_t sample_bytes(int maxval) {
  return maxval > 255 ? 2 : 1;
}

/// The nearest of the levels from 0 to `maxval`. NaN gives 0.
inline unsigned quantize(float sample, int maxval) {
  const double clamped = sample > 0 ? (sample < 1 ? sample : 1.f) : 0.f;
  // The product is exact in double, so nothing is rounded twice.
  return static_cast<unsigned>(clamped * maxval + 0.5);
}

/// Sets `bytes` to `count` pixels from number `first`, as PNM and PNG store them. `channels` is the
/// picture's own number, or else any number of copies of its only one.
inline void encode_pixels(const io::image& picture, std::size_t first, std::size_t count,
                          int channels, int maxval, std::string& bytes) {
  const std::size_t width = sample_bytes(maxval);
  const std::size_t stride = width * static_cast<std::size_t>(channels);
  bytes.resize(count * stride);
  char* const out = bytes.data();
  for (int c = 0; c < channels; ++c) {
    std::size_t at = width * static_cast<std::size_t>(c);
    for (const float sample : picture.channel(c % picture.channels()).subspan(first, count)) {
      const unsigned level = quantize(sample, maxval);
      out[at] = static_cast<char>(level >> 8);
      out[at + width - 1] = static_cast<char>(level);
      at += stride;
    }
  }
}

}  // namespace berth::detail
