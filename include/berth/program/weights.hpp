// The values that `load` gives to a module's globals, by name.
#pragma once

#include <berth/io/shared_array.hpp>
#include <berth/program/any_buffer.hpp>

#include <concepts>
#include <functional>
#include <map>
#include <string>
#include <utility>

namespace berth {

namespace detail::loading {
class module_memory;
}

/// A name that the module lacks is passed over. A value for state is what that begins with.
class weights {
public:
  weights() = default;

  /// `fetch` is asked once for each weight that is needed and was not `set`. A device that copies
  /// the array has let go of it before the next is fetched.
  template <std::invocable<const std::string&> Fetch>
  weights(Fetch fetch) : fetch_(std::move(fetch)) {}

  /// A host device that can borrow memory keeps the array, and makes no copy.
  weights& set(const std::string& name, io::shared_array values) {
    buffers_.erase(name);
    arrays_.insert_or_assign(name, std::move(values));
    return *this;
  }

  /// A weight shares a contiguous buffer that is on its own device, and so sees later writes to it.
  /// Any other is copied.
  weights& set(const std::string& name, any_buffer values) {
    arrays_.erase(name);
    buffers_.insert_or_assign(name, std::move(values));
    return *this;
  }

private:
  friend class detail::loading::module_memory;

  std::map<std::string, io::shared_array> arrays_;
  std::map<std::string, any_buffer> buffers_;
  std::function<io::shared_array(const std::string&)> fetch_;
};

}  // namespace berth
