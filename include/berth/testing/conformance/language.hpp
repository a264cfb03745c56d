// Level 3, second part: what a kernel can say, as far as no rounding is involved.
#pragma once

#include <berth/testing/conformance/rig.hpp>

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

namespace berth::detail::conformance {

/// No padding, whose bytes a copy need not keep, and a size that is no power of two.
struct particle {
  std::uint8_t tag;
  std::int8_t charge;
  std::uint16_t level;
  word position[2];
};

inline constexpr std::int64_t contenders = 6000;

/// An atomics kernel has a cell for each operation, and then each item's three old values.
enum atomic_place { sum_cell, least_cell, greatest_cell, exchanged_cell, claimed_cell, old_values };

template <class Item, class View>
void contend_for(Item k, View x) {
  using T = typename View::value_type;
  const auto i = k.index();
  const auto own = cast<T>(i - 100);
  const auto old = 3 * i + int{old_values};
  x[old] = k.atomic_add(x[int{sum_cell}], T{1});
  k.atomic_min(x[int{least_cell}], own);
  k.atomic_max(x[int{greatest_cell}], own);
  x[old + 1] = k.atomic_exchange(x[int{exchanged_cell}], own);
  x[old + 2] = k.atomic_compare_exchange(x[int{claimed_cell}], T{0}, cast<T>(i + 1));
}

// clang-format off
namespace kernels {

inline constexpr kernel duplicate{"duplicate", [](auto k, auto count, auto... views) {
  const auto i = k.index();
  ((views[i + count] = views[i]), ...);
}};

inline constexpr kernel move_particles{"move_particles", [](auto k, auto from, auto to) {
  const auto i = k.index();
  to[i] = from[i];
  from[i][&particle::level] += cast<std::uint16_t>(from[i][&particle::charge]);
  from[i][&particle::position][1] ^= from[i][&particle::position][0];
}};

inline constexpr kernel wander{"wander", [](auto k, auto x, auto nothing, auto out) {
  const auto i = k.index();
  auto n = k.var(x[i] % 64 + 1);
  auto steps = k.var(word{0});
  k.loop_while([&] { return n != 1; },
               [&] {
                 k.when(n % 2 == 0, [&] { n /= 2; }, [&] { n = 3 * n + 1; });
                 steps += 1;
               });
  out(0, i) = steps;
  auto total = k.var(word{0});
  k.loop(i % 5, i % 7, [&](auto j) { k.loop(0, j, [&](auto m) { total += x[m]; }); });
  out(1, i) = total;
  k.when(i % 3 == 0, [&] { out(2, i) = cast<word>(x.size() + out.extent(0)); });
  out(3, i) = x.load_or(word{5}, i - 2) + x.load_or(word{9}, i + 2) + nothing.load_or(word{1}, i);
}};

inline constexpr kernel tally{"tally", [](auto k, auto x, auto out) {
  const auto i = k.index();
  auto counts = k.array(constant<4>, word{1});
  k.loop(0, 16, [&](auto j) { counts[(x[i] >> 2 * j) % 4] += 1; });
  out[i] = counts[0] + (counts[1] << 8) + (counts[x[i] % 4] << 16);
}};

inline constexpr kernel contend{"contend", [](auto k, auto... views) {
  (contend_for(k, views), ...);
}};

inline constexpr kernel summarize{"summarize", [](auto k, auto x) {
  const auto element = x(k.index(axis<0>), k.index(axis<1>)) % 1000;
  return std::tuple{element, element, element};
}};

inline constexpr kernel complain{"complain", [](auto k, auto x) {
  const auto i = k.index();
  k.when(i > x.size(), [&] { k.print("100% \"wrong\": item {} of {}", i, x.size()); });
  x[i] += 1;
}};

}  // namespace kernels
// clang-format on

inline void expect_duplicate(guarded_bytes& x) {
  const std::int64_t count = x.size() / 2;
  std::memcpy(x.expected_at({count}), x.expected_at({0}), to_bits(count) * size_of(x.type()));
  x.check(
      {"a launch that copies the first half of a view of ", name_of(x.type()), " to the second"});
}

template <class... T, class B>
void duplicate_elements(rig<B>& on) {
  constexpr std::int64_t count = 203;
  const auto launch_with = [&](auto... x) {
    on.device.launch(kernels::duplicate, extent{count}, count, x.all()...);
    (expect_duplicate(x), ...);
  };
  launch_with(guarded<T, B>{on.device, "x", extent{2 * count}}...);
}

template <class B>
void element_types(rig<B>& on) {
  duplicate_elements<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                     std::uint16_t, std::uint32_t, std::uint64_t, half, bfloat16, float>(on);
}

template <class B>
void struct_elements(rig<B>& on) {
  guarded<particle, B> from{on.device, "from", extent{101}};
  guarded<particle, B> to{on.device, "to", extent{101}};
  on.device.launch(kernels::move_particles, extent{101}, from.all(), to.all());
  to.expect_copy_of(from);
  to.check({"a launch that copies structs of 12 bytes"});
  for (std::int64_t i = 0; i < from.size(); ++i) {
    from(i).level = static_cast<std::uint16_t>(from(i).level + from(i).charge);
    from(i).position[1] ^= from(i).position[0];
  }
  from.check({"a launch that changes the fields at bytes 2 and 8 of a struct"});
}

template <class B>
void control_flow(rig<B>& on) {
  constexpr std::int64_t count = 211;
  guarded<word, B> x{on.device, "x", extent{count}};
  guarded<word, B> nothing{on.device, "nothing", extent{0}};
  guarded<word, B, 2> out{on.device, "out", extent{4, count}};
  on.device.launch(kernels::wander, extent{count}, x.all(), nothing.all(), out.all());
  for (std::int64_t i = 0; i < count; ++i) {
    out(0, i) = out(1, i) = 0;
    for (word n = x(i) % 64 + 1; n != 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) {
      ++out(0, i);
    }
    for (std::int64_t j = i % 5; j < i % 7; ++j) {
      for (std::int64_t m = 0; m < j; ++m) {
        out(1, i) += x(m);
      }
    }
    if (i % 3 == 0) out(2, i) = count + 4;
    out(3, i) = (i >= 2 ? x(i - 2) : 5) + (i + 2 < count ? x(i + 2) : 9) + 1;
  }
  out.check(
      {"a launch whose items part ways (row 0: loop_while and when, 1: nested loops, 2: "
       "extents under a when, 3: load_or, also of an empty view)"});
}

template <class B>
void private_arrays(rig<B>& on) {
  guarded<word, B> x{on.device, "x", extent{211}};
  guarded<word, B> out{on.device, "out", extent{211}};
  on.device.launch(kernels::tally, extent{211}, x.all(), out.all());
  for (std::int64_t i = 0; i < x.size(); ++i) {
    word counts[] = {1, 1, 1, 1};
    for (int j = 0; j < 16; ++j) {
      ++counts[(x(i) >> 2 * j) % 4];
    }
    out(i) = counts[0] + (counts[1] << 8) + (counts[x(i) % 4] << 16);
  }
  out.check({"a launch whose items each count in an array of their own"});
}

/// Whatever order the items ran in.
inline void check_atomics(guarded_bytes& x) {
  const scalar_type type = x.type();
  const auto as_type = [type](std::int64_t n) {
    return evaluate_convert(type, scalar_type::int64, to_bits(n));
  };
  const auto found = [&](std::int64_t at) { return read_bits(x.found_at({at}), type); };
  const std::string items = text({" on ", name_of(type), " by ", contenders, " items"});
  const auto expect_cell = [&](const char* operation, atomic_place cell, std::int64_t wanted) {
    expect(found(cell) == as_type(wanted),
           {operation, items, " left ", value_text(type, found(cell)), " and not ",
            value_text(type, as_type(wanted))});
  };
  x.fetch({"atomics", items});
  const bool wraps = is_integer(type) && !is_signed_integer(type);
  expect_cell("atomic_add of 1", sum_cell, contenders);
  expect_cell("atomic_min", least_cell, wraps ? 0 : -100);
  expect_cell("atomic_max", greatest_cell, wraps ? -1 : contenders - 101);

  std::vector<std::uint64_t> tickets;
  std::vector<std::uint64_t> all_tickets;
  std::vector<std::uint64_t> exchanged{found(exchanged_cell)};
  std::vector<std::uint64_t> all_exchanged{0};
  std::int64_t winners = 0;
  for (std::int64_t i = 0; i < contenders; ++i) {
    const std::int64_t old = 3 * i + old_values;
    tickets.push_back(found(old));
    all_tickets.push_back(as_type(i));
    exchanged.push_back(found(old + 1));
    all_exchanged.push_back(as_type(i - 100));
    const bool has_won = found(old + 2) == 0;
    winners += has_won ? 1 : 0;
    expect(found(claimed_cell) == (has_won ? as_type(i + 1) : found(old + 2)),
           {"atomic_compare_exchange", items, " gave item ", i,
            " an old value that does not fit the final one"});
  }
  for (auto* values : {&tickets, &all_tickets, &exchanged, &all_exchanged}) {
    std::sort(values->begin(), values->end());
  }
  expect(tickets == all_tickets, {"atomic_add of 1", items, " did not give each old value once"});
  expect(exchanged == all_exchanged, {"atomic_exchange", items, " lost or repeated a value"});
  expect(winners == 1, {"atomic_compare_exchange", items, " had ", winners, " winners, not 1"});
}

inline void clear_cells(guarded_bytes& x) {
  std::memset(x.expected_at({0}), 0, old_values * size_of(x.type()));
  x.send();
}

template <class... T, class B>
void contend_as(rig<B>& on) {
  const auto launch_with = [&](auto... x) {
    (clear_cells(x), ...);
    on.device.launch(kernels::contend, extent{contenders}, x.all()...);
    (check_atomics(x), ...);
  };
  launch_with(guarded<T, B>{on.device, "x", extent{3 * contenders + old_values}}...);
}

template <class B>
void narrow_atomics(rig<B>& on) {
  contend_as<std::int32_t, std::uint32_t, float>(on);
}

template <class B>
void wide_atomics(rig<B>& on) {
  skip_unless(on.info().has_int64_atomics, "has_int64_atomics is false");
  contend_as<std::int64_t, std::uint64_t>(on);
}

template <class B>
void double_atomics(rig<B>& on) {
  on.require_float64();
  skip_unless(on.info().has_int64_atomics, "has_int64_atomics is false");
  contend_as<double>(on);
}

template <class B>
void integer_reductions(rig<B>& on) {
  for (const extent<2>& sizes :
       {extent{1, 1}, extent{7, 9}, extent{64, 64}, extent{17, 241}, extent{131, 101}}) {
    guarded<std::int32_t, B, 2> x{on.device, "x", sizes};
    const auto [total, least, greatest] = on.device.reduce(
        std::tuple{berth::sum, berth::min, argmax}, kernels::summarize, sizes, x.all());
    std::int32_t true_total = 0;
    std::int32_t true_least = 1000;
    located<std::int32_t> true_greatest{-1000, -1};
    for (std::int64_t item = 0; item < x.size(); ++item) {
      const std::int32_t element = x(item / sizes[1], item % sizes[1]) % 1000;
      true_total += element;
      if (element < true_least) true_least = element;
      if (element > true_greatest.value) true_greatest = {element, item};
    }
    const std::string items = text({" of ", extent_text(x.shape()), " items is "});
    expect(total == true_total, {"the sum", items, total, " and not ", true_total});
    expect(least == true_least, {"the min", items, least, " and not ", true_least});
    expect(greatest.value == true_greatest.value && greatest.index == true_greatest.index,
           {"the argmax", items, greatest.value, " at ", greatest.index, " and not ",
            true_greatest.value, " at ", true_greatest.index});
  }
}

/// No item prints: the suite cannot see the device's standard output.
template <class B>
void kernel_with_print(rig<B>& on) {
  guarded<word, B> x{on.device, "x", extent{10}};
  try {
    on.device.launch(kernels::complain, extent{10}, x.all());
  } catch (const error& refusal) {
    skip_unless(refusal.code() != errc::unsupported, "the device refuses k.print as unsupported");
    throw;
  }
  for (std::int64_t i = 0; i < x.size(); ++i) {
    ++x(i);
  }
  x.check({"a launch of a kernel with a k.print that no item reaches"});
}

template <class B>
rungs<B> language_rungs() {
  constexpr const char* atomic_rule =
      "An atomic reads and writes its element in one step, among all items of the launch, and "
      "gives the old value.";
  return {
      {"element types", element_types<B>,
       "A store writes the bytes of its own element and no others. A bool is one byte, and half "
       "and bfloat16 are two."},
      {"struct elements", struct_elements<B>,
       "Elements are view.element_size bytes apart, and an access's `immediate` is its field's "
       "offset."},
      {"control flow", control_flow<B>,
       "Each item takes its own way through when, loop and repeat. A view with no elements has "
       "null memory."},
      {"private arrays", private_arrays<B>,
       "Each item has its own variables and arrays, which start at their initial value."},
      {"atomics of 32 bits", narrow_atomics<B>, atomic_rule},
      {"atomics of 64 bits", wide_atomics<B>, atomic_rule},
      {"atomics on double", double_atomics<B>, atomic_rule},
      {"reductions", integer_reductions<B>,
       "Each block of 4,096 items leaves one result, so a range is cut only at multiples of "
       "4,096. Of equal extremes, the first item's index counts."},
      {"a kernel with k.print loads", kernel_with_print<B>,
       "A kernel that prints runs like any other, or load() throws errc::unsupported."},
  };
}

}  // namespace berth::detail::conformance
