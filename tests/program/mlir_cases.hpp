// The text of exported modules. mlir_iree.py has IREE compile and run one.
#pragma once

#include <berth/berth.hpp>
#include <berth/io/npy.hpp>
#include <berth/program.hpp>

#include <sys/stat.h>

#include <cstdlib>
#include <string>

#include "program/mlir_samples.hpp"
#include "support/errors.hpp"
#include "support/once/compile.hpp"
#include "support/once/load.hpp"
#include "support/once/mlir.hpp"

namespace test::mlir {

inline int count_of(const std::string& text, const std::string& part) {
  int count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

inline void put(const std::string& path, const std::string& contents) {
  berth::detail::output_file file{path};
  file.write(contents);
  file.commit();
}

TEST_CASE("an argument's ordinal is its attribute, and a move is a transfer") {
  using vector = berth::tensor<float>;
  berth::module m;
  m.export_function("scale_add", [](const vector& a, const vector& b) { return 2.F * a + b; },
                    {.shapes = {{4}, {4}}, .arg_device = {{0, 0}, {1, 1}}});
  const std::string text = berth::export_mlir(m);
  INFO(text);
  CHECK(count_of(text,
                 "func.func @scale_add("
                 "%arg0: tensor<4xf32> {iree.abi.affinity = #hal.device.promise<@__device_0>}, "
                 "%arg1: tensor<4xf32> {iree.abi.affinity = #hal.device.promise<@__device_1>})") ==
        1);
  CHECK(count_of(text, "flow.tensor.transfer") == 1);
}

TEST_CASE("globals carry their affinity, and unmapped arguments no attribute") {
  berth::graph::module code;
  add_global(code, {"w", {scalar_type::float32, {4}}, 3, false, nullptr});
  builder made{code, "f"};
  const value_id placed = made.parameter({scalar_type::float32, {4}}, 0);
  const value_id unmapped = made.parameter({scalar_type::float32, {dimension{"n", 9}, 1}});
  const value_id sum = made.apply(op::add, {made.copy(placed, 0, 3), made.global("w")});
  made.finish({made.on(made.apply(op::add, {sum, unmapped}), 3)});
  const std::string text = berth::export_mlir(code);
  INFO(text);
  CHECK(count_of(text,
                 "@\"global.w\" {stream.affinity = #hal.device.promise<@__device_3>} = "
                 "#flow.parameter.named<\"model\"::\"w\"> : tensor<4xf32>") == 1);
  CHECK(count_of(text, "%arg1: tensor<?x1xf32>)") == 1);
  CHECK(count_of(text,
                 "flow.tensor.transfer %arg0 : tensor<4xf32> to "
                 "#hal.device.promise<@__device_3>") == 1);
  CHECK(count_of(text, "flow.tensor.transfer %arg1 : tensor<?x1xf32>{") == 1);
}

TEST_CASE("a module that names no device is exported with nothing of IREE's") {
  berth::graph::module code;
  builder made{code, "a\") {\n"};
  made.finish({made.apply(op::exp, {made.parameter({scalar_type::float32, {4}})})});
  const std::string text = berth::export_mlir(code);
  INFO(text);
  CHECK(count_of(text, "func.func @\"a\\22) {\\0A\"(%arg0: tensor<4xf32>) -> (tensor<4xf32>)") ==
        1);
  CHECK(count_of(text, "math.exp") == 1);
  CHECK(count_of(text, "iree") + count_of(text, "flow.") + count_of(text, "hal.") == 0);
}

inline constexpr berth::kernel doubling{"doubling", [](auto k, auto x) { x[k.index()] *= 2.F; }};

TEST_CASE("a kernel is refused by its name and source line") {
  berth::module m;
  int line = 0;
  const auto body = [&line](berth::tensor<float> x) {
    line = __LINE__ + 1;
    berth::launch(doubling, x.extent(), x);
    return x;
  };
  m.export_function("f", body, {.shapes = {{4}}});
  check_error(berth::errc::unsupported,
              {"kernel 'doubling'", "mlir_cases.hpp:" + std::to_string(line), "MLIR", "'f'"},
              [&] { static_cast<void>(berth::export_mlir(m)); });
}

TEST_CASE("the samples have every operation") {
  const samples all;
  for (int number = 0; number <= static_cast<int>(berth::detail::last_operation); ++number) {
    const auto is_it = [number](const berth::graph::node& step) {
      return step.kind == berth::graph::node_kind::operation && static_cast<int>(step.op) == number;
    };
    INFO(name_of(static_cast<op>(number)));
    CHECK(std::ranges::any_of(all.code.functions, [&](const berth::graph::function& each) {
      return std::ranges::any_of(each.nodes, is_it);
    }));
  }
}

TEST_CASE("writes the samples and berth's results for mlir_iree.py", "[.][iree]") {
  const char* const given = std::getenv("BERTH_IREE_FOLDER");
  REQUIRE(given != nullptr);
  const std::string root = std::string{given} + "/";
  const samples all;
  put(root + "all.mlir", berth::export_mlir(all.code));
  const array weight = array_of(scalar_type::float32, {4}, {0.5, -1, 2, 3});
  berth::io::write_npy(root + "weight.npy", weight);

  const berth::executor<berth::affinity<berth::dynamic, berth::reference>> ex{"reference",
                                                                              "reference"};
  const berth::loaded_module loaded =
      berth::load(berth::compile(all.code, ex), ex, berth::weights{}.set("h.0.bound", weight));
  for (std::size_t call = 0; call < all.calls.size(); ++call) {
    const std::string folder = root + "call" + std::to_string(call) + "/";
    const auto put_all = [&folder](const char* stem, const std::vector<array>& arrays) {
      for (std::size_t n = 0; n < arrays.size(); ++n) {
        berth::io::write_npy(folder + stem + std::to_string(n) + ".npy", arrays[n]);
      }
    };
    const auto& [function, arguments] = all.calls[call];
    REQUIRE(::mkdir(folder.c_str(), 0700) == 0);
    put(folder + "function", function);
    put_all("input", arguments);
    put_all("expected", loaded.function(function).run(arguments));
  }
}

}  // namespace test::mlir
