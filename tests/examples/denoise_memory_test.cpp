// The peak memory of denoise. It is a program of its own, since a child inherits its parent's peak.
#include <sys/resource.h>

#include <cstddef>
#include <string>

#include "examples/denoise_runner.hpp"

TEST_CASE("on the cpu, denoise needs at most 3.5 times the float image") {
  constexpr std::size_t pixels = std::size_t{2048} * 2048;
  const test::scratch_folder folder;
  folder.put("in.pgm", "P5 2048 2048 255\n" + std::string(pixels, 'x'));
  for (const std::string output : {"out.npy", "out.png"}) {
    test::denoise_successfully(folder, "in.pgm --device=cpu?threads=2 --output=" + output);
  }

  rusage children{};
  REQUIRE(getrusage(RUSAGE_CHILDREN, &children) == 0);
  const double images = 1024 * static_cast<double>(children.ru_maxrss) / (pixels * sizeof(float));
  // Loading an OpenCL driver would pass the limit too.
  CHECK(images > 1);
  CHECK(images <= 3.5);
}
