// Images in PGM, PPM, .npy and PNG files.
#include <berth/io.hpp>

#include <cmath>
#include <cstddef>
#include <limits>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "io/piped_file.hpp"
#include "io/png_decoder.hpp"
#include "io/samples.hpp"

namespace {

namespace io = berth::io;
using berth::errc;
using test::bytes;
using test::npy_dictionary;
using test::npy_file;
using floats = std::vector<float>;

constexpr float infinity = std::numeric_limits<float>::infinity();

// The name is misleading on purpose: only the contents count.
io::image read_bytes(const std::string& contents) {
  const test::scratch_folder folder;
  return io::read_image(folder.put("in.jpg", contents));
}

floats pixels_of(const std::string& contents) {
  return test::to_vector(read_bytes(contents).pixels());
}

void check_refused(const std::string& contents, std::string_view phrase) {
  CAPTURE(contents);
  test::check_error(errc::bad_file, {"in.jpg", phrase}, [&] { read_bytes(contents); });
}

std::string written(const io::image& picture, const std::string& name) {
  const test::scratch_folder folder;
  io::check_image_output(folder.path(name), picture);
  CHECK(folder.file_count() == 0);
  io::write_image(folder.path(name), picture);
  return test::contents_of(folder.path(name));
}

floats scaled(floats levels, float maxval) {
  for (float& level : levels) {
    level /= maxval;
  }
  return levels;
}

/// Noise between runs of every length that deflate has a code for.
std::string random_raster(std::mt19937& random, std::size_t size) {
  std::string raster;
  while (raster.size() < size) {
    raster.append(random() % 50 == 0 ? random() % 600 : 1, static_cast<char>(random()));
  }
  return raster.substr(0, size);
}

}  // namespace

TEST_CASE("an image holds one plane for each channel") {
  io::image picture{2, 3, 4};
  CHECK(picture.pixels().size() == 24);
  CHECK(picture.channel(2).data() == &picture.pixels()[12]);
  CHECK(picture.channel(2).size() == 6);
  test::check_error(errc::invalid_argument, {"no channel 4"}, [&] { return picture.channel(4); });
  test::check_error(errc::invalid_argument, {"maxval 0"}, [&] { picture.set_encoding({0}); });
  test::check_error(errc::invalid_argument, {"1 to 4"}, [] { return io::image{2, 3, 5}; });
  test::check_error(errc::invalid_argument, {"one pixel"}, [] { return io::image{-1, 3}; });
}

TEST_CASE("every layout of a PGM gives the same pixels") {
  // These levels look like a line feed, a space, a comment and a carriage return.
  const std::string raster = bytes({10, 32, 35, 13, 0, 200});
  for (const std::string& contents : std::vector<std::string>{
           "P2\n3 2\n200\n10 32 35\n13 0 200\n",
           "P2 3 2 200 010 32 35 13 0 200",
           "\xef\xbb\xbfP2\r\n# c\r\n3\t2\r\n200\r\n10 32 35 \r\n\r\n13 0 200\r\n# 1\r\n",
           "P2#a\r3#b\n2 #c\n#d\n200#e\n10 32#f\n35 13 0 200#g",
           "P5\n3 2\n200\n" + raster,
           "P5\n3 2\n200\n" + raster + "\n",
           "P5\n3 2\n200\n" + raster + "P5 1 1 1 " + bytes({1}),
           "P5 3 2 200 " + raster,
           "P5\r3 2\r200\r" + raster,
           "P5\n3 2\n200#c\n" + raster,
           "P5\n3 2\n200 \n" + raster,
           "P5 3 2 200\r\n" + raster,
           "P5\r\n# c\r\n3 2\r\n200\r\n" + raster,
       }) {
    CAPTURE(contents);
    CHECK(read_bytes(contents).columns() == 3);
    CHECK(pixels_of(contents) == scaled({10, 32, 35, 13, 0, 200}, 200));
  }
}

TEST_CASE("a binary PNM is refused where its pixels could be misplaced") {
  check_refused("P5\r\n2 2\r\n255\r\nabc", "cut short");
  check_refused("P5\r\n2 2\r\n255\r\na\r\ncd", "line endings are converted");
  check_refused("P5\n2 2\n255\n# late\nabcd", "more samples");
  check_refused("P5\n2 2\n255\naabbccdd", "more samples");
  check_refused("\xef\xbb\xbfP5\n2 2\n255\nabcd", "byte order mark");
}

TEST_CASE("colour becomes planar, and 16-bit samples are big-endian") {
  const floats expected = scaled({1, 256, 2, 515, 3, 1000}, 1000);
  CHECK(pixels_of("P3 2 1 1000 1 2 3 256 515 1000") == expected);
  CHECK(pixels_of("P6 2 1 1000\n" + bytes({0, 1, 0, 2, 0, 3, 1, 0, 2, 3, 3, 232})) == expected);
  CHECK(pixels_of("P5 1 1 256\n" + bytes({0, 128})) == floats{0.5f});
}

TEST_CASE("in a PBM 1 is black, and each binary row begins a byte") {
  const floats expected{0, 1, 1, 1, 1, 1, 1, 0, 0, 1, 0, 1, 1, 1, 1, 1, 1, 1};
  CHECK(pixels_of("P4 9 2\n" + bytes({0x81, 0xff, 0x40, 0x7f})) == expected);
  CHECK(pixels_of("\xef\xbb\xbfP1\r\n9 2\r\n100000011 # c\r\n0 1 0 0 00000") == expected);
  CHECK(read_bytes("P1 1 1 0").encoding().maxval == 255);
  check_refused("P1 2 1 0 2", "column 1 but found \"2\". Write 0 or 1");
  check_refused("P1 2 1 011", "more samples");
}

TEST_CASE("a PAM has grey or RGB samples, with or without alpha") {
  const auto pam = [](const std::string& lines) {
    return "P7\n# c\nHEIGHT 1\n\n  WIDTH\t1 \n" + lines + "ENDHDR\n" + bytes({0, 1, 2, 3});
  };
  CHECK(pixels_of(pam("DEPTH 4\nMAXVAL 3\nTUPLTYPE RGB_ALPHA\n")) == scaled({0, 1, 2, 3}, 3));
  CHECK(pixels_of(pam("MAXVAL 999\nDEPTH 2\n")) == scaled({1, 515}, 999));
  check_refused(pam("DEPTH 4\nMAXVAL 3\nTUPLTYPE CMYK\n"), "\"CMYK\"");
  check_refused(pam("DEPTH 4\nMAXVAL 3\nTUPLTYPE RGB\nTUPLTYPE X\n"), "\"RGB X\" and a depth of 4");
  check_refused(pam("DEPTH 5\nMAXVAL 3\n"), "1 to 4 channels");
  check_refused(pam("DEPTH 4\n"), "has no MAXVAL");
  check_refused(pam("DEPTHS 4\n"), "on line 6, expected WIDTH");
}

TEST_CASE(".npy integers are scaled by their type, and floats are kept") {
  const auto row = [](const char* descr, const char* cols, const std::string& data) {
    return pixels_of(npy_file(npy_dictionary(descr, std::string{"(1, "} + cols + ")"), data));
  };
  CHECK(row("|b1", "2", bytes({0, 1})) == floats{0, 1});
  CHECK(row("|u1", "2", bytes({3, 255})) == scaled({3, 255}, 255));
  CHECK(row("|i1", "2", bytes({127, 128})) == scaled({127, -128}, 127));
  CHECK(row(">u2", "1", bytes({1, 2})) == scaled({258}, 65535));
  CHECK(row("<i4", "1", bytes({0, 0, 0, 64})) == floats{0.5f});
  CHECK(row("<u8", "1", std::string(8, '\xff')) == floats{1});
  CHECK(row(">f8", "1", bytes({0xc0, 0x59, 0, 0, 0, 0, 0, 0})) == floats{-100});
  CHECK(row(">f2", "4", bytes({0xc1, 0, 0, 1, 0x7b, 0xff, 0x7c, 0})) ==
        floats{-2.5f, 0x1p-24f, 65504, infinity});
}

TEST_CASE(".npy images become planar from either order, and keep their shape") {
  const floats expected = scaled({0, 1, 2, 3, 4, 5, 10, 11, 12, 13, 14, 15}, 255);
  const std::string by_rows = bytes({0, 10, 1, 11, 2, 12, 3, 13, 4, 14, 5, 15});
  const std::string by_cols = bytes({0, 3, 1, 4, 2, 5, 10, 13, 11, 14, 12, 15});
  CHECK(pixels_of(npy_file(npy_dictionary("|u1", "(2, 3, 2)"), by_rows)) == expected);
  CHECK(pixels_of(npy_file(npy_dictionary("|u1", "(2, 3, 2)", true), by_cols)) == expected);

  std::mt19937 random{2};
  const std::pair<const char*, std::size_t> shapes[] = {
      {"(3, 5)", 15}, {"(3, 5, 1)", 15}, {"(128, 128, 4)", 65536}, {"(150, 131, 3)", 58950}};
  for (const auto& [shape, samples] : shapes) {
    const std::string dictionary = npy_dictionary("<f4", shape);
    const std::string data = random_raster(random, 4 * samples);
    const std::string file = written(read_bytes(npy_file(dictionary, data)), "out.npy");
    CHECK(file.substr(10, dictionary.size()) == dictionary);
    CHECK((file.substr(128) == data));
  }
}

TEST_CASE("integer formats clamp and round to nearest") {
  const floats samples{-infinity, -1, std::nanf(""), 0.49f / 255, 0.51f / 255, 0.5f, 2, infinity};
  io::image picture{1, 8};
  for (std::size_t i = 0; i < samples.size(); ++i) {
    picture.pixels()[i] = samples[i];
  }
  const std::string levels = bytes({0, 0, 0, 0, 1, 128, 255, 255});
  CHECK(written(picture, "out.PGM") == "P5\n8 1\n255\n" + levels);
  CHECK(test::decode_png(written(picture, "out.Png")).raster == levels);
}

TEST_CASE("an image is written as deep as its source") {
  const io::image shallow = read_bytes("P2 2 1 15 5 15");
  CHECK(written(shallow, "out.pnm") == "P5\n2 1\n15\n" + bytes({5, 15}));
  CHECK(written(shallow, "out.ppm") == "P6\n2 1\n15\n" + bytes({5, 5, 5, 15, 15, 15}));
  CHECK(test::decode_png(written(shallow, "out.png")).raster == bytes({85, 255}));
  const io::image deep = read_bytes("P2 1 1 1023 341");
  CHECK(written(deep, "out.pgm") == "P5\n1 1\n1023\n" + bytes({1, 85}));
  CHECK(test::decode_png(written(deep, "out.png")).raster == bytes({85, 85}));

  std::string every_level = "P5\n256 256\n65535\n";
  for (int level = 0; level < 65536; ++level) {
    every_level += bytes({level / 256, level % 256});
  }
  std::mt19937 random{3};
  const test::scratch_folder folder;
  for (const std::string& source :
       {every_level, "P6\n301 203\n255\n" + random_raster(random, 301 * 203 * 3)}) {
    const test::piped_file pipe{folder.put("in", source)};
    CHECK((written(io::read_image(pipe.path()), "out.pnm") == source));
  }
}

TEST_CASE("a PNG decodes to the samples that went in") {
  std::mt19937 random{4};
  const int colour_types[] = {0, 4, 2, 6};
  // 512 grey rows of 255 bytes and a filter's number fill one block exactly.
  for (const auto& [rows, cols] : {std::pair{1, 1}, {7, 1}, {3, 9000}, {512, 255}}) {
    for (int channels = 1; channels <= (rows == 512 ? 1 : 4); ++channels) {
      for (const int width : {1, 2}) {
        const std::string shape = berth::detail::text({"(", rows, ",", cols, ",", channels, ")"});
        CAPTURE(shape, width);
        const std::string raster = random_raster(
            random, static_cast<std::size_t>(std::int64_t{rows} * cols * channels * width));
        const std::string source =
            npy_file(npy_dictionary(width == 1 ? "u1" : ">u2", shape), raster);
        const test::decoded_png png = test::decode_png(written(read_bytes(source), "out.png"));
        CHECK(png.header == bytes({0, 0, cols / 256, cols % 256, 0, 0, rows / 256, rows % 256,
                                   8 * width, colour_types[channels - 1], 0, 0, 0}));
        CHECK((png.raster == raster));
      }
    }
  }
  CHECK(written(io::image{512, 512}, "black.png").size() < 2000);
}

TEST_CASE("deflate limits its codes to 15 bits") {
  // Counts that double give the deepest tree. The rarer bytes take turns with 0, so none forms a
  // run.
  std::string block;
  for (int byte = 1; byte <= 16; ++byte) {
    for (int i = 0; i < 1 << (byte - 1); ++i) {
      block += bytes({byte, 0});
    }
  }
  CHECK((test::inflater{berth::detail::deflater{}.compress(block, true)}.run() == block));
}

TEST_CASE("an output that cannot be written is refused alike before and after the work") {
  const test::scratch_folder folder;
  const auto check = [&](const char* name, const io::image& picture, errc code, const char* why) {
    const std::string path = folder.path(name);
    test::check_error(code, {path, why}, [&] { io::check_image_output(path, picture.channels()); });
    test::check_error(code, {path, why}, [&] { io::write_image(path, picture); });
  };
  check("out.jpg", {1, 1}, errc::invalid_argument, ".png, .pgm, .ppm, .pnm or .npy");
  check("out.pgm", {1, 1, 3}, errc::invalid_argument, "colour");
  check("out.ppm", {1, 1, 4}, errc::invalid_argument, "alpha");
  check("out.png", {}, errc::invalid_argument, "empty");
  check("no/out.png", {1, 1}, errc::io_failed, "folder");
  CHECK(folder.file_count() == 0);
}

TEST_CASE("other image formats are refused by name") {
  check_refused("\x89PNG\r\n\x1a\n", "pngtopnm");
  check_refused("\xff\xd8\xff\xe0", "JPEG");
  check_refused(bytes({'I', 'I', '*', 0}), "TIFF");
  check_refused("Pf\n1 1\n", "pfmtopam");
  check_refused("P7 332\n", "xvminitoppm");
  check_refused("\x1f\x8b\x08", "gunzip");
  check_refused(bytes({0xff, 0xfe, 'P', 0, '2', 0}), "UTF-16");
  check_refused("hello", "unknown");
}

TEST_CASE("a damaged image is refused with the place and the cause") {
  check_refused("P5 60000 60000 255\nabc", "ends at byte 22, but needs 3600000019 bytes");
  check_refused("P2 60000 60000 255\n1 2 3", "cut short");
  check_refused("P6 4294967296 4294967296 255\n", "too large");
  check_refused("P5 99999999999999999999999 1 255\n", "expected the width");
  check_refused("P5 0 3 255\n", "at least one pixel");
  check_refused("P5 1 1 0\na", "maxval 0");
  check_refused("P5 1 1 65536\nab", "maxval 65536");
  check_refused("P5 2 2 99\nabcd", "row 1, column 1 is 100, above the maxval of 99");
  check_refused("P2\r\n2 1\r\n9\r\n1 -2\r\n", "on line 4, expected a sample for row 0, column 1");
  check_refused("P2 2 1 9 1 0.5", R"(found ".5")");
  check_refused("P2 2 1 9 1 2 3", "more samples");
  check_refused(npy_file(npy_dictionary("<f4", "(6,)"), ""), "shape (6,)");
  check_refused(npy_file(npy_dictionary("<f4", "(3, 64, 64)"), ""), "moveaxis");
  check_refused(npy_file(npy_dictionary("<f4", "(0, 4)"), ""), "at least one pixel");

  for (const std::string& whole : std::vector<std::string>{
           "P2\n# c\n3 2\n255\n100 200 30\n40 50 6",
           "P3 1 2 999 1 22 333 444 55 6",
           "P5\r\n3 2\r\n255\r\nabcdef",
           "P6\n2 1\n65535\ntwelve bytes",
           "P1 3 1 010",
           "P4 9 2 abcd",
           "P7\nWIDTH 2\nHEIGHT 1\nDEPTH 2\nMAXVAL 255\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\nabcd",
           npy_file(npy_dictionary(">u2", "(2, 1, 3)", true), "twelve bytes"),
       }) {
    test::check_damage(whole, io::read_image);
  }
}
