// BERTH_TRACE=file.json: what each queue did and when, in the trace format that Perfetto opens.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/process.hpp>
#include <berth/os/tailed_file.hpp>
#include <berth/os/thread.hpp>
#include <berth/os/waiting.hpp>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <new>
#include <string>
#include <string_view>

namespace berth::detail {

/// One queue's two tracks: its work, and the compiling that is done for it.
class profile {
public:
  /// Throws if a trace is asked for under a wrong path. A full or read-only disk only loses it.
  BERTH_DETAIL_COLD void open(const std::string& queue) {
    const std::string_view path = environment_value("BERTH_TRACE");
    if (path.empty()) return;
    {
      const locked lock{output.guard};
      // The variable's text is terminated, though the view does not say so.
      if (output.tracks == 0 && !output.file.open(path.data(), "[\n]\n", 3)) {
        if (is_disk_trouble(errno)) {
          std::fprintf(stderr, "berth: no trace is written to '%s': %s\n", path.data(),
                       std::strerror(errno));
          return;
        }
        fail(errc::io_failed, {"BERTH_TRACE names '", path,
                               "', which cannot be written. Name a file "
                               "in a folder that exists, or unset it"});
      }
      // A thread that the child lacks may have held the lock.
      if (output.tracks == 0) call_in_forked_child([] { new (&output.guard) mutex; });
      track_ = output.tracks + 1;
      output.tracks += 2;
    }
    for (int track = track_; track < track_ + 2; ++track) {
      write({R"("ph":"M","name":"thread_name","tid":)", track, R"(,"args":{"name":")"}, queue,
            {track == track_ ? "" : " compiles"});
    }
  }

  [[nodiscard]] bool is_on() const { return track_ != 0; }

  /// Notes something that began at `start` and has just ended. `unit` names the amount.
  BERTH_DETAIL_COLD void note(const char* category, std::string_view name, std::int64_t start,
                              const char* unit, std::int64_t amount, bool compiles = false) const {
    const std::int64_t nanoseconds = now_in_nanoseconds() - start;
    try {
      write({R"("ph":"X","cat":")", category, R"(","tid":)", track_ + (compiles ? 1 : 0),
             R"(,"ts":)", microseconds(start), R"(,"dur":)", microseconds(nanoseconds),
             R"(,"args":{")", unit, R"(":)", amount, R"(},"name":")"},
            name, {}, "\"}\n]\n");
    } catch (const std::bad_alloc&) {
      // The work has succeeded, and must not fail for the sake of its trace.
      return;
    }
  }

private:
  struct shared_output {
    mutex guard;
    tailed_file file;
    int tracks;
    bool has_events;
  };

  BERTH_DETAIL_COLD static std::string microseconds(std::int64_t nanoseconds) {
    return text(
        {nanoseconds / 1000, ".", nanoseconds / 100 % 10, nanoseconds / 10 % 10, nanoseconds % 10});
  }

  BERTH_DETAIL_COLD void write(text_pieces before, std::string_view name, text_pieces after,
                               const char* ending = "\"}}\n]\n") const {
    const locked lock{output_->guard};
    std::string entry = text({output_->has_events ? "," : "", "\n{\"pid\":1,"});
    append(entry, before);
    for (const char& c : name) {
      const bool is_plain = c != '"' && c != '\\' && static_cast<unsigned char>(c) >= 0x20;
      const char escape[] = {
          '\\', 'u', '0', '0', static_cast<char>('0' + (c >> 4)), "0123456789abcdef"[c & 15]};
      append(entry, {is_plain ? std::string_view{&c, 1} : std::string_view{escape, sizeof escape}});
    }
    append(entry, after);
    append(entry, {ending});
    output_->has_events |= output_->file.append(entry);
  }

  /// Visible, so that shared libraries write one trace where the system can join them.
  [[gnu::visibility("default")]] static inline constinit shared_output output{};

  shared_output* output_ = &output;  ///< That of the library that opened the device.
  int track_ = 0;
};

}  // namespace berth::detail
