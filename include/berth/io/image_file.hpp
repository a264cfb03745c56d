// Reading an image by its contents, and writing one by its extension.
#pragma once

#include <berth/core/error.hpp>
#include <berth/core/text.hpp>
#include <berth/io/foreign.hpp>
#include <berth/io/image.hpp>
#include <berth/io/npy_image.hpp>
#include <berth/io/png.hpp>
#include <berth/io/pnm.hpp>
#include <berth/io/reader.hpp>
#include <berth/os/file.hpp>

#include <string>

namespace berth::detail {

inline io::image parse_image(file_reader& reader) {
  if (starts_as_pnm(reader)) return pnm_parser{reader}.parse();
  if (starts_as_npy(reader)) return parse_npy_image(reader);
  refuse_foreign(reader, "a PBM, PGM, PPM, PAM or .npy image");
}

enum class image_format { png, pgm, ppm, npy };

/// Throws if the extension is unknown, or if its format cannot hold these channels.
inline image_format choose_image_format(const std::string& path, int channels) {
  const auto refuse = [&](text_pieces reason) {
    fail(errc::invalid_argument, {"cannot write '", path, "': ", text(reason)});
  };
  if (channels == 0) refuse({"the image is empty. Read or make one first"});
  if (channels < 0 || channels > most_channels) {
    refuse({"an image has 1 to ", most_channels, " channels, not ", channels});
  }
  const std::string name = lowered(path);
  if (name.ends_with(".png")) return image_format::png;
  if (name.ends_with(".npy")) return image_format::npy;
  if (!name.ends_with(".pgm") && !name.ends_with(".ppm") && !name.ends_with(".pnm")) {
    refuse({"its extension names no known format. End it in .png, .pgm, .ppm, .pnm or .npy"});
  }
  if (channels == 2 || channels == 4) {
    refuse({"the image has ", channels, " channels, but PNM has no alpha. Use .png or .npy"});
  }
  if (channels == 3 && name.ends_with(".pgm")) {
    refuse({"the image has 3 channels of colour, but .pgm is grey. Use .ppm, .png or .npy"});
  }
  return channels == 3 || name.ends_with(".ppm") ? image_format::ppm : image_format::pgm;
}

inline int stored_channels(const io::image& picture) {
  return picture.pixels().empty() ? 0 : picture.channels();
}

}  // namespace berth::detail

namespace berth::io {

/// Reads PBM, PGM, PPM, PAM, or .npy of shape (H, W) or (H, W, C), whatever the file is called.
/// Integers are divided by the maxval or by their type's largest value. Floats are taken as they
/// are.
inline image read_image(const std::string& path) {
  return detail::read_file(path, detail::parse_image);
}

/// Writes .png, .pgm, .ppm, .pnm or float32 .npy. The file appears whole or not at all. Integer
/// formats clamp to 0..1 and round to nearest, and NaN gives 0.
inline void write_image(const std::string& path, const image& picture) {
  using detail::image_format;
  const image_format format = detail::choose_image_format(path, detail::stored_channels(picture));
  detail::output_file file{path};
  switch (format) {
    case image_format::png: detail::write_png(file, picture); break;
    case image_format::pgm: detail::write_pnm(file, picture, 1); break;
    case image_format::ppm: detail::write_pnm(file, picture, 3); break;
    case image_format::npy: detail::write_npy_image(file, picture); break;
  }
  file.commit();
}

/// Throws what `write_image` would, short of a full disk, and leaves no file. Call it before a long
/// run.
inline void check_image_output(const std::string& path, int channels) {
  detail::choose_image_format(path, channels);
  detail::check_writable(path);
}

inline void check_image_output(const std::string& path, const image& picture) {
  check_image_output(path, detail::stored_channels(picture));
}

}  // namespace berth::io
