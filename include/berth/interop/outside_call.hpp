// Runs code from outside berth at its place in a queue.
#pragma once

#include <berth/interop/native.hpp>
#include <berth/ir/describe.hpp>
#include <berth/runtime/guest.hpp>

#include <cstddef>
#include <exception>
#include <span>
#include <string>
#include <thread>
#include <utility>

namespace berth::detail {

/// Marks the calling thread as a guest of an executor's queues for a scope.
class guest_scope {
public:
  explicit guest_scope(const timeline& line)
      : innermost_(line.guests()), mark_{line.served.load(), innermost_, &hand_over} {
    innermost_ = &mark_;
  }

  guest_scope(const guest_scope&) = delete;
  guest_scope& operator=(const guest_scope&) = delete;
  ~guest_scope() { innermost_ = mark_.outer; }

private:
  static void hand_over(void (*release)(void*), void* object) noexcept {
    try {
      std::thread{release, object}.detach();
    } catch (...) {
      // With no thread to wait on, the object is never released, which is safe.
      return;
    }
  }

  const guest*& innermost_;
  guest mark_;
};

/// A task's or a source kernel's own part is `invoke`. This gives it the native memory, fences what
/// it enqueued, and keeps the reference's records true.
class outside_call : public outside_work {
public:
  /// Fits the call to the alternative of `B` that the device is of. Throws if that goes another
  /// way.
  template <class Way, class B>
  void bind(device_state& device, const char* sort, std::string_view name) {
    const std::string subject = text({sort, " '", name, "'"});
    visit_driver<B>(device, [this]<class Chosen>(std::type_identity<Chosen>, auto& typed) {
      if constexpr (std::is_same_v<way_of<Chosen>, Way>) {
        if (is_open_to_outside(typed)) run_ = &run_on<Chosen>;
      }
      return true;
    });
    if (run_ == nullptr) fail_wrong_way<Way>(device, subject);
    name_ = name;
    doing_ = &device.keep_label(text({subject, " on ", device.name, ": "}));
    is_on_host_ = std::is_same_v<Way, host_way>;
  }

  /// Submits it, or records it if the calling thread is recording.
  event offer(device_state& device, std::span<any_argument> arguments) {
    device.line.refuse_if_inherited();
    for (any_argument& argument : arguments) {
      if (argument.view.size() == 0) argument.memory = nullptr;
    }
    const outside_work* const self = this;
    const bool is_recorded =
        device.is_recorded({submission::sort::call, arguments.data(), arguments.size(), self});
    return event{is_recorded ? device.recorded() : submit(device, arguments)};
  }

  milestone submit(device_state& device, std::span<const any_argument> arguments) final {
    task work;
    work.run = &run_task;
    work.device = &device;
    work.arguments = arguments;
    work.is_blocking = is_on_host_;
    work.batch = shared<counted>{new queued_call{*this, device.line}};
    // Code for the host may take any time. The rest only feeds a driver's queue.
    const bool is_short = !is_on_host_ && device.backend->own_queue != nullptr;
    return detail::submit(work, is_short ? urgency::short_work : urgency::queued);
  }

  /// Such as "task 'sort' on device 0 (cpu://0): ".
  [[nodiscard]] const std::string& doing() const { return *doing_; }

protected:
  /// `visit` points to the `native<B>::visit` of the way that the call was bound to.
  virtual void invoke(void* visit, const native_argument* arguments) = 0;

private:
  /// The queue's share in a call. What the call has captured may go with it, on the queue's thread.
  struct queued_call final : counted {
    queued_call(outside_call& held, const timeline& own) : call(&held), line(own) {}

    ~queued_call() override {
      const guest_scope inside{line};
      call = {};
    }

    shared<outside_call> call;
    const timeline& line;
  };

  static void run_task(const task& work, ticket at) {
    outside_call& self = *static_cast<queued_call&>(*work.batch).call;
    const profile& trace = work.device->trace;
    const std::int64_t start = trace.is_on() ? now_in_nanoseconds() : 0;
    try {
      self.run_(self, work, at);
    } catch (...) {
      rethrow_at({self.doing()});
    }
    if (trace.is_on()) {
      trace.note("task", self.name_, start, "arguments",
                 static_cast<std::int64_t>(work.arguments.size()));
    }
  }

  /// Gives the failure, so that the caller can first wait for what was enqueued before it.
  std::exception_ptr invoke_as_guest(const task& work, void* visit, const native_argument* views) {
    const guest_scope inside{work.device->line};
    try {
      invoke(visit, views);
      return nullptr;
    } catch (const error& thrown) {
      // It may speak of another device. If this one is lost, its own fence says so.
      const errc code = thrown.code() == errc::device_lost ? errc::device_failed : thrown.code();
      return std::make_exception_ptr(error{code, thrown.what()});
    } catch (const std::exception&) {
      return std::current_exception();
    } catch (...) {
      return std::make_exception_ptr(
          error{errc::device_failed, "it threw something that is no std::exception"});
    }
  }

  template <class B>
  static void run_on(outside_call& self, const task& work, ticket at) {
    using own = typename unchecked<B>::type;
    device_state& device = *work.device;
    auto& opened = unchecked<B>::own(static_cast<driver_for<B>&>(*device.backend).opened());
    list<native_argument> views(work.arguments.size());
    for (std::size_t slot = 0; slot < views.size(); ++slot) {
      const any_argument& given = work.arguments[slot];
      views[slot] = given.with<void>(nullptr);
      if (given.memory == nullptr) continue;
      refuse_uninitialized(tracked<B>(given.memory), given, slot);
      views[slot].memory =
          native<own>::handle(unchecked<B>::own(*driver_for<B>::memory_of(given.memory)));
    }

    typename native<own>::visit visit{opened};
    const std::exception_ptr thrown = self.invoke_as_guest(work, &visit, views.data());
    if constexpr (!std::is_same_v<way_of<B>, host_way>) {
      auto fence = visit.finish();
      if (is_checked<B> || thrown || device.trace.is_on()) {
        traits<own>::wait(opened, fence);
      } else {
        static_cast<fence_ring<own>&>(*device.backend->own_queue)
            .add(std::move(fence), at, self.doing());
      }
    }
    for (const any_argument& given : work.arguments) {
      if (given.memory != nullptr && given.is_written) note_written<B>(device, given, at);
    }
    if (thrown) std::rethrow_exception(thrown);
  }

  /// Nothing can see what outside code touches. So a const view counts as read in full, and any
  /// other as written in full.
  static void refuse_uninitialized(reference_memory* block, const any_argument& given,
                                   std::size_t slot) {
    if (block == nullptr || given.is_written) return;
    const std::int64_t index = first_uninitialized(*block, given.view);
    if (index < 0) return;
    fail(errc::uninitialized_read,
         {argument_text(static_cast<int>(slot) + 1, given.label),
          " is read-only there, but nothing has written its element ", index,
          ". Write it first, or pass only the slice that is read"});
  }

  template <class B>
  static void note_written(device_state& device, const any_argument& given, ticket at) {
    reference_memory* const block = tracked<B>(given.memory);
    if (block == nullptr) return;
    if constexpr (is_checked<B>) transfer{device, at}.download(given, block->data(), given.view);
    mark_initialized(*block, given.view);
  }

  void (*run_)(outside_call&, const task&, ticket) = nullptr;
  std::string name_;
  const std::string* doing_ = nullptr;
  bool is_on_host_ = false;
};

}  // namespace berth::detail
