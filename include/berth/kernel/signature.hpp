// A kernel's body together with the types of one launch: all that is needed to instantiate it.
#pragma once

#include <berth/ir/function.hpp>
#include <berth/kernel/accessor.hpp>
#include <berth/kernel/assignment.hpp>
#include <berth/kernel/fields.hpp>
#include <berth/kernel/item.hpp>
#include <berth/kernel/packing.hpp>

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace berth::detail {

// Each sort of parameter says how many arguments of a command it takes up, how the IR describes
// each of those, and what the body receives for it.

template <class T>
struct scalar_parameter {
  static constexpr int slots = 1;
  static constexpr ir::parameter description{0, scalar_type_of<T>, sizeof(T)};

  template <class Set>
  BERTH_DETAIL_INLINE static auto bind(typename Set::context& state, int slot) {
    return value<Set, T, spread::uniform>{Set::template scalar<T>(state, slot)};
  }
};

template <class Constant>
struct constant_parameter {
  static constexpr int slots = 0;
  static constexpr ir::parameter description{};

  template <class Set>
  BERTH_DETAIL_INLINE static Constant bind(typename Set::context&, int) {
    return {};
  }
};

template <class T>
struct struct_parameter {
  static constexpr int slots = (sizeof(T) + 7) / 8;
  static constexpr ir::parameter description = scalar_parameter<std::uint64_t>::description;

  template <class Set>
  BERTH_DETAIL_INLINE static auto bind(typename Set::context& state, int slot) {
    return bind_words<Set>(state, slot, std::make_integer_sequence<int, slots>{});
  }

  template <class Set, int... Words>
  BERTH_DETAIL_INLINE static auto bind_words(typename Set::context& state, int slot,
                                             std::integer_sequence<int, Words...>) {
    using source = argument_source<Set, sizeof...(Words)>;
    return aggregate<source, T>{
        source{{Set::template scalar<std::uint64_t>(state, slot + Words)...}}, 0};
  }
};

template <class T, int Rank, bool Strided>
struct view_parameter {
  using stored = std::conditional_t<Scalar<canonical_t<T>>, canonical_t<T>, std::uint8_t>;

  static constexpr int slots = 1;
  static constexpr ir::parameter description{Rank, scalar_type_of<stored>, sizeof(T), Strided};

  template <class Set>
  BERTH_DETAIL_INLINE static auto bind(typename Set::context& state, int slot) {
    auto view = Set::template view<T, Rank, Strided>(state, slot);
    return accessor<Set, T, Rank, decltype(view)>{state, view};
  }
};

/// What is done with the values that a kernel returns. It is empty for a plain launch.
template <reduction... Ops>
struct reductions {
  static constexpr std::size_t count = sizeof...(Ops);
  static constexpr reduction ops[count + 1] = {Ops...};
};

template <class Returned>
inline constexpr std::size_t result_count = operand_or_number<Returned> ? 1 : 0;

template <class... Parts>
inline constexpr std::size_t result_count<std::tuple<Parts...>> =
    (operand_or_number<std::remove_cvref_t<Parts>> && ...) ? sizeof...(Parts) : 0;

template <std::size_t I, class Returned>
BERTH_DETAIL_INLINE const auto& result_at(const Returned& returned) {
  if constexpr (operand_or_number<Returned>) {
    return returned;
  } else {
    return std::get<I>(returned);
  }
}

template <class Body, bool Exact, int Rank, class Reductions, class... Parameters>
struct signature {
  using body = Body;
  using reduced_by = Reductions;
  static constexpr bool is_exact = Exact;
  static constexpr int rank = Rank;

  /// A reduction's destinations follow in further slots.
  static constexpr int slots = (0 + ... + Parameters::slots);

  /// Where the parameter at `position` begins, among the words or among the slots.
  static constexpr int start_of(std::size_t position, bool is_packed) {
    constexpr int slot_counts[] = {Parameters::slots..., 0};
    constexpr int word_counts[] = {(Parameters::slots * words_for(Parameters::description))..., 0};
    int start = is_packed ? 2 * Rank : 0;
    for (std::size_t before = 0; before < position; ++before) {
      start += is_packed ? word_counts[before] : slot_counts[before];
    }
    return start;
  }

  static constexpr int first_destination = start_of(sizeof...(Parameters), true);
  static constexpr ir::parameter destination{1};
  static constexpr std::size_t words =
      first_destination + words_for(destination) * Reductions::count;

  BERTH_DETAIL_INLINE static void pack(std::uint64_t* next, const host_argument* arguments,
                                       const launch_range& range) {
    pack_range(next, range, Rank);
    (pack_slots(next, arguments, Parameters::description, Parameters::slots), ...);
    pack_slots(next, arguments, destination, Reductions::count);
  }

  BERTH_DETAIL_INLINE static void pack_slots(std::uint64_t*& next, const host_argument*& arguments,
                                             ir::parameter description, std::size_t count) {
    for (; count > 0; --count) {
      pack_argument(next, *arguments++, description);
    }
  }

  template <class Set, class Parameter>
  using bound = decltype(Parameter::template bind<Set>(std::declval<typename Set::context&>(), 0));

  template <class Set>
  static constexpr bool is_callable =
      requires(Body run, item<Set, Rank> k, const bound<Set, Parameters>&... arguments) {
        run(k, arguments...);
      };

  template <class Set>
  using returned = decltype(std::declval<Body>()(std::declval<item<Set, Rank>>(),
                                                 std::declval<const bound<Set, Parameters>&>()...));

  /// Calls `user(arguments...)` with what the body receives after `k`.
  template <class Set, class User>
  BERTH_DETAIL_THROUGH static void with_arguments(typename Set::context& state, const User& user) {
    with_each<Set>(state, user, std::index_sequence_for<Parameters...>{});
  }

  template <class Set, class User, std::size_t... Positions>
  BERTH_DETAIL_THROUGH static void with_each(typename Set::context& state, const User& user,
                                             std::index_sequence<Positions...>) {
    user(Parameters::template bind<Set>(state, constant<start_of(Positions, Set::is_packed)>)...);
  }

  struct declaration {
    ir::parameter description;
    int slots;
  };

  static constexpr declaration declarations[] = {{Parameters::description, Parameters::slots}...};
};

/// The type of a reducing kernel's result number `I`.
template <class Signature, class Set, std::size_t I>
using result_type = type_of<std::remove_cvref_t<decltype(result_at<I>(
    std::declval<const typename Signature::template returned<Set>&>()))>>;

/// What a reduction of values of type `T` gives.
template <reduction Op, class T>
using reduced = std::conditional_t<keeps_index(Op), located<T>, T>;

}  // namespace berth::detail
