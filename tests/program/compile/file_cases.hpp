// A compiled module's file: what comes back from it, and what is refused.
#pragma once

#include <berth/ir/parse.hpp>
#include <berth/program/backend/listing.hpp>

#include <cstdlib>
#include <random>

#include "io/scratch.hpp"
#include "program/compile/support.hpp"

namespace compile_test {

/// It has something of every part of the format: f(x, y) = softmax(x w) . c, where y is put into a
/// state on another device.
inline graph::module every_part() {
  graph::module m;
  const dimension n{"n", 3};
  graph::add_global(
      m, {"w", f32({2, 2}), 0, false, std::make_shared<array>(array_of({2, 2}, {1, 1, 2, 2}))});
  graph::add_global(m, {"kept", f32({4}), 1, true, {}});
  graph::builder b{m, "f"};
  const value_id x = b.parameter(f32({n, 2}), 0);
  const value_id shares =
      b.apply(operation::softmax, {b.apply(operation::matmul, {x, b.global("w")})}, {.axis = 1});
  const value_id weighed =
      b.apply(operation::multiply, {shares, b.constant(array_of({2}, {4, 8}))});
  const value_id sums = b.apply(operation::reduce_sum, {weighed}, {.axis = 1});
  const value_id kept = b.kernel(put_kernel(), {n - 1}, {b.size(1), sums, b.fill(f32({4}), 9)})[2];
  b.update("kept", b.copy(kept, 0, 1));
  b.finish({sums});
  return m;
}

inline void check_every_part(const berth::loaded_module& loaded) {
  CHECK(call(loaded, {array_of({3, 2}, {1, 2, 3, 4, 5, 6})}) == floats{6, 6, 6});
  CHECK(values_of(loaded.read("kept")) == floats{9, 6, 6, 9});
}

inline std::string saved_bytes(const berth::compiled_module& code,
                               const test::scratch_folder& folder) {
  code.save(folder.path("saved"));
  return test::contents_of(folder.path("saved"));
}

TEST_CASE("a file gives the module back, with the code of each target") {
  const test::scratch_folder folder;
  const berth::compiled_module code = berth::compile(
      every_part(), {.targets = {berth::parse_target("native"), berth::parse_target("opencl")}});
  const std::string bytes = saved_bytes(code, folder);
  const auto back = berth::compiled_module::load(folder.path("saved"));
  CHECK(to_string(*program_of(back)) == to_string(*program_of(code)));
  CHECK((saved_bytes(back, folder) == bytes));
  CHECK(folder.file_count() == 1);
  check_every_part(load_on(back, "cpu"));
  check_every_part(load_on(back, "reference"));
  test::check_error(errc::io_failed, {"absent"}, [&] { code.save(folder.path("absent/file")); });
}

TEST_CASE("kernels with atomics, which cannot share a file of C, are saved and run too") {
  using namespace berth::detail;
  static constexpr berth::kernel count{
      "count", [](auto k, auto bins, auto counts) { k.atomic_add(counts[bins[k.index()]], 1); }};
  graph::module m;
  graph::builder b{m, "f"};
  const value_id bins = b.parameter({berth::scalar_type::int32, {5}});
  const auto code =
      traced<view_parameter<const int, 1, false>, view_parameter<int, 1, false>>(count);
  const value_id counts =
      b.kernel(code, {5}, {bins, b.fill({berth::scalar_type::int32, {3}}, 0)})[1];
  b.finish({b.cast(counts, berth::scalar_type::float32)});

  const test::scratch_folder folder;
  berth::compile(m).save(folder.path("saved"));
  const auto back = berth::compiled_module::load(folder.path("saved"));
  CHECK(program_of(back)->units.size() == 2);
  CHECK(call(load_on(back, "cpu"), {array_of<int>({5}, {2, 0, 2, 2, 0})}) == floats{2, 0, 3});
}

TEST_CASE("the stored file of version 1 still runs") {
  const char* const path = std::getenv("STORED_MODULE");
  REQUIRE(path != nullptr);
  const auto stored = berth::compiled_module::load(path);
  check_every_part(load_on(stored, "reference"));
  REQUIRE(program_of(stored)->units.at(0).target == "opencl");
}

// It has what the first lacks: native code for x86-64, lowered groups, quotients, a kind that
// generates at load, a weight that binds by name, state with elements, and offers with options.
TEST_CASE("the second stored file of version 1 still runs, by the code that it holds") {
  const char* const path = std::getenv("STORED_NATIVE_MODULE");
  REQUIRE(path != nullptr);
  const auto stored = berth::compiled_module::load(path);
  for (const char* const uri : {"reference", "cpu", "opencl"}) {
    if (uri == std::string_view{"opencl"} && !test::has_opencl()) continue;
    INFO(uri);
    const berth::loaded_module loaded = berth::load(
        stored, two_devices{uri, "reference"}, berth::weights{}.set("scale", array_of({1}, {3})),
        {.functions = {"total", "columns"}});
    CHECK(values_of(loaded.function("total").run({array_of({5000}, floats(5000, 2))}).at(0)) ==
          floats{30'000});
    CHECK(values_of<int>(loaded.read("calls")) == std::vector{8});
    CHECK(values_of(loaded.function("columns").run({array_of({3, 2}, {1, 2, 3, 4, 5, 6})}).at(0)) ==
          floats{4, 6, 8, 5, 7, 9});
  }

  const compiled::program& held = *program_of(stored);
  CHECK(held.late_kinds == std::vector<std::string>{"interpreter"});
  CHECK(held.functions.at(0).quotients.size() == 1);
  const compiled::step& product = held.functions.at(2).steps.at(0);
  CHECK((product.toolchain == "cblas" && product.options.exact));
  CHECK(held.functions.at(3).steps.at(0).options.epsilon == 0.25);
  const auto is_lowered = [](const compiled::kernel& each) {
    return std::ranges::any_of(each.entries, &compiled::entry::is_lowered);
  };
  CHECK(std::ranges::any_of(held.kernels, is_lowered));
#if defined(__x86_64__) && defined(__linux__)
  // Otherwise cpu would have interpreted the IR.
  const sizes fitness =
      compiled::fitness_of_units(held, berth::target::of<berth::kinds::c>(), true);
  for (const compiled::kernel& each : held.kernels) {
    CHECK(compiled::best_entry(each, fitness) != nullptr);
  }
#endif
}

TEST_CASE("a compiled module that was moved from is still that module") {
  berth::compiled_module code = interpreted(scale_add());
  // NOLINTBEGIN(bugprone-use-after-move, performance-move-const-arg)
  const berth::compiled_module other = std::move(code);
  REQUIRE(program_of(code) == program_of(other));
  // NOLINTEND(bugprone-use-after-move, performance-move-const-arg)
}

TEST_CASE("a cut, damaged, newer or other file is refused") {
  const test::scratch_folder folder;
  const std::string bytes = saved_bytes(interpreted(scale_add()), folder);
  const auto refuses = [&](std::string_view contents, std::string_view phrase) {
    test::check_error(errc::bad_file, {"'" + folder.path("bad") + "'", phrase},
                      [&] { berth::compiled_module::load(folder.put("bad", contents)); });
  };
  refuses("", "is empty");
  for (std::size_t at = 1; at < bytes.size(); at += 7) {
    refuses(bytes.substr(0, at), "is cut short");
    std::string flipped = bytes;
    flipped[at] ^= 4;
    refuses(flipped, at >= 16 ? "is damaged" : "");
  }
  refuses(bytes + '\0', "goes on");
  refuses(bytes.substr(0, 8) + '\2' + bytes.substr(9), "version 2");

  const auto with_sections = [&](const std::vector<berth::detail::section>& sections) {
    berth::detail::write_sections(folder.path("made"), sections);
    return test::contents_of(folder.path("made"));
  };
  const std::string program = bytes.substr(48);
  refuses(with_sections({{2, 1, '\2' + program.substr(1)}}), "program of version 2");
  refuses(with_sections({{2, 1, program}, {99, 1, ""}}), "needs a newer berth");
  refuses(with_sections({{2, 1, program}, {2, 1, program}}), "2 programs");
  refuses(with_sections({{2, 1, program + '\0'}}), "do not add up");
  refuses(with_sections({}), "holds no compiled module");
  with_sections({{2, 1, program}, {99, 0, "for a later release"}});
  check_scale_add(load_on(berth::compiled_module::load(folder.path("made"))));
  test::check_error(errc::bad_file, {"compiled_module::load"},
                    [&] { berth::artifact_file::load(folder.path("made")); });
}

TEST_CASE("a program whose parts do not fit is refused, although its checksums are right") {
  const test::scratch_folder folder;
  const compiled::program sound = *program_of(interpreted(every_part()));
  const auto refuses = [&](std::string_view phrase, void (*spoil)(compiled::function&)) {
    compiled::program made = sound;
    spoil(made.functions[0]);
    compiled::module_of(made).save(folder.path("bad"));
    test::check_error(errc::bad_file, {"function 'f'", phrase},
                      [&] { berth::compiled_module::load(folder.path("bad")); });
  };
  using made = compiled::function;
  refuses("kernel is missing", [](made& f) { f.steps[1].kernel = 99; });
  refuses("does not fit its kernel", [](made& f) { f.steps[1].operands.pop_back(); });
  refuses("no storage", [](made& f) { f.steps[1].operands[0].storage = 99; });
  refuses("only be read", [](made& f) { f.steps[1].operands[2] = f.steps[1].operands[1]; });
  refuses("leaves its storage", [](made& f) { f.steps[1].operands[1].offset = 1; });
  refuses("no argument gives", [](made& f) { f.steps[1].range[0].size = dimension{"m", 1}; });
  refuses("not there", [](made& f) { f.steps[0].replaces = 99; });
  refuses("4,096 terms", [](made& f) {
    dimension wide = 1;
    for (int power = 0; power < 9; ++power) {
      wide = wide * f.parameters[0].type.shape[0] + 1;
    }
    f.results[0].type.shape.assign(4, wide);
  });
  refuses("wrong size", [](made& f) { f.storage[0].bytes = 1; });

  // Whatever a changed byte means, reading gives a module or this error.
  std::vector<berth::detail::section> sections = compiled::program_writer{}.write(sound);
  const std::string bytes = sections[0].bytes;
  std::mt19937 random{5};
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    sections[0].bytes = bytes;
    sections[0].bytes[random() % (round % 4 == 0 ? bytes.size() : 2000)] =
        static_cast<char>(random());
    berth::detail::write_sections(folder.path("bad"), sections);
    try {
      berth::compiled_module::load(folder.path("bad"));
    } catch (const berth::error& refusal) {
      REQUIRE(refusal.code() == errc::bad_file);
      ++refused;
    }
  }
  CHECK(refused > 100);
}

TEST_CASE("IR is read back from its text, within limits") {
  const auto parse = [](const std::string& words) {
    return berth::detail::canonical_parser{words}.parse();
  };
  const std::string head = "rank 1 fast_math\nparameter float 4 1 strided\nformat 6 a\n{} b\n";
  const std::string body = "index int64 0 -1 0\nload float 0 0 0 %0\nprint bool 0 -1 0 %1\n";
  const berth::ir::function kernel = parse(head + body);
  CHECK(berth::ir::to_string(kernel) ==
        "kernel '' rank 1 fast_math ($0: strided_view<float, 1>)\n  %0: int64 = index axis 0\n"
        "  %1: float = load $0, %0\n  print \"a\n{} b\", %1\n");
  CHECK(berth::detail::canonical_text(kernel) == head + body);

  std::string nested;
  for (int depth = 0; depth < 257; ++depth) {
    nested += "repeat bool 0 -1 0\n";
  }
  const std::pair<std::string, const char*> mistakes[] = {
      {"load float 0 0 0 %1\n", "not defined"},
      {"leap float 0 0 0\n", "opcode is unknown"},
      {"index int65 0 -1 0\n", "type is unknown"},
      {"index int64 256 -1 0\n", "number is invalid"},
      {"index int64 0 -1\n", "ends too soon"},
      {"index int64 0 -1 0", "ends too soon"},
      {"index int64 0 7 0\n", "needs none"},
      {"format 99 a\n", "wrong length"},
      {"group 1 1 8 8\n", "too many words"},
      {"parameter uint8 1048577 1\n", "1 MiB"},
      {"index int64 0 -1 0\nvariable int64 0 -1 16777217 %0\n", "2^24"},
      {"print bool 0 -1 0 %0 %0 %0 %0 %0 %0 %0 %0 %0\n", "8 operands"},
      {nested, "256 deep"}};
  for (const auto& mistake : mistakes) {
    test::check_error(errc::invalid_kernel, {mistake.second}, [&] { parse(head + mistake.first); });
  }
}

}  // namespace compile_test
