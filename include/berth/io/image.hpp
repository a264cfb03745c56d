// A picture on the host, as planes of floats.
#pragma once

#include <berth/core/error.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace berth::detail {

inline constexpr int most_channels = 4;
inline constexpr int largest_maxval = 65535;
inline constexpr std::int64_t longest_side = 0x7fffffff;  // PNG's limit
inline constexpr std::int64_t most_samples = std::int64_t{1} << 32;

inline std::string image_size_text(std::int64_t rows, std::int64_t columns, std::int64_t channels) {
  const auto counted = [](std::int64_t count, const char* thing) {
    return text({count, " ", thing, count == 1 ? "" : "s"});
  };
  return text({counted(rows, "row"), ", ", counted(columns, "column"), " and ",
               counted(channels, "channel")});
}

/// The rule that an image of this size would break, or null.
inline const char* broken_image_rule(std::int64_t rows, std::int64_t columns,
                                     std::int64_t channels) {
  if (channels < 1 || channels > most_channels) return "an image has 1 to 4 channels";
  if (rows < 1 || columns < 1) return "an image has at least one pixel";
  if (rows > longest_side || columns > longest_side || rows * columns > most_samples / channels) {
    return "that is too large: the limits are 2^31 - 1 a side and 2^32 samples. Split it into "
           "tiles";
  }
  return nullptr;
}

}  // namespace berth::detail

namespace berth::io {

/// How an image is written. `read_image` sets it so that the output is like the source.
struct image_encoding {
  int maxval = 255;  ///< White in PNM, from 1 to 65535. Above 255, PNM and PNG get 16 bits.
  bool channel_axis = false;  ///< In .npy, one channel has shape (H, W, 1) rather than (H, W).

  friend bool operator==(const image_encoding&, const image_encoding&) = default;
};

/// Owns float samples in the order channel, row, column. Black is 0 and white is 1. One to four
/// channels are grey, grey and alpha, RGB, and RGBA.
class image {
public:
  /// No pixels. It can be assigned to, but not written.
  image() = default;

  /// Black.
  image(std::int64_t rows, std::int64_t columns, int channels = 1, image_encoding encoding = {})
      : rows_(rows), columns_(columns), channels_(channels) {
    if (const char* const rule = detail::broken_image_rule(rows, columns, channels)) {
      detail::fail(errc::invalid_argument,
                   {"cannot make an image of ", detail::image_size_text(rows, columns, channels),
                    ": ", rule});
    }
    set_encoding(encoding);
    pixels_.resize(static_cast<std::size_t>(rows * columns * channels));
  }

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  [[nodiscard]] int channels() const { return channels_; }

  /// Every channel, one after the other.
  [[nodiscard]] std::span<float> pixels() { return pixels_; }
  [[nodiscard]] std::span<const float> pixels() const { return pixels_; }

  /// One row-major plane. Throws if there is no such channel.
  [[nodiscard]] std::span<float> channel(int index) {
    return pixels().subspan(plane_start(index), plane_size());
  }

  [[nodiscard]] std::span<const float> channel(int index) const {
    return pixels().subspan(plane_start(index), plane_size());
  }

  [[nodiscard]] image_encoding encoding() const { return encoding_; }

  void set_encoding(image_encoding encoding) {
    if (encoding.maxval < 1 || encoding.maxval > detail::largest_maxval) {
      detail::fail(errc::invalid_argument, {"an image cannot have maxval ", encoding.maxval,
                                            ": choose one from 1 to ", detail::largest_maxval});
    }
    encoding_ = encoding;
  }

private:
  [[nodiscard]] std::size_t plane_size() const {
    return pixels_.empty() ? 0 : static_cast<std::size_t>(rows_ * columns_);
  }

  [[nodiscard]] std::size_t plane_start(int index) const {
    if (index < 0 || index >= channels_) {
      detail::fail(errc::invalid_argument,
                   {"an image of ", detail::image_size_text(rows_, columns_, channels_),
                    " has no channel ", index, ". They count from 0"});
    }
    return static_cast<std::size_t>(index) * plane_size();
  }

  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  int channels_ = 0;
  image_encoding encoding_;
  std::vector<float> pixels_;
};

}  // namespace berth::io
