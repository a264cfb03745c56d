// The user's own kernels as steps of a captured function.
#pragma once

#include <berth/program/tensor.hpp>
#include <berth/runtime/launch_types.hpp>
#include <berth/runtime/typed_launch.hpp>

#include <cstddef>
#include <memory>
#include <type_traits>
#include <vector>

namespace berth {
namespace detail {

template <class X>
inline constexpr bool is_shape = false;

template <int Rank>
inline constexpr bool is_shape<shape<Rank>> = Rank > 0;

template <class X>
consteval auto classify_captured_argument() {
  using plain = std::remove_cvref_t<X>;
  if constexpr (std::is_same_v<plain, dimension>) {
    return scalar_parameter<std::int64_t>{};
  } else if constexpr (Buffer<X>) {
    return invalid_parameter{};
  } else if constexpr (!Tensor<X>) {
    return parameter_for<X>{};
  } else if constexpr (plain::rank == 0) {
    return scalar_parameter<canonical_t<typename plain::value_type>>{};
  } else if constexpr (std::is_same_v<X, plain&>) {
    return view_parameter<typename plain::value_type, plain::rank, false>{};
  } else {
    return view_parameter<const typename plain::value_type, plain::rank, false>{};
  }
}

template <class X>
using captured_parameter = decltype(classify_captured_argument<X>());

template <class X>
void add_kernel_operands(const capture_step& step, std::vector<graph::value_id>& ids, const X& x) {
  if constexpr (Tensor<X>) {
    ids.push_back(value_of_tensor(step, x));
  } else if constexpr (std::is_same_v<X, dimension>) {
    ids.push_back(step.builder().size(x, step.where));
  } else if constexpr (!is_constant<X>) {
    const tensor_type type{parameter_for<X>::description.type, {}};
    for (const bits_of_argument<X> bits{x}; const std::uint64_t word : bits.words) {
      ids.push_back(step.builder().fill_with_bits(type, word, step.where));
    }
  }
}

struct written_variable {
  symbol_handle* variable;
  graph::value_id value;
};

inline void rebind_written(const capture_step& step, const char* kernel,
                           const std::vector<written_variable>& all) {
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (all[i].variable != all[j].variable) continue;
      fail(errc::invalid_argument, {"kernel '", kernel, "' at ", graph::to_string(step.where),
                                    ": it writes one tensor through two parameters, and one's "
                                    "writes would be lost. Give it two variables"});
    }
  }
  for (const written_variable& each : all) {
    *each.variable = step.handle(each.value);
  }
}

template <class Kernel, int Rank, class... Arguments>
void capture_launch(const Kernel& code, const with_site<const shape<Rank>>& range,
                    Arguments&&... arguments) {
  using types = signature<typename Kernel::body, Kernel::is_exact, Rank, reductions<>,
                          captured_parameter<Arguments>...>;
  if constexpr ((std::is_same_v<captured_parameter<Arguments>, invalid_parameter> || ...)) {
    static_assert(never<Kernel>,
                  "berth: in a captured function, a kernel's argument is a tensor, a dimension, a "
                  "number, a berth::constant or a plain struct. Make a buffer a parameter first.");
  } else if constexpr (!(Tensor<Arguments> || ...)) {
    static_assert(never<Kernel>, "berth: a launch in a captured function needs a tensor.");
  } else if constexpr (!types::template is_callable<symbols>) {
    rules::enforce(rules::arguments_match<never<Kernel>>{});
  } else if constexpr (result_count<typename types::template returned<symbols>> > 0) {
    static_assert(never<Kernel>,
                  "berth: a kernel in a captured function returns nothing. Write its values to a "
                  "tensor, and reduce that with berth::ops.");
  } else {
    auto traced = std::make_shared<ir::function>();
    traced->name = code.name();
    trace<types>(*traced);

    const capture_step step = step_of(first_tensor(arguments...), range.where);
    std::vector<graph::value_id> before;
    (add_kernel_operands(step, before, arguments), ...);
    const std::vector<graph::value_id> after =
        step.builder().kernel(std::move(traced), range.value.sizes(), before, step.where);

    std::vector<written_variable> variables;
    std::size_t slot = 0;
    const auto note = [&]<class X>(X&& x) {
      if constexpr (Tensor<X> && std::is_same_v<X, std::remove_cvref_t<X>&>) {
        if (after[slot] != before[slot])
          variables.push_back({&tensor_access::variable_of(x), after[slot]});
      }
      slot += captured_parameter<X>::slots;
    };
    (note(std::forward<Arguments>(arguments)), ...);
    rebind_written(step, code.name(), variables);
  }
}

}  // namespace detail

/// As an executor's launch. A tensor that the kernel writes must be a variable that is not const,
/// and stands for the new value afterwards. A dimension or a tensor of rank 0 arrives as a scalar.
template <class Body, bool Exact, class... Arguments>
void launch(const kernel<Body, Exact>& code, detail::with_site<const shape<1>> range,
            Arguments&&... arguments) {
  detail::capture_launch(code, range, std::forward<Arguments>(arguments)...);
}

// One for each rank, since the conversion that notes the caller's line prevents deduction.

template <class Body, bool Exact, class... Arguments>
void launch(const kernel<Body, Exact>& code, detail::with_site<const shape<2>> range,
            Arguments&&... arguments) {
  detail::capture_launch(code, range, std::forward<Arguments>(arguments)...);
}

template <class Body, bool Exact, class... Arguments>
void launch(const kernel<Body, Exact>& code, detail::with_site<const shape<3>> range,
            Arguments&&... arguments) {
  detail::capture_launch(code, range, std::forward<Arguments>(arguments)...);
}

template <class Body, bool Exact, class... Arguments>
void launch(const kernel<Body, Exact>& code, detail::with_site<const shape<4>> range,
            Arguments&&... arguments) {
  detail::capture_launch(code, range, std::forward<Arguments>(arguments)...);
}

template <class Body, bool Exact, class Range, class... Arguments>
  requires(!detail::is_shape<Range>)
void launch(const kernel<Body, Exact>&, const Range&, Arguments&&...) {
  static_assert(detail::never<Range>,
                "berth: in a captured function, a launch's range is a berth::shape, such as "
                "x.extent(). It has no origin: pass that as an argument, and add it to the index.");
}

}  // namespace berth
