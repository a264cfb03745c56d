// Each format's reader behind one signature, for cases that hold for all of them.
#pragma once

#include <berth/io.hpp>
#include <berth/program/file/read.hpp>
#include <berth/program/partition/cost_file.hpp>
#include <berth/target/artifact_file.hpp>
#include <berth/testing/report_file.hpp>

#include <string>

#include "../../examples/berth-run-module/options.hpp"

namespace fuzz::readers {

using reader = void (*)(const std::string& path);

inline run_module::options options_in(const std::string& path) {
  std::string flag = "--flagfile=" + path;
  char* const word = flag.data();
  return run_module::option_reader{}.read({&word, 1});
}

inline constexpr reader flags = [](const std::string& path) { options_in(path); };
inline constexpr reader text = [](const std::string& path) { berth::io::read_text(path); };
inline constexpr reader json = [](const std::string& path) { berth::io::read_json(path); };
inline constexpr reader npy = [](const std::string& path) { berth::io::read_npy(path); };
inline constexpr reader image = [](const std::string& path) { berth::io::read_image(path); };
inline constexpr reader report = [](const std::string& path) { berth::testing::read_report(path); };

inline constexpr reader safetensors = [](const std::string& path) {
  const berth::io::safetensors_file file{path};
};

inline constexpr reader costs = [](const std::string& path) {
  berth::detail::partitioning::read_costs(path);
};

inline constexpr reader kernels = [](const std::string& path) { berth::artifact_file::load(path); };

inline constexpr reader program = [](const std::string& path) {
  berth::detail::read_file(path, berth::detail::compiled::read_program);
};

}  // namespace fuzz::readers
