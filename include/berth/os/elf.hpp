// Finding that a file of machine code was cut short, which would crash the loader that maps it.
#pragma once

#include <elf.h>
#include <link.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace berth::detail {

/// Whether an ELF file of `size` bytes ends before its tables or segments do. Every other fault is
/// left to the loader, which explains it. `read(destination, bytes, offset)` stays within the file.
template <class Read>
bool is_cut_elf(std::uint64_t size, const Read& read) {
  const auto fits = [size](std::uint64_t offset, std::uint64_t bytes) {
    return offset <= size && bytes <= size - offset;
  };
  ElfW(Ehdr) header{};
  ElfW(Phdr) segment{};
  read(&header, fits(0, sizeof header) ? sizeof header : static_cast<std::size_t>(size), 0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return false;
  if (!fits(0, sizeof header)) return true;
  if (header.e_ehsize != sizeof header) return false;
  if (!fits(header.e_phoff, header.e_phnum * sizeof segment)) return true;
  for (std::uint64_t at = 0; at < header.e_phnum; ++at) {
    read(&segment, sizeof segment, header.e_phoff + at * sizeof segment);
    if (!fits(segment.p_offset, segment.p_filesz)) return true;
  }
  return !fits(header.e_shoff, header.e_shnum * sizeof(ElfW(Shdr)));
}

inline bool is_cut_elf(std::string_view file) {
  return is_cut_elf(file.size(), [file](void* destination, std::size_t bytes, std::uint64_t at) {
    file.copy(static_cast<char*>(destination), bytes, static_cast<std::size_t>(at));
  });
}

}  // namespace berth::detail
