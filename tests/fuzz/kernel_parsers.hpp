// The parsers of a kernel's IR, and of files of kernels. No code from an input is ever run.
#pragma once

#include <berth/ir/canonical.hpp>
#include <berth/ir/lower_groups.hpp>
#include <berth/ir/parse.hpp>
#include <berth/ir/usage.hpp>
#include <berth/target/artifact_file.hpp>
#include <berth/target/c/emit.hpp>
#include <berth/target/compatibility.hpp>
#include <berth/target/opencl_kind.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "fuzz/parser.hpp"
#include "fuzz/sections.hpp"

namespace fuzz {

/// What passes verification must be fit for all that relies on it.
inline bool check_ir(std::string_view input) {
  using namespace berth::detail;
  const auto kernel = unless_refused([&] { return canonical_parser{input}.parse(); });
  if (!kernel) return false;
  const std::string printed = canonical_text(*kernel);
  require(canonical_text(canonical_parser{printed}.parse()) == printed, "printed IR reads back");
  require(!berth::ir::to_string(*kernel).empty(), "a kernel has a text");
  usage_of(*kernel);
  const berth::ir::function lowered = berth::ir::lower_groups(*kernel);
  berth::ir::verify(lowered);
  unless_refused([&] { return emit_source(*kernel, opencl_dialect); });
  unless_refused([&] { return c_emitter{lowered}.emit(); });
  return true;
}

inline bool check_artifact(std::string_view input) {
  using berth::artifact_file;
  const auto file = unless_refused([&] { return artifact_file::load(as_section_file(input)); });
  if (!file) return false;
  for (const berth::saved_kernel& code : file->kernels()) {
    for (const char* const device : {"c", "cuda -arch=sm_90", "opencl", "interpreter"}) {
      require(berth::detail::fitness(code, berth::parse_target(device), true) >= 0,
              "saved code suits a device or not");
    }
  }
  const std::string path = scratch().path("copy");
  file->save(path);
  const std::string saved = test::contents_of(path);
  const artifact_file copy = artifact_file::load(path);
  copy.save(path);
  require(copy.kernels().size() == file->kernels().size() && test::contents_of(path) == saved,
          "a saved file reads back");
  return true;
}

inline constexpr const char* arithmetic_seed = R"(rank 2 fast_math
parameter float 4 2 strided
parameter float 4 0
parameter int32 8 1
index int64 0 -1 0
index int64 0 -1 1
load float 0 0 0 %0 %1
scalar float 0 1 0
fma float 0 -1 0 %2 %3 %3
less bool 0 -1 0 %4 %2
select float 1 -1 0 %5 %2 %4
convert int32 0 -1 0 %6
atomic int32 0 2 4 %0 %7
store float 0 0 0 %0 %1 %6
)";

inline constexpr const char* control_seed = R"(rank 1
parameter int64 8 1
parameter int64 8 1
format 4 a {}
extent int64 0 0 0
constant int64 0 -1 3
variable int64 0 -1 4 %1
loop int64 0 -1 0 %1 %0
load_or int64 0 0 0 %3 %1
set int64 0 -1 0 %2 %4 %1
end bool 0 -1 0
repeat bool 0 -1 0
get int64 0 -1 0 %2 %1
equal bool 0 -1 0 %8 %0
exit_unless bool 0 -1 0 %9
when bool 0 -1 0 %9
print bool 0 -1 0 %8
otherwise bool 0 -1 0
end bool 0 -1 0
end bool 0 -1 0
yield int64 0 1 0 %0
)";

inline constexpr const char* group_seed = R"(rank 1
group 1 1 8
parameter int32 4 1
constant int32 0 -1 1
shared int32 0 -1 8
per_item int32 0 -1 0 %0
phase bool 0 -1 0
item_index int64 0 -1 0
shared_atomic int32 0 -1 0 %1 %0 %4
set int32 0 -1 0 %2 %5
end bool 0 -1 0
reduce int32 0 -1 0 %2
phase bool 0 -1 0
index int64 0 -1 0
store int32 0 0 0 %10 %8
end bool 0 -1 0
)";

inline parser ir_parser() {
  std::string words = "parameter group format strided fast_math {} %0 %1 %2";
  for (int code = 0; code <= static_cast<int>(berth::detail::last_opcode); ++code) {
    berth::detail::append(words, {" ", name_of(static_cast<berth::ir::opcode>(code))});
  }
  for (int type = 0; type <= static_cast<int>(berth::scalar_type::float64); ++type) {
    berth::detail::append(words, {" ", name_of(static_cast<berth::scalar_type>(type))});
  }
  return {"ir", check_ir, {arithmetic_seed, control_seed, group_seed}, dictionary(words)};
}

inline berth::detail::section kernel_seed(std::string_view target, std::string_view binary) {
  berth::detail::section made{1, 0, {}};
  berth::detail::put_number(made.bytes, berth::detail::calling_convention);
  berth::detail::put_number(made.bytes, 0);
  const std::string_view fields[] = {"name", target, "rank 1\n", "entry", "-w", "", binary};
  for (const std::string_view field : fields) {
    berth::detail::put_number(made.bytes, field.size());
    made.bytes += field;
  }
  return made;
}

inline parser artifact_parser() {
  const std::string cuda = marked({kernel_seed("cuda -arch=compute_80", "ptx"), {9, 0, "other"}});
  const std::string others = marked({kernel_seed("c -flags=-O2", "\177ELF\2 and a header of 20"),
                                     kernel_seed("opencl -exact_division=0", "")});
  return {"artifact",
          check_artifact,
          {cuda, others, test::contents_of(as_section_file(cuda))},
          dictionary("<section> sm_90a sm_100f compute_ -max_threads= -output= -device_type=")};
}

inline std::vector<parser> kernel_parsers() {
  return {ir_parser(), artifact_parser()};
}

}  // namespace fuzz
