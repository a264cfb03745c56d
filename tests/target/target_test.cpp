// Targets: their text, their attributes, and the current one.
#include <berth/target.hpp>

#include <random>
#include <thread>
#include <unordered_set>

#include "support/errors.hpp"

namespace {

using berth::errc;
using berth::target;
using strings = std::vector<std::string>;

struct dsp_cc {
  static constexpr std::string_view name = "dsp_cc";
  static constexpr std::string_view device_type = "dsp";
  static constexpr berth::attribute attributes[] = {
      {"bias", berth::attribute_type::number, "0"},
      {"lanes", berth::attribute_type::number, "4"},
      {"saturate", berth::attribute_type::flag, "false"},
      {"board", berth::attribute_type::text},
      {"options", berth::attribute_type::list},
  };
};

target parse(std::string_view words) {
  return berth::parse_target<dsp_cc>(words);
}

void check_refused(std::string_view words, std::initializer_list<std::string_view> phrases) {
  INFO(words);
  test::check_error(errc::invalid_argument, phrases, [&] { parse(words); });
}

}  // namespace

template <>
struct berth::kind_traits<dsp_cc> {
  static artifact compile(const ir::module&, const target& given) {
    if (given.flag("saturate")) throw error{errc::compile_failed, "it cannot saturate"};
    artifact made;
    made.options = target::current().to_string();
    return made;
  }
};

TEST_CASE("one dash and two give the same target, and a bare flag is true", "[target]") {
  const berth::target gpu = berth::parse_target("cuda -arch=sm_90 -host=c");
  const berth::target own = berth::parse_target<dsp_cc>("dsp_cc -bias=42 -saturate");
  const berth::target built = berth::target::of<dsp_cc>().set("bias", "42").set("saturate", "true");
  CHECK(gpu == parse("  CUDA\t--host=c  --arch=sm_90\r\n"));
  CHECK(own == built);
  CHECK(own.number("bias") == 42);
  CHECK(own.flag("saturate"));
  CHECK(!parse("dsp_cc -saturate=0").flag("saturate"));
  CHECK(parse("dsp_cc -bias=-9223372036854775808").number("bias") == INT64_MIN);
}

TEST_CASE("a list splits at commas, and quotes keep spaces and commas", "[target]") {
  CHECK(parse("cuda -libs=cublas,cudnn").list("libs") == strings{"cublas", "cudnn"});
  CHECK(parse("opencl -model='A B'").get("model") == "A B");
  CHECK(parse("opencl -model=\"it's, -a=b\"").get("model") == "it's, -a=b");
  CHECK(parse("c -flags=-O2,'-Wl,-z',\"a b\",''").list("flags") ==
        strings{"-O2", "-Wl,-z", "a b", ""});
  CHECK(parse("c -flags=").list("flags").empty());
  CHECK(parse("c -keep=C:\\kept\\").get("keep") == "C:\\kept\\");
}

TEST_CASE("text that is no target gets an error that names the fault", "[target]") {
  check_refused("", {"names no kind", "c, checked_lane, cuda, interpreter, native, opencl"});
  check_refused("llvm -O3", {"no kind 'llvm'", "dsp_cc, c, "});
  check_refused("cuda -arc=sm_90", {"no attribute 'arc'", "arch, libs", "device_type, host"});
  check_refused("cuda -arch=a --arch=a", {"'arch' is given twice"});
  check_refused("cuda -host=c -host=c", {"'host' is given twice"});
  check_refused("dsp_cc -bias=12abc", {"'bias'", "whole number", "'12abc'"});
  check_refused("dsp_cc -bias=9223372036854775808", {"whole number"});
  check_refused("dsp_cc -bias=", {"whole number"});
  check_refused("dsp_cc -bias", {"'bias' needs a value"});
  check_refused("c -compiler", {"'compiler' needs a value"});
  check_refused("dsp_cc -saturate=yes", {"true or false", "'yes'"});
  check_refused("opencl -model='A B", {"quote", "'A B is left open"});
  check_refused("opencl -model=A B", {"'B' is no attribute", "quote"});
  check_refused("c -device_type='a b'", {"cannot name a device type"});
  check_refused("cuda -host=llvm", {"no kind 'llvm'"});
  check_refused("cuda -host='c -host=c'", {"its host has a host"});
  check_refused(std::string{"c -keep=a\0b", 11}, {});
  check_refused("c -keep=" + std::string(1 << 20, 'x'), {"at most 16384 characters"});
  test::check_error(errc::invalid_argument, {"no kind 'dsp_cc'"},
                    [] { berth::parse_target("dsp_cc"); });
}

TEST_CASE("a refused value changes nothing, and a value is read as its own type", "[target]") {
  target dsp = parse("dsp_cc -bias=1");
  test::check_error(errc::invalid_argument, {"'bias'"}, [&] { dsp.set("bias", "1.5"); });
  CHECK(dsp.to_string() == "dsp_cc -bias=1");
  test::check_error(errc::invalid_argument, {"is a number, not a flag"},
                    [&] { static_cast<void>(dsp.flag("bias")); });
  test::check_error(errc::invalid_argument, {"no attribute 'bais'"},
                    [&] { static_cast<void>(dsp.number("bais")); });
  CHECK(!dsp.get("board"));
}

TEST_CASE("any target survives printing and parsing, with its host", "[target]") {
  std::mt19937 random{4};
  const auto word = [&random] {
    constexpr std::string_view letters = "ab '\",=-\\\t\n$\xc3\xa9";
    std::string made(random() % 6, ' ');
    for (char& c : made) {
      c = letters[random() % letters.size()];
    }
    return made;
  };
  for (int round = 0; round < 500; ++round) {
    const strings items{word(), word(), word()};
    const std::string board = word();
    const std::string compiler = word();
    target made = target::of<dsp_cc>().set("board", board);
    made.set_host(target::of<berth::kinds::c>().set("compiler", compiler).add("flags", items[0]));
    for (const std::string& item : items) {
      made.add("options", item);
    }
    INFO(made.to_string());
    const target back = parse(made.to_string());
    REQUIRE(back == made);
    REQUIRE(back.get("board") == board);
    REQUIRE(back.list("options") == items);
    REQUIRE(back.host()->get("compiler") == compiler);
    REQUIRE(back.host()->list("flags") == strings{items[0]});
  }
}

TEST_CASE("a given attribute comes before the device's, and that before the default", "[target]") {
  const target queried = parse("dsp_cc -bias=2 -board=rev2");
  const target used = parse("dsp_cc -bias=0").completed_by(queried);
  CHECK(used.number("bias") == 0);
  CHECK(used.get("board") == "rev2");
  CHECK(used.number("lanes") == 4);
  test::check_error(errc::invalid_argument, {"another kind"},
                    [&] { static_cast<void>(parse("c").completed_by(queried)); });
}

TEST_CASE("a target may name another device type, and a host", "[target]") {
  CHECK(parse("c").device_type() == "cpu");
  CHECK(parse("cuda").device_type() == "cuda");
  CHECK(parse("c -device_type=acme").device_type() == "acme");
  CHECK(parse("c -device_type=acme").kind() == "c");
  CHECK(!parse("c").host());
  CHECK(parse("cuda -host=c").host() == parse("c"));
  CHECK(parse("cuda -host=c").device_type() == "cuda");
  CHECK(parse("c -host='c -device_type=acme'").host()->device_type() == "acme");
}

TEST_CASE("targets compare and hash by value", "[target]") {
  const std::unordered_set<target> all{parse("c"),
                                       parse("c -compiler=cc -device_type=cpu"),
                                       parse("c -host=c"),
                                       parse("c -host='c -time_limit=0120'"),
                                       parse("c -flags=a,b"),
                                       parse("c -flags=\"a\",'b'"),
                                       parse("c -flags=b,a"),
                                       parse("c -flags='a,b'"),
                                       parse("c -device_type=acme")};
  CHECK(all.size() == 6);
}

TEST_CASE("scopes nest, unwind, and belong to one thread", "[target]") {
  CHECK(target::current_if_any() == nullptr);
  test::check_error(errc::invalid_argument, {"no current target"}, [] { target::current(); });
  {
    const target::scope outer{parse("c")};
    try {
      const target::scope inner{parse("cuda")};
      CHECK(target::current().kind() == "cuda");
      throw std::runtime_error{"leaves the scope"};
    } catch (const std::runtime_error&) {
      CHECK(target::current().kind() == "c");
    }
    bool has_one = true;
    std::thread{[&has_one] { has_one = target::current_if_any() != nullptr; }}.join();
    CHECK(!has_one);
  }
  CHECK(target::current_if_any() == nullptr);
}

TEST_CASE("a generator sees its own target or its defaults, never an outer one", "[target]") {
  const target::scope outer{parse("dsp_cc -bias=1")};
  CHECK(berth::generate<dsp_cc>({}, parse("dsp_cc -bias=42")).options == "dsp_cc -bias=42");
  CHECK(berth::generate<dsp_cc>({}).options == "dsp_cc");
  CHECK(berth::generate<dsp_cc>({}, parse("cuda -arch=sm_90")).target == parse("dsp_cc"));
  test::check_error(errc::compile_failed, {"cannot saturate"},
                    [] { berth::generate<dsp_cc>({}, parse("dsp_cc -saturate")); });
  CHECK(target::current().number("bias") == 1);
}
