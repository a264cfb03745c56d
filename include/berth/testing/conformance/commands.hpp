// Transfers given straight to a backend's trait, and done on the host as well.
#pragma once

#include <berth/runtime/buffer.hpp>
#include <berth/runtime/transfer.hpp>
#include <berth/testing/conformance/evidence.hpp>

#include <cstddef>
#include <cstring>
#include <deque>
#include <string>
#include <vector>

namespace berth::detail::conformance {

/// A block of the device's, and what it should hold.
struct modelled_block {
  region memory;
  bytes expected;
  bytes before;
};

/// Collects one span of commands. Offsets and sizes are the caller's to align.
class command_span {
public:
  BERTH_DETAIL_COLD explicit command_span(device_state& device)
      : device_(device), random_(device.line.next_serial()) {
    if (failure* const failed = device.line.drain()) failed->report();
  }

  [[nodiscard]] std::size_t unit() const { return device_.info.copy_alignment; }
  [[nodiscard]] noise& random() { return random_; }

  /// A block that holds noise. It lasts as long as this does.
  BERTH_DETAIL_COLD modelled_block& allocate(std::size_t size) {
    modelled_block& block = blocks_.emplace_back();
    block.memory = make_region(device_, byte_range(0, size));
    block.expected.resize(size);
    upload(block, 0, size);
    run();
    block.before = block.expected;
    return block;
  }

  /// Of new noise.
  BERTH_DETAIL_COLD void upload(modelled_block& to, std::size_t offset, std::size_t count) {
    const std::byte* const source = kept(random_.take(count + 1)) + 1;
    add(command_type::upload, to, offset, count).host_source = {source, count};
    std::memcpy(to.expected.data() + offset, source, count);
  }

  void fill(modelled_block& to, std::size_t offset, std::size_t count, std::size_t pattern_size) {
    const std::byte* const pattern = kept(random_.take(pattern_size));
    add(command_type::fill, to, offset, count).host_source = {pattern, pattern_size};
    for (std::size_t at = 0; at < count; ++at) {
      to.expected[offset + at] = pattern[at % pattern_size];
    }
  }

  BERTH_DETAIL_COLD void copy(const modelled_block& from, std::size_t source_offset,
                              modelled_block& to, std::size_t offset, std::size_t count) {
    any_command& order = add(command_type::copy, to, offset, count);
    order.source = from.memory.memory.get();
    order.source_offset = source_offset;
    std::memcpy(to.expected.data() + offset, from.expected.data() + source_offset, count);
  }

  /// Into guarded host memory, which `check_downloads` looks at.
  BERTH_DETAIL_COLD void download(const modelled_block& from, std::size_t offset,
                                  std::size_t count) {
    arrival& host = arrivals_.emplace_back(arrival{&from, offset, count, {}, {}, {}});
    host.found = host.expected = host.before = random_.take(count + 2 * host_guard);
    std::memcpy(host.expected.data() + host_guard, from.expected.data() + offset, count);
    add(command_type::download, from, offset, count).host_destination = {
        host.found.data() + host_guard, count};
  }

  /// Gives the backend the span, and waits for it.
  BERTH_DETAIL_COLD void run() {
    if (!commands_.empty()) perform(0);
    commands_.clear();
    sources_.clear();
  }

  /// As `run`, but spoils the host's memory between `enqueue` and `wait`.
  void run_and_reuse_host_memory() {
    perform(1);
    for (bytes& source : sources_) {
      std::memset(source.data(), 0, source.size());
    }
    ticket failed = 0;
    device_.backend->own_queue->settle(1, true, failed);
    commands_.clear();
    sources_.clear();
  }

  BERTH_DETAIL_COLD void check_downloads(text_pieces doing) {
    run();
    for (const arrival& host : arrivals_) {
      const layout range = byte_range(host_guard, host.count);
      const std::string difference =
          block_history{host.before, host.expected, host.found, range}.difference();
      if (difference.empty()) continue;
      throw flaw{text({text(doing), ": on the host, ", difference, provenance(host)})};
    }
    arrivals_.clear();
  }

  /// Runs the span, and downloads all of a block of which only the given range was to change.
  BERTH_DETAIL_COLD void check(modelled_block& block, std::size_t offset, std::size_t count,
                               text_pieces doing) {
    run();
    bytes found(block.expected.size());
    add(command_type::download, block, 0, found.size()).host_destination = found;
    run();
    const std::string difference =
        block_history{block.before, block.expected, found, byte_range(offset, count)}.difference();
    expect(difference.empty(), {text(doing), ": ", difference});
    block.before = block.expected;
  }

  BERTH_DETAIL_COLD void check(modelled_block& block, text_pieces doing) {
    check(block, 0, block.expected.size(), doing);
  }

private:
  /// Odd, since the host's end of a transfer may have any alignment.
  static constexpr std::size_t host_guard = 259;

  struct arrival {
    const modelled_block* source;
    std::size_t offset;
    std::size_t count;
    bytes before;
    bytes expected;
    bytes found;
  };

  any_command& add(command_type type, const modelled_block& block, std::size_t offset,
                   std::size_t count) {
    const byte_span span = bounds_of(byte_range(offset, count));
    return commands_.emplace_back(ranged_command(type, block.memory.as_argument(), span));
  }

  const std::byte* kept(bytes source) { return sources_.emplace_back(std::move(source)).data(); }

  void perform(ticket at) {
    device_.backend->perform(commands_.data(), commands_.size(), at, device_.transferring);
  }

  static std::string provenance(const arrival& host) {
    const std::size_t at = characters(host.source->expected)
                               .find(characters(host.found).substr(host_guard, host.count));
    if (host.count < 8 || at == std::string_view::npos || at == host.offset) return {};
    return text({". The data came from byte ", at, " instead of ", host.offset,
                 at == 0 ? ", as if the offset were ignored" : ""});
  }

  device_state& device_;
  noise random_;
  std::deque<modelled_block> blocks_;
  std::vector<any_command> commands_;
  std::vector<bytes> sources_;
  std::vector<arrival> arrivals_;
};

}  // namespace berth::detail::conformance
