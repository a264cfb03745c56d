// What a compiled module's functions take and give.
#pragma once

#include <berth/program/compiled_module.hpp>
#include <berth/program/tensor_type.hpp>

#include <set>
#include <string>
#include <vector>

namespace berth {

struct function_signature {
  std::string name;
  std::vector<placed_type> parameters;
  std::vector<placed_type> results;
  std::vector<int> ordinals;  ///< Of all the devices that it needs, in ascending order.

  /// Such as "scale_add(float[n] on 0, float[n] on 1) -> (float[n] on 0)".
  [[nodiscard]] std::string to_string() const {
    const auto listed = [](const std::vector<placed_type>& values) {
      std::string out;
      for (const placed_type& each : values) {
        detail::append_listed(out, {each.type.to_string(), " on ", each.ordinal});
      }
      return out;
    };
    return detail::text({name, "(", listed(parameters), ") -> (", listed(results), ")"});
  }
};

namespace detail::loading {

inline std::set<int> ordinals_of(const compiled::function& source) {
  std::set<int> used;
  for (const compiled::storage& each : source.storage) {
    used.insert(each.ordinal);
  }
  for (const compiled::step& each : source.steps) {
    used.insert(each.ordinal);
  }
  return used;
}

inline function_signature signature_of(const compiled::function& source) {
  const std::set<int> used = ordinals_of(source);
  return {source.name, source.parameters, source.results, {used.begin(), used.end()}};
}

}  // namespace detail::loading

/// The exported functions, in the order of their capture.
inline std::vector<function_signature> functions_of(const compiled_module& code) {
  std::vector<function_signature> all;
  for (const detail::compiled::function& each : detail::compiled::program_of(code)->functions) {
    all.push_back(detail::loading::signature_of(each));
  }
  return all;
}

}  // namespace berth
