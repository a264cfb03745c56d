// denoise from end to end: its arithmetic, formats, device lists and refusals.
#include <berth/io.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "examples/denoise_runner.hpp"
#include "io/png_decoder.hpp"
#include "support/backends.hpp"

namespace {

using test::contains;
using test::contents_of;
using test::denoise_successfully;
using test::scratch_folder;

/// Random samples in the order of a PNM file: row, column, channel.
struct picture {
  picture(int row_count, int col_count, int channel_count, int white)
      : rows(row_count), cols(col_count), channels(channel_count), maxval(white) {
    std::mt19937 bits;
    std::uniform_int_distribution<int> sample{0, maxval};
    for (int left = rows * cols * channels; left > 0; --left) {
      samples.push_back(sample(bits));
    }
  }

  std::string header(const char* grey, const char* colour) const {
    return std::string{channels == 1 ? grey : colour} + "\n# a comment\n" + std::to_string(cols) +
           " " + std::to_string(rows) + "\n" + std::to_string(maxval) + "\n";
  }

  std::string raster() const {
    std::string bytes;
    for (const int sample : samples) {
      if (maxval > 255) bytes += static_cast<char>(sample / 256);
      bytes += static_cast<char>(sample % 256);
    }
    return bytes;
  }

  std::string as_binary() const { return header("P5", "P6") + raster(); }

  std::string as_text() const {
    std::string text = header("P2", "P3");
    for (const int sample : samples) {
      text += std::to_string(sample) + "\n";
    }
    return text;
  }

  int rows;
  int cols;
  int channels;
  int maxval;
  std::vector<int> samples;
};

std::vector<double> by_plain_loops(const picture& input, int steps, double kappa, double rate) {
  std::vector<double> image;
  image.reserve(input.samples.size());
  for (const int sample : input.samples) {
    image.push_back(static_cast<double>(sample) / input.maxval);
  }
  const auto at = [&](int row, int col, int channel) {
    const int pixel =
        std::clamp(row, 0, input.rows - 1) * input.cols + std::clamp(col, 0, input.cols - 1);
    const int index = pixel * input.channels + channel;
    return image[static_cast<std::size_t>(index)];
  };
  for (int step = 0; step < steps; ++step) {
    std::vector<double> next;
    for (int index = 0; index < std::ssize(image); ++index) {
      const int channel = index % input.channels;
      const int col = index / input.channels % input.cols;
      const int row = index / input.channels / input.cols;
      double flow = 0;
      for (const double neighbour : {at(row - 1, col, channel), at(row + 1, col, channel),
                                     at(row, col - 1, channel), at(row, col + 1, channel)}) {
        const double d = neighbour - at(row, col, channel);
        flow += d * std::exp(-(d / kappa) * (d / kappa));
      }
      next.push_back(at(row, col, channel) + rate * flow);
    }
    image = std::move(next);
  }
  return image;
}

void check_close(const std::string& path, const std::vector<double>& expected) {
  const berth::io::array result = berth::io::read_npy(path);
  const std::span<const float> values = result.values<float>();
  REQUIRE(values.size() == expected.size());
  int wrong = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!(std::abs(values[i] - expected[i]) < 2e-6)) ++wrong;
  }
  CHECK(wrong == 0);
}

void check_refused(const scratch_folder& folder, const std::string& arguments, int status,
                   const std::string& cause) {
  const int files_before = folder.file_count();
  const test::outcome run = test::denoise(folder, arguments);
  INFO("denoise " << arguments << "\n" << run.errors);
  CHECK(run.status == status);
  CHECK(run.errors.starts_with("denoise: "));
  CHECK(contains(run.errors, cause));
  CHECK(folder.file_count() == files_before);
}

}  // namespace

TEST_CASE("each kind of PNM gives what plain loops give") {
  const scratch_folder folder;
  for (const int channels : {1, 3}) {
    for (const int maxval : {100, 255, 1000, 65535}) {
      const picture input{11, 70, channels, maxval};
      for (const std::string& file : {input.as_binary(), input.as_text()}) {
        INFO(file.substr(0, 2) << " with maxval " << maxval);
        folder.put("in", file);
        denoise_successfully(folder,
                             "in --output out.npy --steps 3 --kappa=0.3 --rate=.25 --device cpu");
        check_close(folder.path("out.npy"), by_plain_loops(input, 3, 0.3, 0.25));
      }
    }
  }
}

TEST_CASE("the defaults and the limits of kappa give what plain loops give") {
  const scratch_folder folder;
  const picture input{6, 7, 1, 10};
  folder.put("in", input.as_binary());
  const std::string arguments = "in --output=out.npy --device=cpu ";
  denoise_successfully(folder, arguments);
  check_close(folder.path("out.npy"), by_plain_loops(input, 10, 0.12, 0.1));
  for (const std::string kappa : {"--kappa=1e-18", "--kappa=1e18"}) {
    INFO(kappa);
    denoise_successfully(folder, arguments + kappa);
    const double value = std::stod(kappa.substr(kappa.find('=') + 1));
    check_close(folder.path("out.npy"), by_plain_loops(input, 10, value, 0.1));
  }
}

TEST_CASE("with no steps, each output format holds the input") {
  const scratch_folder folder;
  for (const int channels : {1, 3}) {
    for (const int maxval : {255, 65535}) {
      INFO(channels << " channels with maxval " << maxval);
      const picture input{5, 9, channels, maxval};
      folder.put("in", input.as_binary());
      const auto written = [&](const std::string& name) {
        denoise_successfully(folder, "in --steps=0 --device=cpu --output=" + name);
        return contents_of(folder.path(name));
      };
      CHECK(test::decode_png(written("out.png")).raster == input.raster());
      CHECK(written("out.pnm").ends_with(input.raster()));
      CHECK(written(channels == 1 ? "out.pgm" : "out.ppm").ends_with(input.raster()));
    }
  }
}

TEST_CASE("float pixels are taken as they are, and NaN gets a warning") {
  const scratch_folder folder;
  const std::string arguments = "in.npy --output=out.npy --steps=0 --device=cpu";
  berth::io::write_npy(folder.path("in.npy"), std::vector{-3.F, 700.F}, berth::extent{1, 2});
  CHECK(test::denoise(folder, arguments).errors.empty());
  check_close(folder.path("out.npy"), {-3, 700});

  berth::io::write_npy(folder.path("in.npy"), std::vector{0.F, NAN}, berth::extent{1, 2});
  CHECK(contains(test::denoise(folder, arguments).errors, "holds NaN"));
}

TEST_CASE("every device list gives the same bytes") {
  std::vector<std::string> lists{
      "",
      "--device=cpu",
      "--device=cpu?inline=false --device=cpu?threads=3",
      "--device=cpu?kind=c --device=cpu",
      "--device=reference --device=reference --device=reference",
      "--device=cpu --device=reference --device=cpu --device=cpu --device=reference"};
  if (test::has_opencl(2)) {
    lists.emplace_back("--device=opencl");
    lists.emplace_back("--device=opencl://1 --device=opencl://0 --device=cpu --device=opencl://0");
  }
  const scratch_folder folder;
  // Bands of one, two and many rows, and more devices than rows.
  for (const picture& input : {picture{1, 1, 1, 255}, picture{3, 70, 3, 255}, picture{7, 1, 1, 255},
                               picture{23, 70, 1, 255}}) {
    folder.put("in", input.as_binary());
    const auto result_on = [&](const std::string& devices) {
      denoise_successfully(folder, "in --output=out.npy --steps=11 --kappa=0.4 " + devices);
      return contents_of(folder.path("out.npy"));
    };
    const std::string expected = result_on("--device=reference");
    for (const std::string& devices : lists) {
      INFO(input.rows << " rows on " << devices);
      CHECK((result_on(devices) == expected));
    }
  }
}

TEST_CASE("with no input it denoises a test picture, and says on which devices") {
  const scratch_folder folder;
  std::string report = denoise_successfully(folder, "");
  INFO(report);
  CHECK(contains(report, "device 0: cpu://0"));
  CHECK(contains(report, test::has_opencl() ? "device 1: opencl://0" : "device 1: cpu://0"));
  CHECK(contains(report, "time: "));
  CHECK(contains(report, "the same bits as reference"));
  const double before = std::stod(report.substr(report.find("PSNR:") + 5));
  const double after = std::stod(report.substr(report.find("before,") + 7));
  CHECK(after > before + 6);
  CHECK((test::decode_png(contents_of(folder.path("denoised-before.png"))).raster !=
         test::decode_png(contents_of(folder.path("denoised.png"))).raster));

  // The OpenCL loader finds no driver in this folder.
  report = denoise_successfully(folder, "--steps=1",
                                {"OCL_ICD_VENDORS=" + folder.path(""), "OCL_ICD_FILENAMES"});
  CHECK(contains(report, "no OpenCL, so two cpu queues"));
  CHECK(contains(report, "device 1: cpu://0"));
}

TEST_CASE("a bad file or device is named, and leaves no output") {
  const scratch_folder folder;
  const std::string good = picture{8, 8, 3, 255}.as_binary();
  folder.put("good.ppm", good);
  folder.put("cut.ppm", good.substr(0, good.size() - 1));
  folder.put("huge.pgm", "P5 2000000000 2000000000 255\nxx");
  folder.put("photo.jpg", "\xff\xd8\xff\xe0 and so on");
  check_refused(folder, "cut.ppm", 1, "cut short");
  check_refused(folder, "huge.pgm", 1, "too large");
  check_refused(folder, "photo.jpg", 1, "JPEG");
  check_refused(folder, "absent.pgm", 1, "absent.pgm");
  check_refused(folder, "good.ppm --device=cpu --device=abacus", 1, "no device for 'abacus://0'");
  check_refused(folder, "good.ppm --device=opencl://99", 1, "no device for 'opencl://99'");
  check_refused(folder, "--device=cpu?threads=0", 1, "threads");
}

TEST_CASE("a bad output is refused before any device is opened") {
  const scratch_folder folder;
  folder.put("in.ppm", picture{2, 2, 3, 255}.as_binary());
  check_refused(folder, "in.ppm --device=abacus --output=out.gif", 1, "extension");
  check_refused(folder, "in.ppm --device=abacus --output=out.pgm", 1, "grey");
  check_refused(folder, "in.ppm --device=abacus --output=absent/out.png", 1, "absent/out.png");
  check_refused(folder, "--device=abacus --output=absent/out.png", 1, "absent/out.png");
}

TEST_CASE("options that make no sense are refused") {
  const scratch_folder folder;
  for (const std::string option :
       {"--steps=-1", "--steps=2.5", "--steps=99999999999", "--kappa=0", "--kappa=1e-30",
        "--kappa=1e30", "--kappa=nan", "--rate=0.3", "--rate=-0.1", "--rate=0,1"}) {
    check_refused(folder, option, 2, option.substr(0, option.find('=')) + " cannot be");
  }
  check_refused(folder, "--output", 2, "--output needs a value");
  check_refused(folder, "--device --steps=1", 2, "--device needs a value");
  check_refused(folder, "--step=1", 2, "no option --step");
  check_refused(folder, "in.pgm out.pgm", 2, "two inputs");
  CHECK(denoise_successfully(folder, "--help").starts_with("Usage: denoise"));
}
