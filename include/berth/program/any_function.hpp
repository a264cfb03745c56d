// A loaded function whose signature is known only at run time.
#pragma once

#include <berth/program/any_buffer.hpp>
#include <berth/program/loading/module_state.hpp>
#include <berth/program/signature.hpp>

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

namespace berth {

class loaded_module;

template <class Signature>
class loaded_function;

/// It keeps its module alive, and any thread may call it. A call that does not fit the signature
/// throws, and submits nothing.
class any_function {
public:
  // A move copies, so that no function is ever empty.
  any_function(const any_function&) = default;
  any_function& operator=(const any_function&) = default;
  ~any_function() = default;

  [[nodiscard]] const function_signature& signature() const { return state_->sizes.signature(); }

  /// Submits a call, and gives its results as new buffers.
  [[nodiscard]] std::vector<any_buffer> operator()(const std::vector<any_buffer>& arguments) const {
    const std::vector<placed_type>& types = signature().results;
    // One more, so that the address is not null where there are no results.
    std::vector<detail::region> made(types.size() + 1);
    call({described(arguments), {}, made.data()});
    std::vector<any_buffer> results;
    for (std::size_t index = 0; index < types.size(); ++index) {
      const tensor_type& type = types[index].type;
      results.push_back(
          detail::insider::make<any_buffer>(std::move(made[index]), type.element, type.rank()));
    }
    return results;
  }

  /// Submits a call that writes its results into those given first.
  event into(const std::vector<any_buffer>& results,
             const std::vector<any_buffer>& arguments) const {
    for (std::size_t index = 0; index < results.size(); ++index) {
      if (!results[index].is_const()) continue;
      state_->sizes.refuse({"the view for result ", index + 1,
                            " has const elements. Pass a buffer or a view that is not const"});
    }
    return call({described(arguments), described(results)});
  }

  /// Copies each array to its parameter's device, calls, waits, and reads the results.
  [[nodiscard]] std::vector<io::array> run(const std::vector<io::array>& arguments) const {
    std::vector<detail::loading::given_value> shapes;
    shapes.reserve(arguments.size());
    for (const io::array& each : arguments) {
      shapes.push_back({each.type(), each.shape()});
    }
    detail::loading::check_call(*module_, *state_, shapes);
    module_->devices.first().line.refuse_if_recording();

    std::vector<any_buffer> placed;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      placed.push_back(
          detail::insider::make<any_buffer>(*state_->parameter_devices[index], arguments[index]));
    }
    const std::vector<any_buffer> made = (*this)(placed);
    module_->devices.wait();
    std::vector<io::array> results;
    results.reserve(made.size());
    for (const any_buffer& each : made) {
      results.push_back(each.read());
    }
    return results;
  }

private:
  friend class loaded_module;

  template <class Signature>
  friend class loaded_function;

  any_function(std::shared_ptr<detail::loading::module_state> owner, std::string_view name)
      : module_(std::move(owner)), state_(&module_->function(name)) {}

  static std::vector<detail::loading::given_value> described(const std::vector<any_buffer>& all) {
    std::vector<detail::loading::given_value> values;
    values.reserve(all.size());
    for (const any_buffer& each : all) {
      values.push_back(detail::loading::given_by(each));
    }
    return values;
  }

  event call(const detail::loading::call_request& request) const {
    return detail::loading::call_function(*module_, *state_, request);
  }

  std::shared_ptr<detail::loading::module_state> module_;
  detail::loading::function_state* state_;
};

}  // namespace berth
