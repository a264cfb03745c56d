// Runs a kernel with no compiler: all that a backend of the kind `interpreter` needs.
#pragma once

#include <berth/core/error.hpp>
#include <berth/core/layout.hpp>
#include <berth/ir/function.hpp>
#include <berth/ir/interpreter.hpp>
#include <berth/ir/lower_groups.hpp>

#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <string_view>

namespace berth::detail {

/// Throws unless a launch has the kernel's rank, and one argument for each of its parameters.
inline void check_launch_fits(const ir::function& kernel, const launch_range& range,
                              std::size_t arguments) {
  if (range.rank == kernel.rank && arguments == kernel.parameters.size()) return;
  fail(errc::invalid_argument,
       {"kernel '", kernel.name, "' has rank ", kernel.rank, " and ", kernel.parameters.size(),
        " parameters, but the launch has rank ", range.rank, " and ", arguments, " arguments"});
}

/// One write for the whole line, so that the lines of different threads do not mix.
inline void print_interpreted(const ir::function& kernel, const ir::instruction& print,
                              const std::uint64_t* values) {
  std::string_view rest = kernel.formats[print.immediate];
  std::string line;
  for (const ir::value_id id : print.operands()) {
    const std::size_t gap = rest.find("{}");
    append(line, {rest.substr(0, gap), value_text(kernel[id].type, values[id])});
    rest.remove_prefix(gap + 2);
  }
  append(line, {rest, "\n"});
  std::fwrite(line.data(), 1, line.size(), stdout);
}

}  // namespace berth::detail

namespace berth::ir {

/// Runs every item of `range` in turn on this thread. There is one argument for each parameter.
/// `print` writes to stdout. Throws `errc::out_of_bounds` at the first index outside its view.
inline void interpret(const function& kernel, const launch_range& range,
                      std::span<const host_argument> arguments) {
  detail::check_launch_fits(kernel, range, arguments.size());
  const auto run = [&](const function& plain) {
    detail::interpreter{plain, arguments, &detail::print_interpreted}.run(range);
  };
  kernel.has_groups() ? run(lower_groups(kernel)) : run(kernel);
}

}  // namespace berth::ir
