// What a tool said, and how it ended, in words for an error.
#pragma once

#include <berth/core/text.hpp>
#include <berth/os/tool/command_line.hpp>
#include <berth/os/tool/process_group.hpp>

#include <csignal>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth::detail {

/// The start and the end of a text of any length. A compiler's first error is at the start, and a
/// crash's last words are at the end.
class abridged_text {
public:
  void add(std::string_view more) {
    kept_ += more;
    if (kept_.size() <= 2 * part) return;
    const std::size_t excess = kept_.size() - 2 * part;
    kept_.erase(part, excess);
    left_out_ += excess;
  }

  [[nodiscard]] std::string words() const {
    if (left_out_ == 0) return kept_;
    const std::string_view kept = kept_;
    return text(
        {kept.substr(0, part), "\n[", left_out_, " bytes are left out]\n", kept.substr(part)});
  }

private:
  static constexpr std::size_t part = 8192;

  std::string kept_;
  std::uint64_t left_out_ = 0;
};

inline std::string signal_name(int signal) {
  switch (signal) {
    case SIGABRT: return "SIGABRT";
    case SIGALRM: return "SIGALRM";
    case SIGBUS: return "SIGBUS";
    case SIGFPE: return "SIGFPE";
    case SIGHUP: return "SIGHUP";
    case SIGILL: return "SIGILL";
    case SIGINT: return "SIGINT";
    case SIGKILL: return "SIGKILL";
    case SIGPIPE: return "SIGPIPE";
    case SIGQUIT: return "SIGQUIT";
    case SIGSEGV: return "SIGSEGV";
    case SIGSYS: return "SIGSYS";
    case SIGTERM: return "SIGTERM";
    case SIGTRAP: return "SIGTRAP";
    case SIGXCPU: return "SIGXCPU";
    case SIGXFSZ: return "SIGXFSZ";
    default: return text({"signal ", signal});
  }
}

/// What follows the program's name in a sentence.
inline std::string end_text(const process_end& end) {
  if (end.status == 0) return "ended with status 0";
  if (end.status) return text({"failed with status ", *end.status});
  if (!end.signal) return "ended, but other code in this program took its exit status";
  const int signal = *end.signal;
  const bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
                        signal == SIGFPE || signal == SIGABRT || signal == SIGTRAP;
  return text({is_fault ? "crashed with " : "was killed by ", signal_name(signal)});
}

inline std::string seconds_text(double seconds) {
  char digits[32];
  return {digits, std::to_chars(digits, digits + sizeof digits, seconds).ptr};
}

inline std::string failure_text(const std::vector<std::string>& arguments,
                                std::string_view what_it_did, std::string_view messages) {
  messages = trimmed(messages);
  abridged_text command;
  command.add(command_text(arguments));
  return text({"'", arguments[0], "' ", what_it_did, messages.empty() ? "" : ":\n", messages,
               "\nThe command was: ", command.words()});
}

}  // namespace berth::detail
