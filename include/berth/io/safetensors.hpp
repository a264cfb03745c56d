// Reading and writing safetensors files.
#pragma once

#include <berth/core/element.hpp>
#include <berth/core/error.hpp>
#include <berth/io/json.hpp>
#include <berth/io/json_value.hpp>
#include <berth/io/reader.hpp>
#include <berth/io/safetensors_header.hpp>
#include <berth/io/shared_array.hpp>
#include <berth/os/file.hpp>
#include <berth/os/machine.hpp>
#include <berth/os/mapped_file.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::detail {

inline void require_little_endian(const std::string& path) {
  if (std::endian::native == std::endian::little) return;
  fail(errc::unsupported, {"'", path, "': safetensors needs a little-endian machine"});
}

/// Weights are streamed again and again, so they get whole cache lines, and large pages if they
/// can.
inline std::shared_ptr<std::byte> allocate_for_weights(std::size_t bytes) {
  constexpr std::size_t large_page = 2 << 20;
  const std::align_val_t alignment{bytes < large_page ? 64 : large_page};
  auto* const first = static_cast<std::byte*>(::operator new(bytes, alignment));
  prefer_large_pages(first, bytes);
  return {first, [alignment](std::byte* freed) { ::operator delete(freed, alignment); }};
}

}  // namespace berth::detail

namespace berth::io {

/// An open file whose header has been checked. Any thread may read from it.
class safetensors_file {
public:
  explicit safetensors_file(const std::string& path) : file_(path) {
    detail::require_little_endian(path);
    header_ = detail::read_file(path, detail::parse_safetensors_header);
  }

  [[nodiscard]] const std::string& path() const { return file_.path(); }

  /// Sorted by name.
  [[nodiscard]] std::span<const safetensors_entry> entries() const { return header_.entries; }

  [[nodiscard]] const safetensors_metadata& metadata() const { return header_.metadata; }

  /// Null if there is no such tensor.
  [[nodiscard]] const safetensors_entry* find(std::string_view name) const {
    const auto found = std::ranges::lower_bound(entries(), name, {}, &safetensors_entry::name);
    return found != entries().end() && found->name == name ? &*found : nullptr;
  }

  /// Maps a tensor that is aligned for its type, and copies any other. The result may outlive this
  /// object. While it lives, the file may be replaced or removed, but not changed in place.
  [[nodiscard]] shared_array read(std::string_view name) const {
    const safetensors_entry* const entry = find(name);
    if (!entry) {
      detail::fail(errc::bad_file,
                   {"'", path(), "' has no tensor ", detail::quoted_name(name), ". ", sample()});
    }
    if (!entry->type) {
      detail::fail(errc::unsupported,
                   {"the tensor ", detail::quoted_name(name), " of '", path(), "' has the type ",
                    detail::quoted_name(entry->dtype), ", which berth lacks. Convert it to F32"});
    }
    return {*entry->type, entry->shape, elements_of(*entry)};
  }

private:
  [[nodiscard]] std::string sample() const {
    std::string names;
    for (const safetensors_entry& entry : entries().first(detail::at_most(entries().size(), 3))) {
      detail::append_listed(names, {detail::quoted_name(entry.name)});
    }
    if (names.empty()) return "It has none at all";
    return detail::text({"It has ", entries().size(), ", such as ", names});
  }

  [[nodiscard]] std::shared_ptr<const std::byte> elements_of(const safetensors_entry& entry) const
      try {
    if (entry.bytes == 0) return nullptr;
    const bool is_boolean = entry.type == scalar_type::boolean;
    if (!is_boolean && entry.offset % size_of(*entry.type) == 0) {
      if (auto mapped = file_.map(entry.offset, entry.bytes)) return mapped;
    }
    // Copying out of a mapping would keep the file's pages in this process as well.
    const std::shared_ptr<std::byte> copied = detail::allocate_for_weights(entry.bytes);
    file_.read(entry.offset, copied.get(), entry.bytes);
    if (is_boolean) detail::normalize_booleans({copied.get(), entry.bytes});
    return copied;
  } catch (const std::bad_alloc&) {
    detail::fail(errc::out_of_memory,
                 {"the tensor ", detail::quoted_name(entry.name), " of '", path(), "' needs ",
                  entry.bytes, " bytes, which is more than is free. Free some memory"});
  }

  detail::mappable_file file_;
  detail::safetensors_header header_;
};

/// Lays the file out as the safetensors package does, so that every tensor can be mapped. It
/// appears whole or not at all.
inline void write_safetensors(const std::string& path,
                              const std::map<std::string, shared_array>& tensors,
                              const safetensors_metadata& metadata = {}) {
  detail::require_little_endian(path);
  const auto refuse = [&](detail::text_pieces reason) {
    detail::fail(errc::invalid_argument, {"cannot write '", path, "': ", detail::text(reason)});
  };
  const auto quoted = [&](std::string_view words) {
    if (!detail::is_utf8(words)) refuse({detail::quoted_name(words), " is not UTF-8"});
    std::string out;
    detail::append_json_string(out, words);
    return out;
  };

  std::string notes;
  for (const auto& [key, value] : metadata) {
    detail::append_listed(notes, {quoted(key), ":", quoted(value)}, ",");
  }
  std::string members;
  if (!notes.empty()) members = quoted(detail::safetensors_metadata_key) + ":{" + notes + "}";

  std::vector<std::span<const std::byte>> parts;
  std::uint64_t end = 0;
  std::size_t json_values = 2 + metadata.size();
  for (const detail::safetensors_dtype& dtype : detail::safetensors_dtypes) {
    for (const auto& [name, values] : tensors) {
      if (values.type() != dtype.type) continue;
      if (name == detail::safetensors_metadata_key) refuse({"no tensor may be named ", name});
      if (values.shape().size() > detail::safetensors_most_axes) {
        refuse({quoted(name), " has more than ", detail::safetensors_most_axes, " axes"});
      }
      std::string sizes;
      for (const std::int64_t size : values.shape()) {
        detail::append_listed(sizes, {size}, ",");
      }
      const std::uint64_t begin = std::exchange(end, end + values.bytes().size());
      detail::append_listed(members,
                            {quoted(name), ":{\"dtype\":\"", dtype.name, "\",\"shape\":[", sizes,
                             "],\"data_offsets\":[", begin, ",", end, "]}"},
                            ",");
      parts.push_back(values.bytes());
      json_values += 6 + values.shape().size();
    }
  }

  std::string header = "{" + members + "}";
  header.append((0 - header.size()) % 8, ' ');
  const std::size_t most_values = detail::json_limits{}.values;
  if (header.size() > detail::safetensors_most_header_bytes || json_values > most_values) {
    refuse({"its header would pass ", detail::safetensors_most_header_bytes, " bytes or ",
            most_values, " values. Split it into several files"});
  }
  const std::uint64_t length = header.size();
  detail::output_file file{path};
  file.write(&length, sizeof length);
  file.write(header);
  for (const std::span<const std::byte> part : parts) {
    file.write(part.data(), part.size());
  }
  file.commit();
}

}  // namespace berth::io
