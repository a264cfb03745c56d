// Computes the cases that with_numpy.py has written, and leaves the judging to it.
#pragma once

#include <berth/io/npy.hpp>

#include <cstdint>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "ops/samples.hpp"

TEST_CASE("the cases of with_numpy.py", "[.numpy]") {
  using berth::detail::text;
  const std::string folder{berth::detail::environment_value("BERTH_TEST_CASES")};
  std::ifstream listing{folder + "/cases"};
  std::set<ops::operation> seen;
  std::string name;
  int count = 0;
  ops::options options;
  std::int64_t begin = 0;
  for (int number = 0;
       listing >> name >> count >> options.axis >> options.other_axis >> begin >> options.epsilon;
       ++number) {
    INFO("case " << number << ": " << name);
    ops::operation op{};
    while (op != berth::detail::last_operation && ops::name_of(op) != name) {
      op = static_cast<ops::operation>(static_cast<int>(op) + 1);
    }
    seen.insert(op);
    std::vector<berth::io::array> arrays;
    for (int index = 0; index <= count; ++index) {
      arrays.push_back(berth::io::read_npy(text({folder, "/", number, "_", index, ".npy"})));
    }
    const test::result_hints hints{arrays.back().type(), arrays.back().shape(), begin};
    arrays.pop_back();
    berth::io::write_npy(text({folder, "/", number, ".npy"}),
                         test::evaluate(test::oracle(), op, options, arrays, hints));
  }
  // All but matmul, which has its own tests.
  CHECK(seen.size() == static_cast<std::size_t>(ops::operation::matmul));
}
