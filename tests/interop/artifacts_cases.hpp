// Artifact files: their format, what is done about damage, and how launches find their code.
#pragma once

#include <berth/interop/compile_ahead.hpp>
#include <berth/interop/use_artifacts.hpp>
#include <berth/kernel/groups.hpp>

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "interop/support.hpp"
#include "io/piped_file.hpp"
#include "io/scratch.hpp"
#include "support/backends.hpp"

namespace artifact_cases {

using berth::artifact_file;
using berth::errc;
using berth::extent;
using berth::if_missing;
using test::check_error;
using test::twice;
using ints = std::vector<int>;

/// A code generator from outside the library. Its binary names the kernel and the target.
struct stamp_kind {
  static constexpr std::string_view name = "stamp";
  static constexpr berth::attribute attributes[] = {{"mark", berth::attribute_type::text, "1"}};
  static inline bool is_installed = true;
  static inline berth::artifact loaded;
};

struct stamper {};

}  // namespace artifact_cases

template <>
struct berth::kind_traits<artifact_cases::stamp_kind> {
  static artifact compile(const ir::module& code, const target& wanted) {
    if (!artifact_cases::stamp_kind::is_installed)
      throw error{errc::compile_failed, "stampcc is not installed"};
    artifact made;
    made.source = "source";
    made.binary = code.functions[0].name + std::string{*wanted.get("mark")};
    return made;
  }
};

template <>
struct berth::backend_traits<artifact_cases::stamper> : backend_traits<dry_run> {
  static constexpr std::string_view name = "stamper";
  using kind = artifact_cases::stamp_kind;

  static std::vector<device_info> enumerate() {
    std::vector<device_info> devices(1);
    devices[0].uri = "stamper://0";
    return devices;
  }

  static executable load(device&, const artifact& code) {
    artifact_cases::stamp_kind::loaded = code;
    return {};
  }

  static void dispatch(device&, std::span<const command<artifact_cases::stamper>>) {}
};

namespace artifact_cases {

using any = berth::affinity<0, berth::any_of<berth::dry_run, stamper, berth::opencl>>;
using executor = berth::executor<any>;

template <class T = int>
std::vector<T> doubled(const executor& ex) {
  berth::buffer<T, any> x{ex, std::vector<T>{1, 2, 3}};
  ex.launch(twice, x.extent(), x, x);
  return ex.read(x);
}

inline artifact_file compiled_for(std::initializer_list<const char*> targets) {
  const executor ex{"dry-run"};
  doubled(ex);
  artifact_file file;
  for (const char* const target : targets) {
    berth::compile_ahead<stamp_kind>(ex, target, file);
  }
  return file;
}

// A second writer, from docs/artifacts.md alone.

inline std::string number(std::uint64_t value, int bytes = 8) {
  std::string out;
  for (; bytes > 0; --bytes, value /= 256) {
    out += static_cast<char>(value % 256);
  }
  return out;
}

inline std::string sum_of(const std::string& bytes) {
  std::uint64_t hash = 14695981039346656037U;
  for (const char c : bytes) {
    hash = (hash ^ static_cast<unsigned char>(c)) * 1099511628211U;
  }
  return number(hash);
}

inline std::string kernel_bytes(const std::vector<std::string>& fields,
                                std::uint64_t convention = 1) {
  std::string out = number(convention) + number(0);
  for (const std::string& field : fields) {
    out += number(field.size()) + field;
  }
  return out;
}

struct part {
  std::uint32_t type;
  std::uint32_t flags;
  std::string bytes;
  std::uint64_t claimed_size = bytes.size();
};

inline std::string file_bytes(const std::vector<part>& parts, std::uint32_t version = 1) {
  std::string head = std::string{"\211berth\r\n"} + number(version, 4) + number(parts.size(), 4);
  std::string body;
  for (const part& each : parts) {
    head += number(each.type, 4) + number(each.flags, 4) + number(each.claimed_size) +
            sum_of(each.bytes);
    body += each.bytes;
  }
  return head + sum_of(head) + body;
}

const std::string twice_ir =
    "rank 1\nparameter int32 4 1\nparameter int32 4 1\n"
    "index int64 0 -1 0\nindex int64 0 -1 0\nload int32 0 0 0 %1\n"
    "constant int32 0 -1 2\nmultiply int32 0 -1 0 %2 %3\nstore int32 0 1 0 %0 %4\n";

inline std::int64_t fitness_of(const char* saved, const char* device, std::string binary = {}) {
  berth::saved_kernel code;
  code.target = saved;
  code.binary = std::move(binary);
  return berth::detail::fitness(code, berth::parse_target(device), true);
}

TEST_CASE("a file has the documented bytes, and keeps sections that it does not know") {
  const test::scratch_folder folder;
  const artifact_file file = compiled_for({"stamp -mark=b", "stamp -mark=a", "stamp -mark=b"});
  file.save(folder.path("out"));
  std::vector<part> parts{
      {1, 0, kernel_bytes({"twice", "stamp -mark=a", twice_ir, "", "", "", "twicea"})},
      {1, 0, kernel_bytes({"twice", "stamp -mark=b", twice_ir, "", "", "", "twiceb"})}};
  CHECK(file.kernels()[0].ir == twice_ir);
  CHECK(test::contents_of(folder.path("out")) == file_bytes(parts));

  parts.push_back({77, 0, "a program"});
  artifact_file::load(folder.put("in", file_bytes(parts))).save(folder.path("out"));
  CHECK(test::contents_of(folder.path("out")) == file_bytes(parts));
  CHECK(artifact_file::load(test::piped_file{folder.path("out")}.path()).kernels().size() == 2);

  check_error(errc::io_failed, {"absent/out"}, [&] { file.save(folder.path("absent/out")); });
  CHECK(folder.file_count() == 2);
}

TEST_CASE("a foreign, newer or overstated file is refused") {
  const test::scratch_folder folder;
  const auto refused = [&](const std::string& bytes, const char* phrase) {
    check_error(errc::bad_file, {folder.path("k"), phrase},
                [&] { artifact_file::load(folder.put("k", bytes)); });
  };
  const std::string kernel = kernel_bytes({"k", "c", "", "", "", "", "code"});
  refused("", "is empty");
  refused("\177ELF and so on", "no artifact file");
  refused(file_bytes({}, 2), "version 2");
  refused(file_bytes({{77, 1, ""}}), "needs a newer berth");
  refused(file_bytes({}) + "x", "goes on after");
  refused(file_bytes({}).substr(0, 12) + number(0xffffffff, 4), "the limit is 65536");
  refused(file_bytes({{1, 0, kernel, ~std::uint64_t{0}}}), "the limit is 1 GiB");
  refused(file_bytes({{1, 0, kernel, 1 << 30}}), "cut short");
  refused(file_bytes({{1, 0, kernel + "x"}}), "do not add up");
  refused(file_bytes({{1, 0, number(1) + number(0) + number(~std::uint64_t{0})}}), "do not add up");
  for (std::size_t size = 0; size < kernel.size(); ++size) {
    refused(file_bytes({{1, 0, kernel.substr(0, size)}}), "do not add up");
  }
  check_error(errc::io_failed, {"absent"}, [&] { artifact_file::load(folder.path("absent")); });
}

TEST_CASE("every cut and every damaged byte is found") {
  const test::scratch_folder folder;
  compiled_for({"stamp -mark=a", "stamp -mark=b"}).save(folder.path("whole"));
  const std::string whole = test::contents_of(folder.path("whole"));
  std::mt19937 random{3};
  for (std::size_t at = 0; at < whole.size(); ++at) {
    INFO("byte " << at);
    check_error(errc::bad_file, {at == 0 ? "empty" : "cut short"},
                [&] { artifact_file::load(folder.put("k", whole.substr(0, at))); });
    std::string damaged = whole;
    damaged[at] = static_cast<char>(damaged[at] ^ static_cast<char>(1 + random() % 255));
    check_error(errc::bad_file, {}, [&] { artifact_file::load(folder.put("k", damaged)); });
  }
}

TEST_CASE("a launch takes saved code for its IR and target, or says why there is none") {
  const artifact_file file = compiled_for({"stamp -mark=a", "stamp -mark=b"});
  const auto with_file = [&](const char* uri, if_missing fallback = if_missing::compile) {
    const executor ex{uri};
    berth::use_artifacts(ex, file, fallback);
    return ex;
  };
  doubled(with_file("stamper://0?mark=c"));
  CHECK(stamp_kind::loaded.source == "source");
  const executor unserved = with_file("stamper://0?mark=c");
  berth::use_artifacts(unserved, file, if_missing::refuse);
  check_error(errc::unsupported,
              {"kernel 'twice'", "suits 'stamp -mark=c'", "for 'stamp -mark=a', 'stamp -mark=b'. "},
              [&] { doubled(unserved); });

  stamp_kind::is_installed = false;
  const executor ex = with_file("stamper://0?mark=b");
  doubled(ex);
  CHECK(stamp_kind::loaded.binary == "twiceb");
  CHECK(stamp_kind::loaded.kernel.name == "twice");
  check_error(errc::compile_failed, {"other argument types", "stampcc is not installed"},
              [&] { doubled<float>(ex); });
  berth::buffer<float, any> x{ex, extent{1}};
  check_error(errc::compile_failed, {"kernel 'new'", "Launch it in the run that compiles ahead"},
              [&] {
                ex.launch(berth::kernel{"new", test::twice_body}, x.extent(), x, x);
              });

  artifact_file unchanged = file;
  check_error(errc::compile_failed, {"for 'stamp'", "stampcc"},
              [&] { berth::compile_ahead<stamp_kind>(ex, "stamp", unchanged); });
  CHECK(unchanged.kernels().size() == 2);
  check_error(errc::invalid_argument, {"'native' has no code"},
              [&] { berth::compile_ahead(ex, "native", unchanged); });
  check_error(errc::invalid_argument, {"met no kernel"},
              [&] { berth::compile_ahead(executor{"dry-run"}, "c", unchanged); });

  const test::scratch_folder folder;
  const std::string other = kernel_bytes({"twice", "stamp", twice_ir, "", "", "", "x"}, 0);
  const executor later{"stamper"};
  berth::use_artifacts(later, artifact_file::load(folder.put("old", file_bytes({{1, 0, other}}))));
  check_error(errc::compile_failed, {"/old'", "another release"}, [&] { doubled(later); });
  stamp_kind::is_installed = true;
}

TEST_CASE("saved code for a group kernel comes with the IR that it was made from") {
  constexpr auto body = [](auto g, auto x) { g.phase([&](auto k) { x[k.index()] = 1; }); };
  const auto run = [&](const executor& ex) {
    berth::buffer<int, any> x{ex, extent{4}};
    ex.launch(berth::kernel{"ones", berth::group<4>, body}, extent{1}, x);
  };
  const executor dry{"dry-run"};
  run(dry);
  artifact_file file;
  berth::compile_ahead<stamp_kind>(dry, "stamp", file);
  const test::scratch_folder folder;
  file.save(folder.path("k"));
  const executor ex{"stamper"};
  berth::use_artifacts(ex, artifact_file::load(folder.path("k")), if_missing::refuse);
  run(ex);
  CHECK(stamp_kind::loaded.binary == "ones1");
  CHECK_FALSE(stamp_kind::loaded.kernel.has_groups());
}

TEST_CASE("code suits the devices that can run it") {
  CHECK(fitness_of("cuda -arch=sm_86", "cuda -arch=sm_89") >
        fitness_of("cuda -arch=sm_80", "cuda -arch=sm_89"));
  CHECK(fitness_of("cuda -arch=sm_80", "cuda -arch=sm_89") >
        fitness_of("cuda -arch=compute_89", "cuda -arch=sm_89"));
  CHECK(fitness_of("cuda -arch=compute_75", "cuda -arch=sm_120") > 0);
  CHECK(fitness_of("cuda -arch=sm_80", "cuda -arch=sm_90") == 0);
  CHECK(fitness_of("cuda -arch=sm_89", "cuda -arch=sm_86") == 0);
  CHECK(fitness_of("cuda -arch=sm_100a", "cuda -arch=sm_103") == 0);
  CHECK(fitness_of("cuda -arch=future", "cuda -arch=sm_90") == 0);
  CHECK(fitness_of("cuda -arch=sm_90 -future=1", "cuda -arch=sm_90") == 0);
  CHECK(fitness_of("c", "cuda") == 0);

  CHECK(fitness_of("c -flags=-mavx2", "c -flags=-mavx2") > fitness_of("c", "c -flags=-mavx2"));
  CHECK(fitness_of("c -compiler=clang", "c -flags=-mavx2") > 0);
  CHECK(fitness_of("c -flags=-mavx2", "c") == 0);
  CHECK(fitness_of("c -output=object", "c") == 0);
  const std::string for_sparc = "\177ELF\2" + std::string(13, '\0') + number(43, 2);
  CHECK(fitness_of("c", "c", for_sparc) == 0);

  CHECK(fitness_of("opencl", "opencl -model=any") > 0);
  CHECK(fitness_of("opencl", "opencl -exact_division=false") == 0);
}

// The file was written by the first release of the format. It must never be written again.
TEST_CASE("a file of version 1 is read, and its code runs") {
  const std::string source = __FILE__;
  const std::string path = source.substr(0, source.rfind('/') + 1) + "version_1.berth";
  const artifact_file file = artifact_file::load(path);
  REQUIRE(file.kernels().size() == 2);
  CHECK(file.kernels()[0].target == "cuda -arch=sm_90");
  CHECK(file.kernels()[0].binary.starts_with("\177ELF"));
  CHECK(file.kernels()[1].name == "twice");
  CHECK(file.kernels()[1].ir == twice_ir);
  if (!test::has_opencl()) return;
  const executor ex{"opencl"};
  berth::use_artifacts(ex, file, if_missing::refuse);
  CHECK(doubled(ex) == ints{2, 4, 6});
}

}  // namespace artifact_cases
