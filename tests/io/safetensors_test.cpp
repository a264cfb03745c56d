// safetensors files, as the safetensors package writes and reads them.
#include <berth/io/safetensors.hpp>

#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "io/samples.hpp"

namespace {

namespace io = berth::io;
using berth::errc;
using berth::scalar_type;
using test::check_error;
using test::to_vector;
using sizes = std::vector<std::int64_t>;

std::string file_of(const std::string& header, const std::string& data = "") {
  const int length = static_cast<int>(header.size());
  return test::bytes({length % 256, length / 256, 0, 0, 0, 0, 0, 0}) + header + data;
}

std::string entry(const std::string& name, const std::string& dtype, const std::string& shape,
                  const std::string& offsets) {
  return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":[)" + shape +
         R"(],"data_offsets":[)" + offsets + "]}";
}

std::string from_hex(const std::string& digits) {
  std::string bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    bytes += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
  }
  return bytes;
}

/// What safetensors.numpy.save 0.8.0 gave.
std::string package_file() {
  return file_of(R"({"__metadata__":{"format":"pt"},)"
                 R"("u64":{"dtype":"U64","shape":[1],"data_offsets":[0,8]},)"
                 R"("i64":{"dtype":"I64","shape":[1],"data_offsets":[8,16]},)"
                 R"("f64":{"dtype":"F64","shape":[1],"data_offsets":[16,24]},)"
                 R"("none":{"dtype":"F32","shape":[0,3],"data_offsets":[24,24]},)"
                 R"("w":{"dtype":"F32","shape":[2,2],"data_offsets":[24,40]},)"
                 R"("é\"":{"dtype":"F32","shape":[],"data_offsets":[40,44]},)"
                 R"("u32":{"dtype":"U32","shape":[1],"data_offsets":[44,48]},)"
                 R"("i32":{"dtype":"I32","shape":[1],"data_offsets":[48,52]},)"
                 R"("f16":{"dtype":"F16","shape":[1],"data_offsets":[52,54]},)"
                 R"("u16":{"dtype":"U16","shape":[1],"data_offsets":[54,56]},)"
                 R"("i16":{"dtype":"I16","shape":[1],"data_offsets":[56,58]},)"
                 R"("i8":{"dtype":"I8","shape":[1],"data_offsets":[58,59]},)"
                 R"("u8":{"dtype":"U8","shape":[1],"data_offsets":[59,60]},)"
                 R"("b":{"dtype":"BOOL","shape":[2],"data_offsets":[60,62]}}       )",
                 from_hex("0400000000000000fcffffffffffffff00000000000000c00000803f000000400000"
                          "4040000080400000003f03000000fdffffff003c0200feffffff0100"));
}

std::map<std::string, io::shared_array> read_all(const std::string& path) {
  const io::safetensors_file file{path};
  std::map<std::string, io::shared_array> tensors;
  for (const io::safetensors_entry& each : file.entries()) {
    if (each.type) tensors[each.name] = file.read(each.name);
  }
  return tensors;
}

bool is_mapped(const std::string& path) {
  return test::contents_of("/proc/self/maps").find(path) != std::string::npos;
}

}  // namespace

TEST_CASE("the package's file is read, and written again byte for byte") {
  const test::scratch_folder folder;
  const std::string path = folder.put("in", package_file());
  const auto tensors = read_all(path);
  CHECK(tensors.size() == 14);
  CHECK(tensors.at("w").shape() == sizes{2, 2});
  CHECK(to_vector(tensors.at("w").values<float>()) == std::vector<float>{1, 2, 3, 4});
  CHECK(to_vector(tensors.at("é\"").values<float>()) == std::vector{0.5F});
  CHECK(tensors.at("none").shape() == sizes{0, 3});
  CHECK(tensors.at("none").values<float>().empty());
  CHECK(tensors.at("u64").values<std::uint64_t>()[0] == 4);
  CHECK(tensors.at("i64").values<std::int64_t>()[0] == -4);
  CHECK(tensors.at("f64").values<double>()[0] == -2);
  CHECK(tensors.at("u32").values<std::uint32_t>()[0] == 3);
  CHECK(tensors.at("i32").values<std::int32_t>()[0] == -3);
  CHECK(tensors.at("f16").values<berth::half>()[0].bits == 0x3C00);
  CHECK(tensors.at("u16").values<std::uint16_t>()[0] == 2);
  CHECK(tensors.at("i16").values<std::int16_t>()[0] == -2);
  CHECK(tensors.at("i8").values<std::int8_t>()[0] == -1);
  CHECK(tensors.at("u8").values<std::uint8_t>()[0] == 255);
  CHECK(to_vector(tensors.at("b").values<bool>()) == std::vector{true, false});
  check_error(errc::invalid_argument, {"holds float, not double"},
              [&] { (void)tensors.at("w").values<double>(); });

  const io::safetensors_file file{path};
  CHECK(file.metadata() == io::safetensors_metadata{{"format", "pt"}});
  CHECK(file.find("v") == nullptr);
  check_error(errc::bad_file, {path, "no tensor \"v\"", "14, such as \"b\""},
              [&] { (void)file.read("v"); });
  io::write_safetensors(folder.path("out"), tensors, {{"format", "pt"}});
  CHECK(test::contents_of(folder.path("out")) == package_file());
}

TEST_CASE("an aligned tensor is mapped while it lives, and any other is copied") {
  const test::scratch_folder folder;
  std::string header = "{" + entry("w", "F32", "2", "0,8") + "}";
  for (int padding = 0; padding < 4; ++padding, header += ' ') {
    const std::string path = folder.put("in", file_of(header, from_hex("0000803f00000040")));
    io::shared_array values = io::safetensors_file{path}.read("w");
    CHECK(to_vector(values.values<float>()) == std::vector<float>{1, 2});
    CHECK(is_mapped(path) == (header.size() % 4 == 0));
    values = {};
    CHECK_FALSE(is_mapped(path));
  }
}

TEST_CASE("what the package accepts is accepted") {
  const test::scratch_folder folder;
  const auto read = [&](const std::string& header, const std::string& data) {
    return read_all(folder.put("in", file_of(header, data)));
  };
  CHECK(read("{}", "").empty());
  CHECK(read(" \n{\"__metadata__\":null}\t", "").empty());
  CHECK(
      read(R"({"\ud83d\ude00":{"more":[1],"data_offsets":[0,2],"shape":[],"dtype":"BF16"}})", "ab")
          .at("😀")
          .type() == scalar_type::bfloat16);
  const auto unordered =
      read("{" + entry("a", "BOOL", "1", "1,2") + "," + entry("e", "F32", "0", "1,1") + "," +
               entry("f", "U8", "0", "1,1") + "," + entry("z", "U8", "1", "0,1") + "}",
           "xy");
  CHECK(unordered.at("a").bytes()[0] == std::byte{1});
  CHECK(unordered.at("z").bytes()[0] == std::byte{'x'});

  CHECK(read("{" + entry("a", "F4", "2", "0,1") + "," + entry("b", "F3", "9", "1,2") + "," +
                 entry("c", "U8", "1", "2,3") + "}",
             "xyz")
            .size() == 1);
  const io::safetensors_file file{folder.path("in")};
  check_error(errc::unsupported, {"\"a\"", "\"F4\""}, [&] { (void)file.read("a"); });
  check_error(errc::unsupported, {"\"b\"", "\"F3\""}, [&] { (void)file.read("b"); });
}

TEST_CASE("a damaged file is refused with its cause") {
  const auto one = [](const char* dtype, const std::string& shape, const char* offsets,
                      const char* data) {
    return file_of("{" + entry("w", dtype, shape, offsets) + "}", data);
  };
  const std::string first = entry("a", "U8", "2", "0,2");
  std::string many_axes = "1";
  for (int axis = 1; axis < 65; ++axis) {
    many_axes += ",1";
  }
  const std::pair<std::string, const char*> cases[] = {
      {"", "is empty"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
      {"PK\x03\x04 and more", "zip archive"},
      {test::bytes({1, 0xE1, 0xF5, 5, 0, 0, 0, 0, '{'}), "limit is 100000000"},
      {test::bytes({0, 0xE1, 0xF5, 5, 0, 0, 0, 0, '{'}), "cut short"},
      {file_of(" []"), "no JSON object"},
      {file_of({"{}\0\0", 4}), "found byte 0"},
      {file_of(R"({"__metadata__":{"a":1}})"), "\"a\" is no string"},
      {file_of(R"({"__metadata__":[]})"), "metadata is no JSON object"},
      {file_of(R"({"w":1})"), "no string \"dtype\""},
      {file_of(R"({"w":{"dtype":"U8"}})"), "no list \"shape\""},
      {file_of("{" + first + "," + first + "}", "ab"), "given twice"},
      {file_of("{" + first + "," + entry("b", "U8", "2", "1,3") + "}", "abc"), "overlaps"},
      {one("U8", "1", "1,2", "ab"), "hole of 1 bytes"},
      {one("U8", "1", "0,1", "ab"), "goes on after its last tensor"},
      {one("U8", "2", "0,2", "a"), "cut short"},
      {one("X", "1", "0,9223372036854775807", "a"), "cut short"},
      {one("U8", "1.0", "0,1", "a"), "whole number"},
      {one("U8", "-1", "0,1", "a"), "whole number"},
      {one("U8", "1", "1,0", "a"), "not a beginning and an end"},
      {one("U8", "1", "1", "a"), "not a beginning and an end"},
      {one("U8", many_axes, "0,1", "a"), "65 axes"},
      {one("F32", "1", "0,2", "ab"), "does not fit F32 of shape (1,)"},
      {one("F4", "3", "0,1", "a"), "does not fit"},
      {one("U8", "4294967296,4294967296", "0,0", ""), "does not fit"},
      {one("F64", "0,4611686018427387904", "0,0", ""), "does not fit"},
  };
  const test::scratch_folder folder;
  for (const auto& [contents, cause] : cases) {
    const std::string path = folder.put("in", contents);
    check_error(errc::bad_file, {path, cause}, [&] { read_all(path); });
  }
  test::check_damage(one("I16", "2,1", "0,4", "abcd"), read_all);
}

TEST_CASE("what cannot be mapped is named") {
  const test::scratch_folder folder;
  check_error(errc::io_failed, {"No such file"}, [&] { read_all(folder.path("missing")); });
  check_error(errc::io_failed, {"Name a file in it"}, [&] { read_all(folder.path("")); });
  REQUIRE(::mkfifo(folder.path("pipe").c_str(), 0600) == 0);
  check_error(errc::io_failed, {"a pipe"}, [&] { read_all(folder.path("pipe")); });

  const io::safetensors_file file{folder.put("in", package_file())};
  REQUIRE(::truncate(file.path().c_str(), 100) == 0);
  for (const char* name : {"w", "b"}) {
    check_error(errc::io_failed, {"while it was open"}, [&] { (void)file.read(name); });
  }
}

TEST_CASE("what the format cannot hold is not written") {
  const test::scratch_folder folder;
  const auto write = [&](const std::string& name, const sizes& shape) {
    io::write_safetensors(folder.path("out"), {{name, io::array{scalar_type::int8, shape}}});
  };
  check_error(errc::invalid_argument, {"__metadata__"}, [&] { write("__metadata__", {1}); });
  check_error(errc::invalid_argument, {"\\xff", "UTF-8"}, [&] { write("\xff", {1}); });
  check_error(errc::invalid_argument, {"64 axes"}, [&] { write("w", sizes(65, 1)); });
  CHECK(folder.file_count() == 0);
  check_error(errc::invalid_argument, {"multiple of 4"}, [] {
    io::shared_array{scalar_type::float32, {1}, nullptr};
  });
}
