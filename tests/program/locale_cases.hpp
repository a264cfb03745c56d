// MLIR, plans and files of costs, while the application has a foreign locale.
#pragma once

#include <string>

#include "program/cost_file_cases.hpp"
#include "program/mlir_cases.hpp"
#include "support/locale.hpp"

namespace test {

TEST_CASE("MLIR and files of costs are alike in a foreign locale") {
  const mlir::samples all;
  const scratch_folder folder;
  const std::string usual = berth::export_mlir(all.code);
  partition::plan_with_file(folder.path("usual"), 1234.5);

  const foreign_locale locale;
  if (!locale) return;
  CHECK((berth::export_mlir(all.code) == usual));
  partition::plan_with_file(folder.path("foreign"), 1234.5);
  CHECK(contents_of(folder.path("foreign")) == contents_of(folder.path("usual")));
  CHECK(partition::plan_with_file(folder.path("usual"), 7).seconds == 2469);
}

}  // namespace test
