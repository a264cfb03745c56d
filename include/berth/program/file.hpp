// A program in an artifact file. docs/artifacts.md gives the format.
#pragma once

#include <berth/program/file/read.hpp>
#include <berth/program/file/write.hpp>
#include <berth/target/artifact_file.hpp>

#include <string>

namespace berth::detail::compiled {

BERTH_DETAIL_ROOT
BERTH_DETAIL_COLD void save_program(const program& code, const std::string& path) {
  write_sections(path, program_writer{}.write(code));
}

BERTH_DETAIL_ROOT
BERTH_DETAIL_COLD program load_program(const std::string& path) {
  program code = read_file(path, read_program);
  for (const unit& each : code.units) {
    note_saved_target(each.target);
  }
  return code;
}

}  // namespace berth::detail::compiled
