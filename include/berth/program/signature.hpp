// What a compiled module's functions take and give.
#pragma once

#include <berth/program/compiled_module.hpp>
#include <berth/program/tensor_type.hpp>

#include <string>
#include <vector>

namespace berth {

/// A `tensor_type type`, and the `int ordinal` of its device.
using placed_type = detail::compiled::placed_type;

struct function_signature {
  std::string name;
  std::vector<placed_type> parameters;
  std::vector<placed_type> results;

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

/// The exported functions, in the order of their capture.
inline std::vector<function_signature> functions_of(const compiled_module& code) {
  std::vector<function_signature> all;
  for (const detail::compiled::function& each : program_of(code)->functions) {
    all.push_back({each.name, each.parameters, each.results});
  }
  return all;
}

}  // namespace berth
