// DLPack on the host, against the real dlpack.h.
#pragma once

#include <berth/interop/dlpack.hpp>

#include <cstdio>

#include "support/catch.hpp"

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif

#ifndef DLPACK_MAJOR_VERSION
TEST_CASE("DLPack") {
  if (!berth::detail::environment_value("CI").empty()) FAIL("CI needs dlpack.h of version 1.x");
  std::puts("berth skipped: DLPack (no dlpack.h of version 1.x; see docs/interop.md)");
}
#else

#include <berth/interop/call.hpp>

#include <array>
#include <complex>
#include <cstddef>
#include <functional>
#include <numeric>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "interop/support.hpp"
#include "support/test_backends.hpp"

namespace dlpack_cases {

namespace ours = berth::detail::dlpack;
using berth::errc;
using berth::extent;
using berth::from_dlpack;
using test::check_error;
using test::twice;
using ints = std::vector<int>;
using sizes = std::vector<std::int64_t>;

using host = berth::affinity<0, berth::any_of<berth::cpu, berth::reference, test::acme>>;
using executor = berth::executor<host>;
using row = berth::view<int, host>;
using grid = berth::strided_view<int, host, 2>;
using const_grid = berth::strided_view<const int, host, 2>;

#define SAME_PLACE(our_type, our_field, their_type, their_field)                      \
  static_assert(offsetof(our_type, our_field) == offsetof(their_type, their_field) && \
                sizeof(std::declval<our_type>().our_field) ==                         \
                    sizeof(std::declval<their_type>().their_field))

SAME_PLACE(ours::tensor, data, DLTensor, data);
SAME_PLACE(ours::tensor, device.type, DLTensor, device.device_type);
SAME_PLACE(ours::tensor, device.id, DLTensor, device.device_id);
SAME_PLACE(ours::tensor, ndim, DLTensor, ndim);
SAME_PLACE(ours::tensor, dtype.code, DLTensor, dtype.code);
SAME_PLACE(ours::tensor, dtype.bits, DLTensor, dtype.bits);
SAME_PLACE(ours::tensor, dtype.lanes, DLTensor, dtype.lanes);
SAME_PLACE(ours::tensor, shape, DLTensor, shape);
SAME_PLACE(ours::tensor, strides, DLTensor, strides);
SAME_PLACE(ours::tensor, byte_offset, DLTensor, byte_offset);
SAME_PLACE(ours::versioned, head.major, DLManagedTensorVersioned, version.major);
SAME_PLACE(ours::versioned, head.minor, DLManagedTensorVersioned, version.minor);
SAME_PLACE(ours::versioned, head.context, DLManagedTensorVersioned, manager_ctx);
SAME_PLACE(ours::versioned, head.deleter, DLManagedTensorVersioned, deleter);
SAME_PLACE(ours::versioned, flags, DLManagedTensorVersioned, flags);
SAME_PLACE(ours::versioned, described, DLManagedTensorVersioned, dl_tensor);
SAME_PLACE(ours::legacy, described, DLManagedTensor, dl_tensor);
SAME_PLACE(ours::legacy, context, DLManagedTensor, manager_ctx);
SAME_PLACE(ours::legacy, deleter, DLManagedTensor, deleter);
static_assert(sizeof(ours::versioned) == sizeof(DLManagedTensorVersioned));
static_assert(sizeof(ours::legacy) == sizeof(DLManagedTensor));
static_assert(ours::major_version == DLPACK_MAJOR_VERSION);
static_assert(ours::read_only_flag == DLPACK_FLAG_BITMASK_READ_ONLY);
static_assert(ours::cpu_device == kDLCPU && ours::cuda_device == kDLCUDA);
static_assert(ours::pinned_device == kDLCUDAHost && ours::managed_device == kDLCUDAManaged);
static_assert(ours::opencl_device == kDLOpenCL);
static_assert(ours::type_for<std::int16_t>() == ours::data_type{kDLInt, 16, 1});
static_assert(ours::type_for<std::uint64_t>() == ours::data_type{kDLUInt, 64, 1});
static_assert(ours::type_for<double>() == ours::data_type{kDLFloat, 64, 1});
static_assert(ours::type_for<berth::half>() == ours::data_type{kDLFloat, 16, 1});
static_assert(ours::type_for<berth::bfloat16>() == ours::data_type{kDLBfloat, 16, 1});
static_assert(ours::type_for<bool>() == ours::data_type{kDLBool, 8, 1});
static_assert(ours::type_for<std::complex<double>>() == ours::data_type{kDLComplex, 128, 1});

/// Another library's tensor over the numbers from 0 up.
struct producer {
  producer(sizes given_shape, sizes given_strides = {}, std::uint64_t first = 0)
      : shape(std::move(given_shape)), strides(std::move(given_strides)) {
    std::iota(memory.begin(), memory.end(), 0);
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensorVersioned* self) {
      auto& owner = *static_cast<producer*>(self->manager_ctx);
      ++owner.deletions;
      owner.on_deletion();
    };
    managed.dl_tensor = {memory.data(),   {kDLCPU, 0},  static_cast<int>(shape.size()),
                         {kDLInt, 32, 1}, shape.data(), strides.data(),
                         4 * first};
  }

  ints memory = ints(256);
  sizes shape;
  sizes strides;
  DLManagedTensorVersioned managed{};
  int deletions = 0;
  std::function<void()> on_deletion = [] {};
};

constexpr auto copy_body = [](auto k, auto from, auto to) {
  const auto r = k.index(berth::axis<0>);
  const auto c = k.index(berth::axis<1>);
  to(r, c) = from(r, c);
};
constexpr berth::kernel copy_grid{"copy_grid", copy_body};

TEST_CASE("an export describes the view's own memory, after its queue's work") {
  const executor ex{GENERATE("cpu://?inline=false", "reference")};
  berth::buffer<int, host> flat{ex, ints{1, 2, 3, 4, 5, 6}};
  ex.launch(twice, flat.extent(), flat, flat);
  const auto tensor = berth::to_dlpack(flat.reshape(extent{3, 2}).slice(1, 3).transpose());
  const DLTensor& described = tensor->dl_tensor;
  CHECK(tensor->version.major == 1);
  CHECK(tensor->flags == 0);
  CHECK(described.device.device_type == kDLCPU);
  REQUIRE(described.ndim == 2);
  CHECK(sizes(described.shape, described.shape + 2) == sizes{2, 2});
  CHECK(sizes(described.strides, described.strides + 2) == sizes{1, 2});
  CHECK(described.byte_offset == 0);
  int* const first = static_cast<int*>(described.data);
  CHECK(first[0] == 6);
  first[1] = -1;
  CHECK(ex.read(flat) == ints{2, 4, 6, -1, 10, 12});

  CHECK(berth::to_dlpack(std::as_const(flat))->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
  CHECK(berth::to_dlpack(flat.slice(2, 2))->dl_tensor.data == nullptr);
  CHECK(berth::to_legacy_dlpack(flat)->dl_tensor.data == first - 2);
}

TEST_CASE("an export outlives its buffer and its executor") {
  DLManagedTensor* const tensor = [] {
    const executor ex{"cpu"};
    return berth::to_legacy_dlpack(berth::buffer<int, host>{ex, ints{7, 8}}).release();
  }();
  CHECK(static_cast<int*>(tensor->dl_tensor.data)[1] == 8);
  tensor->deleter(tensor);
}

TEST_CASE("an export tells of failed work, and counts as written") {
  const executor ex{"reference"};
  berth::buffer<int, host> x{ex, extent{1}, berth::uninitialized};
  ex.launch(twice, x.extent(), x, x);
  check_error(errc::uninitialized_read, {"twice"}, [&] { return berth::to_dlpack(x); });
  *static_cast<int*>(berth::to_dlpack(x)->dl_tensor.data) = 4;
  ex.launch(twice, x.extent(), x, x);
  CHECK(ex.read(x) == ints{8});
  check_error(errc::invalid_argument, {"inside record"},
              [&] { return ex.record([&] { static_cast<void>(berth::to_dlpack(x)); }); });
}

TEST_CASE("the deleter runs once, after queued work, and may use berth") {
  const executor ex{GENERATE("cpu://?inline=false", "reference")};
  producer theirs{{3}, {}, 1};
  ints at_deletion;
  theirs.on_deletion = [&] {
    at_deletion = {theirs.memory[1], theirs.memory[3]};
    berth::buffer<int, host> x{ex, ints{1}};
    ex.launch(twice, x.extent(), x, x).wait();
  };
  {
    const row part = from_dlpack<row>(ex, &theirs.managed).slice(0, 2);
    CHECK(theirs.deletions == 0);
    const auto pause = [] { std::this_thread::sleep_for(std::chrono::milliseconds{20}); };
    berth::call_on_host(part.queue(), "pause", pause);
    ex.launch(twice, part.extent(), part, part);
  }
  CHECK(theirs.deletions == 1);
  CHECK(at_deletion == ints{2, 3});
}

TEST_CASE("a recording keeps an import, and a round trip is the same buffer") {
  const executor ex{"cpu"};
  producer theirs{{2}, {}, 2};
  berth::recording<> step;
  {
    const row x = from_dlpack<row>(ex, &theirs.managed);
    step = ex.record([&] { ex.launch(twice, x.extent(), x, x); });
  }
  step().wait();
  CHECK(theirs.deletions == 0);
  step = {};
  CHECK(theirs.deletions == 1);
  CHECK(theirs.memory[3] == 6);

  berth::buffer<int, host> x{ex, ints{1, 2, 3}};
  const row again = from_dlpack<row>(ex, berth::to_legacy_dlpack(x.slice(1, 3)).release());
  CHECK(ex.read(again) == ints{2, 3});
  check_error(errc::invalid_argument, {"overlaps"}, [&] { ex.launch(twice, extent{2}, x, again); });
}

TEST_CASE("an export that comes back changed is taken as it now is") {
  const executor ex{"cpu"};
  berth::buffer<int, host> x{ex, ints{1, 2, 3, 4, 5, 6}};
  std::int64_t shape[] = {2, 2};
  const auto square_at = [&](std::uint64_t byte_offset) {
    auto tensor = berth::to_dlpack(x.slice(1, 6));
    tensor->dl_tensor.ndim = 2;
    tensor->dl_tensor.shape = shape;
    tensor->dl_tensor.strides = nullptr;
    tensor->dl_tensor.byte_offset = byte_offset;
    return from_dlpack<grid>(ex, tensor.release());
  };
  CHECK(ex.read(square_at(4).transpose()) == ints{3, 5, 4, 6});
  for (const std::uint64_t byte_offset : {2U, 8U}) {
    check_error(errc::invalid_argument, {"was changed"}, [&] { return square_at(byte_offset); });
  }
}

TEST_CASE("imports with no axes, no elements, no strides or no deleter") {
  const executor ex{"cpu"};
  producer scalar{{}, {}, 9};
  CHECK(ex.read(from_dlpack<row>(ex, &scalar.managed)) == ints{9});
  producer empty{{0, 5}, {-7, 0}};
  empty.managed.dl_tensor.data = nullptr;
  CHECK(from_dlpack<grid>(ex, &empty.managed).extent() == extent{0, 5});
  CHECK(empty.deletions == 1);
  producer column{{2, 1}, {1, 0}};
  column.managed.deleter = nullptr;
  CHECK(ex.read(from_dlpack<berth::view<int, host, 2>>(ex, &column.managed)) == ints{0, 1});
  producer compact{{2, 2}};
  DLManagedTensor legacy{compact.managed.dl_tensor, nullptr, nullptr};
  CHECK(from_dlpack<grid>(ex, &legacy).stride(0) == 2);
}

TEST_CASE("a tensor that does not fit is refused, and deleted once") {
  const executor ex{"cpu"};
  const auto refused = [&](errc code, const char* phrase, void (*spoil)(producer&, DLTensor&)) {
    producer theirs{{2, 3}, {3, 1}};
    spoil(theirs, theirs.managed.dl_tensor);
    check_error(code, {"from_dlpack on device 0", phrase},
                [&] { return from_dlpack<grid>(ex, &theirs.managed); });
    CHECK(theirs.deletions == 1);
  };
  constexpr errc invalid = errc::invalid_argument;
  refused(errc::unsupported, "DLPack 2.", [](auto& p, auto&) { p.managed.version.major = 2; });
  refused(invalid, "read-only", [](auto& p, auto&) { p.managed.flags = 1; });
  refused(invalid, "CUDA device 3", [](auto&, auto& t) { t.device = {kDLCUDA, 3}; });
  refused(invalid, "float32, but the view int32", [](auto&, auto& t) { t.dtype.code = kDLFloat; });
  refused(invalid, "int32 x 4", [](auto&, auto& t) { t.dtype.lanes = 4; });
  refused(invalid, "has 9 axes", [](auto&, auto& t) { t.ndim = 9; });
  refused(invalid, "has -1 axes", [](auto&, auto& t) { t.ndim = -1; });
  refused(invalid, "no shape", [](auto&, auto& t) { t.shape = nullptr; });
  refused(invalid, "cannot be -2", [](auto&, auto& t) { t.shape[0] = -2; });
  refused(invalid, "more than 2^63", [](auto&, auto& t) { t.shape[0] = INT64_MAX; });
  refused(invalid, "past any memory", [](auto&, auto& t) { t.strides[0] = INT64_MIN; });
  refused(invalid, "past any memory", [](auto&, auto& t) { t.byte_offset = UINT64_MAX; });
  refused(invalid, "share memory", [](auto&, auto& t) { t.strides[0] = 0; });
  refused(invalid, "share memory", [](auto&, auto& t) { t.strides[0] = 2; });
  refused(invalid, "not aligned", [](auto&, auto& t) { t.byte_offset = 2; });
  refused(invalid, "null", [](auto&, auto& t) { t.data = nullptr; });

  producer unreachable{{2}};
  check_error(errc::unsupported, {"no name for the memory of", "acme://0"},
              [&] { return from_dlpack<row>(executor{"acme"}, &unreachable.managed); });
  CHECK(unreachable.deletions == 1);
  producer spaced{{2}, {2}};
  check_error(invalid, {"strided_view"}, [&] { return from_dlpack<row>(ex, &spaced.managed); });
  check_error(invalid, {"null"},
              [&] { return from_dlpack<row>(ex, static_cast<DLManagedTensor*>(nullptr)); });
}

TEST_CASE("any strides are read and written where they say") {
  const executor ex{GENERATE("cpu", "reference")};
  std::mt19937 random{11};
  const auto between = [&](int least, int most) {
    return std::uniform_int_distribution{least, most}(random);
  };
  int written = 0;
  for (int round = 0; round < 200; ++round) {
    const int rows = between(1, 3);
    const int columns = between(1, 20);
    const int down = between(-30, 30);
    const int across = between(-3, 3);
    INFO(rows << "x" << columns << " with strides " << down << ", " << across);
    producer theirs{{rows, columns}, {down, across}, 128};
    ints places;
    for (int at = 0; at < rows * columns; ++at) {
      places.push_back(128 + at / columns * down + at % columns * across);
    }
    const auto seen = from_dlpack<const_grid>(ex, &theirs.managed);
    berth::buffer<int, host, 2> copied{ex, seen.extent()};
    ex.launch(copy_grid, seen.extent(), seen, grid{copied});
    CHECK(ex.read(copied) == places);
    CHECK(ex.read(seen) == places);

    ints expected = theirs.memory;
    try {
      const auto out = from_dlpack<grid>(ex, &theirs.managed);
      ex.launch(twice, extent{rows * columns}, copied.reshape(extent{rows * columns}),
                copied.reshape(extent{rows * columns}));
      ex.launch(copy_grid, out.extent(), const_grid{copied}, out);
    } catch (const berth::error&) {
      continue;
    }
    ++written;
    // An element that is there twice would be doubled twice here.
    for (const int place : places) {
      expected.data()[place] *= 2;
    }
    CHECK(theirs.memory == expected);
  }
  CHECK(written > 50);
}

}  // namespace dlpack_cases
#endif
