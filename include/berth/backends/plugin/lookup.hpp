// From a backend's name or a URI to a plug-in's file, and from the file to its checked table.
#pragma once

#include <berth/backends/plugin/report.hpp>
#include <berth/core/device_uri.hpp>
#include <berth/core/list.hpp>
#include <berth/os/library_file.hpp>
#include <berth/os/process.hpp>
#include <berth/os/shared_library.hpp>
#include <berth/target/attribute.hpp>

#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace berth::detail {

struct plugin_file {
  std::string name;
  std::string path;
};

inline constexpr std::string_view plugin_prefix = "libberth-";
inline constexpr std::string_view plugin_suffix = os::module_suffix;

/// An empty entry does not stand for the working folder, where anything may lie.
BERTH_DETAIL_COLD inline list<std::string_view> plugin_folders() {
  list<std::string_view> folders;
  for (std::string_view rest = environment_value("BERTH_PLUGIN_PATH"); !rest.empty();) {
    if (const std::string_view folder = take_until(rest, os::list_separator); !folder.empty()) {
      folders.push_back(folder);
    }
  }
  return folders;
}

/// In the order of names. Of two with one name, that in the earlier folder counts. It loads none.
BERTH_DETAIL_COLD inline list<plugin_file> plugin_files() {
  list<plugin_file> files;
  for (const std::string_view folder : plugin_folders()) {
    for (const std::string& entry : os::names_in(text({folder}))) {
      if (!entry.starts_with(plugin_prefix) || !entry.ends_with(plugin_suffix)) continue;
      const std::string name = entry.substr(
          plugin_prefix.size(), entry.size() - plugin_prefix.size() - plugin_suffix.size());
      bool is_wanted = is_plain_name(name);
      for (const plugin_file& earlier : files) {
        is_wanted &= earlier.name != name;
      }
      if (!is_wanted) continue;
      files.push_back({name, text({folder, "/", entry})});
      for (std::size_t at = files.size() - 1; at > 0 && files[at].name < files[at - 1].name; --at) {
        std::swap(files[at], files[at - 1]);
      }
    }
  }
  return files;
}

/// Says where plug-ins were looked for, and which are there.
BERTH_DETAIL_COLD inline std::string plugin_path_text() {
  if (plugin_folders().empty()) return "BERTH_PLUGIN_PATH names no folder to look in";
  std::string names;
  for (const plugin_file& file : plugin_files()) {
    append_listed(names, {file.name});
  }
  return text({"BERTH_PLUGIN_PATH (", environment_value("BERTH_PLUGIN_PATH"), ") has ",
               names.empty() ? "no plug-in" : "only: ", names});
}

/// Hides the characters that end an option, a URI or an entry of BERTH_DEVICES.
BERTH_DETAIL_COLD inline std::string percent_encoded(std::string_view path) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string out;
  for (const char c : path) {
    const auto code = static_cast<unsigned char>(c);
    if (code > ' ' && c != '%' && c != '&' && c != ',') {
      out += c;
    } else {
      append(out, {"%", digits.substr(code / 16, 1), digits.substr(code % 16, 1)});
    }
  }
  return out;
}

/// A '%' without two hexadecimal digits stands for itself.
BERTH_DETAIL_COLD inline std::string percent_decoded(std::string_view rest) {
  std::string out;
  while (!rest.empty()) {
    unsigned char code = 0;
    const bool is_escape =
        rest.size() >= 3 && rest[0] == '%' &&
        std::from_chars(rest.data() + 1, rest.data() + 3, code, 16).ptr == rest.data() + 3;
    out += is_escape ? static_cast<char>(code) : rest[0];
    rest.remove_prefix(is_escape ? 3 : 1);
  }
  return out;
}

/// The URI as the plug-in sees it.
BERTH_DETAIL_COLD inline std::string without_plugin_option(const device_uri& uri) {
  std::string query;
  for (std::string_view rest = uri.query(); !rest.empty();) {
    const std::string_view option = take_until(rest, '&');
    if (!option.starts_with("plugin=")) append_listed(query, {option}, "&");
  }
  return text({uri.backend(), "://", uri.path(), query.empty() ? "" : "?", query});
}

inline bool is_complete(const berth_plugin_table& table) {
  const bool has_queue = table.enqueue && table.is_reached && table.wait && table.drop_fence;
  return table.enumerate && table.open && table.close && table.allocate && table.release &&
         table.load && table.unload && table.dispatch && (has_queue || !table.enqueue);
}

/// The library is never unloaded, so the result lasts for good. Throws `errc::no_device`.
BERTH_DETAIL_COLD inline const berth_plugin_table& open_plugin_file(const std::string& path) {
  const shared_library library{checked_library_path(path)};
  decltype(&berth_plugin) entry = nullptr;
  try {
    library.bind(entry, "berth_plugin");
  } catch (const error&) {
    fail(errc::no_device,
         {path,
          " is no berth plug-in: it lacks the function berth_plugin, which returns "
          "berth::export_plugin<Backend>()"});
  }
  const berth_plugin_table* const table = entry();
  if (table != nullptr && table->version != berth_plugin_version) {
    fail(errc::no_device, {path, " has version ", table->version,
                           " of the plug-in ABI, but this program has version ",
                           berth_plugin_version, ". Build the two with one version of berth"});
  }
  if (table == nullptr || !is_complete(*table) || !is_plain_name(abi::decoded(table->name))) {
    fail(errc::no_device, {path,
                           " is a broken plug-in: berth_plugin must return a table with a "
                           "name in lower case and every required function"});
  }
  return *table;
}

BERTH_DETAIL_COLD inline const berth_plugin_table& open_plugin(const plugin_file& file) {
  const berth_plugin_table& table = open_plugin_file(file.path);
  const std::string_view actual = abi::decoded(table.name);
  if (actual == file.name) return table;
  fail(errc::no_device,
       {file.path, " holds the backend '", actual, "', not '", file.name,
        "'. Use that name, in the URI and in ", plugin_prefix, actual, plugin_suffix});
}

/// A backend's name has no '/', so it cannot lead out of a folder.
BERTH_DETAIL_COLD inline const berth_plugin_table& open_plugin(const device_uri& uri) {
  if (const auto given = uri.option("plugin")) {
    return open_plugin(plugin_file{uri.backend(), percent_decoded(*given)});
  }
  const std::string entry = text({plugin_prefix, uri.backend(), plugin_suffix});
  for (const std::string_view folder : plugin_folders()) {
    const plugin_file file{uri.backend(), text({folder, "/", entry})};
    if (has_entry(file.path)) return open_plugin(file);
  }
  fail(errc::no_device, {"the program has no backend '", uri.backend(), "', and found no ", entry,
                         ": ", plugin_path_text()});
}

}  // namespace berth::detail
