// How messages name a kernel's arguments and accesses.
#pragma once

#include <berth/core/layout.hpp>
#include <berth/ir/function.hpp>

#include <string>

namespace berth::detail {

BERTH_DETAIL_COLD inline std::string labelled(std::string name, const char* label) {
  if (label != nullptr && *label != '\0') append(name, {" '", label, "'"});
  return name;
}

/// Such as "argument 2 'image'".
BERTH_DETAIL_COLD inline std::string argument_text(int position, const char* label) {
  return labelled(position == 0 ? text({"the destination"}) : text({"argument ", position}), label);
}

/// Such as "16x32".
BERTH_DETAIL_COLD inline std::string group_text(const ir::group_shape& group) {
  return group.rank == 2 ? text({group.rows, "x", group.columns}) : text({group.columns});
}

inline constexpr const char* bounds_advice =
    "Launch over a smaller range, or guard the access with k.when or load_or";

/// `verb` is "reads" or "writes".
[[noreturn]] BERTH_DETAIL_COLD inline void fail_outside(const std::string& argument,
                                                        const layout& view, const std::string& item,
                                                        const char* verb, const per_axis& indices,
                                                        const char* advice = bounds_advice) {
  fail(errc::out_of_bounds, {argument, " has extent ", extent_text(view), ", but item ", item, " ",
                             verb, " index ", index_text(indices, view.rank), ". ", advice});
}

[[noreturn]] BERTH_DETAIL_COLD inline void fail_outside_array(std::int64_t length,
                                                              const std::string& item,
                                                              std::int64_t index) {
  fail(errc::out_of_bounds, {"a private array has ", length, " elements, but item ", item,
                             " uses index ", index, ". Guard the access with k.when"});
}

}  // namespace berth::detail
