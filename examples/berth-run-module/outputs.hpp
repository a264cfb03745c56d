// Where --output sends the results.
#pragma once

#include "spelling.hpp"

#include <berth/io/npy.hpp>
#include <berth/os/file.hpp>
#include <berth/os/host_code.hpp>
#include <berth/program/signature.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace run_module {

inline void print_line(const std::string& line) {
  std::fwrite(line.data(), 1, line.size(), stdout);
  std::fputc('\n', stdout);
}

/// Finds what it can before the function runs.
inline void check_outputs(const std::vector<std::string>& outputs,
                          const berth::function_signature& signature) {
  if (!outputs.empty() && outputs.size() != signature.results.size()) {
    refuse({"--output is given ", outputs.size(), outputs.size() == 1 ? " time" : " times",
            ", but the function is ", signature.to_string(),
            ". Give it once for each result; an empty one drops its result"});
  }
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const std::string& output = outputs[index];
    if (output.empty() || output == "-") continue;
    if (!output.starts_with('@') && !output.starts_with('+'))
      refuse({"--output=", excerpt(output, 60), ": write @FILE, +FILE, - or nothing"});
    const scalar_type type = signature.results[index].type.element;
    if (output.ends_with(".npy") && berth::detail::npy_descr(type).empty())
      refuse({"--output=", output, ": .npy has no type for ", name_of(type), ". Write a .bin"});
    berth::detail::check_writable(output.substr(1));
  }
}

/// Each file appears whole or not at all, also one that is added to.
inline void write_outputs(const std::vector<std::string>& outputs,
                          const std::vector<berth::io::array>& results, std::int64_t most_shown) {
  using berth::detail::output_file;
  std::map<std::string, std::unique_ptr<output_file>> files;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const std::string& output = outputs[index];
    const berth::io::array& values = results[index];
    if (output == "-") print_line(array_text(values, most_shown));
    if (output.empty() || output == "-") continue;
    const std::string path = output.substr(1);
    std::unique_ptr<output_file>& file = files[path];
    if (file && output.starts_with('@')) {
      refuse({"--output=", output, " would overwrite an earlier result. Add to it with +", path});
    }
    if (!file) {
      file = std::make_unique<output_file>(path);
      if (output.starts_with('+') && berth::detail::has_file(path)) {
        berth::detail::input_file earlier{path};
        if (earlier.size()) file->write(earlier.read_rest());
      }
    }
    if (path.ends_with(".npy")) {
      const std::string type = berth::detail::npy_descr(values.type());
      file->write(berth::detail::npy_header_bytes(type, values.shape()));
    }
    file->write(values.bytes().data(), values.bytes().size());
  }
  for (const auto& [path, file] : files) {
    file->commit();
  }
}

}  // namespace run_module
