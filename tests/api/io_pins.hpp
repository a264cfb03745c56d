// Files, and outside tools.
#pragma once

#include <berth/io.hpp>
#include <berth/os/tool.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/pins.hpp"

namespace pins::files {

namespace io = berth::io;
using shape = std::vector<std::int64_t>;

static_assert(std::semiregular<io::array> && std::semiregular<io::shared_array>);
static_assert(std::semiregular<io::image> && std::semiregular<io::json>);

inline void arrays(const std::string& path, const std::vector<float>& elements) {
  io::array zeros{berth::scalar_type::float32, {2, 3}};
  const io::array read = io::read_npy(path);
  returns<berth::scalar_type>(read.type());
  returns<shape>(read.shape());
  returns<std::int64_t>(read.size());
  returns<std::span<const std::byte>>(read.bytes());
  returns<std::span<std::byte>>(zeros.bytes());
  returns<std::span<const float>>(read.values<float>());
  returns<std::span<float>>(zeros.values<float>());
  io::write_npy(path, zeros);
  io::write_npy(path, elements, {2, 3});
  io::write_npy(path, elements, berth::extent{2, 3});
}

inline void tensors(const std::string& path, const std::shared_ptr<const std::byte>& first) {
  const io::safetensors_file file{path};
  returns<std::string>(file.path());
  returns<std::span<const io::safetensors_entry>>(file.entries());
  returns<std::map<std::string, std::string>>(file.metadata());
  const io::safetensors_entry& entry = *file.find("w");
  returns<std::string>(entry.name);
  returns<std::string>(entry.dtype);
  returns<std::optional<berth::scalar_type>>(entry.type);
  returns<shape>(entry.shape);
  returns<std::uint64_t>(entry.offset + entry.bytes);

  const io::shared_array w = file.read("w");
  const io::shared_array same{w.type(), w.shape(), first};
  returns<std::int64_t>(w.size());
  returns<std::span<const std::byte>>(w.bytes());
  returns<std::span<const float>>(w.values<float>());
  io::write_safetensors(path, {{"w", w}, {"b", io::array{}}});
  io::write_safetensors(path, {{"w", same}}, io::safetensors_metadata{{"format", "pt"}});
}

inline void images(const std::string& path) {
  const io::image_encoding deep{.maxval = 65535, .channel_axis = true};
  const io::image read = io::read_image(path);
  io::image grey{read.rows(), read.columns()};
  io::image colour{1, 1, read.channels(), deep};
  colour.set_encoding(deep);
  returns<bool>(read.encoding() == deep);
  returns<std::span<float>>(grey.pixels());
  returns<std::span<float>>(grey.channel(0));
  returns<std::span<const float>>(read.pixels());
  returns<std::span<const float>>(read.channel(0));
  io::check_image_output(path, 3);
  io::check_image_output(path, read);
  io::write_image(path, read);
}

inline void text(const std::string& path) {
  const io::json value = io::read_json(path)["key"];
  returns<bool>(value.is_null() || value.is_array() || value.is_object());
  returns<std::optional<bool>>(value.flag());
  returns<std::optional<std::int64_t>>(value.integer());
  returns<std::optional<double>>(value.real());
  returns<std::optional<std::string_view>>(value.text());
  returns<std::span<const std::string>>(value.keys());
  returns<std::vector<io::json>>(value.items());
  returns<std::string>(io::read_text(path, 100));
  io::check_output(path);
  io::write_text(path, io::read_text(path));
}

inline void tools() {
  berth::temporary_folder files;
  const berth::temporary_folder kept{"debug"};
  files.write("a.c", files.read("b.c"));
  files.keep();
  returns<bool>(files.is_kept());
  returns<std::string>(files.path("a.c"));
  returns<std::optional<std::string>>(berth::find_tool("cc"));

  const berth::tool_options options{.input = "text",
                                    .folder = files.path(),
                                    .environment = {"A=1"},
                                    .time_limit = berth::no_time_limit,
                                    .output_limit = 100,
                                    .failure = berth::errc::io_failed,
                                    .allows_any_status = true};
  berth::run_tool({"cc"});
  berth::run_tool({"cc"}, files);
  berth::run_tool({"cc"}, files, options);
  const berth::process_result result = berth::run_tool({"cc"}, options);
  returns<std::string>(result.output);
  returns<std::string>(result.messages);
  const berth::process_end end = result.end;
  returns<std::optional<int>>(end.status);
  returns<std::optional<int>>(end.signal);
  returns<double>(end.processor_seconds);
  returns<std::uint64_t>(end.peak_bytes);
}

inline void children(std::span<std::byte> bytes) {
  const berth::process_options options{.folder = "here",
                                       .environment = {"A"},
                                       .time_limit = 1.5,
                                       .output_limit = 100,
                                       .failure = berth::errc::io_failed};
  berth::child_process child{{"cat"}, options};
  child.write(bytes);
  child.read(bytes);
  child.kill();
  returns<int>(child.id());
  returns<std::optional<berth::process_end>>(child.end());
  returns<berth::process_result>(child.finish());
  returns<berth::process_result>(child.finish("last"));
}

}  // namespace pins::files
