// A graph as text for people: one line for each node.
#pragma once

#include <berth/ir/evaluate.hpp>
#include <berth/program/graph/constants.hpp>
#include <berth/program/graph/node_rules.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace berth::detail {

inline std::string values_text(const std::vector<graph::value_id>& ids) {
  std::string out;
  for (const graph::value_id id : ids) {
    append_listed(out, {"%", id});
  }
  return out;
}

inline std::string elements_text(const io::array& data) {
  constexpr std::int64_t most_shown = 8;
  std::string out;
  for (std::int64_t i = 0; i < (std::min)(data.size(), most_shown); ++i) {
    append_listed(out, {value_text(data.type(), bits_at(data, static_cast<std::size_t>(i)))});
  }
  if (data.size() > most_shown) append_listed(out, {"..."});
  return data.size() == 1 ? out : text({"[", out, "]"});
}

inline std::string device_text(int ordinal) {
  return ordinal == graph::open ? "" : text({" @", ordinal});
}

inline std::string options_text(const graph::node& step) {
  using ops::operation;
  const ops::options& given = step.options;
  std::string out;
  if (step.op >= operation::transpose && step.op <= operation::softmax) {
    append(out, {" axis=", given.axis});
  }
  if (step.op == operation::transpose) append(out, {",", given.other_axis});
  if (step.op == operation::slice) append(out, {" from=", sizes_text(step.sizes)});
  if (step.op == operation::layer_norm) {
    append(out, {" epsilon=", real_text(static_cast<float>(given.epsilon))});
  }
  append(out, {given.transpose_left ? " transpose_left" : "",
               given.transpose_right ? " transpose_right" : "", given.exact ? " exact" : ""});
  return out;
}

inline std::string action_text(const graph::node& step) {
  const std::string operands = values_text(step.operands);
  switch (step.kind) {
    case graph::node_kind::parameter: return text({"parameter ", step.index});
    case graph::node_kind::constant:
      if (step.is_scratch) return "uninitialized";
      return text({"constant ", step.data ? elements_text(*step.data) : ""});
    case graph::node_kind::size: return text({"size ", sizes_text(step.sizes)});
    case graph::node_kind::global: return text({"global '", step.name, "'"});
    case graph::node_kind::operation:
      return text({name_of(step.op), "(", operands, ")", options_text(step)});
    case graph::node_kind::kernel:
      return text({"kernel '", step.kernel ? step.kernel->name : "", "'(", operands, ") over ",
                   sizes_text(step.sizes)});
    case graph::node_kind::call: return text({"call '", step.name, "'(", operands, ")"});
    case graph::node_kind::result: return text({"result ", step.index, " of ", operands});
    case graph::node_kind::on: return text({"on(", operands, ")"});
    case graph::node_kind::copy: break;
  }
  const bool has_source = step.source_ordinal != graph::open;
  return text(
      {"copy(", operands, ")", has_source ? " from" : "", device_text(step.source_ordinal)});
}

inline std::string toolchain_text(const std::string& toolchain) {
  return toolchain.empty() ? "" : text({" toolchain=", toolchain});
}

/// The file's name without its folders.
inline std::string line_comment(const graph::source_line& where) {
  if (where.file.empty()) return "";
  const std::string_view file = where.file;
  return text({"  # ", file.substr(file.find_last_of('/') + 1), ":", where.line});
}

}  // namespace berth::detail

namespace berth::graph {

/// It also prints a function that would not verify. Nothing reads this text back.
inline std::string to_string(const function& whole) {
  using namespace detail;
  std::string out = text({whole.is_exported ? "export" : "private", " '", whole.name, "'",
                          toolchain_text(whole.toolchain), line_comment(whole.where), "\n"});
  for (value_id id = 0; id < whole.size(); ++id) {
    const node& step = whole[id];
    append(out, {"  %", id, " = ", action_text(step)});
    if (has_value(step)) append(out, {" : ", step.type.to_string()});
    append(out, {device_text(step.ordinal), toolchain_text(step.toolchain)});
    if (step.group > 0) append(out, {" group=", step.group});
    append(out, {line_comment(step.where), "\n"});
  }
  for (const update& each : whole.updates) {
    append(out, {"  update '", each.name, "' = %", each.value, "\n"});
  }
  append(out, {"  return", whole.results.empty() ? "" : " ", values_text(whole.results), "\n"});
  return out;
}

inline std::string to_string(const module& all) {
  std::string out;
  for (const device_hint& hint : all.devices) {
    detail::append(out, {"device @", hint.ordinal, " ", hint.backend, "\n"});
  }
  for (const global& each : all.globals) {
    detail::append(out, {each.is_state ? "state '" : "weight '", each.name,
                         "' : ", each.type.to_string(), detail::device_text(each.ordinal)});
    if (each.data) detail::append(out, {" = ", detail::elements_text(*each.data)});
    out += '\n';
  }
  for (const function& each : all.functions) {
    detail::append(out, {out.empty() ? "" : "\n", to_string(each)});
  }
  return out;
}

}  // namespace berth::graph
