// What a loaded module keeps on its devices: weights, state, constants and temporaries.
#pragma once

#include <berth/io/shared_array.hpp>
#include <berth/ops/shape_rules.hpp>
#include <berth/program/schedule.hpp>
#include <berth/program/weights.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace berth::detail::loading {

/// Memory that holds many values in turn. It only grows.
class scratch_block {
public:
  /// `most` is the size that no call passes.
  allocation* reserve(device_state& device, std::int64_t bytes, std::int64_t most) {
    const auto held = static_cast<std::int64_t>(block_ ? block_->used_bytes : 0);
    if (block_ && bytes <= held) return block_.get();
    block_ = {};
    const std::int64_t ample = most <= always_affordable ? most : (std::min)(most, 2 * held);
    try {
      if (ample > bytes) block_ = device.allocate(ample, 1);
    } catch (const error& cause) {
      if (cause.code() != errc::out_of_memory) throw;
    }
    if (!block_) block_ = device.allocate(bytes, 1);
    return block_.get();
  }

private:
  static constexpr std::int64_t always_affordable = 1 << 20;

  shared<allocation> block_;
};

class module_memory {
public:
  explicit module_memory(const compiled::program& code)
      : code_(code), globals_(code.globals.size()) {}

  /// Gives it memory and its first value, unless it has them.
  const region& bind_global(std::size_t index, device_state& device, const weights& values) {
    global_state& state = globals_[index];
    if (state.elements.memory) return state.elements;
    const graph::global& declared = code_.globals[index];
    const auto buffer = values.buffers_.find(declared.name);
    const bool has_buffer = buffer != values.buffers_.end();
    if (declared.data && !declared.is_state &&
        (has_buffer || values.arrays_.contains(declared.name))) {
      refuse(declared, {"its values were compiled in. Declare it without them to bind it at load"});
    }
    if (declared.is_state) {
      state.first = has_buffer ? buffer->second.read() : array_for(declared, values);
      state.elements = make_region(device, layout_of(declared));
      reset(index);
    } else if (has_buffer) {
      state.elements = shared_or_copied(declared, device, given_by(buffer->second));
    } else {
      const io::shared_array array = *array_for(declared, values);
      check(declared, {array.type(), array.shape()});
      state.elements = borrowed_or_copied(device, layout_of(declared), array);
    }
    return state.elements;
  }

  const region& bind_constant(const std::shared_ptr<const io::array>& data, device_state& device) {
    region& known = constants_[{data.get(), &device}];
    if (!known.memory) {
      const std::int64_t count = data->size();
      known = borrowed_or_copied(device, layout_for(data->type(), {&count, 1}), sharing(data));
    }
    return known;
  }

  /// Calls follow each other on a device, so all functions use the same few blocks there.
  scratch_block& scratch(const device_state& device, std::size_t number) {
    return scratch_[{&device, number}];
  }

  /// A failed upload is reported once, and every later call would then be wrong in silence.
  void wait_for_values() const {
    const auto wait_for = [](const region& elements) {
      if (elements.memory && elements.memory->borrowed == nullptr)
        event{mark(*elements.memory->device)}.wait();
    };
    for (const global_state& each : globals_) {
      wait_for(each.elements);
    }
    for (const auto& [key, elements] : constants_) {
      wait_for(elements);
    }
  }

  /// The weights that the application has views of.
  [[nodiscard]] const std::vector<region>& lent() const { return lent_; }

  void reset_state() {
    for (std::size_t index = 0; index < globals_.size(); ++index) {
      if (code_.globals[index].is_state && globals_[index].elements.memory) reset(index);
    }
  }

  [[nodiscard]] any_buffer global(const std::string& name) const {
    const std::size_t index = index_of(name);
    const tensor_type& type = code_.globals[index].type;
    return insider::make<any_buffer>(globals_[index].elements, type.element, type.rank());
  }

  event write_state(const std::string& name, const given_value& value, const std::byte* host) {
    const std::size_t index = index_of(name);
    const graph::global& declared = code_.globals[index];
    if (!declared.is_state) refuse(declared, {"only state can be written. Load the module again"});
    check(declared, value);
    const region& to = globals_[index].elements;
    if (value.elements == nullptr)
      return submit_write(host, static_cast<std::size_t>(to.view.size()), to);
    check_copy(*value.elements, to);
    return submit_copy(*value.elements, to);
  }

  event read_into(const std::string& name, const given_value& destination) const {
    const std::size_t index = index_of(name);
    check(code_.globals[index], destination);
    check_copy(globals_[index].elements, *destination.elements);
    return submit_copy(globals_[index].elements, *destination.elements);
  }

private:
  struct global_state {
    region elements;
    std::optional<io::shared_array> first;  ///< Of state that does not begin as zeros.
  };

  [[noreturn]] static void refuse(const graph::global& declared, text_pieces reason) {
    fail(errc::invalid_argument,
         {declared.is_state ? "state '" : "weight '", declared.name, "': ", text(reason)});
  }

  static layout layout_of(const graph::global& declared) {
    return layout_for(declared.type.element, most_of(declared.type.shape));
  }

  static void check(const graph::global& declared, const given_value& value) {
    const int rank = declared.type.rank();
    bool fits = value.element == declared.type.element && value.has_rank(rank);
    for (std::size_t axis = 0; fits && axis < static_cast<std::size_t>(rank); ++axis) {
      fits = value.shape[axis] == declared.type.shape[axis].most();
    }
    if (fits) return;
    refuse(declared, {"it is ", declared.type.to_string(), ", but was given ", value.to_string(),
                      ". Nothing is converted or reshaped"});
  }

  static io::shared_array sharing(const std::shared_ptr<const io::array>& data) {
    return {data->type(), data->shape(), {data, data->bytes().data()}};
  }

  /// Only state may have none.
  static std::optional<io::shared_array> array_for(const graph::global& declared,
                                                   const weights& values) {
    if (const auto found = values.arrays_.find(declared.name); found != values.arrays_.end())
      return found->second;
    if (declared.data) return sharing(declared.data);
    if (declared.is_state) return std::nullopt;
    if (values.fetch_) return values.fetch_(declared.name);
    refuse(declared,
           {"it has no values. Give load a ", declared.type.to_string(), " of that name"});
  }

  static region borrowed_or_copied(device_state& device, const layout& shape,
                                   const io::shared_array& array) {
    const std::byte* const first = array.bytes().data();
    if (!device.info.is_host || array.size() == 0) return uploaded(device, shape, first);
    try {
      // Nothing writes to a weight or a constant.
      region made = borrow_region(device, shape, const_cast<std::byte*>(first),
                                  static_cast<std::size_t>(array.size()));
      made.memory->keeper.reset(new owned_as<io::shared_array>{[&] { return array; }});
      return made;
    } catch (const error& cause) {
      if (cause.code() != errc::unsupported) throw;
    }
    return uploaded(device, shape, first);
  }

  region shared_or_copied(const graph::global& declared, device_state& device,
                          const given_value& value) {
    check(declared, value);
    const region& from = *value.elements;
    if (&from.device("the buffer of a weight") == &device && is_contiguous(from.view))
      return lent_.emplace_back(from);
    region made = make_region(device, layout_of(declared));
    check_copy(from, made);
    submit_copy(from, made);
    return made;
  }

  void reset(std::size_t index) {
    const global_state& state = globals_[index];
    if (!state.first) return submit_zeros(state.elements);
    const io::shared_array& first = *state.first;
    const graph::global& declared = code_.globals[index];
    // What was read from a buffer has at least one axis.
    const bool is_one = declared.type.rank() == 0 && first.size() == 1;
    check(declared, {first.type(), is_one ? std::vector<std::int64_t>{} : first.shape()});
    submit_write(first.bytes().data(), static_cast<std::size_t>(first.size()), state.elements);
  }

  [[nodiscard]] std::size_t index_of(const std::string& name) const {
    std::string names;
    for (std::size_t index = 0; index < globals_.size(); ++index) {
      if (globals_[index].elements.memory && code_.globals[index].name == name) return index;
    }
    for (std::size_t index = 0; index < globals_.size(); ++index) {
      if (globals_[index].elements.memory) append_listed(names, {code_.globals[index].name});
    }
    fail(errc::invalid_argument, {"the loaded functions use no global '", name,
                                  "'. They use: ", names.empty() ? "none" : names});
  }

  const compiled::program& code_;
  std::vector<global_state> globals_;
  std::vector<region> lent_;
  std::map<std::pair<const io::array*, const device_state*>, region> constants_;
  std::map<std::pair<const device_state*, std::size_t>, scratch_block> scratch_;
};

}  // namespace berth::detail::loading
