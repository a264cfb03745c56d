// The c kind as its callers meet it: outputs, the entry point, the cache, and compilers that fail.
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include "support/errors.hpp"
#include "support/variable.hpp"
#include "target/c_harness.hpp"
#include "target/random_ir.hpp"

namespace {

using namespace test;
using berth::errc;
using berth::detail::text;
using berth::kinds::c;

/// out[i] = i * factor
berth::ir::function multiples(const std::string& name = "multiples") {
  ir_writer writer;
  writer.kernel.name = name;
  const value_id factor =
      writer.access(opcode::scalar, writer.parameter(scalar_type::int64, 0), {});
  const value_id i = writer.index(0);
  writer.access(opcode::store, writer.parameter(scalar_type::int64, 1),
                {i, writer.apply(opcode::multiply, {i, factor})});
  return writer.kernel;
}

/// The words are written out as docs/c-kind.md gives them.
std::vector<std::int64_t> run_multiples(berth::c_entry entry) {
  std::vector<std::int64_t> out(6, -1);
  const std::uint64_t words[] = {1, 5, 10, reinterpret_cast<std::uintptr_t>(out.data()), 6};
  entry(words, 1, 4);
  return out;
}

const std::vector<std::int64_t> some_multiples{-1, -1, 20, 30, 40, -1};

/// A script that stands in for a compiler.
berth::target scripted(const berth::temporary_folder& files, const std::string& body) {
  const std::string path = files.write("compiler", "#!/bin/sh\n" + body + "\n");
  ::chmod(path.c_str(), 0700);
  return c_target(path, {});
}

using test::variable;

template <class Action>
std::string printed_by(const Action& action) {
  const berth::temporary_folder files;
  std::FILE* const file = std::fopen(files.path("out").c_str(), "w");
  std::fflush(stdout);
  const int original = ::dup(1);
  ::dup2(::fileno(file), 1);
  action();
  std::fflush(stdout);
  ::dup2(original, 1);
  ::close(original);
  std::fclose(file);
  return files.read("out");
}

/// A program for 32-bit x86 with no libc. Its data lies past 2 GiB, and is also its output.
constexpr const char* program_of_32_bits = R"(
typedef unsigned long long u64;
__asm__(".section .image, \"aw\"\nimage: .incbin \"image\"\nimage_end:\n.text");
extern u64 image[];
extern char image_end[];
void ENTRY(const u64* words, long long begin, long long end);

/* libgcc for this width is seldom installed. */
u64 __udivmoddi4(u64 a, u64 b, u64* rest) {
  u64 quotient = 0;
  for (int bit = 63; bit >= 0; --bit) if (a >> bit >= b) a -= b << bit, quotient |= 1ull << bit;
  *rest = a;
  return quotient;
}
u64 __divmoddi4(long long a, long long b, u64* rest) {
  const u64 quotient = __udivmoddi4(a < 0 ? -(u64)a : a, b < 0 ? -(u64)b : b, rest);
  if (a < 0) *rest = -*rest;
  return (a < 0) != (b < 0) ? -quotient : quotient;
}
u64 __udivdi3(u64 a, u64 b) { return __udivmoddi4(a, b, &a); }
u64 __umoddi3(u64 a, u64 b) { __udivmoddi4(a, b, &a); return a; }
u64 __divdi3(u64 a, u64 b) { return __divmoddi4(a, b, &a); }
u64 __moddi3(u64 a, u64 b) { __divmoddi4(a, b, &a); return a; }

__attribute__((force_align_arg_pointer)) void _start(void) {
  ENTRY(image, 0, ITEMS);
  for (char* next = (char*)image; next != image_end;) {
    int count = 4; /* write */
    __asm__ volatile("int $0x80" : "+a"(count) : "b"(1), "c"(next), "d"(image_end - next)
                     : "memory");
    next += count;
  }
  __asm__ volatile("int $0x80" : : "a"(1), "b"(0)); /* exit */
}
)";

void run_with_32_bits(const random_kernel& made, const host_launch& launch, const char* flag) {
  constexpr std::uint64_t base = 0x90000000;
  berth::target chosen =
      c_target("gcc", {"-m32", "-msse2", "-mfpmath=sse", "-fno-pie", "-O1", flag});
  const berth::artifact code = berth::generate<c>(made.kernel, chosen.set("output", "object"));

  std::string image(4096, '\0');
  std::vector<std::size_t> starts;
  for (std::size_t slot = 0; slot < made.arguments.size(); ++slot) {
    starts.push_back(image.size());
    image.append(reinterpret_cast<const char*>(launch.bytes(slot).data()),
                 launch.bytes(slot).size());
    image.resize(image.size() / 8 * 8 + 8);
  }
  std::vector<std::uint64_t> words;
  berth::pack_words(words, made.kernel, made.range, launch.arguments(), [&](std::byte& first) {
    std::size_t slot = 0;
    while (launch.bytes(slot).data() != &first) {
      ++slot;
    }
    return base + starts[slot];
  });
  std::memcpy(image.data(), words.data(), words.size() * sizeof words[0]);

  const berth::temporary_folder files;
  files.write("image", image);
  berth::run_tool({"gcc", "-m32", "-static", "-nostdlib", "-fno-pie", "-fno-stack-protector",
                   "-DENTRY=" + code.entry, text({"-DITEMS=", made.range.size()}),
                   "-Wl,--section-start=.image=0x90000000", "-o", "program",
                   files.write("main.c", program_of_32_bits), files.write("kernel.o", code.binary)},
                  files);
  image = berth::run_tool({"qemu-i386", "./program"}, files).output;
  for (std::size_t slot = 0; slot < starts.size(); ++slot) {
    std::memcpy(launch.bytes(slot).data(), &image.at(starts[slot]), launch.bytes(slot).size());
  }
}

}  // namespace

TEST_CASE("the entry point takes the documented words, and runs only its own items") {
  const berth::artifact code = berth::generate<c>(multiples());
  CHECK(code.entry == "berth_v1_multiples");
  CHECK(berth::grain_of(code.kernel) == 1);
  CHECK(run_multiples(berth::c_library{code}.entry()) == some_multiples);

  std::vector<std::uint64_t> words;
  int memory = 0;
  const berth::basic_argument<int> arguments[] = {
      {nullptr, 10, {}, false, false, nullptr},
      {&memory, 0, {1, 8, 16, {6}, {1}}, false, true, nullptr}};
  const auto pack = [&](std::size_t count) {
    berth::pack_words(words, code.kernel, {1, {1}, {5}}, std::span{arguments}.first(count),
                      [](int&) { return 1000; });
  };
  pack(2);
  CHECK(words == std::vector<std::uint64_t>{1, 5, 10, 1016, 6});
  check_error(errc::invalid_argument, {"2 parameters", "1 arguments"}, [&] { pack(1); });
}

TEST_CASE("source needs no compiler, and an object links into other code") {
  berth::target chosen = c_target("no-such-cc", {"-fPIC"}).set("output", "source");
  berth::artifact code = berth::generate<c>(multiples(), chosen);
  CHECK(code.binary.empty());
  check_error(errc::invalid_argument, {"no shared object"}, [&] { berth::c_library{code}; });

  const berth::temporary_folder files;
  const std::string object =
      berth::generate<c>(multiples(), chosen.set("compiler", "cc").set("output", "object")).binary;
  for (const std::string& input : {files.write("a.c", code.source), files.write("b.o", object)}) {
    berth::run_tool(
        {"cc", "-std=c11", "-pedantic-errors", "-fPIC", "-shared", "-o", "out.so", input}, files);
    code.binary = files.read("out.so");
    CHECK(run_multiples(berth::c_library{code}.entry()) == some_multiples);
  }
  check_error(errc::invalid_argument, {"source, object or shared", "'exe'"},
              [&] { berth::generate<c>(multiples(), chosen.set("output", "exe")); });
}

TEST_CASE("damaged or foreign code is refused when it is loaded") {
  const berth::artifact good = berth::generate<c>(multiples());
  berth::artifact code = good;
  code.binary = "no shared object at all";
  check_error(errc::compile_failed, {"could not be loaded"}, [&] { berth::c_library{code}; });
  code.binary = good.binary.substr(0, good.binary.size() / 3);
  check_error(errc::compile_failed, {"cut short"}, [&] { berth::c_library{code}; });
  code = good;
  code.entry = "berth_v0_multiples";
  check_error(errc::compile_failed, {"'berth_v0_multiples'"}, [&] { berth::c_library{code}; });
}

TEST_CASE("a compiler that is missing, refuses, crashes, hangs or does nothing is a clear error") {
  const berth::temporary_folder files;
  const berth::temporary_folder scratch;
  const variable temporary{"TMPDIR", scratch.path()};
  const auto fails = [](const berth::target& chosen,
                        std::initializer_list<std::string_view> words) {
    check_error(errc::compile_failed, words, [&] { berth::generate<c>(multiples(), chosen); });
  };
  fails(c_target("no-such-cc", {}), {"'no-such-cc'", "Install a C compiler"});
  fails(c_target("cc", {"--no-such-flag;true"}), {"--no-such-flag;true"});
  fails(scripted(files, "echo out of luck >&2; kill -SEGV $$"), {"SIGSEGV", "out of luck"});
  fails(scripted(files, "exec sleep 60").set("time_limit", "1"), {"time limit"});
  fails(scripted(files, "true"), {"wrote no kernel.so"});
  CHECK(std::filesystem::is_empty(scratch.path()));
}

TEST_CASE("flags that would change the bits are refused") {
  const random_kernel made{1};
  check_error(errc::compile_failed, {"Drop -ffast-math"}, [&] {
    berth::generate<c>(made.kernel, c_target("cc", {"-ffast-math", "-E"}));
  });
#if defined(__x86_64__)
  check_error(errc::compile_failed, {"-mfpmath=sse"}, [&] {
    berth::generate<c>(made.kernel, c_target("gcc", {"-m32", "-E"}));
  });
#endif
}

TEST_CASE("the cache holds a binary for one source, flags and compiler, and kept files stay") {
  const berth::temporary_folder files;
  const variable cache{"BERTH_CACHE_DIR", files.path("cache")};
  const std::string counts = "printf x >>'" + files.path("runs") + "'; exec cc \"$@\"";
  berth::target chosen = scripted(files, counts);
  const auto runs_after = [&](const berth::ir::function& kernel) {
    CHECK(run_multiples(berth::c_library{berth::generate<c>(kernel, chosen)}.entry()) ==
          some_multiples);
    return files.read("runs").size();
  };
  CHECK(runs_after(multiples()) == 1);
  CHECK(runs_after(multiples()) == 1);
  CHECK(runs_after(multiples("other")) == 2);
  scripted(files, "# A later version\n" + counts);
  CHECK(runs_after(multiples()) == 3);
  chosen.add("flags", "-O0");
  CHECK(runs_after(multiples()) == 4);
  chosen.set("keep", files.path("kept"));
  CHECK(runs_after(multiples()) == 5);
  const std::filesystem::path kept = *std::filesystem::directory_iterator{files.path("kept")};
  CHECK(std::filesystem::exists(kept / "kernel.c"));
  CHECK(std::filesystem::exists(kept / "kernel.so"));
}

TEST_CASE("names and printed texts stay text") {
  const std::string hostile = "*/ \"); %s%n 100% \\ ?\?/ $0 \xc3\xa9\n#error no\r%lld";
  ir_writer writer;
  writer.kernel.name = hostile;
  writer.kernel.formats.push_back(hostile + "{} {}{}|{} {} {}%");
  writer.add({opcode::print},
             {writer.index(0), writer.constant(scalar_type::int8, 0x80),
              writer.constant(scalar_type::boolean, 1),
              writer.constant(scalar_type::uint64, ~std::uint64_t{0}),
              writer.constant(scalar_type::float32, berth::detail::to_bits(0.1F)),
              writer.constant(scalar_type::float64, berth::detail::to_bits(-0.1))});
  const berth::launch_range range{1, {7}, {2}};
  const std::string rest = " -1281|18446744073709551615 0.100000001 -0.10000000000000001%\n";
  const std::string expected = hostile + "7" + rest + hostile + "8" + rest;

  CHECK(printed_by([&] { berth::ir::interpret(writer.kernel, range, {}); }) == expected);
  for (const berth::target& chosen : c_targets()) {
    INFO(chosen.to_string());
    const berth::c_library code{berth::generate<c>(writer.kernel, chosen)};
    const auto run = [&] { code.run(range, {}); };
    CHECK(printed_by(run) == expected);
    auto& hook = *static_cast<int (**)(const char*, ...)>(code.find("_print"));
    hook = &std::printf;
    CHECK(printed_by(run) == expected);
    hook = nullptr;
    CHECK(printed_by(run).empty());
  }
}

#if defined(__x86_64__)
TEST_CASE("pointers may have 32 bits") {
  if (!has_tool("qemu-i386")) return;
  for (const unsigned seed : {3U, 4U}) {
    CAPTURE(seed);
    const random_kernel made{seed};
    const host_launch expected{made.kernel, made.arguments, true};
    berth::ir::interpret(made.kernel, made.range, expected.arguments());
    const host_launch launch{made.kernel, made.arguments, true};
    run_with_32_bits(made, launch, text({"-DBERTH_REGISTER_BYTES=", seed == 3 ? 0 : 16}).c_str());
    CHECK(launch.difference(expected) == "");
  }
}

TEST_CASE("the target's flags decide the number of lanes") {
  const auto lanes_of = [](const berth::ir::function& kernel, const berth::target& chosen) {
    const berth::c_library code{berth::generate<c>(kernel, chosen)};
    return *static_cast<const int*>(code.find("_lanes"));
  };
  const bool has_avx512 = __builtin_cpu_supports("avx512dq");
  const int own = has_avx512 ? 32 : __builtin_cpu_supports("avx2") ? 16 : 8;
  CHECK(lanes_of(multiples(), c_target("gcc", {"-march=native"})) == own);
  CHECK(lanes_of(multiples(), c_target("gcc", {"-march=x86-64"})) == 8);
  // Few machines can run this, so a kernel that needs many of its builtins is at least compiled.
  for (const char* const compiler : {"gcc", "clang-16"}) {
    if (!has_tool(compiler)) continue;
    CHECK(lanes_of(random_kernel{2}.kernel, c_target(compiler, {"-march=x86-64-v4", "-O1"})) == 32);
  }
}
#endif
