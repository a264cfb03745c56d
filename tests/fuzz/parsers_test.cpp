// Every parser on seeded mutations, at its limits, and on text as editors save it. tests/fuzz/run
// gives the same parsers to libFuzzer.
#include <berth/io/reader.hpp>

#include <string>
#include <vector>

#include "fuzz/example_parsers.hpp"
#include "fuzz/file_parsers.hpp"
#include "fuzz/finding_cases.hpp"
#include "fuzz/kernel_parsers.hpp"
#include "fuzz/limit_cases.hpp"
#include "fuzz/module_parsers.hpp"
#include "fuzz/mutator.hpp"
#include "fuzz/text_cases.hpp"
#include "fuzz/text_parsers.hpp"
#include "support/catch.hpp"

namespace {

void check_mutations(const fuzz::parser& subject) {
  CAPTURE(subject.name);
  for (const std::string& seed : subject.seeds) {
    CAPTURE(berth::detail::excerpt(seed, 200));
    REQUIRE(subject.check(seed));
  }
  constexpr int rounds = 500;
  fuzz::mutator inputs{subject, 1};
  int taken = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::string input = inputs.next();
    try {
      if (!subject.check(input)) continue;
    } catch (const std::exception& finding) {
      FAIL(finding.what() << ", for " << berth::detail::excerpt(input, 4096));
    }
    inputs.keep(input);
    ++taken;
  }
  // Otherwise the properties of what is taken would go untried.
  CHECK(taken >= rounds / 100);
}

}  // namespace

TEST_CASE("a parser refuses a mutated input with a berth::error, or takes it whole") {
  for (const auto family : {fuzz::text_parsers, fuzz::file_parsers, fuzz::kernel_parsers,
                            fuzz::module_parsers, fuzz::example_parsers}) {
    for (const fuzz::parser& subject : family()) {
      check_mutations(subject);
    }
  }
}
