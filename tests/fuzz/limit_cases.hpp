// Input past a limit, and headers that claim more than there is, with little memory to spare.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>

#include "fuzz/file_parsers.hpp"
#include "fuzz/readers.hpp"
#include "fuzz/sections.hpp"
#include "fuzz/text_parsers.hpp"
#include "support/errors.hpp"

namespace fuzz {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool can_cap_memory = false;
#elif defined(__has_feature)
inline constexpr bool can_cap_memory =
    !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer);
#else
inline constexpr bool can_cap_memory = true;
#endif

/// While it lives, the process can get 48 MiB more than it has. A sanitizer could not bear that.
class memory_cap {
public:
  memory_cap() {
    REQUIRE(::getrlimit(RLIMIT_AS, &before_) == 0);
    ::rlim_t pages = 0;
    REQUIRE(std::ifstream{"/proc/self/statm"} >> pages);
    const ::rlimit capped{pages * static_cast<::rlim_t>(::getpagesize()) + (48 << 20),
                          before_.rlim_max};
    if (can_cap_memory) REQUIRE(::setrlimit(RLIMIT_AS, &capped) == 0);
  }

  memory_cap(const memory_cap&) = delete;
  ~memory_cap() { ::setrlimit(RLIMIT_AS, &before_); }

private:
  ::rlimit before_{};
};

inline std::string repeated(std::string_view part, std::size_t times) {
  std::string all{part};
  while (all.size() < part.size() * times) {
    all += all;
  }
  return all.substr(0, part.size() * times);
}

/// A file that goes on with zeros, which take no room on the disk.
inline std::string padded_file(std::string_view start, std::int64_t size) {
  std::string path = as_file(start);
  REQUIRE(::truncate(path.c_str(), size) == 0);
  return path;
}

inline void check_capped(readers::reader read, const std::string& path, std::string_view phrase,
                         berth::errc code = berth::errc::bad_file) {
  const memory_cap cap;
  test::check_error(code, {path, phrase}, [&] { read(path); });
}

/// The start of an artifact file with one section of this size.
inline std::string table_claiming(std::size_t bytes, std::size_t sections = 1) {
  return with_table_checksum(std::string{berth::detail::section_format::signature} +
                             little_endian(1, 4) + little_endian(sections, 4) +
                             little_endian(2, 8) + little_endian(bytes, 8) + std::string(16, '\0'));
}

inline const std::string large_npy =
    npy_file("{'descr': '<f4', 'fortran_order': True, 'shape': (16384, 16384)}");

TEST_CASE("what a header claims is held against the file before it is allocated") {
  const std::string tensor =
      R"({"a":{"dtype":"U8","shape":[999999999],"data_offsets":[0,999999999]}})";
  check_capped(readers::npy, as_file(large_npy), "cut short");
  check_capped(readers::image, as_file(large_npy), "cut short");
  check_capped(readers::safetensors, as_file(with_header_length(tensor, "", 8)), "cut short");
  check_capped(readers::safetensors, as_file(little_endian(99'000'000, 8) + "{}"), "cut short");
  for (const char* const header : {"P1 30000 30000 0", "P2 30000 30000 9 0", "P3 30000 30000 9 0",
                                   "P4 30000 30000 a", "P5 30000 30000 999 a", "P6 30000 30000 9 a",
                                   "P7\nWIDTH 30000\nHEIGHT 30000\nDEPTH 4\nMAXVAL 9\nENDHDR\na"}) {
    check_capped(readers::image, as_file(header), "cut short");
  }
  for (const readers::reader read : {readers::kernels, readers::program}) {
    check_capped(read, as_file(table_claiming(1 << 30)), "cut short");
  }
  // Version 1, calling convention 1, and 2^28 globals.
  const std::string globals = marked({{2, 1, "\1\1\x80\x80\x80\x80\1"}});
  check_capped(readers::program, as_section_file(globals), "longer than the section");
}

TEST_CASE("a file past a limit of size is refused without being read") {
  constexpr std::int64_t size = std::int64_t{5} << 30;
  check_capped(readers::text, padded_file("a", size), "limit of 16 MiB");
  check_capped(readers::flags, padded_file("--help", size), "limit of 16 MiB");
  check_capped(readers::json, padded_file("[", size), "limit of 64 MiB");
  check_capped(readers::costs, padded_file("berth costs 1\n", size), "64 MiB");
  check_capped(readers::image, padded_file("P5 65536 65537 9\n", size), "2^32 samples");
  check_capped(readers::npy, padded_file(std::string{"\x93NUMPY\2\0\1\0\x10", 11}, size),
               "limit is 1048576");
  check_capped(readers::safetensors, padded_file(little_endian(100'000'001, 8) + "{", size),
               "limit is 100000000");
  check_capped(readers::kernels, padded_file(table_claiming((1 << 30) + 1), size), "1 GiB");
  check_capped(readers::kernels, padded_file(table_claiming(0, 65'537), size), "limit is 65536");
}

TEST_CASE("JSON past a limit of values or nesting is refused before its tree is built") {
  const std::string deep = "{\"a\":" + repeated("[", 1'000'000);
  check_capped(readers::json, as_file(deep), "more than 64 deep");
  check_capped(readers::safetensors, as_file(with_header_length(deep, "", 8)), "more than 64 deep");
  // Its tree would take over 50 MiB while it grows.
  const std::string wide = "[" + repeated("0,", 400'000);
  check_capped(readers::json, as_file(wide), "the file ends");
  check_capped(readers::report, as_file(wide), "more than 250000 values");
}

TEST_CASE("a sound file that is too large for the memory is named") {
  if (!can_cap_memory) return;
  constexpr berth::errc code = berth::errc::out_of_memory;
  const auto size = static_cast<std::int64_t>(large_npy.size()) + (1 << 30);
  check_capped(readers::npy, padded_file(large_npy, size), "too large", code);
  check_capped(readers::image, padded_file("P4 8192 8192\n", 13 + (8 << 20)), "too large", code);
  check_capped(readers::json, padded_file("[1,", 64 << 20), "too large", code);
  check_capped(readers::kernels, padded_file(table_claiming(1 << 30), size), "too large", code);
}

TEST_CASE("a URI or a target is within its limit as it is printed, too") {
  const auto uri = [](std::size_t length) { return "cpu?a=" + std::string(length - 6, 'x'); };
  CHECK(check_uri(uri(4092)));
  CHECK_FALSE(check_uri(uri(4093)));
  CHECK_FALSE(check_uri(uri(1 << 20)));
  const auto target = [](std::size_t length) {
    return "c -keep=" + std::string(length - 9, 'x') + ",";
  };
  CHECK(check_target(target(16382)));
  CHECK_FALSE(check_target(target(16383)));
  CHECK_FALSE(check_target(target(1 << 20)));
}

TEST_CASE("a module's names are not copied for each of its steps") {
  using namespace berth::detail::compiled;
  program code;
  function& only = code.functions.emplace_back();
  only.name = std::string(1 << 20, 'f');
  only.steps.emplace_back();
  try {
    check(code);
    FAIL("a launch with no kernel was taken");
  } catch (const berth::error& refusal) {
    CHECK(std::string_view{refusal.what()}.size() < 300);
  }
}

TEST_CASE("IR may not print a long format again and again") {
  const std::string head = "rank 1\nformat 1048576 " + std::string(1 << 20, 'a') + "\n";
  test::check_error(berth::errc::invalid_kernel, {"16 MiB"}, [&] {
    berth::detail::canonical_parser{head + repeated("print bool 0 -1 0\n", 17)}.parse();
  });
}

}  // namespace fuzz
