// Seeded operands, and holding a buffer against what the reference makes of them.
#pragma once

#include <berth/ops.hpp>

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/evaluate.hpp"
#include "support/once/matmul.hpp"

namespace ops = berth::ops;
using berth::axis;
using berth::extent;

namespace test {

using host = berth::affinity<0, berth::cpu>;
using sizes = std::vector<std::int64_t>;

inline berth::queue<berth::affinity<0, berth::reference>> oracle() {
  static const berth::executor<berth::affinity<0, berth::reference>> ex;
  return ex;
}

/// Floats from 0 to 8 whose sums round, or integers from -100 to 100. A seed above 0 centres
/// floats.
inline berth::io::array sample(berth::scalar_type type, const sizes& shape, unsigned seed = 0) {
  berth::io::array made{type, shape};
  std::uint64_t state = seed;
  for (std::size_t at = 0; at < static_cast<std::size_t>(made.size()); ++at) {
    state = berth::detail::mixed(state, at);
    const auto draw = static_cast<std::int32_t>(state >> 40);
    if (type == berth::scalar_type::float32) {
      made.values<float>()[at] = static_cast<float>(draw) * 0x1p-21F - (seed > 0 ? 4.F : 0.F);
    } else {
      made.values<std::int32_t>()[at] = draw % 201 - 100;
    }
  }
  return made;
}

inline berth::io::array random_floats(const sizes& shape, unsigned seed = 1) {
  return sample(berth::scalar_type::float32, shape, seed);
}

inline berth::io::array integers(const sizes& shape, unsigned seed = 1) {
  return sample(berth::scalar_type::int32, shape, seed);
}

template <class T, int Rank, class A>
berth::buffer<T, A, Rank> upload(const berth::queue<A>& place, const berth::io::array& values) {
  const berth::layout shape = berth::detail::layout_of(values.shape(), sizeof(T));
  return {place, berth::detail::unchecked_extent<Rank>(shape.extents), values.values<T>()};
}

inline berth::io::array download(const berth::detail::region& elements, berth::scalar_type type) {
  berth::io::array made{type, berth::detail::shape_of(elements.view)};
  berth::detail::read_now(elements, made.bytes().data(), static_cast<std::size_t>(made.size()));
  return made;
}

template <berth::Buffer X>
berth::io::array download(const X& elements) {
  return download(berth::detail::insider::region_of(elements),
                  berth::scalar_type_of<typename X::value_type>);
}

inline bool same_bits(const berth::io::array& a, const berth::io::array& b) {
  return a.type() == b.type() && a.shape() == b.shape() &&
         (a.size() == 0 || std::memcmp(a.bytes().data(), b.bytes().data(), a.bytes().size()) == 0);
}

/// with_numpy.py holds the same evaluation against NumPy.
inline void check_bits(const berth::io::array& found, ops::operation op,
                       const std::vector<berth::io::array>& inputs,
                       const ops::options& options = {}) {
  INFO(ops::name_of(op) << " of " << berth::detail::shape_text(inputs[0].shape()) << " along axis "
                        << options.axis);
  CHECK(same_bits(found, evaluate(oracle(), op, options, inputs, {found.type()})));
}

}  // namespace test
