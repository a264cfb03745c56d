// Work that was recorded once, and can be submitted again and again.
#pragma once

#include <berth/runtime/recording/plan.hpp>
#include <berth/runtime/recording/recorder.hpp>
#include <berth/runtime/recording/slot.hpp>
#include <berth/runtime/typed_launch.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace berth {
namespace detail {

template <class T>
inline constexpr std::size_t words_in = (sizeof(T) + 7) / 8;

/// Which memory it is, and its offset, extents and strides.
template <Buffer View>
inline constexpr std::size_t words_in<View> = 3 + 2 * View::rank;

template <class T>
BERTH_DETAIL_INLINE void put_words(std::uint64_t*& next, const T& given) {
  if constexpr (Buffer<T>) {
    const region& elements = insider::region_of(given);
    // A timeline is never freed, and its serial numbers never start again.
    next[0] =
        elements.memory ? reinterpret_cast<std::uintptr_t>(&elements.memory->device->line) : 0;
    next[1] = elements.memory ? elements.memory->serial : 0;
    next[2] = to_bits(elements.view.offset);
    std::memcpy(next + 3, elements.view.extents.data(), 8 * T::rank);
    std::memcpy(next + 3 + T::rank, elements.view.strides.data(), 8 * T::rank);
    next += words_in<T>;
  } else {
    put_bits(next, given);
  }
}

class recording_state final : public counted {
public:
  recording_state(const scope& within, list<shared<slot_source>> listed,
                  const list<std::size_t>& word_counts)
      : kin_(const_cast<family*>(within.kin)), slots_(std::move(listed)) {
    std::size_t first_word = 0;
    for (std::size_t at = 0; at < slots_.size(); ++at) {
      const slot_source* const source = slots_[at].get();
      if (source->inputs[0] != source || is_listed(source)) {
        fail(errc::invalid_argument, {"slot ", at + 1,
                                      " of record is a slice or an extent of another slot, or is "
                                      "listed twice. List each slot that was declared, once"});
      }
      values_.entries.push_back({source, nullptr, first_word, word_counts[at], false});
      first_word += word_counts[at];
    }
  }

  template <class Body>
  void record(Body& body) {
    kin_->lines[0]->refuse_if_inherited();
    if (recorder::current(*kin_) != nullptr) {
      fail(errc::invalid_argument, {"record cannot be called inside record. Make the inner "
                                    "recording first, and replay it in the outer body"});
    }
    recorder taker{*kin_};
    try {
      body();
    } catch (...) {
      taker.make_survivors();
      throw;
    }
    taker.make_survivors();
    taker.refuse_dropped_loans();
    script_ = std::move(taker.taken());
    for (const script::entry& each : script_.entries) {
      if (!each.call) continue;
      has_only_scalars_ &= each.call->has_only_scalars;
      for (const slot_source* const input : each.call->inputs) {
        if (is_listed(input)) continue;
        fail(errc::invalid_argument, {"the body of record uses a slot that record was not given. "
                                      "List it after the body: ex.record(body, slot)"});
      }
    }
  }

  /// If so, the plan can be made, and its mistakes found, before any value is known.
  [[nodiscard]] bool can_plan_now() const { return has_only_scalars_; }

  /// Set while recording, if one batch serves every replay. It can be tried with no lock.
  batch* sole_batch = nullptr;

  /// `given` points to each slot's value, and `words` holds them all as bits.
  BERTH_DETAIL_ROOT
  [[gnu::noinline]] event replay(const void* const* given, const std::uint64_t* words,
                                 bool submits = true) {
    timeline& line = *kin_->lines[0];
    line.refuse_if_inherited();
    line.refuse_if_guest();
    const locked lock{mutex_};
    if (recorder* const outer = recorder::current(*kin_)) {
      expand(*outer, given, false);
      return event{{&line, recorded_ticket}};
    }
    std::size_t at = 0;
    while (at < plans_.size() && !plans_[at]->holds_for(words)) {
      ++at;
    }
    if (at == plans_.size()) at = add_plan(given, words);
    for (; at > 0; --at) {
      std::swap(plans_[at], plans_[at - 1]);
    }
    if (submits) return plans_[0]->submit(words);
    sole_batch = plans_[0]->sole_batch();
    return {};
  }

private:
  /// Enough for buffers that take turns.
  static constexpr std::size_t most_plans = 8;

  [[nodiscard]] bool is_listed(const slot_source* source) const {
    for (const frame::entry& each : values_.entries) {
      if (each.source == source) return true;
    }
    return false;
  }

  void expand(recorder& taker, const void* const* given, bool takes_patches) {
    values_.takes_patches = takes_patches;
    for (frame::entry& each : values_.entries) {
      each.given = *given++;
      each.shapes_plan = false;
    }
    for (const shared<device_state>& device : script_.devices) {
      taker.keep(*device);
    }
    values_.temporaries.clear();
    for (const script::entry& each : script_.entries) {
      if (each.call) {
        each.call->submit(values_, taker);
      } else {
        taker.add(each.fixed);
      }
    }
  }

  /// It takes the place of the plan that has gone unused for longest.
  BERTH_DETAIL_COLD std::size_t add_plan(const void* const* given, const std::uint64_t* words) {
    script expanded;
    {
      recorder taker{*kin_};
      taker.taken().entries.reserve(script_.entries.size());
      expand(taker, given, true);
      expanded = std::move(taker.taken());
    }
    list<step> steps;
    steps.reserve(expanded.entries.size());
    for (script::entry& each : expanded.entries) {
      steps.push_back(std::move(each.fixed));
    }
    expanded.entries = {};
    list<shared<allocation>> spare;
    if (!plans_.empty()) spare = plans_[0]->temporaries();
    owner<plan> made{
        new plan{std::move(steps), std::move(expanded.devices), values_, words, std::move(spare)}};
    if (plans_.size() == most_plans) plans_.pop_back();
    plans_.push_back(std::move(made));
    return plans_.size() - 1;
  }

  shared<family> kin_;
  list<shared<slot_source>> slots_;
  script script_;
  bool has_only_scalars_ = true;

  mutex mutex_;
  frame values_;
  list<owner<plan>> plans_;  ///< The one used last comes first.
};

}  // namespace detail

/// What `record` returns when it is given a `slot<T>` of each type. It keeps the buffers and
/// devices that its body used. Copies share it, and any thread may replay it.
template <class... T>
class recording {
public:
  /// Has no work.
  recording() = default;

  /// Submits all that was recorded, with these values for the slots. The event is that of the
  /// whole. If the values do not fit the work, it throws and submits nothing.
  event operator()(const typename slot<T>::value_type&... values) const {
    return replay(true, values...);
  }

private:
  friend struct detail::insider;

  template <class Body, class... Slots>
  recording(detail::insider, const detail::scope& within, Body& body, const Slots&... slots)
      : state_(new detail::recording_state{
            within,
            {detail::shared<detail::slot_source>{&detail::insider::node_of(slots)}...},
            {detail::words_in<typename slot<T>::value_type>...}}) {
    state_->record(body);
    if constexpr ((std::is_default_constructible_v<typename slot<T>::value_type> && ...)) {
      if (state_->can_plan_now()) replay(false, typename slot<T>::value_type{}...);
    }
  }

  event replay(bool submits, const typename slot<T>::value_type&... values) const {
    if (!state_) return {};
    const void* const given[] = {&values..., nullptr};
    std::uint64_t words[(1 + ... + detail::words_in<typename slot<T>::value_type>)];
    [[maybe_unused]] std::uint64_t* next = words;
    (detail::put_words(next, values), ...);
    *next = 0;
    if (state_->sole_batch != nullptr && state_->sole_batch->run_directly(words)) return {};
    return state_->replay(given, words, submits);
  }

  detail::shared<detail::recording_state> state_;
};

}  // namespace berth
