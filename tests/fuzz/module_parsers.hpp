// The parser of compiled modules. No code from an input is ever run.
#pragma once

#include <berth/program/file/read.hpp>
#include <berth/program/file/write.hpp>
#include <berth/program/loading/saved_code.hpp>

#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fuzz/parser.hpp"
#include "fuzz/sections.hpp"

namespace fuzz {

inline bool check_module(std::string_view input) {
  using namespace berth::detail::compiled;
  using berth::detail::read_file;
  const auto code = unless_refused([&] { return read_file(as_section_file(input), read_program); });
  if (!code) return false;
  for (const char* const device : {"c", "cuda -arch=sm_90"}) {
    const berth::target wanted = berth::parse_target(device);
    const auto fitness = fitness_of_units(*code, wanted, true);
    for (const kernel& each : code->kernels) {
      const entry* const chosen = best_entry(each, fitness);
      if (chosen) berth::ir::verify(artifact_of(*code, each, *chosen, wanted).kernel);
      if (!chosen) targets_text(*code, each);
    }
  }
  const std::vector<berth::detail::section> sections = program_writer{}.write(*code);
  const std::string path = scratch().path("copy");
  berth::detail::write_sections(path, sections);
  require(marked(program_writer{}.write(read_file(path, read_program))) == marked(sections),
          "a saved module reads back");
  return true;
}

/// A module for each step of the stored one, since mutations of a small input achieve more.
inline std::vector<std::string> module_seeds(const std::string& stored) {
  using namespace berth::detail::compiled;
  program whole = berth::detail::read_file(stored, read_program);
  for (unit& each : whole.units) {
    each.source = "";
    each.binary = each.binary.substr(0, 20) + "berth needs: avx ";
  }
  std::vector<std::string> seeds;
  for (const function& each : whole.functions) {
    for (step only : each.steps) {
      program part{whole.globals, {each}, {}, whole.units, whole.late_kinds};
      if (only.action == action::launch)
        part.kernels = {whole.kernels.data()[std::exchange(only.kernel, 0)]};
      only.replaces = 0;
      part.functions[0].steps = {only};
      seeds.push_back(marked(program_writer{}.write(part)));
    }
  }
  return seeds;
}

/// STORED_MODULE names tests/program/compile/version_1.berth.
inline std::vector<parser> module_parsers() {
  const char* const stored = std::getenv("STORED_MODULE");
  require(stored != nullptr, "STORED_MODULE is set");
  return {{"module", check_module, module_seeds(stored),
           dictionary("<section>\x83 \4bool \5int64 \4half \6double \6matmul \7softmax "
                      "\xff\xff\xff\xff\x0f \xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01 "
                      "\x80\x80\x80\x80\x80\x80\x80\x80\x40 \1\2\1\1n\x10")}};
}

}  // namespace fuzz
