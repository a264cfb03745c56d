// Virtual devices, and the configurations that are made of them.
#include <berth/berth.hpp>
#include <berth/target.hpp>

#include <algorithm>

#include "support/errors.hpp"

namespace {

using berth::configuration;
using berth::target;
using berth::virtual_device;

struct cublas {
  static constexpr std::string_view name = "cublas";
  static constexpr std::string_view device_type = "cuda";
  static constexpr bool is_external = true;
};

target parse(std::string_view words) {
  return berth::parse_target<cublas>(words);
}

template <class Action>
void check_refused(std::initializer_list<std::string_view> phrases, const Action& action) {
  test::check_error(berth::errc::invalid_argument, phrases, action);
}

}  // namespace

TEST_CASE("a virtual device's type is that of its target", "[configuration]") {
  CHECK(virtual_device{}.to_string() == "(_,_,_)");
  CHECK(virtual_device{parse("c -device_type=acme")}.device_type() == "acme");
  check_refused({"(acme,0,c)", "device type 'cpu'", "-device_type=acme"}, [] {
    return virtual_device{"acme", 0, parse("c")};
  });
  check_refused({"0 or more"}, [] { return virtual_device{"cpu", -1}; });

  using host = berth::affinity<3, berth::cpu>;
  CHECK(virtual_device::of(berth::executor<host>{}.queue(host{})).to_string() == "(cpu,3,native)");
}

TEST_CASE("virtual devices join field by field", "[configuration]") {
  const virtual_device third{"cuda", 3};
  const virtual_device hopper = parse("cuda -arch=sm_90");
  CHECK(third.join(hopper).to_string() == "(cuda,3,cuda -arch=sm_90)");
  CHECK(hopper.join(third) == third.join(hopper));
  CHECK(third.join({}) == third);
  CHECK(hopper.join(parse("cuda --arch='sm_90'")) == hopper);
  CHECK(!third.can_join(virtual_device{"cuda", 0}));
  check_refused({"(cuda,3,_)", "(_,0,_)", "ordinals"}, [&] {
    return third.join(virtual_device{"", 0});
  });
  check_refused({"device types"}, [&] { return third.join(parse("c")); });
  check_refused({"targets"}, [&] { return hopper.join(parse("cuda -arch=sm_80")); });
}

TEST_CASE("defaulting keeps the left's fields, and skips a foreign target", "[configuration]") {
  const virtual_device defaults{"cuda", 0, parse("cuda")};
  CHECK(virtual_device{}.with_defaults(defaults) == defaults);
  CHECK(virtual_device{"", 3}.with_defaults(defaults).to_string() == "(cuda,3,cuda)");
  CHECK(virtual_device{"cpu"}.with_defaults(defaults).to_string() == "(cpu,0,_)");
}

TEST_CASE("a configuration finds targets by kind and by device", "[configuration]") {
  const berth::configuration machine{
      {parse("c"), parse("c -device_type=dsp"), parse("cuda -arch=sm_80"), parse("cublas"),
       berth::virtual_device{"cuda", 1, parse("cuda -arch=sm_90")}},
      berth::virtual_device{"cuda"}};
  CHECK(machine.find("cublas") == parse("cublas"));
  CHECK(!machine.find("opencl"));
  CHECK(machine.find("c", virtual_device{"dsp"}) == parse("c -device_type=dsp"));
  check_refused({"'c' and 'c -device_type=dsp'", "Name a device"},
                [&] { return machine.find("c"); });

  CHECK(machine.at("cpu") == parse("c"));
  CHECK(machine.at(virtual_device{"cuda", 0}) == parse("cuda -arch=sm_80"));
  CHECK(machine.at(virtual_device{"cuda", 1}) == parse("cuda -arch=sm_90"));
  check_refused({"sm_80", "sm_90", "ordinal"}, [&] { return machine.at("cuda"); });
  check_refused({"(opencl,_,_)", "(cpu,_,c)", "(dsp,"}, [&] { return machine.at("opencl"); });

  CHECK(machine.default_device().to_string() == "(cuda,0,cuda -arch=sm_80)");
  CHECK(machine.host() == parse("c"));
  CHECK(machine.target_for<berth::kinds::opencl>() == parse("opencl"));
  CHECK(machine.target_for<berth::kinds::c>(virtual_device{"dsp"}).device_type() == "dsp");
}

TEST_CASE("the order of a configuration's targets does not matter", "[configuration]") {
  std::vector<std::string> words{"c -compiler=clang", "cublas", "cuda", "cuda", "opencl"};
  const auto make = [&words] {
    std::vector<virtual_device> devices;
    for (const std::string& each : words) {
      devices.emplace_back(parse(each));
    }
    return configuration{devices};
  };
  const configuration first = make();
  CHECK(first.devices().size() == 4);
  CHECK(first.at("cuda") == parse("cuda"));
  CHECK(first.default_device().to_string() == "(cpu,0,c -compiler=clang)");
  while (std::ranges::next_permutation(words).found) {
    REQUIRE(make() == first);
  }
}

TEST_CASE("a configuration's host need not be one of its devices", "[configuration]") {
  const configuration named{{parse("cuda -host=c")}};
  CHECK(named.host() == parse("c"));
  CHECK(named.default_device().device_type() == "cuda");
  CHECK(!named.find("c"));
  CHECK(configuration{{parse("cuda")}}.host() == parse("native"));
  CHECK(configuration{{parse("c")}, {}, parse("interpreter")}.host() == parse("interpreter"));
  check_refused({"two hosts"}, [] {
    return configuration{{parse("cuda -host=c")}, {}, parse("native")};
  });
}

TEST_CASE("a configuration that cannot work is refused", "[configuration]") {
  check_refused({"no targets"}, [] { return configuration{{}}; });
  check_refused({"(cuda,_,_) has no target", "(cpu,_,c)"}, [] {
    return configuration{{parse("c")}, virtual_device{"cuda"}};
  });
  check_refused({"(cuda,0,_) has no target"}, [] {
    return configuration{{virtual_device{"", 1, parse("cuda")}}, virtual_device{"cuda", 0}};
  });
  check_refused({"Name one of these as the default"}, [] {
    return configuration{{parse("cuda"), parse("opencl")}};
  });
  check_refused({"(cpu,0,_) has no target"}, [] {
    return configuration{{virtual_device{"cpu", 0}}};
  });
  check_refused({"same devices", "ordinal"}, [] {
    return configuration{{parse("cuda -arch=sm_80"), parse("cuda")}};
  });
  check_refused({"'cublas' is external", "'cuda'"}, [] {
    return configuration{{parse("c"), parse("cublas")}};
  });
}
