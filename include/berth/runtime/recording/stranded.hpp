// Where a buffer goes that the application has kept from a `record` that could give it no memory.
#pragma once

#include <berth/runtime/copy.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <utility>

namespace berth::detail {

/// Reached only through the queue of such a buffer.
class stranded_driver final : public driver {
public:
  void allocate(allocation&) override { refuse(); }
  const artifact& compile(artifact&, const target&) override { refuse(); }
  owner<owned> load(const artifact&) override { refuse(); }
  packed_entry direct_entry(owned&, const artifact&) override { refuse(); }
  void perform(const any_command*, std::size_t, ticket, const std::string&) override { refuse(); }

  void repeat(owner<owned>&, std::span<const any_command>, std::span<const std::size_t>, ticket,
              const std::string&) override {
    refuse();
  }

private:
  [[noreturn]] BERTH_DETAIL_COLD static void refuse() {
    fail(errc::invalid_argument, {"this is the queue of a buffer that a failed call of record left "
                                  "with no memory. Make the buffer again"});
  }
};

/// A device of no executor, which is never closed. The checks that every call makes anyway then
/// refuse the buffer, and no launch need ask whether its buffers have memory.
BERTH_DETAIL_COLD inline device_state& stranded_place() {
  static device_state* const only = [] {
    const shared<family> alone{new family};
    alone->lines.resize(1);
    device_info facts;
    facts.uri = "none";
    owner<driver> refusing{new stranded_driver};
    auto* const made =
        new device_state{std::move(refusing), facts, device_uri{"none"}, stranded_ordinal, alone};
    alone->lines[0] = &made->line;
    made->add_owner();
    return made;
  }();
  return *only;
}

/// After this, `strand` needs no memory.
inline void prepare_stranding() {
  stranded_place();
}

inline void strand(allocation& block) {
  stranded_place().add_owner();
  std::exchange(block.device, &stranded_place())->drop_owner();
}

}  // namespace berth::detail
