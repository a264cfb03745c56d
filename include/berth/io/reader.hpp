// Buffered reading for parsers: look-ahead, lengths held against the file, errors that name it.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/file.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace berth::detail {

/// Files are read and written in pieces of about this size, so that no second copy is held.
inline constexpr std::size_t piece_bytes = 64 * 1024;

constexpr std::size_t at_most(std::uint64_t count, std::size_t limit) {
  return count < limit ? static_cast<std::size_t>(count) : limit;
}

constexpr bool is_digit(int c) {
  return c >= '0' && c <= '9';
}

constexpr bool is_white_space(int c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

/// The start of some bytes from a file, quoted so that it is safe to print.
BERTH_DETAIL_COLD inline std::string excerpt(std::string_view bytes, std::size_t longest = 24) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string out = "\"";
  for (const char c : bytes.substr(0, longest)) {
    const auto code = static_cast<unsigned char>(c);
    if (code >= ' ' && code <= '~') {
      out.push_back(c);
    } else {
      append(out, {"\\x", hex.substr(code / 16u, 1), hex.substr(code % 16u, 1)});
    }
  }
  return out.append(bytes.size() > longest ? "...\"" : "\"");
}

class file_reader {
public:
  static constexpr int end_of_file = -1;

  explicit file_reader(std::string path) : file_(std::move(path)) {}

  [[nodiscard]] const std::string& path() const { return file_.path(); }

  /// How many bytes have been taken.
  [[nodiscard]] std::uint64_t position() const { return fetched_ - buffered(); }

  /// The next byte, from 0 to 255, or `end_of_file`.
  int peek() {
    if (buffered() == 0) fill(1);
    return buffered() == 0 ? end_of_file : static_cast<unsigned char>(buffer_[next_]);
  }

  /// The next `count` bytes, or all there are. The view lasts until the next call.
  std::string_view peek(std::size_t count) {
    fill(count);
    return {buffer_.data() + next_, at_most(count, buffered())};
  }

  /// Takes bytes that `peek` has shown.
  void skip(std::size_t count) { next_ += count; }

  /// How many of the next `count` bytes exist. A pipe has to be read that far to tell.
  std::uint64_t available(std::uint64_t count) {
    if (!file_.size()) return peek(count).size();
    return *file_.size() < position() ? 0 : at_most(*file_.size() - position(), count);
  }

  /// Throws unless `count` more bytes exist for `what`; call it before allocating for them. A pipe
  /// has only to show a sixteenth of a large count, which bounds memory without a second copy.
  void require(std::uint64_t count, std::string what) {
    part_ = std::move(what);
    part_end_ = position() + count;
    const std::uint64_t proof = file_.size() ? count : at_most(count, piece_bytes + count / 16);
    const std::uint64_t found = available(proof);
    if (found < proof) fail_cut(position() + found);
  }

  /// Takes bytes that `require` has asked for.
  void read(void* destination, std::size_t count) {
    if (count == 0) return;
    const std::size_t held = at_most(count, buffered());
    std::memcpy(destination, buffer_.data() + next_, held);
    skip(held);
    const std::size_t got = file_.read(static_cast<char*>(destination) + held, count - held);
    fetched_ += got;
    if (held + got < count) fail_cut(position());
  }

  /// Throws `errc::bad_file`. The message goes on from the file's name: "is empty".
  [[noreturn]] BERTH_DETAIL_COLD void refuse(text_pieces message) const {
    fail(errc::bad_file, {"'", file_.path(), "' ", text(message)});
  }

  [[noreturn]] BERTH_DETAIL_COLD void refuse_as_cut(std::uint64_t end, text_pieces place) const {
    refuse({"is cut short: it ends at byte ", end, ", ", text(place), ". Copy or save it again"});
  }

private:
  [[nodiscard]] std::size_t buffered() const { return buffer_.size() - next_; }

  // The buffer grows only as bytes arrive, whatever a header claims.
  void fill(std::size_t count) {
    if (buffered() >= count) return;
    buffer_.erase(0, std::exchange(next_, 0));
    while (buffered() < count && !has_ended_) {
      const std::size_t held = buffer_.size();
      buffer_.resize(held + piece_bytes);
      const std::size_t got = file_.read(buffer_.data() + held, piece_bytes);
      buffer_.resize(held + got);
      fetched_ += got;
      has_ended_ = got < piece_bytes;
    }
  }

  [[noreturn]] void fail_cut(std::uint64_t end) const {
    refuse_as_cut(end, {"but needs ", part_end_, " bytes for ", part_});
  }

  input_file file_;
  std::string buffer_;
  std::size_t next_ = 0;
  std::uint64_t fetched_ = 0;
  bool has_ended_ = false;
  std::string part_;
  std::uint64_t part_end_ = 0;
};

/// Returns what `parse` makes of the file, and names the file if memory runs out.
template <std::invocable<file_reader&> Parse>
std::invoke_result_t<Parse, file_reader&> read_file(const std::string& path, Parse parse) {
  try {
    file_reader reader{path};
    return parse(reader);
  } catch (const std::bad_alloc&) {
    fail(errc::out_of_memory,
         {"'", path, "' is too large for the memory that is free. Split it into parts"});
  }
}

}  // namespace berth::detail
