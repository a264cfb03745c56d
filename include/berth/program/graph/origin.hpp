// How errors speak of a node: what it does, and which line of the user's made it.
#pragma once

#include <berth/core/error.hpp>
#include <berth/program/graph.hpp>

#include <string>
#include <string_view>

namespace berth::graph {

constexpr std::string_view name_of(node_kind kind) {
  constexpr std::string_view names[] = {"parameter", "constant", "size",   "global", "operation",
                                        "kernel",    "call",     "result", "on",     "copy"};
  return names[static_cast<int>(kind)];
}

/// Such as "model.cpp:12".
inline std::string to_string(const source_line& where) {
  return where.file.empty() ? "an unknown line" : detail::text({where.file, ":", where.line});
}

/// Such as "matmul at model.cpp:12" or "kernel 'blur' at filter.cpp:40".
inline std::string origin_of(const node& step) {
  const bool is_operation = step.kind == node_kind::operation;
  std::string out{is_operation ? name_of(step.op) : name_of(step.kind)};
  if (step.kind == node_kind::parameter) detail::append(out, {" ", step.index});
  if (step.kernel) detail::append(out, {" '", step.kernel->name, "'"});
  if (!step.name.empty()) detail::append(out, {" '", step.name, "'"});
  detail::append(out, {" at ", to_string(step.where)});
  return out;
}

}  // namespace berth::graph

namespace berth::detail {

[[noreturn]] BERTH_DETAIL_COLD inline void fail_at(const graph::node& step, text_pieces problem,
                                                   errc code = errc::invalid_argument) {
  fail(code, {origin_of(step), ": ", text(problem)});
}

[[noreturn]] BERTH_DETAIL_COLD inline void fail_at(const graph::function& whole,
                                                   text_pieces problem) {
  fail(errc::invalid_argument,
       {"function '", whole.name, "' at ", to_string(whole.where), ": ", text(problem)});
}

/// The position of the global or function of that name, or -1.
template <class Named>
int position_of_name(const std::vector<Named>& all, std::string_view name) {
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].name == name) return static_cast<int>(i);
  }
  return -1;
}

/// Such as "'a', 'b'", or "none".
template <class Named>
std::string quoted_names(const std::vector<Named>& all) {
  std::string names;
  for (const Named& each : all) {
    append_listed(names, {"'", each.name, "'"});
  }
  return names.empty() ? "none" : names;
}

}  // namespace berth::detail
