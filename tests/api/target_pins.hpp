// Kinds, targets, virtual devices and configurations.
#pragma once

#include <berth/target.hpp>
#include <berth/target/c_entry.hpp>
#include <berth/target/c_kind.hpp>
#include <berth/target/c_library.hpp>
#include <berth/target/cuda_kind.hpp>
#include <berth/target/opencl_kind.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/pins.hpp"

namespace pins::targets {

struct own_kind {
  static constexpr std::string_view name = "own";
  static constexpr std::string_view device_type = "dsp";
  static constexpr bool is_external = true;
  static constexpr bool takes_groups = true;
  static constexpr berth::attribute attributes[] = {
      {.name = "lanes", .type = berth::attribute_type::number, .default_value = "4"},
      {"saturate", berth::attribute_type::flag, "false"},
      {"board", berth::attribute_type::text},
      {"options", berth::attribute_type::list},
  };
};

}  // namespace pins::targets

template <>
struct berth::kind_traits<pins::targets::own_kind> {
  static berth::artifact compile(const berth::ir::module&, const berth::target&) {
    return {.source = "source", .entry = "entry", .options = "-O2", .binary = "binary"};
  }
};

namespace pins::targets {

namespace kinds = berth::kinds;
using berth::target;
using berth::virtual_device;

static_assert(berth::Kind<own_kind> && !berth::Kind<int>);
static_assert(std::regular<target> && std::regular<virtual_device>);

static_assert(kinds::native::name == "native" && kinds::native::device_type == "cpu");
static_assert(kinds::native::takes_native_code && kinds::native::takes_groups);
static_assert(kinds::checked_lane::name == "checked_lane");
static_assert(kinds::checked_lane::device_type == "reference");
static_assert(kinds::checked_lane::takes_checked_code && kinds::checked_lane::takes_groups);
static_assert(kinds::interpreter::name == "interpreter");
static_assert(kinds::interpreter::device_type == "cpu");
static_assert(kinds::c::name == "c" && kinds::c::device_type == "cpu");
static_assert(kinds::opencl::name == "opencl" && kinds::opencl::takes_groups);
static_assert(kinds::cuda::name == "cuda" && kinds::cuda::takes_groups);

inline void generators(const berth::ir::function& kernel, const target& wanted) {
  using attributes = std::span<const berth::attribute>;
  for (const attributes declared :
       {attributes{kinds::c::attributes}, attributes{kinds::opencl::attributes},
        attributes{kinds::cuda::attributes}}) {
    returns<std::string_view>(declared[0].name);
  }
  returns<berth::artifact>(berth::kind_traits<own_kind>::compile({}, wanted));
  returns<berth::artifact>(berth::generate<own_kind>(kernel));
  returns<berth::artifact>(berth::generate<kinds::opencl>(kernel, wanted));
  returns<berth::artifact>(berth::generate<kinds::cuda>(kernel, wanted));
  const berth::artifact made = berth::generate<kinds::c>(kernel, wanted);
  for (const auto* part : {&made.source, &made.entry, &made.options, &made.binary}) {
    returns<std::string>(*part);
  }
  returns<berth::ir::function>(made.kernel);
  returns<target>(made.target);
  returns<bool>(sizeof made.checked > 0);
}

inline void attributes() {
  target built = target::of<own_kind>().set("lanes", "8").add("options", "-g");
  built.set_host(berth::parse_target("c")).set("saturate", "true");
  returns<std::string>(built.kind());
  returns<std::string_view>(built.device_type());
  returns<bool>(built.is_external());
  returns<std::span<const berth::attribute>>(built.attributes());
  returns<std::optional<std::string_view>>(built.get("board"));
  returns<bool>(built.flag("saturate"));
  returns<std::int64_t>(built.number("lanes"));
  returns<std::vector<std::string>>(built.list("options"));
  returns<std::optional<target>>(built.host());
  returns<target>(built.completed_by(target::undeclared("own")));
  returns<bool>(berth::parse_target<own_kind>(built.to_string()) == target{});
  returns<std::size_t>(std::hash<target>{}(built));
  built.for_each_given([](std::string_view, std::string_view) {});

  const target::scope open{built};
  returns<target>(target::current());
  returns<const target*>(target::current_if_any());
}

inline void machines(const target& code, const berth::queue<host>& device) {
  const virtual_device any = code;
  const virtual_device one{"cuda", 1, code};
  returns<bool>(virtual_device::of(device) == virtual_device{"cpu"});
  returns<std::string>(one.device_type());
  returns<std::optional<int>>(one.ordinal());
  returns<std::optional<target>>(one.target());
  returns<bool>(one.can_join(any));
  returns<virtual_device>(one.join(any).with_defaults(any));
  returns<std::string>(one.to_string());

  const berth::configuration machine{{code, one}, one, code};
  returns<bool>(machine == berth::configuration{{code, one}});
  returns<std::vector<virtual_device>>(machine.devices());
  returns<target>(machine.host());
  returns<virtual_device>(machine.default_device());
  returns<std::optional<target>>(machine.find("cuda"));
  returns<std::optional<target>>(machine.find("cuda", one));
  returns<target>(machine.target_for<kinds::c>(one));
  returns<target>(machine.at(one));
  returns<target>(machine.at("cuda"));
}

inline void c_code(const berth::artifact& code, const berth::launch_range& range,
                   std::span<const berth::host_argument> on_host,
                   std::span<const berth::basic_argument<std::uint32_t>> on_device) {
  std::vector<std::uint64_t> words;
  const auto address_of = [](std::uint32_t& block) { return block; };
  berth::pack_words(words, code.kernel, range, on_device, address_of);

  const berth::c_library library{code};
  const berth::c_entry entry = library.entry();
  entry(words.data(), 0, berth::grain_of(code.kernel));
  returns<void*>(library.find("_singly"));
  library.run(range, on_host);
  library.run(range, on_device, address_of);
}

}  // namespace pins::targets
