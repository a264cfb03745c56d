// Placeholders for what a recording is given anew at each replay.
#pragma once

#include <berth/runtime/buffer.hpp>
#include <berth/runtime/recording/step.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace berth {
namespace detail {

/// What a slot and all its copies share.
struct slot_source : counted {
  /// The slots that `record` must be given for this one to have a value.
  list<const slot_source*> inputs;
};

/// The values of one replay's slots.
struct frame {
  struct entry {
    const slot_source* source;
    const void* given;
    std::size_t first_word;
    std::size_t word_count;
    bool shapes_plan;  ///< Its value has been looked at, so the plan holds for that value only.
  };

  entry& entry_of(const slot_source* source) {
    entry* found = entries.begin();
    while (found->source != source) {
      ++found;
    }
    return *found;
  }

  struct temporary {
    const void* maker;
    recorded_owner memory;
  };

  list<entry> entries;
  list<temporary> temporaries;  ///< Those whose extent is a slot, as far as they have been made.

  /// False where the values are to be built in, as in a replay that is itself being recorded.
  bool takes_patches = true;
};

template <class T>
struct slot_node : slot_source {
  virtual T value_in(frame& values) const = 0;
};

template <class T>
struct input_node final : slot_node<T> {
  input_node() { this->inputs.push_back(this); }

  T value_in(frame& values) const override {
    frame::entry& own = values.entry_of(this);
    own.shapes_plan = true;
    return *static_cast<const T*>(own.given);
  }
};

template <class T, class Derive>
struct derived_node final : slot_node<T> {
  explicit derived_node(Derive how) : derive(std::move(how)) {}
  T value_in(frame& values) const override { return derive(values); }

  Derive derive;
};

/// A slot for a buffer is one for its view.
template <class T>
struct slot_value {
  using type = T;
};

template <Buffer T>
struct slot_value<T> {
  using type = view_for<T>;
};

/// A view as a recording holds it.
template <class View>
struct kept_view {
  recorded_owner memory;
  layout elements;
};

template <class X>
auto kept(X& x) {
  if constexpr (Buffer<X>) {
    const region& whole = insider::region_of(x);
    return kept_view<view_for<X>>{recorded_owner{whole.memory.get()}, whole.view};
  } else {
    return x;
  }
}

template <class X>
const X& value_in(frame&, const X& x) {
  return x;
}

template <class View>
View value_in(frame&, const kept_view<View>& x) {
  return insider::make<View>(region{shared<allocation>{x.memory.get()}, x.elements});
}

template <class T>
typename slot<T>::value_type value_in(frame& values, const slot<T>& x) {
  return insider::node_of(x).value_in(values);
}

template <class X>
void add_inputs(list<const slot_source*>& inputs, const X& x) {
  if constexpr (is_slot<X>) {
    for (const slot_source* const input : insider::node_of(x).inputs) {
      inputs.push_back(input);
    }
  }
}

/// A slot whose value is `function` of the operands' values.
template <class Function, class... Operands>
auto derived(Function function, const Operands&... operands) {
  const auto how = [=](frame& values) { return function(value_in(values, operands)...); };
  using result = decltype(how(std::declval<frame&>()));
  slot<result> made = insider::make<slot<result>>(new derived_node<result, decltype(how)>{how});
  (add_inputs(insider::node_of(made).inputs, operands), ...);
  return made;
}

/// Each plan makes the buffer when it first needs it.
template <class View>
struct temporary_node final : slot_node<View> {
  temporary_node(device_state& home, const slot<extent<View::rank>>& wanted)
      : device(&home), sizes(wanted) {
    add_inputs(this->inputs, sizes);
  }

  View value_in(frame& values) const override {
    const layout shape =
        packed_layout(detail::value_in(values, sizes), sizeof(typename View::value_type));
    for (const frame::temporary& known : values.temporaries) {
      if (known.maker == this)
        return insider::make<View>(region{shared<allocation>{known.memory.get()}, shape});
    }
    const region made = make_region(*device, shape);
    values.temporaries.push_back({this, recorded_owner{made.memory.get()}});
    submit_zeros(made);
    return insider::make<View>(made);
  }

  shared<device_state> device;
  slot<extent<View::rank>> sizes;
};

template <class View, class... Arguments>
auto slice_later(const View& whole, const Arguments&... arguments) {
  const auto slice = [](const auto& elements, const auto&... bounds) {
    return elements.slice(bounds...);
  };
  return derived(slice, kept(whole), arguments...);
}

}  // namespace detail

/// Stands for a number, a struct, an extent, a box, a buffer or a view in the body of `record`. An
/// integer slot may also bound a slice. Copies stand for the same thing.
template <class T>
class slot {
public:
  using value_type = typename detail::slot_value<T>::type;

  static_assert(Buffer<value_type> || std::is_trivially_copyable_v<value_type>,
                "berth: a slot stands for a number, a plain struct, an extent, a box, a buffer or "
                "a view.");

  slot() : node_(new detail::input_node<value_type>) {}

  /// A zero-filled temporary whose extent is a slot. It is not listed in `record`.
  template <Executor Ex, int Rank>
    requires Buffer<T>
  slot(const Ex& ex, const slot<berth::extent<Rank>>& sizes)
      : node_(new detail::temporary_node<value_type>{
            detail::insider::device_for<detail::affinity_of<T>>(ex), sizes}) {}

  // A move copies, so that no slot is ever empty.
  slot(const slot&) = default;
  slot& operator=(const slot&) = default;
  ~slot() = default;

  // These give slots too, whose values follow from this one's.

  [[nodiscard]] auto extent() const
    requires requires(const value_type& given) { given.extent(); }
  {
    return detail::derived([](const value_type& given) { return given.extent(); }, *this);
  }

  [[nodiscard]] slot<std::int64_t> size() const
    requires requires(const value_type& given) { given.size(); }
  {
    return detail::derived([](const value_type& given) { return given.size(); }, *this);
  }

  template <class... Arguments>
    requires Buffer<value_type>
  [[nodiscard]] auto slice(const Arguments&... arguments) const {
    return detail::slice_later(*this, arguments...);
  }

private:
  friend struct detail::insider;

  slot(detail::insider, detail::slot_node<value_type>* node) : node_(node) {}

  detail::shared<detail::slot_node<value_type>> node_;
};

/// A slot whose value is `function` of these slots' values, such as `extent{n}` of an integer `n`.
/// The function is called for each new set of values, so it must have no effect.
template <class Function, class... T>
  requires(sizeof...(T) > 0 &&
           std::invocable<const Function&, const typename slot<T>::value_type&...>)
[[nodiscard]] auto derive(Function function, const slot<T>&... slots) {
  return detail::derived(function, slots...);
}

}  // namespace berth
