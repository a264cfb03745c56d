// Memory on the device that its type names.
#pragma once

#include <berth/kernel/rules.hpp>
#include <berth/runtime/binding.hpp>
#include <berth/runtime/copy.hpp>
#include <berth/runtime/view.hpp>

#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace berth {

struct uninitialized_t {};

/// Leaves a new buffer's elements as they are. `reference` reports a kernel that reads one.
inline constexpr uninitialized_t uninitialized{};

struct borrow_t {};

/// Makes a buffer of the application's own memory, with no copy. That memory must outlive the
/// buffer, its views and any recording that uses it. The last of them to go waits for the device's
/// queue.
inline constexpr borrow_t borrow{};

namespace detail {

template <bool IsQueue, class... Affinities>
class verbs;

template <bool IsQueue, class... Affinities>
void has_verbs(const verbs<IsQueue, Affinities...>&);

}  // namespace detail

/// An executor, or one of its queues.
template <class X>
concept Executor = std::is_class_v<X> && requires(const X& ex) {
  detail::has_verbs(ex);
  ex.wait();
};

namespace detail {

template <class Range>
using range_element = std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>;

/// Contiguous host memory, such as a vector, an array or a span.
template <class Range>
concept host_range = requires(Range& range) {
  std::data(range);
  std::size(range);
};

template <class From, class To>
constexpr void require_same_elements() {
  static_assert(std::is_same_v<canonical_t<From>, canonical_t<To>>,
                "berth: a transfer does not convert, but these elements have different types. "
                "Convert them in a kernel, with berth::cast<T>.");
}

template <class From, class To>
constexpr void require_copyable() {
  require_same_elements<typename From::value_type, typename To::value_type>();
  static_assert(From::rank == To::rank,
                "berth: a copy needs two views of one rank. Reshape one of them first.");
}

template <class T>
constexpr void require_writable() {
  static_assert(!std::is_const_v<T>,
                "berth: these elements are const, so nothing can be written to them. Pass a buffer "
                "or a view that is not const.");
}

BERTH_DETAIL_ROOT
[[gnu::noinline]] region make_region(device_state& device, const layout& shape) {
  return {device.allocate(shape.size(), static_cast<std::size_t>(shape.element_size)), shape};
}

inline region borrow_region(device_state& device, const layout& shape, void* first,
                            std::size_t count) {
  const auto element_size = static_cast<std::size_t>(shape.element_size);
  region made{device.allocate(static_cast<std::int64_t>(count), element_size,
                              count == 0 ? nullptr : static_cast<std::byte*>(first)),
              shape};
  check_host_size("borrow", made, count);
  return made;
}

}  // namespace detail

/// Each constructor takes an executor that has the affinity, or the affinity's queue. None waits
/// for the device, and each has finished with the host's elements when it returns, unless it
/// borrows.
template <Element T, Affinity A, int Rank = 1>
class buffer {
  static_assert(!std::is_const_v<T>,
                "berth: a buffer's element type cannot be const. Make the buffer itself const, or "
                "use a berth::view of const elements.");

public:
  using element_type = T;
  using value_type = T;
  using affinity_type = A;
  static constexpr int rank = Rank;

  /// Empty, and on no device.
  buffer() = default;

  /// Filled with zeros.
  template <Executor Ex>
  buffer(const Ex& ex, const berth::extent<Rank>& sizes) : buffer(ex, sizes, uninitialized) {
    detail::submit_zeros(region());
  }

  template <Executor Ex>
  buffer(const Ex& ex, const berth::extent<Rank>& sizes, uninitialized_t)
      : buffer(detail::make_region(detail::insider::device_for<A>(ex),
                                   detail::packed_layout(sizes, sizeof(T)))) {}

  /// A copy of the host's elements, which are in row-major order.
  template <Executor Ex, detail::host_range Range>
  buffer(const Ex& ex, const berth::extent<Rank>& sizes, const Range& elements)
      : buffer(ex, sizes, uninitialized) {
    detail::require_same_elements<detail::range_element<const Range>, T>();
    detail::submit_write(std::data(elements), std::size(elements), region());
  }

  template <Executor Ex, detail::host_range Range>
    requires(Rank == 1)
  buffer(const Ex& ex, const Range& elements)
      : buffer(ex, berth::extent{std::size(elements)}, elements) {}

  /// A copy of a buffer or view on any device of the executor.
  template <Executor Ex, Buffer Source>
  buffer(const Ex& ex, const Source& source) : buffer(ex, extent_of(source), uninitialized) {
    detail::check_copy(detail::insider::region_of(source), region());
    detail::submit_copy(detail::insider::region_of(source), region());
  }

  template <Executor Ex, detail::host_range Range>
  buffer(const Ex& ex, const berth::extent<Rank>& sizes, borrow_t, Range&& elements)
      : buffer(detail::borrow_region(
            detail::insider::device_for<A>(ex), detail::packed_layout(sizes, sizeof(T)),
            borrowable(std::forward<Range>(elements)), std::size(elements))) {}

  template <Executor Ex, detail::host_range Range>
    requires(Rank == 1)
  buffer(const Ex& ex, borrow_t, Range&& elements)
      : buffer(ex, berth::extent{std::size(elements)}, borrow, std::forward<Range>(elements)) {}

  template <Executor Ex, class X>
  buffer(const Ex&, const slot<X>&) {
    static_assert(detail::never<X>,
                  "berth: a buffer cannot be made from a slot, which has no value yet. Make a "
                  "berth::slot<buffer<...>>{ex, extent_slot}, and copy into that if need be.");
  }

  buffer(buffer&& other) noexcept { swap(other); }

  buffer& operator=(buffer&& other) noexcept {
    buffer taken{std::move(other)};
    swap(taken);
    return *this;
  }

  buffer(const buffer&) = delete;
  buffer& operator=(const buffer&) = delete;
  ~buffer() = default;

  friend void swap(buffer& a, buffer& b) noexcept { a.swap(b); }
  void swap(buffer& other) noexcept { std::swap(whole_, other.whole_); }

  /// Names the buffer in error messages.
  void set_label(std::string_view words) {
    const char* const kept = region().device("a buffer to be labelled").keep_label(words).c_str();
    region().memory->label.store(kept);
  }

  /// A view of every element. The members below are those of that view.
  [[nodiscard]] const view<T, A, Rank>& all() { return whole_; }
  [[nodiscard]] view<const T, A, Rank> all() const { return whole_; }

  [[nodiscard]] BERTH_DETAIL_INLINE berth::extent<Rank> extent() const { return whole_.extent(); }
  [[nodiscard]] std::int64_t extent(int axis) const { return whole_.extent(axis); }
  [[nodiscard]] std::int64_t size() const { return whole_.size(); }
  [[nodiscard]] bool empty() const { return whole_.empty(); }
  [[nodiscard]] berth::queue<A> queue() const { return whole_.queue(); }
  [[nodiscard]] std::string_view label() const { return whole_.label(); }

  template <class... Arguments>
  [[nodiscard]] auto slice(const Arguments&... arguments) {
    return all().slice(arguments...);
  }

  template <class... Arguments>
  [[nodiscard]] auto slice(const Arguments&... arguments) const {
    return all().slice(arguments...);
  }

  template <class... Arguments>
  [[nodiscard]] auto take(const Arguments&... arguments) {
    return all().take(arguments...);
  }

  template <class... Arguments>
  [[nodiscard]] auto take(const Arguments&... arguments) const {
    return all().take(arguments...);
  }

  template <class... Arguments>
  [[nodiscard]] auto transpose(const Arguments&... arguments) {
    return all().transpose(arguments...);
  }

  template <class... Arguments>
  [[nodiscard]] auto transpose(const Arguments&... arguments) const {
    return all().transpose(arguments...);
  }

  template <class... Arguments>
  [[nodiscard]] auto reshape(const Arguments&... arguments) {
    return all().reshape(arguments...);
  }

  template <class... Arguments>
  [[nodiscard]] auto reshape(const Arguments&... arguments) const {
    return all().reshape(arguments...);
  }

  template <class... Arguments>
  [[nodiscard]] auto pitched(const Arguments&... arguments) {
    return all().pitched(arguments...);
  }

  template <class... Arguments>
  [[nodiscard]] auto pitched(const Arguments&... arguments) const {
    return all().pitched(arguments...);
  }

private:
  friend struct detail::insider;

  buffer(detail::insider, detail::region made) : buffer(std::move(made)) {}

  explicit buffer(detail::region made)
      : whole_(detail::insider::make<view<T, A, Rank>>(std::move(made))) {}

  [[nodiscard]] BERTH_DETAIL_INLINE const view<T, A, Rank>& whole() const { return whole_; }
  [[nodiscard]] const detail::region& region() const { return detail::insider::region_of(whole_); }

  template <class Source>
  static berth::extent<Rank> extent_of(const Source& source) {
    detail::require_copyable<Source, buffer>();
    return detail::unchecked_extent<Rank>(detail::insider::region_of(source).view.extents);
  }

  template <class Range>
  static void* borrowable(Range&& elements) {
    using element = detail::range_element<Range>;
    detail::require_same_elements<element, T>();
    static_assert(detail::facts_of<typename A::backend>::can_borrow,
                  "berth: this backend cannot work on the application's memory. Leave out "
                  "berth::borrow, and the elements are copied.");
    static_assert(!std::is_const_v<element>,
                  "berth: a buffer cannot borrow const elements. Use berth::borrow_view, which "
                  "gives a read-only view.");
    static_assert(std::ranges::borrowed_range<Range>,
                  "berth: a buffer cannot borrow a temporary. Keep the container in a variable.");
    return const_cast<std::remove_const_t<element>*>(std::data(elements));
  }

  view<T, A, Rank> whole_;
};

/// A read-only view of the application's memory, such as a mapped file, on a queue's device. It
/// borrows as a buffer does.
template <Affinity A, detail::host_range Range,
          class T = std::remove_const_t<detail::range_element<Range>>>
  requires std::ranges::borrowed_range<Range>
view<const T, A> borrow_view(const queue<A>& device, Range&& elements) {
  // No kernel or copy can write through the view.
  const std::span<T> unwritten{const_cast<T*>(std::data(elements)), std::size(elements)};
  return buffer<T, A>{device, borrow, unwritten};
}

}  // namespace berth
