// Level 1: allocations, and each transfer command alone.
#pragma once

#include <berth/testing/conformance/commands.hpp>
#include <berth/testing/conformance/rig.hpp>

#include <cstddef>
#include <cstring>
#include <vector>

namespace berth::detail::conformance {

/// In units of copy_alignment: around the widths of words, vectors, cache lines and pages.
inline constexpr std::size_t odd_counts[] = {1, 2, 3, 7, 15, 17, 31, 63, 65, 255, 257, 1023, 4099};

inline void description(const basic_rig& on) {
  const device_info& info = on.info();
  const device_uri uri{info.uri};
  expect(uri.backend() == on.state.uri.backend(),
         {"device_info::uri is '", info.uri, "', which does not begin with the backend's name"});
  expect(uri.query().empty(), {"device_info::uri is '", info.uri, "', which has options"});
  expect(!info.name.empty(), {"device_info::name is empty"});
  expect(info.address_bits >= 16 && info.address_bits <= 64,
         {"device_info::address_bits is ", info.address_bits, ", and not from 16 to 64"});
}

inline void round_trip(const basic_rig& on) {
  command_span span{on.state};
  const std::size_t size = 1024 * span.unit();
  span.download(span.allocate(size), 0, size);
  span.check_downloads({"an upload and a download of a whole block of ", size, " bytes"});
}

inline void separate_blocks(const basic_rig& on) {
  command_span span{on.state};
  std::vector<modelled_block*> blocks;
  for (std::size_t index = 0; index < 24; ++index) {
    blocks.push_back(&span.allocate((index % 3 + 1) * 256 * span.unit()));
  }
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    span.check(*blocks[index], {"allocation ", index, " changed when later ones were written"});
  }
}

inline void download_offsets(const basic_rig& on) {
  command_span span{on.state};
  const modelled_block& block = span.allocate(1024 * span.unit());
  for (const std::size_t units : {256U, 64U, 1U, 3U, 768U}) {
    const std::size_t offset = units * span.unit();
    span.download(block, offset, 256 * span.unit());
    span.check_downloads({"a download from offset ", offset});
  }
}

inline void upload_offsets(const basic_rig& on) {
  command_span span{on.state};
  modelled_block& block = span.allocate(1024 * span.unit());
  for (const std::size_t units : {256U, 64U, 1U, 3U, 768U}) {
    const std::size_t offset = units * span.unit();
    span.upload(block, offset, 256 * span.unit());
    span.check(block, offset, 256 * span.unit(), {"an upload to offset ", offset});
  }
}

inline void odd_transfers(const basic_rig& on) {
  command_span span{on.state};
  const std::size_t offset = 5 * span.unit();
  for (const std::size_t units : odd_counts) {
    const std::size_t count = units * span.unit();
    modelled_block& block = span.allocate((units / 256 + 2) * 256 * span.unit());
    span.upload(block, offset, count);
    span.check(block, offset, count, {"an upload of ", count, " bytes"});
    span.download(block, offset, count);
    span.check_downloads({"a download of ", count, " bytes"});
    span.check(span.allocate(count), {"a block of ", count, " bytes"});
  }
}

inline void fills(const basic_rig& on) {
  command_span span{on.state};
  for (const std::size_t pattern : {1U, 2U, 4U, 8U}) {
    const std::size_t unit = pattern > span.unit() ? pattern : span.unit();
    modelled_block& block = span.allocate(4352 * unit);
    for (const std::size_t units : {256U, 1U, 3U, 17U, 65U, 4099U}) {
      const std::size_t offset = (units == 256 ? 64 : 3) * unit;
      span.fill(block, offset, units * unit, pattern);
      span.check(block, offset, units * unit,
                 {"a fill of ", units * unit, " bytes at offset ", offset, " with a pattern of ",
                  pattern, " bytes"});
    }
  }
}

inline void copies(const basic_rig& on) {
  command_span span{on.state};
  const std::size_t unit = span.unit();
  modelled_block& from = span.allocate(8448 * unit);
  modelled_block& to = span.allocate(8448 * unit);
  for (const std::size_t units : odd_counts) {
    const std::size_t count = units * unit;
    const std::size_t source = (1 + span.random().below(64)) * unit;
    span.copy(from, source, to, 7 * unit, count);
    span.check(to, 7 * unit, count,
               {"a copy of ", count, " bytes from offset ", source, " to offset ", 7 * unit});
    span.copy(from, source, from, source + count, count);
    span.check(from, source + count, count,
               {"a copy of ", count, " bytes to just after them, in the same block"});
  }
}

/// Larger than the pipes and staging buffers that transfers are usually cut to.
inline void large_transfers(const basic_rig& on) {
  command_span span{on.state};
  const std::size_t unit = span.unit() > 8 ? span.unit() : 8;
  const std::size_t count = (9 << 20) + 3 * unit;
  const std::size_t size = count + 64 * unit;
  for (const std::uint64_t limit : {on.info().memory_bytes / 4, on.info().largest_allocation}) {
    skip_unless(limit == 0 || limit >= size, "the device has too little memory");
  }
  modelled_block& from = span.allocate(size);
  modelled_block& to = span.allocate(size);
  span.check(from, {"an upload and a download of ", size, " bytes"});
  span.copy(from, 5 * unit, to, unit, count);
  span.check(to, unit, count, {"a copy of ", count, " bytes"});
  span.fill(to, 3 * unit, count, 8);
  span.check(to, 3 * unit, count, {"a fill of ", count, " bytes"});
}

/// The library cuts these into aligned commands, or uses the memory's host address.
template <class B>
void transfers_of_views(rig<B>& on) {
  const extent sizes{19, 5};
  for (const per_axis& strides : {per_axis{5, 1}, per_axis{9, 1}, per_axis{1, 21}}) {
    guarded<std::uint16_t, B, 2> from{on.device, "from", sizes, strides};
    guarded<std::uint16_t, B, 2> to{on.device, "to", sizes, per_axis{7, 1}};
    const std::string view = text({" a view with strides ", strides[0], " and ", strides[1]});
    on.device.fill(from.strided(), std::uint16_t{0x1234});
    for (std::int64_t at = 0; at < from.size(); ++at) {
      from(at / 5, at % 5) = 0x1234;
    }
    from.check({"a fill of", view});

    std::vector<std::uint16_t> elements;
    for (std::int64_t at = 0; at < from.size(); ++at) {
      elements.push_back(from(at / 5, at % 5) = static_cast<std::uint16_t>(at * 601));
    }
    on.device.write(elements, from.strided());
    from.check({"a write to", view});
    expect(on.device.read(from.strided()) == elements, {"a read of", view, " gave other elements"});

    on.device.copy(from.strided(), to.strided());
    to.expect_copy_of(from);
    to.check({"a copy from", view});
  }
}

inline void host_addresses(const basic_rig& on) {
  command_span span{on.state};
  const std::size_t size = 256 * span.unit();
  modelled_block& block = span.allocate(size);
  std::byte* const host = block.memory.memory->host;
  skip_unless(host != nullptr, "the backend has no host_address");
  expect(std::memcmp(host, block.expected.data(), size) == 0,
         {"the bytes at host_address are not those that were uploaded"});
  block.expected = span.random().take(size);
  std::memcpy(host, block.expected.data(), size);
  span.check(block, {"a download of what the host wrote at host_address"});
}

inline void borrowed_memory(const basic_rig& on) {
  const std::size_t size = 64 * std::size_t{on.info().copy_alignment};
  bytes lent = noise{1}.take(size);
  const bytes original = lent;
  const bytes written = noise{2}.take(size);
  bytes found(size);
  try {
    const region borrowed = borrow_region(on.state, byte_range(0, size), lent.data(), size);
    read_now(borrowed, found.data(), size);
    submit_write(written.data(), size, borrowed).wait();
  } catch (const error& refusal) {
    skip_unless(refusal.code() != errc::unsupported, "the backend has no borrow");
    throw;
  }
  expect(found == original, {"a read of borrowed memory did not give the application's bytes"});
  expect(lent == written, {"a write to borrowed memory did not reach the application's bytes"});
}

template <class B>
rungs<B> memory_rungs() {
  return {
      {"the device's description", untyped<description>,
       "enumerate() gives each device a name, and a URI with no options. copy_alignment is a power "
       "of two."},
      {"upload and download", untyped<round_trip>,
       "allocate() gives at least `bytes` bytes. An upload copies host_source to `destination`, "
       "and a download copies `source` to host_destination, before dispatch() returns."},
      {"allocations are separate", untyped<separate_blocks>,
       "Memory from allocate() shares no byte with other memory that has not been destroyed."},
      {"download offsets", untyped<download_offsets>,
       "A download begins source_offset bytes into `source`."},
      {"upload offsets", untyped<upload_offsets>,
       "An upload begins destination_offset bytes into `destination`."},
      {"odd sizes", untyped<odd_transfers>,
       "A transfer moves exactly `bytes` bytes. If the device moves only whole words, say so in "
       "device_info::copy_alignment."},
      {"fill patterns", untyped<fills>,
       "A fill repeats all of host_source, which has 1, 2, 4 or 8 bytes, over `bytes` bytes from "
       "destination_offset."},
      {"copies within the device", untyped<copies>,
       "A copy moves `bytes` bytes from source_offset to destination_offset, perhaps within one "
       "block."},
      {"large transfers", untyped<large_transfers>,
       "A transfer that is cut into parts advances both of its ends, and does the last part too."},
      {"host addresses", untyped<host_addresses>,
       "Between commands, host_address() is the very memory that the commands use."},
      {"unaligned and strided views", transfers_of_views<B>,
       "Any multiple of copy_alignment is a valid offset or size, and small commands follow each "
       "other in order."},
      {"borrowed memory", untyped<borrowed_memory>,
       "borrow() makes memory of the application's bytes where they lie, with no copy."},
  };
}

}  // namespace berth::detail::conformance
