// Reductions as launches: one that reduces each block, and more that combine the blocks' results.
#pragma once

#include <berth/kernel/accumulate.hpp>
#include <berth/kernel/reduction_names.hpp>
#include <berth/runtime/buffer.hpp>
#include <berth/runtime/typed_launch.hpp>

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace berth::detail {

/// The operation for each of `Count` results, from one operation or a tuple of them.
template <class Op, class Results>
struct reductions_for {
  using type = reductions<>;
};

template <names_reduction Op, std::size_t... I>
struct reductions_for<Op, std::index_sequence<I...>> {
  using type = reductions<(void(I), reduction_named(Op{}))...>;
};

template <names_reduction... Ops, std::size_t... I>
  requires(sizeof...(Ops) == sizeof...(I))
struct reductions_for<std::tuple<Ops...>, std::index_sequence<I...>> {
  using type = reductions<reduction_named(Ops{})...>;
};

/// How many results one item of `combine_blocks` takes. A power of two keeps the tree's shape. On a
/// GPU, more would put neighbouring threads' loads too far apart, and fewer would add launches.
inline constexpr std::int64_t combined_at_once = 16;

/// Step 3 of the tree: adjacent pairs, level by level. It has no loop and stores only its result,
/// so that a GPU's thread has all of its loads under way at once.
template <reduction Op>
struct combine_blocks {
  template <class Item, class Parts, class Whole>
  BERTH_DETAIL_THROUGH void operator()(Item k, Parts parts, Whole whole) const {
    const auto root = subtree<combined_at_once>(parts, k.index() * combined_at_once);
    if constexpr (keeps_index(Op)) {
      using part = typename Parts::value_type;
      whole[k.index()][&part::value] = root.first;
      whole[k.index()][&part::index] = root.second;
    } else {
      whole[k.index()] = root;
    }
  }

  template <std::int64_t Count, class Parts, class Index>
  BERTH_DETAIL_THROUGH static auto subtree(const Parts& parts, const Index& first) {
    if constexpr (Count == 1) {
      return leaf(parts, first);
    } else {
      const auto left = subtree<Count / 2>(parts, first);
      const auto right = subtree<Count / 2>(parts, first + Count / 2);
      if constexpr (keeps_index(Op)) {
        const auto wins = displaces<Op>(left.first, left.second, right.first, right.second);
        return std::pair{select(wins, right.first, left.first),
                         select(wins, right.second, left.second)};
      } else {
        return apply<operation_of(Op)>(left, right);
      }
    }
  }

  /// Past the end, it gives what changes no result: the identity, or the last candidate again.
  /// The load has no guard, which would be a branch.
  template <class Parts, class Index>
  BERTH_DETAIL_THROUGH static auto leaf(const Parts& parts, const Index& at) {
    using part = typename Parts::value_type;
    const auto inside = (min)(at, parts.size() - 1);
    if constexpr (keeps_index(Op)) {
      const auto candidate = parts[inside][&part::value].get();
      return std::pair{candidate, parts[inside][&part::index].get()};
    } else {
      return select(at == inside, parts[inside].get(), identity_of<part>(Op));
    }
  }
};

/// One result of a reduction over values of type `T`, on a device of the backend `B`.
template <reduction Op, class T, class B>
struct reducer {
  using result = reduced<Op, T>;
  using results = view<result, affinity<dynamic, B>>;

  static_assert(sizeof(rules::has_operation<is_defined<T>(operation_of(Op)), T>) > 0);

  static results make(device_state& device, std::int64_t count) {
    return insider::make<results>(
        make_region(device, packed_layout(extent{count}, sizeof(result))));
  }

  static result identity() {
    if constexpr (keeps_index(Op)) {
      return {identity_of<T>(Op), -1};
    } else {
      return identity_of<T>(Op);
    }
  }

  /// Leaves the result in `destination`, which has one element.
  [[gnu::noinline]] static event combine(results parts, const results& destination,
                                         bool waits_next = false) {
    using elements = view_parameter<result, 1, false>;
    using types = signature<combine_blocks<Op>, true, 1, reductions<>, elements, elements>;
    device_state& device = *insider::region_of(destination).memory->device;
    const scope within{device.kin.get(), &device, waits_next};
    if (parts.empty()) {
      const result nothing = identity();
      return submit_fill(insider::region_of(destination), &nothing);
    }
    for (;;) {
      const std::int64_t count = divide_up(parts.size(), combined_at_once);
      const results whole = count == 1 ? destination : make(device, count);
      const event done =
          launcher<types, B, one_lane<true>>::launch(within, "reduce", extent{count}, parts, whole);
      if (count == 1) return done;
      parts = whole;
    }
  }

  [[gnu::noinline]] static result finish(results parts) {
    if (parts.size() != 1) {
      const results whole = make(*insider::region_of(parts).memory->device, 1);
      combine(std::exchange(parts, whole), whole, true);
    }
    result found{};
    read_now(insider::region_of(parts), &found, 1);
    return found;
  }
};

template <class First, class... Rest>
const region& first_region(const First& first, const Rest&... rest) {
  if constexpr (Buffer<First>) {
    return insider::region_of(first);
  } else {
    return first_region(rest...);
  }
}

template <class Signature, class B, class Results>
struct reduction_plan;

template <class Signature, class B, std::size_t... I>
struct reduction_plan<Signature, B, std::index_sequence<I...>> {
  static constexpr std::size_t count = sizeof...(I);

  template <std::size_t N>
  using part = reducer<Signature::reduced_by::ops[N], result_type<Signature, symbols, N>, B>;

  /// Gives each block's results.
  template <class... Arguments>
  static std::tuple<typename part<I>::results...> begin(event& launched, const scope& within,
                                                        const char* name,
                                                        const box<Signature::rank>& indices,
                                                        const Arguments&... arguments) {
    const allocation* const first = first_region(arguments...).memory.get();
    if (first == nullptr || !within.includes(*first->device)) {
      within.check(first, text({"kernel '", name, "': its first buffer"}));
    }
    const std::int64_t blocks = divide_up(indices.extent().size(), block_items);
    std::tuple<typename part<I>::results...> parts{part<I>::make(*first->device, blocks)...};
    launched =
        launcher<Signature, B>::launch(within, name, indices, arguments..., std::get<I>(parts)...);
    return parts;
  }

  template <class... Arguments>
  static auto reduce(scope within, const Arguments&... arguments) {
    within.waits_next = true;
    event launched;
    const auto parts = begin(launched, within, arguments...);
    const std::tuple<typename part<I>::result...> found{part<I>::finish(std::get<I>(parts))...};
    // Another thread may have reported the launch's failure, and so let the later steps run.
    launched.wait();
    if constexpr (operand_or_number<typename Signature::template returned<symbols>>) {
      return std::get<0>(found);
    } else {
      return found;
    }
  }

  template <class Destinations, class Range, class... Arguments>
  static event reduce_into(Destinations&& destinations, const scope& within, const char* name,
                           const Range& indices, const Arguments&... arguments) {
    const std::tuple<typename part<I>::results...> wholes{
        checked_destination<I>(std::get<I>(destinations), name, first_region(arguments...))...};
    event launched;
    const auto parts = begin(launched, within, name, indices, arguments...);
    event done;
    ((done = part<I>::combine(std::get<I>(parts), std::get<I>(wholes))), ...);
    if (launched.poll() != event_state::failed) return done;
    return launched;
  }

  template <std::size_t N, class Destination>
  static typename part<N>::results checked_destination(Destination& destination, const char* name,
                                                       const region& first) {
    require_same_elements<typename part<N>::result, typename Destination::value_type>();
    require_writable<typename view_for<Destination>::element_type>();
    const region& whole = insider::region_of(destination);
    const device_state& device = whole.device("the destination of a reduction");
    if (whole.view.size() != 1 || &device != &first.device("the first buffer of a reduction")) {
      fail(errc::invalid_argument,
           {"kernel '", name, "': the destination of a reduction has extent ",
            extent_text(whole.view), " and is on ", device.name,
            ". Give it one element, on the device of the kernel's buffers"});
    }
    layout one = packed_layout(extent{1}, sizeof(typename part<N>::result));
    one.offset = whole.view.offset;
    return insider::make<typename part<N>::results>(region{whole.memory, one});
  }
};

/// Reports a mistake, and is then void.
template <class Op, class Kernel, class Range, class... Arguments>
consteval auto plan_reduction() {
  using plain = signature_for<Kernel, Range, reductions<>, Arguments...>;
  using results =
      std::make_index_sequence<result_count<typename plain::template returned<symbols>>>;
  using ops = typename reductions_for<Op, results>::type;
  if constexpr (ops::count == 0) {
    enforce(rules::returns_results<never<Op>>{});
  } else {
    using types = signature_for<Kernel, Range, ops, Arguments...>;
    return reduction_plan<types, backend_of<Arguments...>, results>{};
  }
}

template <class Destinations>
inline constexpr std::size_t destination_count = 0;

template <Buffer... Destinations>
inline constexpr std::size_t destination_count<std::tuple<Destinations...>> =
    sizeof...(Destinations);

template <class... Arguments, class... Destinations>
consteval bool require_together(std::type_identity<std::tuple<Destinations...>>) {
  using placed = placement_of<Arguments..., Destinations...>;
  if constexpr (!placed::agrees) rules::enforce(typename placed::affinity{});
  return placed::agrees;
}

}  // namespace berth::detail
