// A fixed-function device: a simulated systolic array. It holds memory and multiplies matrices of
// floats, and can do nothing else.
#pragma once

#include <berth/ops/op_traits.hpp>
#include <berth/runtime/backend.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

struct systolic {};

template <>
struct berth::backend_traits<systolic> {
  static constexpr std::string_view name = "systolic";
  using kind = void;
  struct executable {};
  struct device {};

  /// It stands in for the card's memory: berth reaches it only through commands.
  using memory = std::vector<std::byte>;

  static std::vector<berth::device_info> enumerate() {
    berth::device_info info;
    info.uri = "systolic://0";
    info.name = "Simulated systolic array";
    info.memory_bytes = 256 << 20;
    return {info};
  }

  static device open(const berth::device_uri&) { return {}; }
  static memory allocate(device&, std::size_t bytes) { return memory(bytes); }

  /// With the kind void, berth never calls it, and dispatches no launch.
  static executable load(device&, const berth::artifact&) { return {}; }

  static void dispatch(device&, std::span<const berth::command<systolic>> commands) {
    berth::for_each_command(commands, transfer);
  }

private:
  static void transfer(const berth::command<systolic>& next) {
    std::byte* const to = next.destination ? &next.destination->at(next.destination_offset)
                                           : next.host_destination.data();
    const std::span from = next.source ? std::span{&next.source->at(next.source_offset), next.bytes}
                                       : next.host_source;
    // Only a fill's source is shorter than its destination.
    for (std::size_t done = 0; done < next.bytes; done += from.size()) {
      std::memcpy(to + done, from.data(), from.size());
    }
  }
};

template <>
struct berth::op_traits<systolic, berth::ops::operation::matmul> {
  using memory = berth::backend_traits<systolic>::memory;

  /// The array adds in its own order, so it leaves the exact mode to others.
  static bool supports(const berth::op_case& asked) {
    return asked.operands[0].element == berth::scalar_type::float32 &&
           asked.operands[1].element == berth::scalar_type::float32 && !asked.options.exact;
  }

  static void run(berth::backend_traits<systolic>::device&, const berth::op_call<memory>& call) {
    const berth::layout& result = call.operands[2].view;
    const auto [outers, inners, rows, columns] = result.extents;
    for (std::int64_t at = 0; at < result.size(); ++at) {
      const std::int64_t matrix = at / columns / rows;
      const index place{matrix / inners, matrix % inners, at / columns % rows, at % columns};
      const float total = through_array(call, place);
      std::memcpy(call.memory[2]->data() + result.offset_of(place), &total, sizeof total);
    }
  }

private:
  using index = decltype(berth::layout::extents);

  static constexpr std::int64_t array_depth = 8;

  static float read(const berth::op_call<memory>& call, std::size_t operand, const index& place) {
    float number = 0;
    const std::int64_t offset = call.operands[operand].view.offset_of(place);
    std::memcpy(&number, call.memory[operand]->data() + offset, sizeof number);
    return number;
  }

  /// A partial sum passes down a column of cells, and joins an accumulator at the bottom.
  static float through_array(const berth::op_call<memory>& call, const index& place) {
    const auto [outer, inner, row, column] = place;
    const std::int64_t depth = call.operands[0].view.extents[3];
    float accumulator = 0;
    for (std::int64_t top = 0; top < depth; top += array_depth) {
      float partial = 0;
      for (std::int64_t k = top; k < depth && k < top + array_depth; ++k) {
        partial += read(call, 0, {outer, inner, row, k}) * read(call, 1, {outer, inner, k, column});
      }
      accumulator += partial;
    }
    return accumulator;
  }
};
