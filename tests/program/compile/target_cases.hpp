// Which code a module gets, and what compiling shows of its work.
#pragma once

#include <berth/program/loading/saved_code.hpp>

#include <set>

#include "io/scratch.hpp"
#include "program/compile/support.hpp"

namespace compile_test {

/// The kinds that each kernel has code of, such as "c+opencl c".
inline std::string kinds_of(const berth::compiled_module& code) {
  std::string all;
  for (const compiled::kernel& each : program_of(code)->kernels) {
    std::multiset<std::string> kinds;
    for (const compiled::entry& found : each.entries) {
      kinds.insert(berth::parse_target(program_of(code)->units.data()[found.unit].target).kind());
    }
    std::string own;
    for (const std::string& kind : kinds) {
      berth::detail::append_listed(own, {kind}, "+");
    }
    berth::detail::append_listed(all, {own.empty() ? "none" : own}, " ");
  }
  return all;
}

TEST_CASE("with no target given, it follows from the arguments' devices") {
  graph::module m = scale_add();
  const berth::compiled_module unhinted = berth::compile(m);
  CHECK(kinds_of(unhinted) == "c c");
  CHECK(program_of(unhinted)->units.size() == 1);
  check_scale_add(load_on(unhinted, "cpu"));

  m.devices = {{0, "cpu"}, {1, "opencl"}};
  const berth::compiled_module mixed = berth::compile(m);
  CHECK(kinds_of(mixed) == "c opencl");
  if (test::has_opencl()) check_scale_add(berth::load(mixed, two_devices{"cpu", "opencl"}));
  CHECK(kinds_of(berth::compile(m, two_devices{"cpu", "reference"})) == "c none");

  m.devices = {{0, "opencl"}, {0, "cpu"}, {1, "acme"}};
  CHECK(kinds_of(berth::compile(m)) == "c+opencl none");
}

TEST_CASE("a target serves every ordinal, or the one that it names") {
  const berth::target gpu = berth::parse_target("opencl");
  const berth::target plain = berth::parse_target("opencl -exact_division=false");
  CHECK(kinds_of(berth::compile(scale_add(), {.targets = {gpu, plain}})) ==
        "opencl+opencl opencl+opencl");
  const berth::compiled_module own =
      berth::compile(scale_add(), {.targets = {gpu, berth::virtual_device{"", 1, plain}}});
  REQUIRE(program_of(own)->units.size() == 2);
  CHECK(program_of(own)->units[0].target == "opencl");
  CHECK(program_of(own)->units[1].target == "opencl -exact_division=false");

  test::check_error(errc::invalid_argument, {"device 1", "(opencl,0,opencl)"}, [&] {
    return berth::compile(scale_add(), {.targets = {berth::virtual_device{"", 0, gpu}}});
  });
  test::check_error(errc::invalid_argument, {"(cuda,_,_)", "no target"}, [] {
    return berth::compile(scale_add(), {.targets = {berth::virtual_device{"cuda"}}});
  });
}

TEST_CASE("without a C compiler, the error names the interpreter, which serves") {
  test::check_error(errc::compile_failed, {"berth-absent-cc", "'interpreter'"}, [] {
    return berth::compile(scale_add(), for_target("c -compiler=berth-absent-cc"));
  });
  check_scale_add(load_on(interpreted(scale_add()), "cpu"));
}

TEST_CASE("code for instructions that this processor lacks is not run") {
  compiled::program made = *program_of(berth::compile(scale_add()));
  std::string& binary = made.units.at(0).binary;
  const std::string_view needed = berth::detail::needed_features(binary);
  if (berth::detail::missing_features("avx2 fma").empty())
    CHECK(needed.find(" avx2 ") != std::string_view::npos);
  binary.insert(binary.find("berth needs: ") + 13, "avx4096 ");
  test::check_error(errc::unsupported, {"this processor lacks avx4096"},
                    [&] { check_scale_add(load_on(compiled::module_of(made), "cpu")); });
}

TEST_CASE("debug output shows each stage, and files are kept on request") {
  const test::scratch_folder folder;
  std::map<std::string, std::string> shown;
  berth::compile_options options{
      .targets = {berth::parse_target("c"), berth::parse_target("opencl")},
      .keep = folder.path("kept")};
  options.debug = [&](std::string_view stage, std::string_view text) {
    shown[std::string{stage}] = text;
  };
  check_scale_add(load_on(berth::compile(scale_add(), options), "cpu"));
  for (const std::string stage : {"input", "frontend", "backend"}) {
    CHECK(shown[stage].find("multiply") != std::string::npos);
    CHECK(test::contents_of(folder.path("kept/" + stage + ".txt")) == shown[stage]);
  }
  CHECK(shown["input"].find("copy") == std::string::npos);
  CHECK(shown["frontend"].find("copy") != std::string::npos);
  CHECK(shown["backend"].find("launch kernel 1 over [n] on 1") != std::string::npos);
  CHECK(test::contents_of(folder.path("kept/kernel-1.opencl")).find("kernel void") !=
        std::string::npos);
  const std::string files = berth::run_tool({"ls", "-R", folder.path("kept")}).output;
  CHECK(files.find("kernel.c\nkernel.so") != std::string::npos);
}

TEST_CASE("any pipeline gives a program") {
  graph::module m;
  graph::builder inner{m, "inner"};
  inner.finish({inner.apply(operation::negate, {inner.parameter(f32({1}))})}, false);
  graph::builder b{m, "f"};
  b.finish({b.apply(operation::relu, b.call("inner", {b.parameter(f32({1}))}))});
  for (const std::string pipeline : {"", "cse", "inline,plan-devices,fuse"}) {
    berth::compile_options options = for_target("interpreter");
    options.pipeline = pipeline;
    const berth::compiled_module code = berth::compile(m, options);
    CHECK(actions_of(code) == (pipeline.ends_with("fuse") ? "launch" : "launch launch"));
    CHECK(call(load_on(code), {array_of({1}, {-3})}) == floats{3});
  }
}

}  // namespace compile_test
