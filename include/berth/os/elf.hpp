// Finding that a file of machine code was cut short, which would crash the loader that maps it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace berth::detail {

// The 64-bit form. <elf.h> is not on every system, and CUDA's code is in this form on all of them.

struct elf_header {
  char identity[16];
  std::uint16_t type, machine;
  std::uint32_t version;
  std::uint64_t entry, segments_offset, sections_offset;
  std::uint32_t flags;
  std::uint16_t bytes, segment_bytes, segments, section_bytes, sections, names_section;
};

struct elf_segment {
  std::uint32_t type, flags;
  std::uint64_t offset, address, physical_address, bytes, bytes_in_memory, alignment;
};

inline constexpr std::uint64_t elf_section_bytes = 64;

/// Whether an ELF file of `size` bytes ends before its tables or segments do. Every other fault is
/// left to the loader, which explains it. `read(destination, bytes, offset)` stays within the file.
template <class Read>
bool is_cut_elf(std::uint64_t size, const Read& read) {
  const auto fits = [size](std::uint64_t offset, std::uint64_t bytes) {
    return offset <= size && bytes <= size - offset;
  };
  elf_header header{};
  elf_segment segment{};
  read(&header, fits(0, sizeof header) ? sizeof header : static_cast<std::size_t>(size), 0);
  if (std::memcmp(header.identity, "\177ELF", 4) != 0) return false;
  if (!fits(0, sizeof header)) return true;
  if (header.bytes != sizeof header) return false;
  if (!fits(header.segments_offset, header.segments * sizeof segment)) return true;
  for (std::uint64_t at = 0; at < header.segments; ++at) {
    read(&segment, sizeof segment, header.segments_offset + at * sizeof segment);
    if (!fits(segment.offset, segment.bytes)) return true;
  }
  return !fits(header.sections_offset, header.sections * elf_section_bytes);
}

inline bool is_cut_elf(std::string_view file) {
  return is_cut_elf(file.size(), [file](void* destination, std::size_t bytes, std::uint64_t at) {
    file.copy(static_cast<char*>(destination), bytes, static_cast<std::size_t>(at));
  });
}

}  // namespace berth::detail
