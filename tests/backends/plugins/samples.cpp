// Five backends of different kinds. The linker makes a plug-in of each from this one object.
#include <berth/backends/plugin/export.hpp>
#include <berth/ir/interpret.hpp>

#include <cstring>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace sample {

struct direct {};   ///< Native code, on memory that the host may touch.
struct slow {};     ///< The interpreter, with two devices and every limit.
struct queued {};   ///< A kind of its own, and a native queue.
struct storage {};  ///< Runs no kernels.
struct unnamed {};  ///< Its kind is an empty struct.

struct bare {};

/// Replaces the constant 1000 by `bias`.
struct biased {
  static constexpr std::string_view name = "biased";
  static constexpr berth::attribute attributes[] = {{"bias", berth::attribute_type::number, "1000"},
                                                    {"model", berth::attribute_type::text}};
};

struct block {
  std::vector<std::byte> owned;
  std::byte* first;
};

/// A kernel's name picks the way in which its launch fails.
void fail_as_named(const std::string& kernel) {
  if (kernel == "overheat") throw berth::error{berth::errc::device_failed, "it is 120 °C"};
  if (kernel == "race") throw berth::error{berth::errc::race, "two items met"};
  if (kernel == "unplug") throw berth::error{berth::errc::device_lost, "the cable is out"};
  if (kernel == "standard") throw std::logic_error{"a plain exception"};
  if (kernel == "exhaust") throw std::bad_alloc{};
  if (kernel == "odd") throw 7;
}

template <class B>
struct common {
  using memory = block;
  using executable = berth::artifact;

  struct device {
    std::string options;
    std::vector<berth::host_argument> arguments{};
  };

  static std::vector<berth::device_info> enumerate() {
    berth::device_info info;
    info.uri = std::string{berth::backend_traits<B>::name} + "://0";
    info.name = "Sample";
    return {info};
  }

  static device open(const berth::device_uri& uri) {
    if (uri.option("jammed")) throw berth::error{berth::errc::device_lost, "the fan is jammed"};
    return {uri.query()};
  }

  static memory allocate(device&, std::size_t bytes) {
    if (bytes > 64 << 20) throw std::bad_alloc{};
    block made{std::vector<std::byte>(bytes, std::byte{0xa5}), nullptr};
    made.first = made.owned.data();
    return made;
  }

  static executable load(device&, const berth::artifact& code) { return code; }

  static void dispatch(device& on, std::span<const berth::command<B>> commands) {
    berth::for_each_command(commands, [&](const berth::command<B>& next) { run(on, next); });
  }

  static void run(device& on, const berth::command<B>& next) {
    std::byte* to = next.destination ? next.destination->first + next.destination_offset : nullptr;
    const std::byte* from = next.source ? next.source->first + next.source_offset : nullptr;
    switch (next.type) {
      case berth::command_type::launch: return launch(on, next);
      case berth::command_type::fill:
        for (std::size_t at = 0; at < next.bytes; ++at) {
          to[at] = next.host_source[at % next.host_source.size()];
        }
        break;
      case berth::command_type::upload: std::memcpy(to, next.host_source.data(), next.bytes); break;
      case berth::command_type::download:
        std::memcpy(next.host_destination.data(), from, next.host_destination.size());
        break;
      case berth::command_type::copy: std::memcpy(to, from, next.bytes); break;
    }
  }

  static void launch(device& on, const berth::command<B>& next) {
    const berth::artifact& code = *next.executable;
    fail_as_named(code.kernel.name);
    on.arguments.clear();
    for (const berth::argument<B>& given : next.arguments) {
      on.arguments.push_back(given.with(given.memory ? given.memory->first : nullptr));
    }
    if constexpr (std::is_same_v<B, direct>) {
      code.native.run(on.arguments.data(), next.range, 0, next.range.size());
    } else {
      berth::ir::interpret(code.kernel, next.range, on.arguments);
    }
  }
};

}  // namespace sample

template <>
struct berth::kind_traits<sample::biased> {
  static berth::artifact compile(const berth::ir::module& code, const berth::target&) {
    if (code.functions[0].name == "refused") {
      throw berth::error{berth::errc::compile_failed, "line 3: " + std::string(50'000, '!') + "."};
    }
    berth::artifact made;
    made.source = std::to_string(berth::target::current().number("bias"));
    return made;
  }
};

template <>
struct berth::backend_traits<sample::direct> : sample::common<sample::direct> {
  static constexpr std::string_view name = "direct";
  using kind = berth::kinds::native;

  static memory borrow(device&, std::span<std::byte> bytes) { return {{}, bytes.data()}; }
  static std::byte* host_address(memory& block) { return block.first; }
};

template <>
struct berth::backend_traits<sample::slow> : sample::common<sample::slow> {
  static constexpr std::string_view name = "slow";
  using kind = berth::kinds::interpreter;

  static std::vector<berth::device_info> enumerate() {
    std::vector<berth::device_info> found(2);
    found[0].uri = "slow://0";
    found[0].options = "jammed,tag";
    found[1] = {.uri = "slow://1",
                .name = "Slöw",
                .target = {},
                .options = "",
                .memory_bytes = 5'000'000'000,
                .largest_allocation = 4096,
                .shared_memory_bytes = 48,
                .copy_alignment = 8,
                .address_bits = 32,
                .is_host = false,
                .has_float64 = false,
                .has_int64_atomics = true,
                .has_subnormals = false,
                .has_exact_division = true};
    return found;
  }

  static bool answers_to(const berth::device_uri& uri, const berth::device_info& info) {
    return uri.path() == "left" && info.uri == "slow://1";
  }

  static std::byte* host_address(memory& block) { return block.first; }
  static void describe(const device& on, berth::device_info& info) { info.name += on.options; }
};

template <>
struct berth::backend_traits<sample::queued> : sample::common<sample::queued> {
  static constexpr std::string_view name = "queued";
  using kind = sample::biased;
  using order = berth::command<sample::queued>;

  /// The work is done at once, but a failure shows only here.
  struct fence {
    std::optional<berth::error> failure;
    bool was_polled = false;
  };

  static std::vector<berth::device_info> enumerate() {
    std::vector<berth::device_info> found = common::enumerate();
    found[0].target = berth::target::of<sample::biased>();
    found[0].target.set("model", "Mark 2").set("device_type", "card");
    return found;
  }

  static executable load(device&, berth::artifact code) {
    for (berth::ir::instruction& step : code.kernel.body) {
      if (step.code == berth::ir::opcode::constant && step.immediate == 1000) {
        step.immediate = std::stoull(code.source);
      }
    }
    return code;
  }

  static void dispatch(device&, std::span<const order>) {
    throw berth::error{berth::errc::device_failed, "dispatch was called in place of enqueue"};
  }

  static fence enqueue(device& on, std::span<const order> commands) {
    try {
      common::dispatch(on, commands);
    } catch (const berth::error& failure) {
      return {failure};
    }
    return {};
  }

  /// The first answer is no, so that `wait` is needed too.
  static bool is_reached(device& on, fence& end) {
    if (!std::exchange(end.was_polled, true)) return false;
    wait(on, end);
    return true;
  }

  static void wait(device&, fence& end) {
    if (end.failure) throw berth::error{*end.failure};
  }
};

template <>
struct berth::backend_traits<sample::storage> : sample::common<sample::storage> {
  static constexpr std::string_view name = "storage";
  using kind = void;
  static constexpr bool reuses_memory = false;
};

template <>
struct berth::kind_traits<sample::bare> : berth::kind_traits<berth::kinds::interpreter> {};

template <>
struct berth::backend_traits<sample::unnamed> : sample::common<sample::unnamed> {
  static constexpr std::string_view name = "unnamed";
  using kind = sample::bare;
};

extern "C" {
[[gnu::visibility("default")]] const berth_plugin_table* sample_direct() {
  return berth::export_plugin<sample::direct>();
}

[[gnu::visibility("default")]] const berth_plugin_table* sample_slow() {
  return berth::export_plugin<sample::slow>();
}

[[gnu::visibility("default")]] const berth_plugin_table* sample_queued() {
  return berth::export_plugin<sample::queued>();
}

[[gnu::visibility("default")]] const berth_plugin_table* sample_storage() {
  return berth::export_plugin<sample::storage>();
}

[[gnu::visibility("default")]] const berth_plugin_table* sample_unnamed() {
  return berth::export_plugin<sample::unnamed>();
}
}
