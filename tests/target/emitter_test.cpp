// What can be seen in generated source, and the cutting of ranges, with no device.
#include <berth/ir/verify.hpp>
#include <berth/target/opencl_kind.hpp>

#include <clocale>
#include <cstdint>
#include <locale>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/errors.hpp"

namespace {

namespace ir = berth::ir;
using berth::launch_range;
using berth::scalar_type;
using berth::detail::grid_walker;
using berth::detail::group_for;
using berth::detail::per_dimension;
using ir::opcode;
using std::int64_t;

/// A kernel over one view of floats, which begins with the index and the element there.
struct float_kernel {
  ir::value_id add(ir::instruction step, std::initializer_list<ir::value_id> operands = {}) {
    for (const ir::value_id operand : operands) {
      step.operand[step.operand_count++] = operand;
    }
    function.body.push_back(step);
    return static_cast<ir::value_id>(function.body.size()) - 1;
  }

  ir::value_id apply(opcode code, std::initializer_list<ir::value_id> operands) {
    return add({code, scalar_type::float32}, operands);
  }

  ir::value_id seldom(ir::value_id rare, ir::value_id usual) {
    const ir::value_id is_nan = add({opcode::not_equal}, {element, element});
    return add({opcode::select, scalar_type::float32, 1}, {is_nan, rare, usual});
  }

  berth::artifact storing(ir::value_id result, const berth::target& target = {}) {
    function.parameters = {{1, scalar_type::float32, 4}};
    add({opcode::store, scalar_type::float32, 0, 0, 0}, {index, result});
    ir::verify(function);
    return berth::kind_traits<berth::kinds::opencl>::compile({{function}}, target);
  }

  ir::function function;
  ir::value_id index = add({opcode::index, scalar_type::int64});
  ir::value_id element = add({opcode::load, scalar_type::float32, 0, 0, 0}, {index});
};

bool has(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

/// How many blocks are open where `part` first stands.
int depth_of(const std::string& source, const char* part) {
  REQUIRE(has(source, part));
  int depth = 0;
  for (const char c : source.substr(0, source.find(part))) {
    depth += (c == '{') - (c == '}');
  }
  return depth;
}

/// Boxes within the range that are disjoint, and have as many items as it has, cover it exactly.
void check_pieces(const launch_range& range, const per_dimension& group, int64_t most_groups) {
  CAPTURE(range.rank, range.extents[0], range.extents[1], most_groups);
  std::vector<launch_range> pieces;
  int64_t items = 0;
  bool is_sound = true;
  for (grid_walker grids{range, group, most_groups}; !grids.done(); grids.advance()) {
    const launch_range& piece = grids.piece();
    const auto rank = static_cast<std::size_t>(range.rank);
    const auto end = [](const launch_range& box, std::size_t a) {
      return box.origin[a] + box.extents[a];
    };
    per_dimension needed{1, 1, 1};
    for (std::size_t a = 0; a < rank; ++a) {
      is_sound &= piece.extents[a] > 0 && piece.origin[a] >= range.origin[a];
      is_sound &= end(piece, a) <= end(range, a);
      needed[a + 3 <= rank ? 2 : rank - 1 - a] *= piece.extents[a];
    }
    const per_dimension groups = grids.groups();
    for (std::size_t d = 0; d < 3; ++d) {
      is_sound &= groups[d] == (needed[d] + group[d] - 1) / group[d];
    }
    is_sound &= groups[0] * groups[1] * groups[2] <= most_groups;
    is_sound &= groups[1] <= 65535 && groups[2] <= 65535;
    for (const launch_range& earlier : pieces) {
      bool is_apart = false;
      for (std::size_t a = 0; a < rank; ++a) {
        is_apart |= end(earlier, a) <= piece.origin[a] || end(piece, a) <= earlier.origin[a];
      }
      is_sound &= is_apart;
    }
    pieces.push_back(piece);
    items += piece.size();
  }
  CHECK(is_sound);
  CHECK(items == range.size());
}

}  // namespace

TEST_CASE("ranges near 2^31 and 2^32 are cut into grids that count in 31 bits") {
  constexpr int64_t most_groups = 0x7fffffff / 256;
  for (const int64_t power : {int64_t{1} << 31, int64_t{1} << 32, int64_t{1} << 39}) {
    for (const int64_t count : {power - 1, power, power + 1}) {
      check_pieces({1, {-5}, {count}}, {256, 1, 1}, most_groups);
      check_pieces({1, {INT64_MAX - count}, {count}}, {256, 1, 1}, most_groups);
      check_pieces({2, {}, {3, count}}, {256, 1, 1}, most_groups);
    }
  }
  check_pieces({2, {INT64_MIN, 0}, {(int64_t{1} << 32) + 1, 3}}, {4, 64, 1}, most_groups);
  check_pieces({2, {}, {65536, 256}}, {256, 1, 1}, most_groups);
  check_pieces({3, {}, {65537, 65537, 256}}, {256, 1, 1}, most_groups);
  check_pieces({4, {1, 2, 3, 4}, {300, 300, 2, 2}}, {1, 1, 1}, most_groups);
  check_pieces({4, {}, {2, 70000, 2, 2}}, {4, 4, 1}, most_groups);
}

TEST_CASE("small grids cover a range too") {
  for (const int64_t most_groups : {1, 2, 7, 40}) {
    check_pieces({3, {-1, 0, 1}, {5, 6, 7}}, {2, 4, 2}, most_groups);
    check_pieces({4, {-1, 0, 1, 2}, {3, 4, 5, 6}}, {4, 2, 1}, most_groups);
  }
}

TEST_CASE("a group keeps within its limits, and fits narrow ranges") {
  const berth::detail::group_limits usual{256, {256, 256, 64}};
  CHECK(group_for({1, {}, {1}}, usual) == per_dimension{256, 1, 1});
  CHECK(group_for({2, {}, {7, 2048}}, usual) == per_dimension{256, 1, 1});
  CHECK(group_for({2, {}, {1000, 128}}, usual) == per_dimension{64, 4, 1});
  CHECK(group_for({3, {}, {480, 640, 3}}, usual) == per_dimension{4, 64, 1});
  CHECK(group_for({3, {}, {1000, 1, 1}}, usual) == per_dimension{1, 1, 64});
  CHECK(group_for({4, {}, {9, 9, 4, 4}}, usual) == per_dimension{4, 4, 1});
  CHECK(group_for({1, {}, {1000}}, {7, {256, 256, 64}}) == per_dimension{7, 1, 1});
  CHECK(group_for({2, {}, {1000, 1000}}, {256, {8, 2, 1}}) == per_dimension{8, 2, 1});
}

TEST_CASE("the entry point is a short identifier, whatever the kernel is called") {
  const auto entry_for = [](const std::string& name) {
    float_kernel kernel;
    kernel.function.name = name;
    return kernel.storing(kernel.element).entry;
  };
  CHECK(entry_for("saxpy") == "berth_saxpy");
  CHECK(entry_for("") == "berth_");
  CHECK(entry_for("*/ 3d \"blur\"\n\xc3\xa9") == "berth_3d_blur_");
  CHECK(entry_for(std::string(5000, 'x')).size() == 48);
}

TEST_CASE("a float kernel asks nothing optional of a device") {
  float_kernel kernel;
  const ir::value_id whole = kernel.add({opcode::convert, scalar_type::int64}, {kernel.element});
  const ir::value_id root = kernel.apply(opcode::sqrt, {kernel.apply(opcode::convert, {whole})});
  const auto code = kernel.storing(
      root, berth::target::of<berth::kinds::opencl>().set("exact_division", "false"));
  for (const char* word : {"double", "half", "EXTENSION", "restrict"}) {
    CAPTURE(word);
    CHECK(!has(code.source, word));
  }
  CHECK(!has(code.options, "correctly-rounded"));
}

TEST_CASE("only fast_math lets a product be fused") {
  for (const bool is_fast : {false, true}) {
    float_kernel kernel;
    kernel.function.fast_math = is_fast;
    const ir::value_id square = kernel.apply(opcode::multiply, {kernel.element, kernel.element});
    const auto code = kernel.storing(kernel.apply(opcode::add, {square, kernel.element}));
    CHECK(has(code.source, "#pragma OPENCL FP_CONTRACT OFF") == !is_fast);
    CHECK(has(code.source, "(v1 * v1) + v1") == is_fast);
    CHECK(has(code.options, "-cl-fp32-correctly-rounded-divide-sqrt") == !is_fast);
  }
}

TEST_CASE("what only a seldom true side needs stands under its branch") {
  float_kernel kernel;
  const ir::value_id shared = kernel.apply(opcode::floor, {kernel.element});
  const ir::value_id outer = kernel.apply(opcode::ceil, {shared});
  const ir::value_id inner = kernel.apply(opcode::sqrt, {outer});
  const ir::value_id rare = kernel.seldom(inner, outer);
  const std::string source = kernel.storing(kernel.seldom(rare, shared)).source;
  const int usual = depth_of(source, "v1 = ");
  CHECK(depth_of(source, "floor") == usual);
  CHECK(depth_of(source, "ceil") == usual + 1);
  CHECK(depth_of(source, "sqrt") == usual + 2);
}

TEST_CASE("no locale changes the source") {
  struct grouping : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\1"; }
  };
  const auto source = [] {
    float_kernel kernel;
    const ir::instruction tenth{opcode::constant, scalar_type::float32, 0, 0, -1, 0x3dcccccd};
    return kernel.storing(kernel.add(tenth)).source;
  };
  const std::string plain = source();
  CHECK(has(plain, "0x3dcccccd"));

  const std::locale before = std::locale::global({std::locale::classic(), new grouping});
  // The last of these that is installed stays.
  for (const char* name : {"C.UTF-8", "fr_FR.UTF-8", "de_DE.UTF-8"}) {
    std::setlocale(LC_ALL, name);
  }
  const std::string localized = source();
  std::locale::global(before);
  CHECK(localized == plain);
}

TEST_CASE("a module must have one function") {
  test::check_error(berth::errc::invalid_argument, {"one function", "has 0"},
                    [] { berth::kind_traits<berth::kinds::opencl>::compile({}, {}); });
}

TEST_CASE("only a view that no launch could also be writing is restrict") {
  float_kernel kernel;
  const ir::parameter floats{1, scalar_type::float32, 4};
  kernel.function.parameters = {floats, floats, floats};
  const ir::value_id mirrored = kernel.add({opcode::negate, scalar_type::int64}, {kernel.index});
  const ir::value_id far = kernel.add({opcode::load, scalar_type::float32, 0, 0, 1}, {mirrored});
  kernel.add({opcode::store, scalar_type::float32, 0, 0, 2},
             {kernel.index, kernel.apply(opcode::add, {kernel.element, far})});
  const std::string source = berth::generate<berth::kinds::opencl>(kernel.function).source;
  CHECK(has(source, "uchar* memory0"));
  CHECK(has(source, "uchar* restrict memory1"));
  CHECK(has(source, "uchar* memory2"));
}
