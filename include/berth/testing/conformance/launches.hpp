// Level 3, first part: a launch's range and arguments reach the kernel.
#pragma once

#include <berth/testing/conformance/rig.hpp>

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>

namespace berth::detail::conformance {

struct settings {
  std::int8_t narrow;
  std::int16_t pair[2];
  float ratio;
  std::uint64_t words[62];
};

// clang-format off
namespace kernels {

inline constexpr kernel number{"number", [](auto k, auto out) {
  const auto i = k.index();
  out[i] = cast<word>(i) * 40'503 + 7;
}};

inline constexpr kernel blend{"blend", [](auto k, auto x, auto y) {
  const auto i = k.index();
  y[i] = y[i] * 3 + x[i];
}};

inline constexpr kernel advance{"advance", [](auto k, auto a, auto x) {
  const auto i = k.index();
  x[i] = x[i] * 31 + a;
}};

/// It adds, so that an item that runs twice shows.
inline constexpr kernel locate{"locate", [](auto k, auto out, auto... first) {
  const auto add_hash = [&](auto... i) {
    auto hash = k.var(std::int64_t{1});
    ((hash = hash * 1'000'003 + i), ...);
    out((i - first)...) += cast<std::uint64_t>(hash.get());
  };
  std::apply(add_hash, k.indices());
}};

inline constexpr kernel echo{"echo", [](auto, auto out, auto real, auto given, auto... integers) {
  out[0] = cast<std::uint64_t>(bit_cast<word>(real));
  out[1] = cast<std::uint64_t>(given[&settings::narrow]);
  out[2] = cast<std::uint64_t>(given[&settings::pair][1]);
  out[3] = cast<std::uint64_t>(bit_cast<word>(given[&settings::ratio]));
  out[4] = given[&settings::words][61];
  int next = 5;
  ((out[next++] = cast<std::uint64_t>(integers)), ...);
}};

inline constexpr kernel blend_strided{"blend_strided", [](auto k, auto x, auto y) {
  const auto row = k.index(axis<0>);
  const auto col = k.index(axis<1>);
  y(row, col) = y(row, col) * 3 + x(row, col);
}};

}  // namespace kernels
// clang-format on

// Each of these launches a kernel, and expects what it should do.

template <class B>
[[gnu::noinline]] void number_items(const queue_of<B>& device, guarded<word, B>& out,
                                    std::int64_t first, std::int64_t count) {
  device.launch(kernels::number, box{origin{first}, extent{count}}, out.all());
  for (std::int64_t i = first; i < first + count; ++i) {
    out(i) = static_cast<word>(i) * 40'503 + 7;
  }
}

template <class B>
void expect_blend(guarded<word, B>& x, guarded<word, B>& y) {
  for (std::int64_t i = 0; i < y.size(); ++i) {
    y(i) = y(i) * 3 + x(i);
  }
}

template <class B>
void expect_advance(word a, guarded<word, B>& x) {
  for (std::int64_t i = 0; i < x.size(); ++i) {
    x(i) = x(i) * 31 + a;
  }
}

template <class B>
[[gnu::noinline]] void blend(const queue_of<B>& device, guarded<word, B>& x, guarded<word, B>& y) {
  device.launch(kernels::blend, extent{y.size()}, x.all(), y.all());
  expect_blend(x, y);
}

template <class B>
[[gnu::noinline]] void advance(const queue_of<B>& device, word a, guarded<word, B>& x) {
  device.launch(kernels::advance, extent{x.size()}, a, x.all());
  expect_advance(a, x);
}

template <class B>
void first_launch(rig<B>& on) {
  guarded<word, B> out{on.device, "out", extent{1024}, placed::at_offset_0};
  number_items(on.device, out, 0, out.size());
  out.check({"a launch of 1024 items that each store one number"});
}

template <class B>
void launch_sizes(rig<B>& on) {
  for (const std::int64_t count : {1001, 1, 2, 3, 7, 31, 33, 63, 65, 255, 257, 4099, 70'001}) {
    guarded<word, B> out{on.device, "out", extent{count}, placed::at_offset_0};
    number_items(on.device, out, 0, count);
    out.check({"a launch of ", count, " items"});
  }
}

template <class B>
void view_offsets(rig<B>& on) {
  guarded<word, B> out{on.device, "out", extent{100}};
  number_items(on.device, out, 0, out.size());
  out.check({"a launch that stores to a view at offset ", out.shape().offset});
  guarded<word, B> x{on.device, "x", extent{100}};
  blend(on.device, x, out);
  out.check({"a launch that loads from views at offset ", x.shape().offset});
  x.check({"a launch that only reads this view"});
  blend(on.device, x, x);
  x.check({"a launch that is given one view twice"});
}

template <class B>
void origins(rig<B>& on) {
  for (const std::int64_t first : {64, 1, 131}) {
    guarded<word, B> out{on.device, "out", extent{300}};
    number_items(on.device, out, first, 100);
    out.check({"a launch of 100 items from origin ", first});
  }
}

template <class B>
void scalar_arguments(rig<B>& on) {
  for (const std::uint64_t seed : {1U, 2U, 3U}) {
    noise random{seed};
    settings given{-5, {1, static_cast<std::int16_t>(random.next())}, 0.1F, {}};
    given.words[61] = random.next();
    // The top bit of every size is set, and then clear, to show a wrong extension.
    const std::uint64_t tops = 0x8000'0000'8000'8080;
    const std::uint64_t bits = seed == 2 ? random.next() & ~tops : random.next() | tops;
    const float real = -1.5F * static_cast<float>(seed);
    guarded<std::uint64_t, B> out{on.device, "out", extent{14}};
    const auto launch_with = [&](auto... integers) {
      on.device.launch(kernels::echo, extent{1}, out.all(), real, given, integers...);
      std::int64_t next = 0;
      for (const std::uint64_t each :
           {to_bits(real), static_cast<std::uint64_t>(given.narrow),
            static_cast<std::uint64_t>(given.pair[1]), to_bits(given.ratio), given.words[61],
            static_cast<std::uint64_t>(integers)...}) {
        out(next++) = each;
      }
    };
    launch_with(seed != 2, from_bits<std::int8_t>(bits), from_bits<std::int16_t>(bits),
                from_bits<std::int32_t>(bits), from_bits<std::int64_t>(bits),
                from_bits<std::uint8_t>(bits), from_bits<std::uint16_t>(bits),
                from_bits<std::uint32_t>(bits), bits);
    out.check({"launch ", seed,
               " of a kernel that stores its scalars (0: float, 1 to 4: fields of a struct, 5: "
               "bool, 6 to 9: int8 to int64, 10 to 13: uint8 to uint64)"});
  }
}

inline void expect_hashes(guarded_bytes& out, const per_axis& first) {
  const launch_range range{out.shape().rank, first, out.shape().extents};
  for (std::int64_t item = 0; item < out.size(); ++item) {
    const per_axis indices = range.indices_of(item);
    std::uint64_t hash = 1;
    for (std::size_t at = 0; at < static_cast<std::size_t>(range.rank); ++at) {
      hash = hash * 1'000'003 + to_bits(indices[at]);
    }
    *reinterpret_cast<std::uint64_t*>(out.expected_at(indices_in(out.shape(), item))) += hash;
  }
  out.check({"a launch of extent ", extent_text(out.shape()), " from origin ",
             index_text(first, range.rank), ", whose items add a hash of their indices"});
}

template <class B, int Rank, class... Index>
void locate_items(rig<B>& on, const extent<Rank>& sizes, Index... first) {
  guarded<std::uint64_t, B, Rank> out{on.device, "out", sizes};
  on.device.launch(kernels::locate, box{origin{first...}, sizes}, out.all(), first...);
  expect_hashes(out, {first...});
}

template <class B>
void wide_indices(rig<B>& on) {
  for (const std::int64_t first : {-50LL, (1LL << 31) - 50, (1LL << 32) - 50, -(1LL << 40)}) {
    locate_items(on, extent{101}, first);
  }
}

template <class B>
void higher_ranks(rig<B>& on) {
  for (const std::int64_t first : {0, -3, 1000}) {
    locate_items(on, extent{7, 67}, first, 2 * first);
    locate_items(on, extent{3, 5, 19}, first, -first, 2 * first);
    locate_items(on, extent{2, 3, 5, 7}, first, 2 * first, -first, 3 * first);
  }
}

template <class B>
void long_axes(rig<B>& on) {
  constexpr std::int64_t zero = 0;
  locate_items(on, extent{66'000, 1}, zero, zero);
  locate_items(on, extent{66'000, 1, 1}, zero, zero, zero);
}

template <class B>
void blend_with_strides(rig<B>& on, const per_axis& read, const per_axis& written) {
  const extent sizes{9, 37};
  guarded<word, B, 2> x{on.device, "x", sizes, read};
  guarded<word, B, 2> y{on.device, "y", sizes, written};
  on.device.launch(kernels::blend_strided, sizes, x.strided(), y.strided());
  for (std::int64_t row = 0; row < sizes[0]; ++row) {
    for (std::int64_t col = 0; col < sizes[1]; ++col) {
      y(row, col) = y(row, col) * 3 + x(row, col);
    }
  }
  y.check({"a launch that reads with strides ", index_text(read, 2), " and writes with strides ",
           index_text(written, 2)});
}

template <class B>
void strided_views(rig<B>& on) {
  blend_with_strides(on, {37, 1}, {41, 1});
  blend_with_strides(on, {1, 9}, {37, 1});
  blend_with_strides(on, {120, 3}, {1, 11});
}

template <class B>
void negative_strides(rig<B>& on) {
  blend_with_strides(on, {-37, 1}, {37, 1});
  blend_with_strides(on, {37, -1}, {-80, -2});
}

template <class B>
void launches_in_order(rig<B>& on) {
  guarded<word, B> x{on.device, "x", extent{301}};
  guarded<word, B> y{on.device, "y", extent{301}};
  for (word round = 0; round < 100; ++round) {
    advance(on.device, round, x);
    blend(on.device, x, y);
    if (round % 8 != 0) continue;
    on.device.copy(y.all(), x.all());
    x.expect_copy_of(y);
  }
  y.check({"200 launches with changing scalars, and copies between them, with no wait"});
}

template <class B>
rungs<B> launch_rungs() {
  return {
      {"a first launch", first_launch<B>,
       "load() takes the artifact of the backend's kind. A launch runs its executable once for "
       "each item of `range`, with one argument for each parameter."},
      {"sizes and tails", launch_sizes<B>,
       "A range has any size. The items of a last, partial group run, and no item beyond them."},
      {"view offsets", view_offsets<B>,
       "A view begins view.offset bytes into its memory, at any element. Two arguments may be the "
       "same view."},
      {"origins", origins<B>, "An item's indices count from range.origin, and not from 0."},
      {"scalars and struct arguments", scalar_arguments<B>,
       "A scalar is the low end of the argument's `bits`, and may change with each launch. A "
       "struct arrives as up to 64 scalars."},
      {"negative and 64-bit indices", wide_indices<B>,
       "Indices and origins are signed numbers of 64 bits, also on a device with shorter "
       "addresses."},
      {"ranks 2 to 4", higher_ranks<B>,
       "A range has an origin and an extent for each of `rank` axes. The last is the fastest in "
       "memory."},
      {"axes longer than a hardware grid", long_axes<B>,
       "A range knows nothing of the hardware's grid. Flatten or split what does not fit."},
      {"strided views", strided_views<B>,
       "If a parameter is_strided, its elements lie view.strides elements apart along each axis."},
      {"negative strides", negative_strides<B>,
       "Strides are signed, so a view may reach below its offset."},
      {"launches keep their order", launches_in_order<B>,
       "A launch sees all that earlier commands wrote, and takes its arguments before dispatch() "
       "or enqueue() returns."},
  };
}

}  // namespace berth::detail::conformance
