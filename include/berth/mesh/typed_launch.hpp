// What the types of a launch on a mesh say, the mistakes that they show, and their erasure.
#pragma once

#include <berth/mesh/buffers.hpp>
#include <berth/mesh/global_view.hpp>
#include <berth/mesh/reduce.hpp>
#include <berth/runtime/recording/later.hpp>
#include <berth/runtime/reduce.hpp>

#include <array>
#include <cstddef>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace berth::detail {

/// What an argument is to a mesh. A slot is what it stands for.
template <class X>
struct mesh_facts {
  using parameter = std::conditional_t<Buffer<X>, invalid_parameter, parameter_for<X>>;
  static constexpr int axis = no_axis;

  template <class>
  static constexpr bool suits = true;
};

template <class T>
struct mesh_facts<slot<T>> : mesh_facts<typename slot<T>::value_type> {};

template <class T, class A, int Rank, int Axis>
struct mesh_facts<mesh_operand<T, A, Rank, Axis>> {
  using parameter = view_parameter<T, Rank, false>;
  static constexpr int axis = Axis;

  template <class Wanted>
  static constexpr bool suits = std::is_same_v<A, Wanted>;
};

template <class A, class... Operands>
constexpr bool require_mesh_affinity() {
  constexpr bool suits = (mesh_facts<Operands>::template suits<A> && ...);
  static_assert(suits,
                "berth: this buffer's affinity is not the mesh's. Use the mesh that it was made "
                "with.");
  return suits;
}

template <class... Operands>
inline constexpr int axis_among = (std::max)({no_axis, mesh_facts<Operands>::axis...});

/// `Op` is void in a plain launch.
template <class Op, class Plain>
consteval auto reductions_of() {
  if constexpr (std::is_void_v<Op>) {
    return reductions<>{};
  } else {
    constexpr std::size_t count = result_count<typename Plain::template returned<symbols>>;
    return typename reductions_for<Op, std::make_index_sequence<count>>::type{};
  }
}

template <class Kernel, int Rank, class Ops, class... Operands>
using shard_signature = signature<typename Kernel::body, Kernel::is_exact, Rank, Ops,
                                  typename mesh_facts<Operands>::parameter...>;

/// Reports the first mistake, if there is one, and returns whether the launch can be compiled.
template <class A, class Op, class Kernel, class Range, class... Operands>
consteval bool check_mesh_launch() {
  constexpr int along = axis_among<Operands...>;
  if constexpr (!launch_shape<Range>) {
    static_assert(never<Range>,
                  "berth: a launch's second argument is its range: a berth::extent, such as "
                  "x.extent(), or a berth::box. On a mesh it cannot be a slot.");
  } else if constexpr (is_grouped<typename Kernel::body>) {
    static_assert(never<Range>,
                  "berth: a mesh cannot divide a group kernel. Launch it on the queue of each of "
                  "the buffer's shards().");
  } else if constexpr ((std::is_same_v<typename mesh_facts<Operands>::parameter,
                                       invalid_parameter> ||
                        ...) ||
                       !(is_mesh_operand<Operands> || ...)) {
    static_assert(never<Range>,
                  "berth: a launch on a mesh takes sharded and replicated buffers, at least one, "
                  "and numbers, constants and plain structs. Write other data to a "
                  "berth::replicated first.");
  } else if constexpr (!require_mesh_affinity<A, Operands...>()) {
  } else if constexpr (((mesh_facts<Operands>::axis != no_axis &&
                         mesh_facts<Operands>::axis != along) ||
                        ...)) {
    static_assert(never<Range>,
                  "berth: a launch needs its buffers sharded alike, but these are sharded along "
                  "different axes. Copy one of them first.");
  } else if constexpr (along >= Range::rank) {
    static_assert(never<Range>,
                  "berth: this range lacks the axis that the buffers are sharded along. Give it "
                  "that axis, or copy them to buffers that are sharded along the first.");
  } else {
    using plain = shard_signature<Kernel, Range::rank, reductions<>, Operands...>;
    enforce(rules::arguments_match<plain::template is_callable<symbols>>{});
    if constexpr (plain::template is_callable<symbols>) {
      constexpr bool has_results =
          std::is_void_v<Op> || decltype(reductions_of<Op, plain>())::count > 0;
      enforce(rules::returns_results<has_results>{});
      return has_results;
    }
  }
  return false;
}

struct each_value {
  template <class Item, class Values>
  BERTH_DETAIL_THROUGH auto operator()(Item k, Values values) const {
    return values[k.index()].get();
  }
};

template <class Signature, class B>
inline constexpr const kernel_code* code_on = &code_for<Signature, B, native_set<Signature>>;

template <reduction Op, class T, class B>
inline constexpr mesh_result result_on{
    &host_reducer<Op, T>::table,
    code_on<signature<each_value, true, 1, reductions<Op>, view_parameter<const T, 1, false>>, B>};

template <class X>
void put_operand(mesh_argument*& next, const X& x) {
  if constexpr (is_mesh_operand<X>) {
    *next++ = {x.whole.get(), 0, x.is_partial};
  } else if constexpr (!is_constant<X>) {
    for (const bits_of_argument<X> bits{x}; const std::uint64_t word : bits.words) {
      next++->bits = word;
    }
  }
}

template <class B, class Plain, class Results, class... Operands>
struct mesh_launcher;

template <class B, class Plain, std::size_t... I, class... Operands>
struct mesh_launcher<B, Plain, std::index_sequence<I...>, Operands...> {
  using results = std::tuple<
      typename reducer<Plain::reduced_by::ops[I], result_type<Plain, symbols, I>, B>::result...>;

  static constexpr bool has_one_result =
      operand_or_number<typename Plain::template returned<symbols>>;

  using body = on_shard<typename Plain::body, axis_among<Operands...>, sizeof...(I),
                        (mesh_facts<Operands>::axis != no_axis)...>;
  static constexpr int frame_words =
      body::word_of(sizeof...(Operands)) + (sizeof...(I) > 0 ? Plain::rank : 0);
  using types = signature<body, Plain::is_exact, Plain::rank, reductions<>,
                          typename mesh_facts<Operands>::parameter..., frame_parameter<frame_words>,
                          view_parameter<result_type<Plain, symbols, I>, Plain::rank, false>...>;

  static constexpr std::array<mesh_result, sizeof...(I)> reducers{
      result_on<Plain::reduced_by::ops[I], result_type<Plain, symbols, I>, B>...};
  static constexpr mesh_kernel code{&trace<Plain>, code_on<types, B>, reducers};

  /// Calls `use(request)`.
  template <class Use, class... Values>
  static void with_request(const Use& use, const char* name, const box<Plain::rank>& indices,
                           std::span<const slot_patch> patches, const Values&... values) {
    mesh_argument arguments[Plain::slots];
    mesh_argument* next = arguments;
    (put_operand(next, values), ...);
    mesh_request request{code, name, {}, arguments, patches};
    set_range(request.range, indices);
    use(request);
  }
};

template <class A, class Op, class Kernel, int Rank, class... Operands>
struct launcher_for_mesh {
  using ops =
      decltype(reductions_of<Op, shard_signature<Kernel, Rank, reductions<>, Operands...>>());
  using type = mesh_launcher<typename A::backend, shard_signature<Kernel, Rank, ops, Operands...>,
                             std::make_index_sequence<ops::count>, Operands...>;
};

/// A call with slots. A real number cannot change which rows an item reads, so it is written into
/// the plan. Any other slot's value is checked, and makes a plan of its own.
template <class Call, class... Operands>
struct later_on_mesh final : later_call {
  explicit later_on_mesh(Call made, const Operands&... given)
      : call(std::move(made)), operands(given...) {
    (add_inputs(inputs, given), ...);
    has_only_scalars = false;
  }

  void submit(frame& values, recorder&) const override {
    submit_each(values, std::index_sequence_for<Operands...>{});
  }

  template <std::size_t... At>
  void submit_each(frame& values, std::index_sequence<At...>) const {
    std::vector<slot_patch> patches;
    // Braces, since the patches must come in the order of the arguments.
    const std::tuple<decltype(value_at(values, patches, 0, std::get<At>(operands)))...> given{
        value_at(values, patches, At + 1, std::get<At>(operands))...};
    call(patches, std::get<At>(given)...);
  }

  template <class X>
  static auto value_at(frame& values, [[maybe_unused]] std::vector<slot_patch>& patches,
                       [[maybe_unused]] std::size_t position, const X& x) {
    if constexpr (std::is_same_v<X, slot<float>> || std::is_same_v<X, slot<double>>) {
      const slot_source& node = insider::node_of(x);
      if (values.takes_patches && node.inputs[0] == &node) {
        patches.push_back({position, values.entry_of(&node).first_word});
        return *static_cast<const typename X::value_type*>(values.entry_of(&node).given);
      }
    }
    return value_in(values, x);
  }

  Call call;
  std::tuple<Operands...> operands;
};

/// Calls `call(patches, values...)`: now, or for each plan if an operand is a slot.
template <class Call, class... Operands>
void with_values(const mesh_state& mesh, const Call& call, const Operands&... operands) {
  if constexpr (has_slot<Operands...>) {
    recorder* const taker = recorder::current(*mesh.within().kin);
    if (taker == nullptr) {
      fail(errc::invalid_argument, {"a slot has no value outside a replay. Use it inside the body "
                                    "of record, on the thread that called record"});
    }
    taker->add(owner<later_call>{new later_on_mesh<Call, Operands...>{call, operands...}});
  } else {
    call(std::span<const slot_patch>{}, operands...);
  }
}

}  // namespace berth::detail
