// Has parts of a module built by the code generators in kinds.hpp.
#include <berth/berth.hpp>
#include <berth/program.hpp>
#include <berth/program/load.hpp>

#include <cstdio>
#include <vector>

#include "kinds.hpp"

using host = berth::affinity<0, berth::cpu>;
using floats = berth::tensor<float, host>;

int main() try {
  berth::module m;
  const berth::dimension n{"n", 1024};
  const auto add = [](const floats& x, const floats& y) { return x + y; };
  const auto outlined =
      m.define_function("outlined", add, {.shapes = {{n}, {n}}, .toolchain = "by_module"});
  const auto both = [&](const floats& x, const floats& y) {
    const auto in_line = m.with_toolchain("by_function", [&] { return x + y; });
    return in_line + outlined(x, y);
  };
  m.export_function("both", both, {.shapes = {{n}, {n}}});

  const berth::compiled_module code = berth::compile<outside::by_function, outside::by_module>(
      m, {.targets = {berth::parse_target<outside::by_function>("by_function -bias=42"),
                      berth::parse_target<outside::by_module>("by_module -bias=7")}});

  using input = berth::view<const float, host>;
  const berth::executor<host> ex;
  const auto run = berth::load(code, ex).function<berth::buffer<float, host>(input, input)>("both");
  const berth::buffer<float, host> x{ex, std::vector{100.F}};
  const berth::buffer<float, host> y{ex, std::vector{10.F}};
  const float found = ex.read(run(x, y))[0];
  std::printf("(100 - 10 - 42) + (100 - 10 - 7) = %g\n", found);
  return found == 131 ? 0 : 1;
} catch (const berth::error& error) {
  std::fprintf(stderr, "outside_generator: %s\n", error.what());
  return 1;
}
