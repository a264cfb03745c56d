// Arrays, and .npy files as NumPy writes and reads them.
#include <berth/io/npy.hpp>

#include <cstdint>
#include <locale>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "io/piped_file.hpp"
#include "io/samples.hpp"

namespace {

namespace io = berth::io;
using berth::errc;
using berth::scalar_type;
using test::bytes;
using test::contents_of;
using test::npy_dictionary;
using test::npy_file;
using test::to_vector;
using sizes = std::vector<std::int64_t>;

io::array read_bytes(const std::string& contents) {
  const test::scratch_folder folder;
  return io::read_npy(folder.put("in.npy", contents));
}

void check_refused(const std::string& contents, std::string_view phrase) {
  test::check_error(errc::bad_file, {"in.npy", phrase}, [&] { read_bytes(contents); });
}

/// What numpy.save gives while the header fits 128 bytes.
std::string as_saved(std::string dictionary, const std::string& data) {
  dictionary.resize(117, ' ');
  return npy_file(dictionary + "\n", data);
}

struct grouped_digits : std::numpunct<char> {
  char do_thousands_sep() const override { return ','; }
  std::string do_grouping() const override { return "\3"; }
};

}  // namespace

TEST_CASE("an array gives its elements only as their own type") {
  io::array values{scalar_type::int16, {2, 3}};
  CHECK(to_vector(values.values<std::int16_t>()) == std::vector<std::int16_t>(6));
  CHECK(io::array{scalar_type::float64, {}}.size() == 1);
  test::check_error(errc::invalid_argument, {"holds int16, not uint16"},
                    [&] { return values.values<std::uint16_t>(); });
  test::check_error(errc::invalid_argument, {"(2, -3)"}, [] {
    return io::array{scalar_type::int8, {2, -3}};
  });
}

TEST_CASE("write_npy gives the bytes of numpy.save") {
  const test::scratch_folder folder;
  const std::string path = folder.path("out.npy");
  const std::vector<std::int16_t> values{1, -2, 3, 256};
  const std::string data = bytes({1, 0, 0xfe, 0xff, 3, 0, 0, 1});

  io::write_npy(path, values, {4});
  CHECK(contents_of(path) == as_saved(npy_dictionary("<i2", "(4,)"), data));
  io::write_npy(path, std::span{values}, berth::extent{2, 2});
  CHECK(contents_of(path) == as_saved(npy_dictionary("<i2", "(2, 2)"), data));
  io::write_npy(path, io::array{scalar_type::boolean, {}});
  CHECK(contents_of(path) == as_saved(npy_dictionary("|b1", "()"), bytes({0})));

  // NumPy leaves room for the first size to grow, which takes 15 axes past 128 bytes.
  io::write_npy(path, io::array{scalar_type::uint8, sizes(14, 1)});
  CHECK(contents_of(path).size() == 129);
  io::write_npy(path, io::array{scalar_type::uint8, sizes(15, 1)});
  CHECK(contents_of(path).size() == 193);

  const std::locale before = std::locale::global({std::locale{}, new grouped_digits});
  io::write_npy(path, std::vector<float>{}, {0, 2621});
  CHECK(io::read_npy(path).shape() == sizes{0, 2621});
  std::locale::global(before);
  CHECK(contents_of(path) == as_saved(npy_dictionary("<f4", "(0, 2621)"), ""));
}

TEST_CASE("write_npy refuses what NumPy could not load, and leaves no file") {
  const test::scratch_folder folder;
  const std::string path = folder.path("out.npy");
  test::check_error(errc::invalid_argument, {path, "5 elements", "(2, 3)"}, [&] {
    io::write_npy(path, std::vector<float>(5), {2, 3});
  });
  test::check_error(errc::invalid_argument, {"bfloat16"},
                    [&] { io::write_npy(path, std::vector<berth::bfloat16>(1), {1}); });
  test::check_error(errc::invalid_argument, {"64 axes"},
                    [&] { io::write_npy(path, std::vector<float>(1), sizes(65, 1)); });
  CHECK(folder.file_count() == 0);
}

TEST_CASE("read_npy takes every spelling of a header") {
  const std::string data = bytes({1, 2, 3, 4, 5, 6}) + "trailing bytes";
  for (const char* const dictionary : {
           "{'descr': '|u1', 'fortran_order': False, 'shape': (2, 3), }   \n",
           R"({"shape":(2,3,),"fortran_order":False,"descr":"<u1"})",
           "{u'descr': u'B', 'fortran_order': False, 'shape': (2L, 3L)}",
           " { 'descr' : 'uint8' ,\r\n 'fortran_order' : False , 'shape' : ( 2 , 3 ) }",
       }) {
    for (const int version : {1, 2, 3}) {
      CAPTURE(dictionary, version);
      const io::array read = read_bytes(npy_file(dictionary, data, version));
      CHECK(read.shape() == sizes{2, 3});
      CHECK(to_vector(read.values<std::uint8_t>()) == std::vector<std::uint8_t>{1, 2, 3, 4, 5, 6});
    }
  }
  for (const char* const descr : {"<f4", "f4", "=f4", "|f4", "f", "float32"}) {
    const io::array read =
        read_bytes(npy_file(npy_dictionary(descr, "()"), bytes({0, 0, 192, 63})));
    CHECK(to_vector(read.values<float>()) == std::vector{1.5f});
  }
  const io::array truths = read_bytes(npy_file(npy_dictionary("?", "(3,)"), bytes({0, 1, 255})));
  CHECK(to_vector(truths.values<bool>()) == std::vector{false, true, true});
}

TEST_CASE("big-endian and Fortran order arrays are read as row-major, from files and pipes") {
  const test::scratch_folder folder;
  // Each element holds its row-major position.
  std::string data;
  for (int k = 0; k < 31; ++k) {
    for (int j = 0; j < 50; ++j) {
      for (int i = 0; i < 40; ++i) {
        const int position = (i * 50 + j) * 31 + k;
        data += bytes({0, 0, position / 256, position % 256});
      }
    }
  }
  std::vector<std::int32_t> expected;
  for (std::int32_t position = 0; position < 40 * 50 * 31; ++position) {
    expected.push_back(position);
  }
  const std::string whole = npy_file(npy_dictionary(">i4", "(40, 50, 31)", true), data);
  const std::string path = folder.put("in.npy", whole);
  for (const io::array& read : {io::read_npy(path), io::read_npy(test::piped_file{path}.path())}) {
    CHECK((to_vector(read.values<std::int32_t>()) == expected));
  }

  const test::piped_file cut{folder.put("cut.npy", whole.substr(0, 200'000))};
  test::check_error(errc::bad_file, {"ends at byte 200000"}, [&] { io::read_npy(cut.path()); });
}

TEST_CASE("random arrays of every type come back unchanged") {
  const test::scratch_folder folder;
  const std::string path = folder.path("out.npy");
  const std::pair<scalar_type, std::string> types[] = {
      {scalar_type::int8, "|i1"},    {scalar_type::int16, "<i2"},  {scalar_type::int32, "<i4"},
      {scalar_type::int64, "<i8"},   {scalar_type::uint8, "|u1"},  {scalar_type::uint16, "<u2"},
      {scalar_type::uint32, "<u4"},  {scalar_type::uint64, "<u8"}, {scalar_type::half, "<f2"},
      {scalar_type::float32, "<f4"}, {scalar_type::float64, "<f8"}};
  std::mt19937 random{1};
  for (const auto& [type, descr] : types) {
    for (sizes shape; shape.size() < 6; shape.push_back(static_cast<std::int64_t>(random() % 7))) {
      io::array written{type, shape};
      for (std::byte& byte : written.bytes()) {
        byte = static_cast<std::byte>(random());
      }
      io::write_npy(path, written);
      const io::array read = io::read_npy(path);
      CHECK(contents_of(path).substr(21, 3) == descr);
      CHECK(read.type() == type);
      CHECK(read.shape() == shape);
      CHECK((to_vector(read.bytes()) == to_vector(written.bytes())));
    }
  }
}

TEST_CASE("other types and other formats are refused by name") {
  const std::pair<const char*, const char*> kinds[] = {
      {"|O", "objects"},       {"<U5", "strings"},       {"|S3", "strings"},
      {"|V2", "bfloat16"},     {"|V8", "void"},          {"<c8", "complex"},
      {"<M8[ns]", "datetime"}, {"<f16", "long doubles"}, {"<i3", "unknown"}};
  for (const auto& [descr, name] : kinds) {
    check_refused(npy_file(npy_dictionary(descr, "(0,)"), ""), name);
  }
  check_refused(npy_file("{'descr': [('x', '<f4')], 'shape': (0,)}", ""), "records");
  check_refused("PK\3\4", ".npz");
  check_refused("1.0,2.0\n", R"(starts with "1.0,2.0\x0a")");
  check_refused("", "is empty");
}

TEST_CASE("a damaged .npy file is refused before anything is allocated for it") {
  const auto of_shape = [](const char* shape) {
    return npy_file(npy_dictionary("<f8", shape), "");
  };
  check_refused(of_shape("(6)"), "at byte 62, expected ','");
  check_refused(of_shape("[6]"), "expected '('");
  check_refused(of_shape("(-1,)"), "a size of 0 or more");
  check_refused(of_shape("(9223372036854775808,)"), "below 2^63");
  check_refused(of_shape("(4294967296, 4294967296)"), "too large");
  check_refused(of_shape("(1,), 'extra': 1"), "'extra'");
  check_refused(npy_file("{'descr': '<f4', 'shape': ()}", "1234"), "'fortran_order' key");
  check_refused(npy_file("{}", "", 4), "version 4.0");
  check_refused("\x93NUMPY" + bytes({2, 0, 255, 255, 255, 255}), "header of 4294967295 bytes");

  const test::scratch_folder folder;
  const std::string huge = folder.put("huge.npy", of_shape("(1000000, 1000000000)"));
  const test::piped_file pipe{huge};
  for (const std::string& path : {huge, pipe.path()}) {
    test::check_error(errc::bad_file, {"cut short", "(1000000, 1000000000)"},
                      [&] { io::read_npy(path); });
  }
  for (const bool fortran_order : {false, true}) {
    const std::string dictionary = npy_dictionary(">i2", "(2, 3)", fortran_order);
    test::check_damage(npy_file(dictionary, "twelve bytes", fortran_order ? 2 : 1), io::read_npy);
  }
}
