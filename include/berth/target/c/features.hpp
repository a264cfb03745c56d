// The instruction sets that generated C was built with, and whether this processor has them.
#pragma once

#include <berth/core/text.hpp>

#include <string>
#include <string_view>

namespace berth::detail {

struct processor_feature {
  const char* name;
  const char* macro;  ///< A C compiler defines it if it may use the instructions.
  bool (*is_here)();
};

#if defined(__x86_64__)
#define BERTH_DETAIL_FEATURE(name, macro)                                       \
  processor_feature {                                                           \
    name, macro, [] { return static_cast<bool>(__builtin_cpu_supports(name)); } \
  }
#else
#define BERTH_DETAIL_FEATURE(name, macro) \
  processor_feature {                     \
    name, macro, [] { return false; }     \
  }
#endif

inline constexpr processor_feature processor_feature_list[] = {
    BERTH_DETAIL_FEATURE("ssse3", "__SSSE3__"),
    BERTH_DETAIL_FEATURE("sse4.1", "__SSE4_1__"),
    BERTH_DETAIL_FEATURE("sse4.2", "__SSE4_2__"),
    BERTH_DETAIL_FEATURE("avx", "__AVX__"),
    BERTH_DETAIL_FEATURE("avx2", "__AVX2__"),
    BERTH_DETAIL_FEATURE("fma", "__FMA__"),
    BERTH_DETAIL_FEATURE("bmi2", "__BMI2__"),
    BERTH_DETAIL_FEATURE("avx512f", "__AVX512F__"),
    BERTH_DETAIL_FEATURE("avx512bw", "__AVX512BW__"),
    BERTH_DETAIL_FEATURE("avx512dq", "__AVX512DQ__"),
    BERTH_DETAIL_FEATURE("avx512vl", "__AVX512VL__"),
    BERTH_DETAIL_FEATURE("avx512vbmi", "__AVX512VBMI__"),
    BERTH_DETAIL_FEATURE("avx512vbmi2", "__AVX512VBMI2__"),
    BERTH_DETAIL_FEATURE("avx512vnni", "__AVX512VNNI__"),
    BERTH_DETAIL_FEATURE("gfni", "__GFNI__"),
};

#undef BERTH_DETAIL_FEATURE

inline constexpr std::string_view features_label = "berth needs: ";

/// C that leaves the names of the instruction sets in the binary, whichever flags chose them.
BERTH_DETAIL_COLD inline std::string c_features_note() {
  std::string out = text({"const char berth_v1__needs[] = \"", features_label, "\"\n"});
  for (const processor_feature& each : processor_feature_list) {
    append(out, {"#if defined(", each.macro, ")\n\"", each.name, " \"\n#endif\n"});
  }
  return out + ";\n";
}

/// The names that such a note holds, each followed by a space.
inline std::string_view needed_features(std::string_view binary) {
  const std::size_t found = binary.find(features_label);
  if (found == std::string_view::npos) return {};
  binary.remove_prefix(found + features_label.size());
  return take_until(binary, '\0');
}

/// Those of them that this processor lacks, as a list for people.
BERTH_DETAIL_COLD inline std::string missing_features(std::string_view needed) {
  std::string missing;
  while (!needed.empty()) {
    const std::string_view name = take_until(needed, ' ');
    bool is_here = false;
    for (const processor_feature& each : processor_feature_list) {
      is_here |= name == each.name && each.is_here();
    }
    if (!is_here) append_listed(missing, {name});
  }
  return missing;
}

/// The flag for the highest of the standard levels that this processor reaches, or none.
BERTH_DETAIL_COLD inline std::string_view processor_level_flag() {
  if (!missing_features("ssse3 sse4.1 sse4.2").empty()) return {};
  if (!missing_features("avx avx2 fma bmi2").empty()) return "-march=x86-64-v2";
  if (!missing_features("avx512f avx512bw avx512dq avx512vl").empty()) return "-march=x86-64-v3";
  return "-march=x86-64-v4";
}

}  // namespace berth::detail
