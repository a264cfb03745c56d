// A view in the middle of a larger block, with the host's idea of what every byte should hold.
#pragma once

#include <berth/runtime/executor.hpp>
#include <berth/testing/conformance/evidence.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace berth::detail::conformance {

/// The bytes of the guard before a view. The view then begins three elements further on, so that
/// nothing but its element size divides its offset.
inline constexpr std::int64_t leading_guard = 512;

/// More than a hardware group of the widest elements can overshoot.
inline constexpr std::int64_t trailing_guard = 8192;

enum class placed { after_guard, at_offset_0 };

/// It begins as noise. A rung changes the expected elements as the device should, and then checks.
class guarded_bytes {
public:
  BERTH_DETAIL_COLD guarded_bytes(device_state& device, const char* name, layout shape,
                                  scalar_type type, placed how)
      : name_(name), type_(type), view_(shape) {
    const byte_span span = shape.size() > 0 ? bounds_of(shape) : byte_span{};
    if (how == placed::after_guard) {
      view_.offset = (leading_guard / shape.element_size + 3) * shape.element_size - span.begin;
    }
    const std::int64_t alignment = device.info.copy_alignment;
    const std::int64_t size = (view_.offset + span.end + trailing_guard + alignment) & -alignment;
    block_ = make_region(device, byte_range(0, to_bits(size)));
    block_.memory->label.store(name);
    expected_ = noise{block_.memory->serial * 16 + to_bits(device.ordinal)}.take(to_bits(size));
    for (std::size_t at = 0; type == scalar_type::boolean && at < expected_.size(); ++at) {
      expected_[at] &= std::byte{1};
    }
    send();
  }

  guarded_bytes(guarded_bytes&&) = default;
  // Inlined wherever a rung can throw, it would be much of the suite's code.
  BERTH_DETAIL_COLD ~guarded_bytes() {}

  [[nodiscard]] const layout& shape() const { return view_; }
  [[nodiscard]] std::int64_t size() const { return view_.size(); }
  [[nodiscard]] scalar_type type() const { return type_; }
  [[nodiscard]] region elements() const { return {block_.memory, view_}; }

  /// Gives the device the expected bytes.
  BERTH_DETAIL_COLD void send() {
    submit_write(expected_.data(), expected_.size(), block_);
    before_ = expected_;
  }

  /// Waits for the device. Throws a flaw, which begins with `doing`, unless all is as expected.
  BERTH_DETAIL_COLD void check(text_pieces doing) {
    download();
    report(doing, history().difference());
    before_ = expected_;
  }

  /// The same for the guard alone. The caller judges the elements.
  BERTH_DETAIL_COLD void fetch(text_pieces doing) {
    download();
    report(doing, history().guard_difference());
  }

  /// Expects the elements that the other expects. It has the same extents.
  void expect_copy_of(const guarded_bytes& other) {
    copy_elements(other.expected_.data(), other.view_, expected_.data(), view_);
  }

  [[nodiscard, gnu::noinline]] std::byte* expected_at(const per_axis& indices) {
    return expected_.data() + view_.offset_of(indices);
  }

  /// As of the last `check` or `fetch`.
  [[nodiscard, gnu::noinline]] const std::byte* found_at(const per_axis& indices) const {
    return found_.data() + view_.offset_of(indices);
  }

private:
  [[nodiscard]] block_history history() const { return {before_, expected_, found_, view_, type_}; }

  void download() {
    found_.resize(expected_.size());
    read_now(block_, found_.data(), found_.size());
  }

  void report(text_pieces doing, const std::string& difference) const {
    expect(difference.empty(), {text(doing), ": in '", name_, "', ", difference});
  }

  const char* name_;
  scalar_type type_;
  layout view_;
  region block_;
  bytes before_;
  bytes expected_;
  bytes found_;
};

template <class B>
using queue_of = queue<affinity<dynamic, B>>;

template <class B>
device_state& state_of(const queue_of<B>& device) {
  return insider::device_for<affinity<dynamic, B>>(device);
}

template <class T, class B, int Rank = 1>
class guarded : public guarded_bytes {
public:
  using place = affinity<dynamic, B>;

  /// `name` is a string literal.
  guarded(const queue_of<B>& device, const char* name, const extent<Rank>& sizes,
          placed how = placed::after_guard)
      : guarded_bytes(state_of(device), name, packed_layout(sizes, sizeof(T)), stored, how) {}

  guarded(const queue_of<B>& device, const char* name, const extent<Rank>& sizes,
          const per_axis& strides)
      : guarded_bytes(state_of(device), name, spread_out(sizes, strides), stored,
                      placed::after_guard) {}

  [[nodiscard, gnu::noinline]] view<T, place, Rank> all() const {
    return insider::make<view<T, place, Rank>>(elements());
  }

  [[nodiscard]] strided_view<T, place, Rank> strided() const {
    return insider::make<strided_view<T, place, Rank>>(elements());
  }

  /// The expected element.
  T& operator()(std::int64_t i, std::int64_t j = 0) {
    return *reinterpret_cast<T*>(expected_at({i, j}));
  }

  [[nodiscard]] T found(std::int64_t i, std::int64_t j = 0) const {
    return *reinterpret_cast<const T*>(found_at({i, j}));
  }

private:
  static constexpr scalar_type stored = view_parameter<T, Rank, false>::description.type;

  static layout spread_out(const extent<Rank>& sizes, const per_axis& strides) {
    layout made = packed_layout(sizes, sizeof(T));
    made.strides = strides;
    return made;
  }
};

}  // namespace berth::detail::conformance
