// One loaded function: it checks a call, finds memory for it, and submits it.
#pragma once

#include <berth/program/loading/module_devices.hpp>
#include <berth/program/loading/module_memory.hpp>
#include <berth/program/loading/size_solver.hpp>
#include <berth/program/loading/step_table.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace berth::detail::loading {

struct call_request {
  std::span<const given_value> arguments;
  std::span<const given_value> destinations;
  region* made = nullptr;  ///< If set, there are no destinations, and new results go here.
};

/// Its user holds the module's mutex.
class function_state {
public:
  function_state(const std::shared_ptr<const compiled::program>& code,
                 const compiled::function& source, module_devices& devices, module_memory& memory,
                 const weights& values)
      : sizes(source), source_(source), memory_(memory), steps_(code, source, devices) {
    for (const placed_type& each : source.parameters) {
      parameter_devices.push_back(&devices.at(each.ordinal));
    }
    for (const placed_type& each : source.results) {
      result_devices.push_back(&devices.at(each.ordinal));
    }
    for (const int ordinal : ordinals_of(source)) {
      device_state* const device = &devices.at(ordinal);
      if (std::ranges::find(devices_, device) == devices_.end()) devices_.push_back(device);
    }
    std::map<const device_state*, std::size_t> temporaries;
    for (const compiled::storage& each : source.storage) {
      device_state& device = devices.at(each.ordinal);
      home& own = homes_.emplace_back(home{&device});
      if (each.role == compiled::role::global) {
        own.fixed = &memory.bind_global(static_cast<std::size_t>(each.index), device, values);
      } else if (each.role == compiled::role::constant) {
        own.fixed = &memory.bind_constant(each.data, device);
      } else if (each.role == compiled::role::temporary) {
        own.scratch = &memory.scratch(device, temporaries[&device]++);
        own.most_bytes = each.bytes.most();
      }
    }
    numbers_.resize(source.parameters.size());
    ends_.resize(source.parameters.size() + source.results.size());
    // What points into it must stay valid.
    passing_.reserve(ends_.size() + homes_.size());
  }

  /// Takes all the memory that any call can need for its temporaries, and in the queues.
  void reserve() {
    for (const home& each : homes_) {
      if (each.scratch != nullptr)
        each.scratch->reserve(*each.device, each.most_bytes, each.most_bytes);
    }
    for (device_state* const device : devices_) {
      // The application moves the arguments and the results, and waits.
      steps_.reserve_queue(*device, 2 * ends_.size() + 4);
    }
  }

  /// Throws unless the arguments have the right number, types and shapes.
  void fit(std::span<const given_value> arguments) {
    try {
      if (!sizes.solve(arguments)) is_sized_ = false;
    } catch (...) {
      is_sized_ = false;
      throw;
    }
    if (is_sized_) return;
    try {
      steps_.resize(sizes);
    } catch (...) {
      rethrow_at({"function '", source_.name, "': "});
    }
    is_sized_ = true;
  }

  event call(const call_request& request, bool is_recording) {
    fit(request.arguments);
    check_devices(request.arguments, parameter_devices, "argument");
    if (request.made == nullptr) check_destinations(request.destinations);

    // Dropping a block does not wait: its new work will queue behind this.
    const struct dropper {
      std::vector<region>& blocks;
      ~dropper() { blocks.clear(); }
    } at_end{passing_};
    place_arguments(request.arguments, is_recording);
    place_results(request);
    bind_storage(is_recording);

    event done = steps_.submit(is_recording);
    for (std::size_t index = 0; index < request.destinations.size(); ++index) {
      const region& wanted = *request.destinations[index].elements;
      const region& written = *ends_[request.arguments.size() + index];
      if (&written != &wanted && wanted.view.size() != 0) done = submit_copy(written, wanted);
    }
    if (is_recording || devices_.size() <= 1) return done;
    // One event stands for the whole call, so each device waits for the one before it.
    milestone reached;
    for (device_state* const device : devices_) {
      reached = mark(*device, reached, on_failure::tell);
    }
    return event{reached};
  }

  size_solver sizes;
  std::vector<device_state*> parameter_devices;
  std::vector<device_state*> result_devices;

private:
  /// Where a storage lies, unless it is an argument or a result.
  struct home {
    device_state* device;
    const region* fixed = nullptr;
    scratch_block* scratch = nullptr;
    std::int64_t most_bytes = 0;
  };

  void check_devices(std::span<const given_value> values, const std::vector<device_state*>& wanted,
                     const char* noun) const {
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (values[index].elements == nullptr) continue;
      const allocation* const memory = values[index].elements->memory.get();
      if (memory != nullptr && memory->device == wanted[index]) continue;
      const std::string what = text({"function '", source_.name, "': ", noun, " ", index + 1});
      const device_state& actual = scope{wanted[index]->kin.get(), nullptr}.check(memory, what);
      fail(errc::invalid_argument, {what, " must be on ", wanted[index]->name, ", but is on ",
                                    actual.name, ". Copy it there first"});
    }
  }

  static bool meet(const region& a, const region& b) {
    return a.memory->space == b.memory->space && overlap(a.as_argument(), b.as_argument());
  }

  void check_destinations(std::span<const given_value> destinations) const {
    sizes.check_destinations(destinations);
    check_devices(destinations, result_devices, "result");
    for (std::size_t a = 0; a < destinations.size(); ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        if (!meet(*destinations[a].elements, *destinations[b].elements)) continue;
        sizes.refuse({"the views for results ", b + 1, " and ", a + 1,
                      " overlap. Give each result elements of its own"});
      }
    }
  }

  /// It lasts until the call has been submitted.
  const region& passing_block(device_state& device, const layout& shape) {
    return passing_.emplace_back(make_region(device, shape));
  }

  void place_arguments(std::span<const given_value> arguments, bool is_recording) {
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const given_value& given = arguments[index];
      device_state& device = *parameter_devices[index];
      if (given.elements == nullptr) {
        const layout one = layout_for(given.element, {});
        if (!is_recording && !numbers_[index].memory) numbers_[index] = make_region(device, one);
        ends_[index] = is_recording ? &passing_block(device, one) : &numbers_[index];
        submit_fill(*ends_[index], &given.bits);
      } else if (is_contiguous(given.elements->view) || given.elements->view.size() == 0) {
        ends_[index] = given.elements;
      } else {
        ends_[index] = &passing_block(device, packed(given.elements->view));
        submit_copy(*given.elements, *ends_[index]);
      }
    }
  }

  /// Steps write a result early, and use its memory for other values.
  [[nodiscard]] bool can_write_directly(const region& destination,
                                        std::span<const given_value> arguments) const {
    for (const given_value& each : arguments) {
      if (each.elements != nullptr && meet(destination, *each.elements)) return false;
    }
    for (const region& each : memory_.lent()) {
      if (meet(destination, each)) return false;
    }
    return is_contiguous(destination.view);
  }

  void place_results(const call_request& request) {
    for (std::size_t index = 0; index < result_devices.size(); ++index) {
      const region*& end = ends_[request.arguments.size() + index];
      if (request.made != nullptr) {
        request.made[index] = make_region(*result_devices[index], sizes.result_layout(index));
        end = &request.made[index];
        continue;
      }
      end = request.destinations[index].elements;
      if (!can_write_directly(*end, request.arguments))
        end = &passing_block(*result_devices[index], sizes.result_layout(index));
    }
  }

  void bind_storage(bool is_recording) {
    for (std::size_t at = 0; at < homes_.size(); ++at) {
      const home& own = homes_[at];
      const compiled::storage& source = source_.storage[at];
      const region* place = own.fixed;
      if (own.scratch != nullptr) {
        const std::int64_t bytes = steps_.bytes_of(at);
        // A replay does not take the module's mutex, and the reference must see new memory.
        if (!is_recording && own.device->backend->reuses_memory) {
          steps_.bind(at, own.scratch->reserve(*own.device, bytes, own.most_bytes), 0);
          continue;
        }
        place = &passing_block(*own.device, layout_for(scalar_type::uint8, {&bytes, 1}));
      } else if (place == nullptr) {
        const std::size_t first =
            source.role == compiled::role::result ? parameter_devices.size() : 0;
        place = ends_[first + static_cast<std::size_t>(source.index)];
      }
      steps_.bind(at, place->memory.get(), place->view.offset);
    }
  }

  const compiled::function& source_;
  module_memory& memory_;
  step_table steps_;
  std::vector<device_state*> devices_;
  std::vector<home> homes_;
  std::vector<region> numbers_;  ///< Where an argument that is given as a number is put.
  bool is_sized_ = false;

  // During a call
  std::vector<const region*> ends_;  ///< The arguments, and then the results.
  std::vector<region> passing_;
};

}  // namespace berth::detail::loading
