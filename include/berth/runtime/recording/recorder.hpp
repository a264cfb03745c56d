// Takes what one thread submits to an executor's devices, for as long as it lives.
#pragma once

#include <berth/runtime/launch.hpp>
#include <berth/runtime/recording/slot.hpp>
#include <berth/runtime/recording/step.hpp>
#include <berth/runtime/recording/stranded.hpp>

#include <cstddef>
#include <cstring>
#include <utility>

namespace berth::detail {

class recorder;

/// A call that was given slots. It is made anew, with their values, for each plan.
struct later_call : owned {
  virtual void submit(frame& values, recorder& planning) const = 0;

  shared<device_state> queue;  ///< If the call was made on one.
  list<const slot_source*> inputs;
  bool has_only_scalars = true;
};

/// What a body submitted, in order, and the memory that this needs.
struct script {
  struct entry {
    step fixed;
    owner<later_call> call;  ///< If set, it stands in place of `fixed`.
  };

  list<entry> entries;
  list<recorded_owner> memory;
  list<shared<device_state>> devices;
};

class recorder final : public interceptor {
public:
  explicit recorder(const family& kin) : kin_(kin), links_(kin.lines.size()) {
    for (std::size_t at = 0; at < links_.size(); ++at) {
      links_[at].taker = this;
      kin.lines[at]->intercept(links_[at]);
    }
  }

  recorder(const recorder&) = delete;
  recorder& operator=(const recorder&) = delete;

  ~recorder() {
    for (std::size_t at = 0; at < links_.size(); ++at) {
      kin_.lines[at]->stop_intercepting(links_[at]);
    }
  }

  /// The calling thread's, or null.
  static recorder* current(const family& kin) {
    return static_cast<recorder*>(kin.lines[0]->recorder(&kin));
  }

  void take(device_state& device, const submission& offered) override {
    using sort = submission::sort;
    // A launch's slots are not for the fill of a temporary that it is the first to use.
    const bool has_patches =
        !patches_.empty() && (patches_[0].argument == 0) == (offered.what == sort::fill);
    step taken;
    if (has_patches) taken.patches.swap(patches_);
    keep(device);
    if (offered.count == 0 && offered.what != sort::call) return;
    taken.what = offered.what;
    taken.device = &device;
    taken.arguments.assign(offered.arguments, offered.count);
    taken.kernel = offered.kernel;
    if (offered.what == sort::launch) {
      taken.range = *offered.range;
      place_patches(taken);
      // What depends on a slot is checked at each replay.
      if (!depends_on_slots(taken)) check_bounds(*taken.kernel, taken.range, offered.arguments);
    } else if (offered.what == sort::call) {
      taken.call =
          shared<outside_work>{static_cast<outside_work*>(const_cast<void*>(offered.host))};
    } else {
      keep_host_side(taken, offered);
      if (taken.arguments[0].view.size() == 0) return;
    }
    add(std::move(taken));
  }

  void add(step taken) {
    for (const any_argument& argument : taken.arguments) {
      keep(argument.memory);
    }
    taken_.entries.push_back({std::move(taken), {}});
  }

  void keep(device_state& device) {
    bool& is_kept = is_kept_[&device];
    if (!is_kept) taken_.devices.push_back(shared<device_state>{&device});
    is_kept = true;
  }

  void add(owner<later_call> call) { taken_.entries.push_back({{}, std::move(call)}); }

  /// The launch or fill that comes next takes its argument at `position` from these words.
  void expect_slot(std::size_t position, std::size_t first_word, std::size_t count) {
    for (std::size_t word = 0; word < count; ++word) {
      patches_.push_back({position, first_word + word});
    }
  }

  void expect_no_slots() { patches_.clear(); }

  static bool depends_on_slots(const step& launch) {
    return launch.what == step::sort::launch && !launch.patches.empty() &&
           launch.kernel->bounds.uses_scalars();
  }

  void refuse_unmade(const submission& offered) const override {
    for (std::size_t slot = 0; slot < offered.count; ++slot) {
      const allocation* const block = offered.arguments[slot].memory;
      if (block == nullptr || !block->is_unmade()) continue;
      fail(errc::invalid_argument, {"a buffer made inside record has no memory until record "
                                    "returns. Use it from other threads only after that"});
    }
  }

  [[nodiscard]] bool is_current(const family* kin) const override {
    return thread_.is_current() && (kin == nullptr || kin == &kin_);
  }

  void adopt(allocation& block) override {
    prepare_stranding();
    keep(&block);
    made_.push_back(&block);
  }

  /// Gives memory to the buffers that were made here and that the application still has.
  /// If it throws, those that got none are stranded.
  void make_survivors() {
    for (allocation* const block : made_) {
      try {
        if (lacks_memory(*block)) block->device->pool.give_memory(*block);
      } catch (...) {
        const shared<device_state> device{block->device};
        for (allocation* const each : made_) {
          if (lacks_memory(*each)) strand(*each);
        }
        rethrow_at({"a buffer made inside record on ", device->name, ": "});
      }
    }
  }

  /// The application may free borrowed memory as soon as it has dropped the buffer.
  void refuse_dropped_loans() const {
    for (const recorded_owner& kept_block : taken_.memory) {
      const allocation& block = *kept_block.get();
      if (block.borrowed == nullptr || block.owners() != block.recorded_owners.load()) continue;
      fail(
          errc::invalid_argument,
          {"a buffer that borrows memory was dropped inside record, but each replay "
           "would use that memory. Make the buffer outside, and keep it as long as the recording"});
    }
  }

  script& taken() { return taken_; }

private:
  static bool lacks_memory(const allocation& block) {
    return block.is_unmade() && block.owners() != block.recorded_owners.load();
  }

  void keep(allocation* block) {
    if (block == nullptr) return;
    bool& is_kept = is_kept_[block];
    if (!is_kept) taken_.memory.push_back(recorded_owner{block});
    is_kept = true;
  }

  /// A patch comes with its argument's place in the call. A struct there is several parameters.
  static void place_patches(step& launch) {
    const ir::function& kernel = launch.kernel->built.kernel;
    std::size_t slot = 0;
    for (patch& each : launch.patches) {
      while (static_cast<std::size_t>(kernel.parameters[slot].position) != each.argument) {
        ++slot;
      }
      each.argument = slot++;
    }
  }

  void keep_host_side(step& taken, const submission& offered) {
    using sort = submission::sort;
    any_argument& view = taken.arguments[0];
    if (offered.what == sort::begin_copy || offered.what == sort::end_copy) {
      taken.host = shared<staging>{static_cast<staging*>(const_cast<void*>(offered.host))};
      const bool was_begun = std::exchange(is_kept_[offered.host], true);
      if (offered.what == sort::end_copy && !was_begun) fail_split_copy();
    } else if (offered.what == sort::fill && view.view.element_size <= 8) {
      std::memcpy(&view.bits, offered.host, static_cast<std::size_t>(view.view.element_size));
    } else if (offered.what != sort::copy) {
      const std::int64_t bytes =
          offered.what == sort::fill ? view.view.element_size : bytes_in(view.view);
      taken.host = staging::make(bytes);
      if (bytes > 0) std::memcpy(taken.host->bytes, offered.host, static_cast<std::size_t>(bytes));
    }
  }

  const family& kin_;
  list<interception> links_;
  thread_identity thread_;
  script taken_;
  list<allocation*> made_;
  address_map<bool> is_kept_;
  list<patch> patches_;
};

}  // namespace berth::detail
