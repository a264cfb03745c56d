// A picture to try denoise on, noise to spoil it, and a measure of the damage.
#pragma once

#include <berth/io.hpp>

#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <random>
#include <span>

namespace denoise {

/// A disc, a diamond and bars on a ramp: sharp edges to keep, and smooth parts to clean.
inline float shade_at(int row, int col) {
  if (std::hypot(row - 70, col - 76) < 48) return 0.85F;
  if (std::abs(row - 70) + std::abs(col - 184) < 48) return 0.1F;
  if (row >= 136 && row < 176 && col >= 24 && col < 232) return col / 8 % 2 == 0 ? 0.15F : 0.8F;
  return 0.35F + 0.001F * static_cast<float>(col);
}

inline berth::io::image test_picture() {
  constexpr int rows = 192;
  constexpr int cols = 256;
  berth::io::image picture{rows, cols};
  int index = 0;
  for (float& pixel : picture.pixels()) {
    pixel = shade_at(index / cols, index % cols);
    ++index;
  }
  return picture;
}

/// The same noise on every run.
inline berth::io::image with_noise(berth::io::image picture, float deviation) {
  std::mt19937 bits;
  std::normal_distribution<float> noise{0, deviation};
  for (float& pixel : picture.pixels()) {
    pixel += noise(bits);
  }
  return picture;
}

/// Peak signal-to-noise ratio in decibels. Higher is closer.
inline double psnr(std::span<const float> clean, std::span<const float> other) {
  double squares = 0;
  for (std::size_t i = 0; i < clean.size(); ++i) {
    const double error = clean[i] - other[i];
    squares += error * error;
  }
  return -10 * std::log10(squares / static_cast<double>(clean.size()));
}

}  // namespace denoise
