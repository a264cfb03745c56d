// The rules by which results are compared.
#pragma once

#include "support.hpp"

#include <berth/testing/array_comparison.hpp>

#include <cmath>
#include <limits>

namespace load_test {

using berth::testing::find_difference;

TEST_CASE("a comparison checks the shape, then the type, then the values", "[comparison]") {
  const berth::io::array wanted = array_of<float>({2, 2}, {1, 2, 3, 4});
  CHECK(!find_difference(wanted, wanted));
  CHECK(find_difference(array_of<int>({4}, {0, 0, 0, 0}), wanted).value().message ==
        "the shape is (4,), not (2, 2)");
  CHECK(find_difference(array_of<int>({2, 2}, {0, 0, 0, 0}), wanted).value().message ==
        "the type is int32, not float");
  const auto found = find_difference(array_of<float>({2, 2}, {1, 2.5F, 9, 5}), wanted).value();
  CHECK(std::tuple{found.count, found.first, found.worst} == std::tuple{3, 1, 2});
  CHECK(found.message ==
        "3 of 4 elements differ: the first at index (0, 1) (2.5, not 2), the worst at index (1, 0) "
        "(9, not 3)");
}

TEST_CASE("a comparison is exact unless it is given a tolerance", "[comparison]") {
  const auto match = []<class T>(T got, T wanted, const berth::testing::tolerance& allowed = {}) {
    return !find_difference(array_of<T>({}, {got}), array_of<T>({}, {wanted}), allowed);
  };
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const float infinity = std::numeric_limits<float>::infinity();
  const float least = std::numeric_limits<float>::denorm_min();
  const float above = std::nextafter(1.F, 2.F);
  CHECK(match(nan, -nan));
  CHECK(!match(nan, 1.F, {.absolute = 1e30}));
  CHECK(!match(1.F, infinity, {.relative = 1}));
  CHECK(!match(std::numeric_limits<float>::max(), infinity, {.ulps = 5}));
  CHECK(!match(above, 1.F));
  CHECK(match(above, 1.F, {.ulps = 1}));
  CHECK(!match(0.F, -0.F));
  CHECK(match(0.F, -0.F, {.ulps = 0}));
  CHECK(match(-least, least, {.ulps = 2}));
  CHECK(!match(-least, least, {.ulps = 1}));
  CHECK(match(13.F, 10.F, {.absolute = 0.5, .relative = 0.25}));
  CHECK(!match(7.F, 4.F, {.absolute = 0.5, .relative = 0.5}));
  CHECK(!match(std::int64_t{1} << 60, (std::int64_t{1} << 60) + 1, {.ulps = 9, .absolute = 9}));
}

}  // namespace load_test
