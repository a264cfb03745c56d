// A hash of bytes that stays the same in every version, since files hold it.
#pragma once

#include <cstdint>
#include <string_view>

namespace berth::detail {

/// 64-bit FNV-1a. It finds damage, and is no defence against forgery.
constexpr std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return hash;
}

}  // namespace berth::detail
