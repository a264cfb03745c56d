// Parts of a buffer. A view goes wherever a buffer goes, and keeps the memory alive.
#pragma once

#include <berth/core/affinity.hpp>
#include <berth/core/element.hpp>
#include <berth/runtime/region.hpp>

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

namespace berth {

template <Element T, Affinity A, int Rank, bool Strided>
class basic_view;

/// Its elements follow each other in row-major order. As with a span, `const T` makes it read-only.
template <Element T, Affinity A, int Rank = 1>
using view = basic_view<T, A, Rank, false>;

/// Its elements may lie apart: a slice along any axis, a transpose, an image with a row pitch.
template <Element T, Affinity A, int Rank = 1>
using strided_view = basic_view<T, A, Rank, true>;

template <Affinity A>
class queue;

template <class T>
class slot;

namespace detail {

template <class X>
inline constexpr bool is_slot = false;

template <class T>
inline constexpr bool is_slot<slot<T>> = true;

template <class... X>
concept has_slot = (is_slot<std::remove_cvref_t<X>> || ...);

template <class View, class... Arguments>
auto slice_later(const View& whole, const Arguments&... arguments);

/// Lets the runtime at what users need not see.
struct insider {
  template <class BufferOrView>
  BERTH_DETAIL_INLINE static const region& region_of(const BufferOrView& elements) {
    return elements.whole().region_;
  }

  template <class T>
  static auto& node_of(const slot<T>& placeholder) {
    return *placeholder.node_;
  }

  /// The one device that an executor or a queue has for `A`.
  template <class A, class Ex>
  static device_state& device_for(const Ex& ex) {
    return ex.template device_for<A>();
  }

  template <class Verbs>
  static const auto& scope_of(const Verbs& ex) {
    return ex.scope_;
  }

  template <class Ex>
  static const auto& devices_of(const Ex& ex) {
    return ex.devices_;
  }

  /// For the private constructors of views and queues.
  template <class T, class... Arguments>
  static T make(Arguments&&... arguments) {
    return T{insider{}, std::forward<Arguments>(arguments)...};
  }
};

/// The view that a buffer or view `X` stands for. The elements of a const buffer are const.
template <class X>
using view_for = std::remove_cvref_t<decltype(std::declval<X&>().all())>;

template <class X>
using affinity_of = typename std::remove_cvref_t<X>::affinity_type;

BERTH_DETAIL_COLD inline void check_ordinal(const device_state& device, int ordinal) {
  if (device.ordinal == ordinal) return;
  fail(errc::invalid_argument, {"this is on ", device.name, ", so it cannot be given ordinal ",
                                ordinal, ". Copy it there first"});
}

}  // namespace detail

/// A buffer, a view or a strided view.
template <class X>
concept Buffer = Affinity<detail::affinity_of<X>> && requires(X& elements) {
  typename std::remove_cvref_t<X>::value_type;
  elements.extent();
  elements.all();
};

template <Element T, Affinity A, int Rank, bool Strided>
class basic_view {
public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;
  using affinity_type = A;
  static constexpr int rank = Rank;
  static constexpr bool is_strided = Strided;

  /// Empty, and on no device.
  basic_view() : region_{{}, detail::packed_layout(berth::extent<Rank>{}, sizeof(T))} {}

  /// From a buffer or another view. A view may gain const, strides or a dynamic ordinal. To go from
  /// a dynamic ordinal to a static one is explicit, and throws if the device is another.
  template <Buffer Other, class From = detail::view_for<Other>>
    requires(!std::is_same_v<std::remove_cvref_t<Other>, basic_view> && From::rank == Rank &&
             std::is_convertible_v<typename From::element_type (*)[], T (*)[]> &&
             (Strided || !From::is_strided) && detail::may_coincide<detail::affinity_of<From>, A>)
  explicit(A::ordinal != dynamic && detail::affinity_of<From>::ordinal == dynamic)
      basic_view(Other&& other)
      : region_(detail::insider::region_of(other)) {
    if (A::ordinal != dynamic && region_.memory)
      detail::check_ordinal(*region_.memory->device, A::ordinal);
  }

  [[nodiscard]] BERTH_DETAIL_INLINE berth::extent<Rank> extent() const {
    return detail::unchecked_extent<Rank>(region_.view.extents);
  }

  [[nodiscard]] std::int64_t extent(int axis) const {
    return region_.view.extents[checked_axis(axis)];
  }

  /// In elements.
  [[nodiscard]] std::int64_t stride(int axis) const {
    return region_.view.strides[checked_axis(axis)];
  }

  [[nodiscard]] std::int64_t size() const { return extent().size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }

  /// Throws if the view is on no device.
  [[nodiscard]] berth::queue<A> queue() const {
    return detail::insider::make<berth::queue<A>>(region_.device("this buffer"));
  }

  /// The label of the buffer.
  [[nodiscard]] std::string_view label() const {
    const char* const words = region_.as_argument().label;
    return words == nullptr ? "" : words;
  }

  [[nodiscard]] const basic_view& all() const { return *this; }

  /// From `begin` up to, but not including, `end` along the first axis.
  template <detail::integer Begin, detail::integer End>
  [[nodiscard]] basic_view slice(Begin begin, End end) const {
    return slice(axis<0>, begin, end);
  }

  template <int Axis, detail::integer Begin, detail::integer End>
  [[nodiscard]] basic_view<T, A, Rank, Strided || Axis != 0> slice(axis_t<Axis>, Begin begin,
                                                                   End end) const {
    require_axes<Axis>();
    return part < Rank, Strided || Axis != 0 > (detail::sliced(region_.view, Axis,
                                                               static_cast<std::int64_t>(begin),
                                                               static_cast<std::int64_t>(end)));
  }

  /// With a slot as a bound, the slice is a slot too.
  template <class... Arguments>
    requires detail::has_slot<Arguments...>
  [[nodiscard]] auto slice(const Arguments&... arguments) const {
    return detail::slice_later(*this, arguments...);
  }

  /// One index along an axis, and so one rank less: a row, a column, a plane.
  template <int Axis, detail::integer Index>
    requires(Rank > 1)
  [[nodiscard]] basic_view<T, A, Rank - 1, Strided || Axis != 0> take(axis_t<Axis>,
                                                                      Index index) const {
    require_axes<Axis>();
    return part < Rank - 1,
           Strided || Axis != 0 > (detail::without_axis(region_.view, Axis,
                                                        static_cast<std::int64_t>(index)));
  }

  /// Swaps two axes: the last two, if none are named.
  template <int First = Rank - 2, int Second = Rank - 1>
  [[nodiscard]] strided_view<T, A, Rank> transpose(axis_t<First> = {}, axis_t<Second> = {}) const {
    require_axes<First, Second>();
    return part<Rank, true>(detail::transposed(region_.view, First, Second));
  }

  /// The same elements, in the same order, with another extent.
  template <int NewRank>
  [[nodiscard]] view<T, A, NewRank> reshape(const berth::extent<NewRank>& sizes) const {
    require_contiguous();
    return part<NewRank, false>(
        detail::reshaped(region_.view, detail::packed_layout(sizes, sizeof(T))));
  }

  /// An image whose rows begin `pitch` elements apart.
  [[nodiscard]] strided_view<T, A, 2> pitched(const berth::extent<2>& sizes,
                                              std::int64_t pitch) const {
    require_contiguous();
    return part<2, true>(
        detail::with_pitch(region_.view, detail::packed_layout(sizes, sizeof(T)), pitch));
  }

private:
  friend struct detail::insider;

  basic_view(detail::insider, detail::region elements) : region_(std::move(elements)) {}

  [[nodiscard]] BERTH_DETAIL_INLINE const basic_view& whole() const { return *this; }

  template <int... Axes>
  static void require_axes() {
    static_assert(((Axes >= 0 && Axes < Rank) && ...),
                  "berth: this view has no such axis. Axes count from 0 up to the rank less one.");
  }

  static void require_contiguous() {
    static_assert(!Strided,
                  "berth: a strided view cannot be reshaped. Copy it into a buffer first.");
  }

  static std::size_t checked_axis(int axis) {
    if (axis < 0 || axis >= Rank) {
      detail::fail(errc::invalid_argument,
                   {"a view of rank ", Rank, " has no axis ", axis, ". Axes count from 0"});
    }
    return static_cast<std::size_t>(axis);
  }

  template <int PartRank, bool PartStrided>
  [[nodiscard]] basic_view<T, A, PartRank, PartStrided> part(const layout& elements) const {
    return detail::insider::make<basic_view<T, A, PartRank, PartStrided>>(
        detail::region{region_.memory, elements});
  }

  detail::region region_;
};

}  // namespace berth
