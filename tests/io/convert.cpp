// Reads files for real_files.py: io_convert array|weights|image FILE...
// What berth found goes to FILE.read, without berth's writers, and through them to FILE.copy.*.
// A refusal goes to FILE.error.
#include <berth/io.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <fstream>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace {

namespace io = berth::io;

/// A line with the type and the sizes, and then the elements.
void dump(std::ofstream& out, berth::scalar_type type, const std::vector<std::int64_t>& shape,
          std::span<const std::byte> bytes) {
  out << name_of(type);
  for (const std::int64_t size : shape) {
    out << ' ' << size;
  }
  out << '\n' << std::string_view{reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void convert(std::string_view format, const std::string& path) {
  std::ofstream out{path + ".read", std::ios::binary};
  if (format == "array") {
    const io::array values = io::read_npy(path);
    dump(out, values.type(), values.shape(), values.bytes());
    io::write_npy(path + ".copy.npy", values);
  } else if (format == "weights") {
    const io::safetensors_file file{path};
    std::map<std::string, io::shared_array> tensors;
    for (const io::safetensors_entry& entry : file.entries()) {
      const io::shared_array& values = tensors[entry.name] = file.read(entry.name);
      dump(out, values.type(), values.shape(), values.bytes());
    }
    io::write_safetensors(path + ".copy.safetensors", tensors, file.metadata());
  } else {
    const io::image picture = io::read_image(path);
    dump(out, berth::scalar_type::float32, {picture.channels(), picture.rows(), picture.columns()},
         std::as_bytes(picture.pixels()));
    io::write_image(path + ".copy.png", picture);
    if (picture.channels() % 2 == 1) io::write_image(path + ".copy.pnm", picture);
  }
}

}  // namespace

int main(int count, char** words) try {
  for (int at = 2; at < count; ++at) {
    try {
      convert(words[1], words[at]);
    } catch (const berth::error& refusal) {
      std::ofstream{std::string{words[at]} + ".error"} << refusal.what();
    }
  }
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 1;
}
