// Captures two functions, and writes them as a compiled module and as MLIR.
//
//   export_module DIR
//   berth-run-module --module=DIR/example.berth --function=scale_add --device=cpu --device=opencl
//                    --input=3xf32=1,2,3 --input=3xf32=10,20,30
#include <berth/io.hpp>
#include <berth/program.hpp>
#include <berth/program/mlir.hpp>

#include <cstdio>
#include <filesystem>
#include <string>
#include <system_error>

using vector = berth::tensor<float>;

berth::module example() {
  const berth::dimension n{"n", 1 << 24};
  berth::module m;
  m.export_function("cos", [](const vector& x) { return berth::ops::cos(x); },
                    {.shapes = {{n}}, .arg_device = {{0, 0}}});
  m.export_function("scale_add", [](const vector& a, const vector& b) { return 2.F * a + b; },
                    {.shapes = {{n}, {n}}, .arg_device = {{0, 0}, {1, 1}}});
  return m;
}

int main(int count, char** words) try {
  if (count != 2 || words[1][0] == '-' || words[1][0] == '\0') {
    std::fputs("usage: export_module DIR\n", stderr);
    return 2;
  }
  const std::string folder = words[1];
  const berth::module m = example();

  // Neither device need be here. Each ordinal gets code for both, and "c" serves a processor that
  // lacks this one's instructions.
  const berth::compiled_module code =
      berth::compile(m, {.targets = {berth::parse_target("native"), berth::parse_target("c"),
                                     berth::parse_target("opencl")}});
  const std::string mlir = berth::export_mlir(m);

  std::error_code reported_by_save;
  std::filesystem::create_directories(folder, reported_by_save);
  code.save(folder + "/example.berth");
  berth::io::write_text(folder + "/example.mlir", mlir);
} catch (const berth::error& error) {
  std::fprintf(stderr, "export_module: %s\n", error.what());
  return 1;
}
