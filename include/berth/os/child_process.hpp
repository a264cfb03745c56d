// Another program that runs beside this one, with pipes to it.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/tool/command_line.hpp>
#include <berth/os/tool/messages.hpp>
#include <berth/os/tool/pipe.hpp>
#include <berth/os/tool/process_group.hpp>
#include <berth/os/waiting.hpp>

#if !defined(_WIN32)
#include <poll.h>
#endif

#include <cstddef>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth {

inline constexpr double no_time_limit = (std::numeric_limits<double>::max)();

struct process_options {
  std::string folder{};  ///< Its working folder. Empty for this process's.
  /// Changes to this process's variables: NAME=VALUE sets one, and NAME alone removes it.
  std::vector<std::string> environment{};
  double time_limit = no_time_limit;     ///< In seconds, for each call that waits.
  std::size_t output_limit = 256 << 20;  ///< In bytes, for output that has come but is not read.
  errc failure = errc::device_lost;      ///< The code of its errors.
};

struct process_result {
  process_end end;
  std::string output;    ///< Its standard output, as far as that was not read before.
  std::string messages;  ///< The first and the last 8 KiB of its standard error.
};

#if defined(_WIN32)

/// No object can be made, so that none of its members is ever reached.
class child_process {
public:
  explicit child_process(const std::vector<std::string>& arguments, const process_options& = {}) {
    detail::fail(
        errc::unsupported,
        {"cannot run '", arguments.empty() ? "" : arguments[0].c_str(),
         "': berth starts no programs on Windows. Use a device that needs no outside tool"});
  }

  [[nodiscard]] int id() const { return 0; }
  void write(std::span<const std::byte>) {}
  void read(std::span<std::byte>) {}
  process_result finish(std::string_view = {}) { return {}; }
  void kill() {}
  [[nodiscard]] std::optional<process_end> end() { return std::nullopt; }
};

#else

/// No shell is involved. The program, and all that it starts, is killed when this object or this
/// process ends, and when a call fails. From then on every call throws that first error, which has
/// the program's own messages. One thread at a time may use it.
class child_process {
public:
  /// The first argument is the program: a path, or a name that is looked up in PATH.
  explicit child_process(std::vector<std::string> arguments, process_options options = {})
      : arguments_(std::move(arguments)), options_(std::move(options)) {
    if (arguments_.empty() || arguments_[0].empty()) {
      detail::fail(errc::invalid_argument, {"a tool's first argument must name its program"});
    }
    if (!(options_.time_limit > 0)) {
      detail::fail(errc::invalid_argument,
                   {"the time limit for '", arguments_[0], "' must be above 0 seconds, not ",
                    detail::seconds_text(options_.time_limit)});
    }
    start();
  }

  /// The system's number for it.
  [[nodiscard]] int id() const { return group_->id(); }

  /// Blocks until all of it is in the program's standard input.
  void write(std::span<const std::byte> bytes) {
    begin_call();
    std::string_view rest{reinterpret_cast<const char*>(bytes.data()), bytes.size()};
    while (!rest.empty()) {
      if (!input_.is_open() || group_->end()) give_up_on_closed("stopped reading its input");
      rest.remove_prefix(detail::write_some(input_, rest));
      if (!rest.empty()) await(true);
    }
  }

  /// Blocks until exactly this much has come from the program's standard output.
  void read(std::span<std::byte> bytes) {
    begin_call();
    std::span<char> rest{reinterpret_cast<char*>(bytes.data()), bytes.size()};
    while (!rest.empty()) {
      if (taken_ < unread_.size()) {
        rest = rest.subspan(take_unread(rest));
      } else if (!output_.is_open()) {
        give_up_on_closed("closed its output");
      } else {
        await(false);
      }
    }
  }

  /// Gives it its last input, closes that, and blocks until it ends, in whatever way. It need not
  /// read all of the input.
  process_result finish(std::string_view last_input = {}) {
    begin_call();
    while (!group_->end()) {
      if (!last_input.empty() && input_.is_open()) {
        last_input.remove_prefix(detail::write_some(input_, last_input));
      }
      if (last_input.empty()) input_.close();
      await(true);
    }
    gather_rest();
    check_output_limit();
    unread_.erase(0, std::exchange(taken_, 0));
    return {*group_->end(), std::exchange(unread_, {}), messages_.words()};
  }

  /// Blocks until it is gone. Does nothing if it has ended.
  void kill() {
    if (!group_->is_inherited()) group_->kill();
  }

  /// Nothing while it runs. Does not block.
  [[nodiscard]] std::optional<process_end> end() {
    refuse_if_inherited();
    return group_->end();
  }

private:
  void start() {
    const std::vector<std::string> variables = detail::changed_environment(options_.environment);
    const std::vector<char*> variable_pointers = detail::terminated_pointers(variables);
    const std::vector<char*> argument_pointers = detail::terminated_pointers(arguments_);
    const std::optional<std::string> path = find_tool(arguments_[0]);
    if (!path) cannot_start(detail::why_not_found(arguments_[0]));

    detail::pipe_ends input, output, errors, lifeline;
    for (detail::pipe_ends* ends : {&input, &output, &errors, &lifeline}) {
      if (!detail::open_pipe(*ends)) cannot_start(std::strerror(errno));
    }
    detail::spawn_request request{path->c_str(), argument_pointers.data(),
                                  variable_pointers.data()};
    request.give({&input.reading, &output.writing, &errors.writing, &lifeline.reading});
    if (!options_.folder.empty()) request.work_in(options_.folder.c_str());
    if (const int cause = group_->start(request)) cannot_start(why_not_started(cause));

    detail::kill_group_when_closed(lifeline.reading, group_->id());
    lifeline_ = std::move(lifeline.writing);
    input_ = std::move(input.writing);
    output_ = std::move(output.reading);
    errors_ = std::move(errors.reading);
    for (const detail::file_handle* end : {&input_, &output_, &errors_}) {
      detail::never_block(*end);
    }
  }

  [[nodiscard]] std::string why_not_started(int cause) const {
    const std::string& folder = options_.folder;
    if (!folder.empty() && ::access((folder + "/.").c_str(), X_OK) != 0) {
      return detail::text({"its working folder '", folder, "' cannot be entered"});
    }
    if (cause == ENOEXEC) return "it is neither a program for this machine nor a script with #!";
    if (cause == ENOENT) return "the interpreter or loader that it names is missing";
    return std::strerror(cause);
  }

  [[noreturn]] void cannot_start(const std::string& reason) const {
    detail::fail(options_.failure, {"cannot run '", arguments_[0], "': ", reason});
  }

  void refuse_if_inherited() const {
    if (!group_->is_inherited()) return;
    detail::fail(options_.failure, {"'", arguments_[0], "' was started before fork(), and cannot ",
                                    "be used in the new process"});
  }

  void begin_call() {
    refuse_if_inherited();
    if (!failure_.empty()) throw error{options_.failure, failure_};
    call_start_ = detail::now_in_nanoseconds();
  }

  /// Waits a little for a pipe. Both outputs are always taken, so the program never waits for us.
  void await(bool is_writing) {
    if (1e-9 * double(detail::now_in_nanoseconds() - call_start_) > options_.time_limit) {
      give_up(detail::text(
          {"was stopped at its time limit of ", detail::seconds_text(options_.time_limit), " s"}));
    }
    ::pollfd ends[] = {{output_.descriptor(), POLLIN, 0},
                       {errors_.descriptor(), POLLIN, 0},
                       {is_writing ? input_.descriptor() : -1, POLLOUT, 0}};
    // The pipes of a program that has ended stay open if a child of its own still holds them.
    const int milliseconds = output_.is_open() || errors_.is_open() ? 20 : 1;
    ::poll(ends, 3, milliseconds);
    if (ends[1].revents != 0) gather(errors_);
    if (ends[0].revents != 0) {
      gather(output_);
    } else if (group_->end()) {
      gather_rest();
    }
    check_output_limit();
  }

  std::size_t gather(detail::file_handle& end) {
    char piece[32768];
    const std::size_t got = detail::read_some(end, piece, sizeof piece);
    if (&end == &output_) {
      unread_.append(piece, got);
    } else {
      messages_.add({piece, got});
    }
    return got;
  }

  /// Takes what an ended program has left. A child that has left its group could write for ever.
  void gather_rest() {
    constexpr int pieces_in_largest_pipe = 32;
    for (detail::file_handle* end : {&output_, &errors_}) {
      for (int piece = 0; piece < pieces_in_largest_pipe; ++piece) {
        if (gather(*end) == 0) break;
      }
      end->close();
    }
    input_.close();
  }

  std::size_t take_unread(std::span<char> destination) {
    const std::size_t count = unread_.copy(destination.data(), destination.size(), taken_);
    taken_ += count;
    if (2 * taken_ >= unread_.size()) unread_.erase(0, std::exchange(taken_, 0));
    return count;
  }

  void check_output_limit() {
    if (unread_.size() - taken_ <= options_.output_limit) return;
    give_up(detail::text({"wrote more than its limit of ", options_.output_limit, " bytes"}));
  }

  /// A program that dies closes its pipes a moment before its end can be learnt.
  [[noreturn]] void give_up_on_closed(const char* what_it_did) {
    for (int milliseconds = 0; milliseconds < 1000 && !group_->end(); ++milliseconds) {
      gather(errors_);
      ::poll(nullptr, 0, 1);
    }
    give_up(group_->end() ? detail::end_text(*group_->end()) : what_it_did);
  }

  [[noreturn]] void give_up(const std::string& what_it_did) {
    group_->kill();
    gather_rest();
    failure_ = detail::failure_text(arguments_, what_it_did, messages_.words());
    throw error{options_.failure, failure_};
  }

  std::vector<std::string> arguments_;
  process_options options_;
  detail::file_handle input_;
  detail::file_handle output_;
  detail::file_handle errors_;
  detail::file_handle lifeline_;
  std::unique_ptr<detail::process_group> group_ = std::make_unique<detail::process_group>();
  std::string unread_;
  std::size_t taken_ = 0;  ///< The start of `unread_` that has been read after all.
  detail::abridged_text messages_;
  std::string failure_;
  std::int64_t call_start_ = 0;
};

#endif

}  // namespace berth
