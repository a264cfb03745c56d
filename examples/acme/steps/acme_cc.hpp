// A code generator of acme's own, with attributes. docs/new-backend.md puts it into the backend.
#pragma once

#include <berth/os/tool.hpp>
#include <berth/target/c_kind.hpp>

#include <string>
#include <string_view>

struct acme_cc {
  static constexpr std::string_view name = "acme_cc";
  static constexpr berth::attribute attributes[] = {
      {"tool", berth::attribute_type::text, "cc"},
      {"level", berth::attribute_type::number, "2"},
  };
};

template <>
struct berth::kind_traits<acme_cc> {
  static berth::artifact compile(const berth::ir::module& code, const berth::target& wanted) {
    berth::target only_source = berth::target::of<berth::kinds::c>();
    only_source.set("output", "source");
    berth::artifact made = berth::generate<berth::kinds::c>(code.functions.front(), only_source);

    const berth::temporary_folder files;
    files.write("kernel.c", made.source);
    const std::string tool{*wanted.get("tool")};
    const std::string level = "-O" + std::to_string(wanted.number("level"));
    berth::run_tool({tool, level, "-ffp-contract=off", "-fno-math-errno", "-fPIC", "-shared",
                     "kernel.c", "-o", "kernel.so"},
                    files);
    made.binary = files.read("kernel.so");
    return made;
  }
};
