// What a tool said, and how it ended, in words for an error.
#pragma once

#include <berth/core/text.hpp>
#include <berth/os/tool/command_line.hpp>

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

/// How a process ended. It has neither status nor signal if other code waited for it first.
struct process_end {
  std::optional<int> status{};   ///< What it returned, if it ended by itself.
  std::optional<int> signal{};   ///< What killed it otherwise.
  double processor_seconds = 0;  ///< With those of the children that it waited for.
  std::uint64_t peak_bytes = 0;  ///< Resident, and never below this process's peak at its start.
};

namespace detail {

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
    case SIGFPE: return "SIGFPE";
    case SIGILL: return "SIGILL";
    case SIGINT: return "SIGINT";
    case SIGSEGV: return "SIGSEGV";
    case SIGTERM: return "SIGTERM";
#if !defined(_WIN32)
    case SIGALRM: return "SIGALRM";
    case SIGBUS: return "SIGBUS";
    case SIGHUP: return "SIGHUP";
    case SIGKILL: return "SIGKILL";
    case SIGPIPE: return "SIGPIPE";
    case SIGQUIT: return "SIGQUIT";
    case SIGSYS: return "SIGSYS";
    case SIGTRAP: return "SIGTRAP";
    case SIGXCPU: return "SIGXCPU";
    case SIGXFSZ: return "SIGXFSZ";
#endif
    default: return text({"signal ", signal});
  }
}

/// What follows the program's name in a sentence.
inline std::string end_text(const process_end& end) {
  if (end.status == 0) return "ended with status 0";
  if (end.status) return text({"failed with status ", *end.status});
  if (!end.signal) return "ended, but other code in this program took its exit status";
  const std::string name = signal_name(*end.signal);
  const bool is_fault = name == "SIGSEGV" || name == "SIGBUS" || name == "SIGILL" ||
                        name == "SIGFPE" || name == "SIGABRT" || name == "SIGTRAP";
  return text({is_fault ? "crashed with " : "was killed by ", name});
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

}  // namespace detail
}  // namespace berth
