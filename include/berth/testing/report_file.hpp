// Reports as JSON files.
#pragma once

#include <berth/core/error.hpp>
#include <berth/io/json.hpp>
#include <berth/os/file.hpp>
#include <berth/os/machine.hpp>
#include <berth/testing/result.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::detail {

inline constexpr const char* report_version_key = "berth_benchmark_version";
inline constexpr std::int64_t report_version = 1;

/// Enough for 5,000 results. Comparing two reports takes the square of their number.
inline constexpr std::size_t most_report_values = 250'000;

inline json json_of(std::optional<double> number) {
  return number ? json::of_real(*number) : json{};
}

inline json json_of(const testing::timing& one) {
  json object{json_type::object};
  object.add("name", json::of_string(one.name));
  object.add("variant", json::of_string(one.variant));
  object.add("median_seconds", json::of_real(one.median));
  object.add("spread", json::of_real(one.spread));
  object.add("samples", json::of_integer(one.samples));
  return object;
}

inline json json_of(const testing::verdict& one) {
  json object{json_type::object};
  object.add("what", json::of_string(one.what));
  object.add("value", json_of(one.value));
  object.add("side", json::of_string(one.side == testing::bound::at_most ? "at most" : "at least"));
  object.add("limit", json::of_real(one.limit));
  object.add("held", json::of_boolean(one.held()));
  return object;
}

inline json json_of(const testing::result& found);

template <class Item>
json json_of(const std::vector<Item>& items) {
  json array{json_type::array};
  for (const Item& item : items) {
    array.items.push_back(json_of(item));
  }
  return array;
}

inline json json_of(const testing::result& found) {
  json object{json_type::object};
  object.add("name", json::of_string(found.name));
  object.add("size", json::of_integer(found.size));
  object.add("bytes", json::of_real(found.bytes));
  object.add("bandwidth", json::of_real(found.bandwidth));
  object.add("bandwidth_fraction", json_of(found.bandwidth_fraction()));
  object.add("ratio_to_best_peer", json_of(found.ratio()));
  object.add("timings", json_of(found.timings));
  object.add("targets", json_of(found.verdicts));
  return object;
}

/// An object of a report, and the way to it, such as "results[3].", for errors.
struct report_object {
  const json& object;
  const std::string& path;
  std::string place;

  [[noreturn]] void refuse(std::string_view key, const char* wanted) const {
    fail(errc::bad_file, {"'", path, "': ", place, key, " must be ", wanted});
  }

  [[nodiscard]] const json& member(const char* key, json_type type, const char* wanted) const {
    const json* const found = object.find(key);
    if (found == nullptr) refuse(key, wanted);
    const bool is_whole_real = type == json_type::real && found->type == json_type::integer;
    if (found->type != type && !is_whole_real) refuse(key, wanted);
    return *found;
  }

  [[nodiscard]] std::string string(const char* key) const {
    return member(key, json_type::string, "a string").string;
  }

  [[nodiscard]] std::int64_t integer(const char* key) const {
    return member(key, json_type::integer, "an integer").integer;
  }

  [[nodiscard]] double real(const char* key) const {
    return member(key, json_type::real, "a number").real;
  }

  [[nodiscard]] double amount(const char* key) const {
    if (real(key) < 0) refuse(key, "0 or more");
    return real(key);
  }

  template <class Item>
  [[nodiscard]] std::vector<Item> each(const char* key, Item (*read)(const report_object&)) const {
    std::vector<Item> items;
    for (const json& item : member(key, json_type::array, "an array").items) {
      const std::string way = text({key, "[", items.size(), "]"});
      if (item.type != json_type::object) refuse(way, "an object");
      items.push_back(read({item, path, text({place, way, "."})}));
    }
    return items;
  }
};

inline testing::timing read_timing(const report_object& from) {
  testing::timing one;
  one.name = from.string("name");
  one.variant = from.string("variant");
  one.median = from.amount("median_seconds");
  one.spread = from.amount("spread");
  one.samples = from.integer("samples");
  return one;
}

inline testing::verdict read_verdict(const report_object& from) {
  testing::verdict one;
  one.what = from.string("what");
  const json* const value = from.object.find("value");
  if (value == nullptr || value->type != json_type::null) one.value = from.real("value");
  const std::string side = from.string("side");
  if (side != "at most" && side != "at least") from.refuse("side", "'at most' or 'at least'");
  one.side = side == "at most" ? testing::bound::at_most : testing::bound::at_least;
  one.limit = from.real("limit");
  return one;
}

inline testing::result read_result(const report_object& from) {
  testing::result found;
  found.name = from.string("name");
  found.size = from.integer("size");
  found.bytes = from.amount("bytes");
  found.bandwidth = from.amount("bandwidth");
  found.timings = from.each("timings", read_timing);
  found.verdicts = from.each("targets", read_verdict);
  return found;
}

}  // namespace berth::detail

namespace berth::testing {

/// A report with this machine and this compiler, and no results yet. Only the build knows `flags`.
inline report make_report(std::string device, std::string flags) {
#if defined(__clang__)
  const char* const compiler = "clang " __clang_version__;
#else
  const char* const compiler = "g++ " __VERSION__;
#endif
  return {detail::text({detail::processor_name(), ", ", detail::usable_cores(), " cores"}),
          std::string{detail::trimmed(compiler)}, std::move(flags), std::move(device)};
}

/// The file appears whole or not at all.
inline void write_report(const std::string& path, const report& run) {
  using detail::json;
  json whole{detail::json_type::object};
  whole.add(detail::report_version_key, json::of_integer(detail::report_version));
  whole.add("machine", json::of_string(run.machine));
  whole.add("compiler", json::of_string(run.compiler));
  whole.add("flags", json::of_string(run.flags));
  whole.add("device", json::of_string(run.device));
  whole.add("results", detail::json_of(run.results));
  detail::output_file file{path};
  file.write(detail::json_text(whole));
  file.commit();
}

/// Throws `errc::bad_file` or `errc::io_failed`. Members that it does not know are ignored.
inline report read_report(const std::string& path) {
  const detail::json whole = detail::read_json(path, {.values = detail::most_report_values});
  if (whole.find(detail::report_version_key) == nullptr) {
    detail::fail(errc::bad_file, {"'", path, "' is not a benchmark report: it has no ",
                                  detail::report_version_key});
  }
  const detail::report_object from{whole, path, ""};
  const std::int64_t version = from.integer(detail::report_version_key);
  if (version != detail::report_version) {
    detail::fail(errc::bad_file, {"'", path, "' is a report of version ", version,
                                  ", but this berth reads version ", detail::report_version,
                                  ". Use the berth that wrote it, or a later one"});
  }
  report run;
  run.machine = from.string("machine");
  run.compiler = from.string("compiler");
  run.flags = from.string("flags");
  run.device = from.string("device");
  run.results = from.each("results", detail::read_result);
  return run;
}

}  // namespace berth::testing
