// A loaded function whose C++ signature has been checked against the module's.
#pragma once

#include <berth/program/any_function.hpp>
#include <berth/runtime/recording/later.hpp>

#include <array>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace berth {
namespace detail::loading {

template <class X>
inline constexpr bool is_owning_buffer = false;

template <Scalar T, class A, int Rank>
inline constexpr bool is_owning_buffer<buffer<T, A, Rank>> = true;

template <class X>
concept parameter_type = Scalar<X> || (Buffer<X> && Scalar<typename X::value_type>);

template <class Result>
struct results_of {
  using type = std::tuple<Result>;
};

template <>
struct results_of<void> {
  using type = std::tuple<>;
};

template <class... Results>
struct results_of<std::tuple<Results...>> {
  using type = std::tuple<Results...>;
};

/// What a C++ type says of a parameter or a result.
struct declared_value {
  scalar_type element;
  int rank;
  int ordinal;
  bool (*may_be_on)(device_state&);  ///< Null for a number.
};

template <class X>
constexpr declared_value declared() {
  if constexpr (Scalar<X>) {
    return {scalar_type_of<X>, 0, dynamic, nullptr};
  } else {
    return {scalar_type_of<typename X::value_type>, X::rank, affinity_of<X>::ordinal,
            &has_affinity<affinity_of<X>>};
  }
}

BERTH_DETAIL_COLD inline void check_declared(const size_solver& sizes,
                                             std::initializer_list<declared_value> given,
                                             const std::vector<placed_type>& wanted,
                                             const std::vector<device_state*>& devices,
                                             const char* noun) {
  const auto refuse = [&](text_pieces reason) {
    sizes.refuse({text(reason), ". The module has ", sizes.signature().to_string()});
  };
  if (given.size() != wanted.size())
    refuse({"the signature has ", counted_text(given.size(), noun)});
  std::size_t index = 0;
  for (const declared_value& each : given) {
    const tensor_type& type = wanted[index].type;
    device_state& device = *devices[index];
    const std::string what = text({"in the signature, ", noun, " ", ++index});
    if (each.element != type.element) refuse({what, " has elements of ", name_of(each.element)});
    if (each.rank != type.rank() && (type.rank() != 0 || each.rank != 1))
      refuse({what, " has rank ", each.rank});
    if (each.ordinal != dynamic && each.ordinal != device.ordinal)
      refuse({what, " has ordinal ", each.ordinal, ", but it is on ", device.name});
    if (each.may_be_on != nullptr && !each.may_be_on(device))
      refuse({what, " has another backend than its ", device.name});
  }
}

/// The members whose parameters come from the results' types.
template <class Self, class Results, class... Parameters>
class typed_calls;

template <class Self, class... Results, class... Parameters>
class typed_calls<Self, std::tuple<Results...>, Parameters...> {
  static_assert((is_owning_buffer<Results> && ...),
                "berth: a loaded function returns void, a berth::buffer or a std::tuple of them.");
  static_assert((parameter_type<Parameters> && ...),
                "berth: a loaded function's parameter is a view, a buffer, or a number for a "
                "tensor of rank 0. Put host data in a buffer first.");

public:
  /// Submits a call that writes its results into views. They come first, as in every `into`, and
  /// may overlap the arguments.
  event into(const view_for<Results>&... results, const Parameters&... arguments) const {
    const std::array<given_value, sizeof...(Parameters)> inputs{given(arguments)...};
    const std::array<given_value, sizeof...(Results)> outputs{given(results)...};
    return self().call({inputs, outputs});
  }

  /// The same with slots, in the body of `record`.
  template <class... X>
    requires has_slot<X...>
  event into(X&&... values) const {
    const auto call = [kept_self = self()](const auto&... given) { kept_self.into(given...); };
    return record_for_later(self().executor_scope(), call, kept(values)...);
  }

protected:
  static void check(const function_state& state) {
    check_declared(state.sizes, {declared<Parameters>()...}, state.sizes.signature().parameters,
                   state.parameter_devices, "parameter");
    check_declared(state.sizes, {declared<Results>()...}, state.sizes.signature().results,
                   state.result_devices, "result");
  }

  template <class Result>
  Result make(const Parameters&... arguments) const {
    const std::array<given_value, sizeof...(Parameters)> inputs{given(arguments)...};
    region made[sizeof...(Results) + 1];
    self().call({inputs, {}, made});
    if constexpr (!std::is_void_v<Result>) {
      const auto take = [&]<std::size_t... Index>(std::index_sequence<Index...>) {
        return Result{insider::make<Results>(std::move(made[Index]))...};
      };
      return take(std::index_sequence_for<Results...>{});
    }
  }

private:
  [[nodiscard]] const Self& self() const { return static_cast<const Self&>(*this); }
};

template <class Result, class... Parameters>
using calls_for =
    typed_calls<loaded_function<Result(Parameters...)>, typename results_of<Result>::type,
                std::remove_cvref_t<Parameters>...>;

}  // namespace detail::loading

/// It keeps its module alive, and any thread may call it. A call whose shapes or devices do not fit
/// throws, and submits nothing. A tensor of rank 0 is a view of one element, or a number.
template <class Result, class... Parameters>
class loaded_function<Result(Parameters...)>
    : public detail::loading::calls_for<Result, Parameters...> {
  using base = detail::loading::calls_for<Result, Parameters...>;

public:
  /// Throws unless the types are true of the function.
  explicit loaded_function(const any_function& untyped) : untyped_(untyped) {
    base::check(*untyped_.state_);
  }

  [[nodiscard]] const function_signature& signature() const { return untyped_.signature(); }

  /// Submits a call, and gives its results as new buffers.
  Result operator()(const std::remove_cvref_t<Parameters>&... arguments) const {
    return base::template make<Result>(arguments...);
  }

private:
  friend base;

  event call(const detail::loading::call_request& request) const { return untyped_.call(request); }

  [[nodiscard]] detail::scope executor_scope() const {
    return {untyped_.module_->devices.first().kin.get(), nullptr};
  }

  any_function untyped_;
};

}  // namespace berth
