// Running an outside tool, such as a compiler, to its end.
#pragma once

#include <berth/core/error.hpp>
#include <berth/os/child_process.hpp>
#include <berth/os/temporary_folder.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

struct tool_options {
  std::string_view input{};  ///< All of its standard input.
  std::string folder{};      ///< Its working folder. Empty for this process's.
  /// Changes to this process's variables: NAME=VALUE sets one, and NAME alone removes it.
  std::vector<std::string> environment{};
  double time_limit = 120;  ///< In seconds.
  std::size_t output_limit = process_options{}.output_limit;
  errc failure = errc::compile_failed;  ///< The code of its errors.
  bool allows_any_status = false;       ///< Whether a status other than 0 is returned, not thrown.
};

/// Blocks until the tool has ended, and kills what it leaves running. The first argument is the
/// program: a path, or a name that is looked up in PATH. No shell reads the arguments. Throws, with
/// the tool's own messages, if it cannot start, fails, crashes or passes a limit.
inline process_result run_tool(const std::vector<std::string>& arguments,
                               const tool_options& options = {}) {
  child_process tool{arguments,
                     {options.folder, options.environment, options.time_limit, options.output_limit,
                      options.failure}};
  process_result result = tool.finish(options.input);
  if (result.end.status == 0 || (result.end.status && options.allows_any_status)) return result;

  // Some tools print their errors to the standard output.
  detail::abridged_text output;
  if (result.messages.empty()) output.add(result.output);
  throw error{options.failure, detail::failure_text(arguments, detail::end_text(result.end),
                                                    result.messages + output.words())};
}

/// The same for a tool whose files are in `files`. That is its TMPDIR, so that a killed tool leaves
/// nothing elsewhere, and its working folder unless the options name one. Errors say where the
/// folder is, if it is kept.
inline process_result run_tool(const std::vector<std::string>& arguments,
                               const temporary_folder& files, tool_options options = {}) {
  if (options.folder.empty()) options.folder = files.path();
  options.environment.insert(options.environment.begin(), "TMPDIR=" + files.path());
  try {
    return run_tool(arguments, options);
  } catch (const error& failure) {
    if (!files.is_kept()) throw;
    detail::fail(failure.code(), {failure.what(), "\nIts files are kept in ", files.path()});
  }
}

}  // namespace berth
