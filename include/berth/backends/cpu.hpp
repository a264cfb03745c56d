// The host's processor: kernels as SIMD code from the program's own compiler, on a thread pool.
#pragma once

#include <berth/backends/cpu/kernel.hpp>
#include <berth/backends/cpu/streaming.hpp>
#include <berth/backends/cpu/thread_pool.hpp>
#include <berth/backends/host_block.hpp>
#include <berth/core/list.hpp>
#include <berth/ir/irregularity.hpp>
#include <berth/ir/usage.hpp>
#include <berth/kernel/irregular.hpp>
#include <berth/runtime/backend.hpp>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace berth {

/// `cpu://?threads=N` sets the number of threads, which is otherwise that of the usable cores.
/// `cpu://?kind=c` builds kernels as the program runs, if it includes <berth/backends/cpu_c.hpp>.
struct cpu {};

namespace detail {

class cpu_device {
public:
  BERTH_DETAIL_COLD cpu_device(int threads, const device_uri& uri)
      : generator_(cpu_generator_for(uri)), pool_(threads) {
    if (generator_ != nullptr) generator_->choose_target(uri, generated_for_);
  }

  [[nodiscard]] thread_pool& pool() { return pool_; }

  void describe(device_info& info) const {
    if (generator_ != nullptr) info.target = generated_for_;
  }

  [[nodiscard]] BERTH_DETAIL_COLD cpu_kernel load(const artifact& code) const {
    cpu_kernel kernel{code.native, has_fixed_cost(code.kernel)};
    kernel.traced = &code.kernel;
    if (generator_ != nullptr) {
      generator_->load(code, kernel);
    } else if (code.native.run_singly != nullptr) {
      kernel.irregular = irregularity_of(code.kernel);
    }
    return kernel;
  }

  void launch(cpu_kernel& kernel, const launch_range& range,
              std::span<const basic_argument<host_block>> given) {
    host_argument* const arguments = arguments_.scratch(given.size());
    for (std::size_t slot = 0; slot < given.size(); ++slot) {
      const host_block* const memory = given[slot].memory;
      arguments[slot] = given[slot].with(memory != nullptr ? memory->data() : nullptr);
    }
    const std::int64_t items = range.size();
    const bool streams = items >= streamed_launch::least_items && kernel.has_fixed_cost &&
                         kernel.direct != nullptr &&
                         streamed_.prepare(*kernel.traced, kernel.direct, range, arguments);
    if (kernel.generated) kernel.generated->bind(range, arguments);
    call whole{kernel.code, arguments, range, 0, streams ? &streamed_ : nullptr};
    const std::int64_t grain = kernel.code.grain;
    if (kernel.irregular.is_worth_trying) choose_lanes(kernel, whole, arguments, given.size());
    if (pool_.threads() == 1 || items <= grain) return call::run(&whole, 0, items - whole.first);

    // A kernel with loops may take far longer than last time, so a small part goes first.
    const bool has_run = kernel.nanoseconds_per_item >= 0;
    if (has_run && !kernel.has_fixed_cost && chunks_for(kernel, items) == 0) {
      whole.first += timed(kernel, whole, chunking{items - whole.first, grain, 8}.boundary(1), 0);
    }
    const std::int64_t rest = items - whole.first;
    timed(kernel, whole, rest, has_run ? chunks_for(kernel, rest) : most_chunks);
  }

  template <class Command>
  void transfer(const Command& order) {
    if (order.bytes < bytes_worth_threads) return move_bytes(order, 0, order.bytes);
    const auto part = [](const void* data, std::int64_t begin, std::int64_t end) {
      move_bytes(*static_cast<const Command*>(data), to_bits(begin), to_bits(end));
    };
    pool_.run(part, &order, static_cast<std::int64_t>(order.bytes), 4096, 1);
  }

private:
  static constexpr std::size_t bytes_worth_threads = 512 << 10;
  static constexpr double nanoseconds_worth_threads = 2'000;
  static constexpr double nanoseconds_per_chunk = 20'000;
  static constexpr std::int32_t most_chunks = 32;

  struct call {
    native_code code;
    const host_argument* arguments;
    const launch_range& range;
    std::int64_t first;
    const streamed_launch* streamed;

    static void run(const void* data, std::int64_t begin, std::int64_t end) {
      const call& self = *static_cast<const call*>(data);
      if (self.streamed != nullptr) return self.streamed->run(self.first + begin, self.first + end);
      self.code.run(self.arguments, self.range, self.first + begin, self.first + end);
    }
  };

  /// Both forms give the same bits, so now and then each does a small part, and the clock decides.
  [[gnu::noinline]] static void choose_lanes(cpu_kernel& kernel, call& whole,
                                             host_argument* arguments, std::size_t count) {
    const std::int64_t part = whole.range.size() / 128 / whole.code.grain * whole.code.grain;
    std::int64_t room = tally_bytes;
    for (std::size_t slot = 0; slot < count && slot < 64; ++slot) {
      if ((kernel.irregular.tallies >> slot & 1) == 0) continue;
      const layout& view = arguments[slot].view;
      room -= tally_size(view);
      // Each part adds all of its tally to the view, which must be the lesser work.
      if (room < 0 || !is_contiguous(view) || view.size() > part) return;
      arguments[slot].bits = 1;
    }
    // The first try meets cold caches.
    if (part > 0 && (++kernel.runs <= 2 || kernel.runs % 64 == 0)) {
      std::int64_t lead = 0;
      for (const int turn : {0, 1, -1}) {
        const std::int64_t start = now_in_nanoseconds();
        (turn < 0 ? whole.code.run_singly : whole.code.run)(arguments, whole.range, whole.first,
                                                            whole.first + part);
        lead += turn * (now_in_nanoseconds() - start);
        whole.first += part;
      }
      kernel.is_quicker_singly = lead > 0;
    }
    // Shared tallies get far slower with more threads, which one thread's time does not show.
    if (kernel.is_quicker_singly || kernel.irregular.tallies != 0)
      whole.code.run = whole.code.run_singly;
  }

  /// For each thread, or 0 if one thread is quicker.
  [[nodiscard]] std::int32_t chunks_for(const cpu_kernel& kernel, std::int64_t items) const {
    const double nanoseconds = kernel.nanoseconds_per_item * static_cast<double>(items);
    if (nanoseconds < nanoseconds_worth_threads) return 0;
    const double wanted = nanoseconds / nanoseconds_per_chunk / pool_.threads();
    return wanted >= most_chunks ? most_chunks : static_cast<std::int32_t>(wanted) + 1;
  }

  /// Returns `items`.
  std::int64_t timed(cpu_kernel& kernel, const call& part, std::int64_t items,
                     std::int32_t chunks) {
    if (items == 0) return 0;
    const std::int64_t start = now_in_nanoseconds();
    if (chunks == 0) {
      call::run(&part, 0, items);
    } else {
      pool_.run(&call::run, &part, items, kernel.code.grain, chunks);
    }
    // Taking a shared run at face value errs towards one thread, which is then measured truly.
    // Counting every thread's time would count the cost of sharing too, and never go back.
    const auto elapsed = static_cast<double>(now_in_nanoseconds() - start);
    const bool is_clear = chunks > 0 && elapsed > nanoseconds_per_chunk;
    kernel.nanoseconds_per_item =
        elapsed * (is_clear ? pool_.threads() : 1) / static_cast<double>(items);
    return items;
  }

  const cpu_generator* generator_;
  target generated_for_;
  thread_pool pool_;
  list<host_argument> arguments_;
  streamed_launch streamed_;
};

}  // namespace detail

template <>
struct backend_traits<cpu> {
  static constexpr std::string_view name = "cpu";
  using kind = kinds::native;
  using device = detail::cpu_device;
  using memory = detail::host_block;
  using executable = detail::cpu_kernel;

  static std::vector<device_info> enumerate() {
    return detail::host_devices(name, target::of<kind>(), detail::processor_name(),
                                "threads,kind,compiler,flags,keep,time_limit");
  }

  static device open(const device_uri& uri) {
    const auto threads = uri.number("threads", 1, 1024);
    return device{threads ? static_cast<int>(*threads) : detail::usable_cores(), uri};
  }

  static void describe(const device& processor, device_info& info) { processor.describe(info); }

  static memory allocate(device&, std::size_t bytes) { return memory{bytes}; }
  static memory borrow(device&, std::span<std::byte> bytes) { return memory{bytes}; }
  static std::byte* host_address(memory& block) { return block.data(); }

  static executable load(device& processor, const artifact& code) { return processor.load(code); }
  static detail::packed_entry direct_entry(executable& kernel) { return kernel.direct; }

  static void dispatch(device& processor, std::span<const command<cpu>> commands) {
    for (const command<cpu>& order : commands) {
      if (order.type == command_type::launch) {
        processor.launch(*order.executable, order.range, order.arguments);
      } else {
        processor.transfer(order);
      }
    }
  }
};

}  // namespace berth
