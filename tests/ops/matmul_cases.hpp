// The product's rules, and its kernels on each backend.
#pragma once

#include <berth/io/npy.hpp>
#include <berth/ir/interpret.hpp>
#include <berth/ir/verify.hpp>
#include <berth/program/dimension.hpp>

#include <cmath>
#include <limits>
#include <set>
#include <string>

#include "ops/matmul_support.hpp"

namespace matmul_cases {

using namespace berth;
using detail::conformance::product_trial;
using test::counting;
using test::device;
using test::floats;
using test::host;

/// Null for types that are left to the interpreter, since each costs seconds to compile.
inline const detail::matmul_means* means_for(scalar_type left, scalar_type right) {
  using backend = test::any_backend;
  for (const detail::matmul_means* const each :
       {&detail::matmul_means_for<void, backend, float, float, float>,
        &detail::matmul_means_for<void, backend, float, half, float>,
        &detail::matmul_means_for<void, backend, double, double, double>,
        &detail::matmul_means_for<void, backend, std::int8_t, std::int8_t, std::int8_t>}) {
    if (each->left == left && each->right == right) return each;
  }
  return nullptr;
}

inline detail::matmul_plan<std::int64_t> plan_for_gpu(const op_case& asked) {
  const auto view = [&](std::size_t at) { return detail::matmul_view_of(asked.operands[at].view); };
  return detail::plan_matmul(view(0), view(1), view(2), asked.options, true);
}

TEST_CASE("a product follows NumPy's rules for matrices, vectors and batches") {
  test::on_each_device([](auto& ex) {
    const auto a = counting<device>(ex, extent{2, 3});
    const auto b = counting<device>(ex, extent{3, 2});
    const auto v = counting<device>(ex, extent{3});
    const buffer<float, device, 2> c = ops::matmul(a, b);
    CHECK(ex.read(c) == floats{22, 28, 49, 64});
    CHECK(ex.read(ops::matmul(a, a, {.transpose_right = true})) == floats{14, 32, 32, 77});
    CHECK(ex.read(ops::matmul(b, b, {.transpose_left = true})) == floats{35, 44, 44, 56});
    CHECK(ex.read(ops::matmul(b.transpose(), a.transpose())) == floats{22, 49, 28, 64});

    const buffer<float, device> column = ops::matmul(a, v);
    CHECK(ex.read(column) == floats{14, 32});
    CHECK(ex.read(ops::matmul(v, b)) == floats{22, 28});
    CHECK(ex.read(ops::matmul(v, v)) == floats{14});

    const buffer<float, device, 4> stretched =
        ops::matmul(a.reshape(extent{2, 1, 1, 3}), b.reshape(extent{2, 3, 1}));
    CHECK(stretched.extent() == extent{2, 2, 1, 1});
    CHECK(ex.read(stretched) == floats{14, 32, 32, 77});

    buffer<float, device, 2> wide{ex, extent{2, 3}};
    ops::matmul_into(wide.slice(axis<1>, 1, 3), a, b).wait();
    CHECK(ex.read(wide) == floats{0, 22, 28, 0, 49, 64});
  });
}

TEST_CASE("a sum over nothing is zero, and an empty result is empty") {
  test::on_each_device([](auto& ex) {
    const buffer<float, device, 2> none{ex, extent{2, 0}};
    auto out = counting<device>(ex, extent{2, 2});
    ops::matmul_into(out, none, none, {.transpose_right = true});
    CHECK(ex.read(out) == floats{0, 0, 0, 0});
    CHECK(ops::matmul(out, none).extent() == extent{2, 0});
  });
}

TEST_CASE("the exact mode rounds each product, and adds in order") {
  test::on_each_device([](auto& ex) {
    const auto dot = [&ex](const floats& x, const floats& y) {
      using vector = buffer<float, device>;
      return ex.read(ops::matmul(vector{ex, x}, vector{ex, y}, {.exact = true}))[0];
    };
    // Fused, this would be 2^-24.
    CHECK(dot({-1 - 0x1p-11F, 1 + 0x1p-12F}, {1, 1 + 0x1p-12F}) == 0);
    floats terms(100, 1);
    terms[0] = 0x1p24F;
    CHECK(dot(terms, floats(100, 1)) == 0x1p24F);
    CHECK(!std::signbit(dot({-0.F}, {1})));
  });
}

TEST_CASE("infinities and NaN reach only their own elements, for every half") {
  executor<host> ex;
  std::vector<half> all(1 << 16);
  for (std::size_t bits = 0; bits < all.size(); ++bits) {
    all[bits].bits = static_cast<std::uint16_t>(bits);
  }
  const buffer<half, host, 2> weights{ex, extent{1, all.size()}, all};
  for (const int rows : {1, 17}) {
    const floats found = ex.read(ops::matmul(counting<host>(ex, extent{rows, 1}), weights));
    int wrong = 0;
    for (std::size_t bits = 0; bits < all.size(); ++bits) {
      const float expected = cast<float>(all[bits]);
      wrong += (std::isnan(expected) ? std::isnan(found[bits]) : found[bits] == expected) ? 0 : 1;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("operands that do not fit are refused by name") {
  executor<host> ex;
  executor<host> other;
  auto a = counting<host>(ex, extent{2, 3});
  auto square = counting<host>(ex, extent{3, 3});
  const auto refused = [](std::string_view phrase, const std::function<void()>& action) {
    test::check_error(errc::invalid_argument, {"matmul", phrase}, action);
  };
  refused("[2, 3] by [2, 3]: the left needs as many columns", [&] { (void)ops::matmul(a, a); });
  refused("[2, 3] transposed by", [&] { (void)ops::matmul(a, square, {.transpose_left = true}); });
  refused("each batch axis", [&] {
    (void)ops::matmul(a.reshape(extent{2, 1, 3}), square.reshape(extent{3, 3, 1}));
  });
  refused("gives [2, 3], but its destination is [3, 3]",
          [&] { ops::matmul_into(square, a, square); });
  refused("overlaps an operand", [&] { ops::matmul_into(a, a, square); });
  refused("of another executor", [&] { (void)ops::matmul(a, counting<host>(other, extent{3})); });
  refused("the right operand is on no device",
          [&] { (void)ops::matmul(a, buffer<float, host>{}); });
  refused("int32 by float",
          [] { detail::matmul_element(scalar_type::int32, scalar_type::float32); });
  const buffer<float, host, 2> tall{ex, extent{std::int64_t{1} << 40, 0}};
  test::check_error(errc::out_of_memory, {"over 2^63 - 1"},
                    [&] { (void)ops::matmul(tall, tall, {.transpose_right = true}); });
}

TEST_CASE("a plan takes named dimensions, and folds a batch into the rows") {
  using sizes = std::vector<dimension>;
  const dimension n{"n", 100};
  CHECK(detail::matmul_shape(sizes{2, 1, n, 8}, sizes{3, 8, 5}, {}) == sizes{2, 3, n, 5});
  CHECK(detail::matmul_shape(sizes{n}, sizes{n}, {}).empty());
  test::check_error(errc::invalid_argument, {"[n] by [100]"},
                    [&] { detail::matmul_shape(sizes{n}, sizes{100}, {}); });
  const auto plan =
      detail::plan_matmul(detail::matmul_view_of(sizes{2, n, 8}, {n * 8, 8, 1}),
                          detail::matmul_view_of(sizes{8, 40}, {40, 1}),
                          detail::matmul_view_of(sizes{2, n, 40}, {n * 40, 40, 1}), {}, true);
  CHECK(plan.form.result.to_string() == "[1, 1, 2*n, 40]");
  CHECK(plan.variant.method == detail::matmul_method::tiles);
}

TEST_CASE("the cpu's own product is right for all layouts, on one thread and on three") {
  const executor<host> one{"cpu://?threads=1"};
  const executor<host> three{"cpu://?threads=3"};
  CHECK(testing::check_claimed_matmul(queue<host>{one}, {150, 50'000, 1000}) > 110);
  CHECK(testing::check_claimed_matmul(queue<host>{three}, {100, 700'000, 2000}) > 70);
}

TEST_CASE("the cpu's product of a vector does not lose small terms to one large one") {
  executor<host> ex;
  floats terms(384, 1);
  terms[0] = 0x1p24F;  // Adding 1 to it changes nothing.
  const buffer<float, host> left{ex, terms};
  const buffer<float, host, 2> ones{ex, extent{384, 32}, floats(terms.size() * 32, 1)};
  CHECK(std::abs(ex.read(ops::matmul(left, ones))[0] - 0x1p24F - 383) <= 6);
}

TEST_CASE("the cpu's own product is right where each level of its blocking repeats") {
  executor<host> ex{"cpu://?threads=2"};
  for (const auto& [rows, depth, columns] :
       {std::array{1100, 800, 17}, {17, 400, 530}, {2, 40000, 13}, {12, 800, 3500}}) {
    // Small whole numbers add up without rounding in any order.
    const auto left_at = [](int i, int k) { return (i + 2 * k) % 7 - 3; };
    const auto right_at = [](int k, int j) { return (3 * k + j) % 5 - 1; };
    const auto filled = [&ex](int height, int width, const auto& at) {
      floats numbers;
      for (int place = 0; place < height * width; ++place) {
        numbers.push_back(static_cast<float>(at(place / width, place % width)));
      }
      return buffer<float, host, 2>{ex, extent{height, width}, numbers};
    };
    int sums[7][5]{};
    for (int cell = 0; cell < 35 * depth; ++cell) {
      sums[cell % 7][cell % 5] += left_at(cell % 7, cell / 35) * right_at(cell / 35, cell % 5);
    }
    const auto left = filled(rows, depth, left_at);
    const auto turned = filled(columns, depth, [&](int j, int k) { return right_at(k, j); });
    const floats expected =
        ex.read(filled(rows, columns, [&](int i, int j) { return sums[i % 7][j % 5]; }));
    INFO(rows << " x " << depth << " x " << columns);
    CHECK((ex.read(ops::matmul(left, filled(depth, columns, right_at))) == expected));
    CHECK((ex.read(ops::matmul(left, turned, {.transpose_right = true})) == expected));
  }
}

TEST_CASE("each backend's kernels are right for all layouts") {
  for (const std::string& uri : test::device_uris()) {
    const executor<device> ex{uri};
    std::set<std::string> kernels;
    const auto submit = [&](const op_case& asked, const std::array<detail::region, 3>& views) {
      const auto* const means = means_for(asked.operands[0].element, asked.operands[1].element);
      if (means == nullptr) return false;
      detail::submit_matmul(*means, views[0], views[1], views[2], asked.options);
      return true;
    };
    for (std::uint64_t seed = 0; seed < 400; ++seed) {
      product_trial trial{seed, uri == "opencl" ? 100'000 : 500};
      // PoCL takes its time over each new kernel, so it gets one of each method.
      const detail::matmul_variant variant = plan_for_gpu(trial.asked()).variant;
      const std::string kernel = detail::kernel_name(variant.method);
      const bool is_tiled = variant.method == detail::matmul_method::tiles;
      if (uri == "opencl" && (kernels.contains(kernel) || variant.is_exact != is_tiled)) continue;
      if (trial.run(detail::insider::device_for<device>(ex), submit)) kernels.insert(kernel);
    }
    INFO(uri);
    CHECK(kernels.size() >= (uri == "opencl" ? 3 : 1));
  }
}

TEST_CASE("the kernels' IR is right for every pair of types") {
  const executor<host> ex;
  std::set<std::pair<scalar_type, scalar_type>> types;
  std::set<std::string> variants;
  const auto interpret = [&](const op_case& asked, const std::array<detail::region, 3>& views) {
    const auto plan = plan_for_gpu(asked);
    const ir::function kernel =
        detail::matmul_kernel(asked.operands[0].element, asked.operands[1].element, plan.variant);
    ir::verify(kernel);
    launch_range range{4, {}, {}};
    for (std::size_t at = 0; at < 4; ++at) {
      range.extents[at] = detail::divide_up(plan.form.result.extents[at], plan.steps[at]);
    }
    std::vector<host_argument> arguments;
    for (const auto* const form : {&plan.form.left, &plan.form.right, &plan.form.result}) {
      const detail::region& own = views[arguments.size()];
      arguments.push_back(own.as_argument().with(own.memory->host));
      arguments.back().view = detail::with_axes(own.view, *form);
    }
    ex.wait();
    ir::interpret(kernel, range, arguments);
    return true;
  };
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    product_trial trial{seed, 8'000};
    const op_case asked = trial.asked();
    const detail::matmul_variant variant = plan_for_gpu(asked).variant;
    const detail::per_axis& sizes = asked.operands[2].view.extents;
    if (variant.method == detail::matmul_method::tiles && sizes[0] * sizes[1] > 2) continue;
    const scalar_type right = asked.operands[1].element;
    const bool has_new_types = types.emplace(asked.operands[0].element, right).second;
    const std::string key =
        detail::text({detail::kernel_name(variant.method), variant.is_left_turned ? "L" : "",
                      variant.is_right_turned ? "R" : "",
                      detail::is_integer(right) ? "int"
                      : size_of(right) == 2     ? "stored"
                                                : ""});
    if (variants.insert(key).second || has_new_types)
      trial.run(detail::insider::device_for<host>(ex), interpret);
  }
  CHECK(types.size() == 18);
  CHECK(variants.size() >= 12);
}

TEST_CASE("multiplies the arrays of matmul_numpy.py", "[.numpy]") {
  const std::string folder{detail::environment_value("MATMUL_FOLDER")};
  for (const std::string uri : {"reference", "cpu"}) {
    const executor<device> ex{uri};
    const auto loaded = [&ex](const io::array& values) {
      layout view{static_cast<int>(values.shape().size()),
                  static_cast<std::int64_t>(size_of(values.type())),
                  0,
                  {},
                  {}};
      std::copy(values.shape().begin(), values.shape().end(), view.extents.begin());
      detail::region made =
          detail::make_region(detail::insider::device_for<device>(ex), detail::packed(view));
      detail::submit_write(values.bytes().data(), static_cast<std::size_t>(values.size()), made);
      return made;
    };
    const io::array flags = io::read_npy(folder + "/flags.npy");
    for (std::size_t at = 0; at < flags.values<std::uint8_t>().size(); ++at) {
      const std::string stem = detail::text({folder, "/", at, "_"});
      const io::array left = io::read_npy(stem + "left.npy");
      const io::array right = io::read_npy(stem + "right.npy");
      const unsigned bits = flags.values<std::uint8_t>()[at];
      const ops::options how{.transpose_left = (bits & 1) != 0,
                             .transpose_right = (bits & 2) != 0,
                             .exact = (bits & 4) != 0};
      const detail::region a = loaded(left);
      const detail::region b = loaded(right);
      const detail::region c = detail::matmul_result(a, b, how, left.type());
      detail::submit_matmul(*means_for(left.type(), right.type()), a, b, c, how);
      io::array result{left.type(), {c.view.extents.data(), c.view.extents.data() + c.view.rank}};
      detail::read_now(c, result.bytes().data(), static_cast<std::size_t>(result.size()));
      io::write_npy(stem + uri + ".npy", result);
    }
    CHECK(flags.size() > 0);
  }
}

}  // namespace matmul_cases
