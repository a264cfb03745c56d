// A buffer or a view whose element type, rank and device are known only at run time.
#pragma once

#include <berth/interop/native.hpp>
#include <berth/io/array.hpp>
#include <berth/program/loading/size_solver.hpp>
#include <berth/runtime/buffer.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace berth {

class any_buffer;

namespace detail::loading {

inline given_value given_by(const any_buffer& value);

/// Whether a buffer of this device could have the affinity.
template <Affinity A>
bool has_affinity(device_state& device) {
  return (A::ordinal == dynamic || A::ordinal == device.ordinal) &&
         visit_driver<typename A::backend>(device, [](auto, auto&) { return true; });
}

template <Buffer X>
given_value given(const X& elements) {
  const region& whole = insider::region_of(elements);
  return {scalar_type_of<typename X::value_type>, {whole.view.extents.data(), X::rank}, &whole};
}

template <Scalar T>
given_value given(T number) {
  return {scalar_type_of<T>, {}, nullptr, to_bits(number)};
}

/// Packed, for a shape of at most `max_rank` axes. One with none has one element.
inline layout layout_for(scalar_type element, std::span<const std::int64_t> shape) {
  layout view{shape.empty() ? 1 : static_cast<int>(shape.size()),
              static_cast<std::int64_t>(size_of(element)),
              0,
              {1},
              {}};
  std::ranges::copy(shape, view.extents.begin());
  return packed(view);
}

inline region uploaded(device_state& device, const layout& shape, const std::byte* elements) {
  region made = make_region(device, shape);
  submit_write(elements, static_cast<std::size_t>(shape.size()), made);
  return made;
}

}  // namespace detail::loading

/// It shares the memory, as a view does.
class any_buffer {
public:
  template <Buffer X>
    requires Scalar<typename std::remove_cvref_t<X>::value_type>
  any_buffer(X&& elements)
      : region_(detail::insider::region_of(elements)),
        type_(scalar_type_of<typename std::remove_cvref_t<X>::value_type>),
        rank_(std::remove_cvref_t<X>::rank),
        is_const_(std::is_const_v<typename detail::view_for<X>::element_type>) {}

  /// A copy of the array on a queue's device.
  template <Device Queue>
  any_buffer(const Queue& device, const io::array& values)
      : any_buffer({}, detail::insider::device_for<typename Queue::affinity_type>(device), values) {
  }

  [[nodiscard]] scalar_type type() const { return type_; }
  [[nodiscard]] bool is_const() const { return is_const_; }
  [[nodiscard]] int ordinal() const { return region_.device("this buffer").ordinal; }

  /// Empty for a tensor of rank 0.
  [[nodiscard]] std::vector<std::int64_t> shape() const {
    return {region_.view.extents.begin(), region_.view.extents.begin() + rank_};
  }

  /// Waits for the work that it needs.
  [[nodiscard]] io::array read() const {
    static_cast<void>(region_.device("this buffer"));
    io::array values{type_, shape()};
    detail::read_now(region_, values.bytes().data(), static_cast<std::size_t>(values.size()));
    return values;
  }

  /// As a `view` or a `strided_view`. Throws unless that type is true of it.
  template <Buffer View>
    requires std::is_same_v<View, detail::view_for<View>>
  [[nodiscard]] View as() const {
    detail::device_state& device = region_.device("this buffer");
    const char* fault = nullptr;
    if (scalar_type_of<typename View::value_type> != type_) fault = "another element type";
    if (View::rank != region_.view.rank) fault = "another rank";
    if (!detail::loading::has_affinity<typename View::affinity_type>(device))
      fault = "another affinity";
    if (is_const_ && !std::is_const_v<typename View::element_type>) fault = "writable elements";
    if (!View::is_strided && !detail::is_contiguous(region_.view)) fault = "no strides";
    if (fault == nullptr) return detail::insider::make<View>(region_);
    detail::fail(errc::invalid_argument,
                 {"a buffer of ", detail::loading::given_by(*this).to_string(), " on ", device.name,
                  " cannot be seen as a view with ", fault, ". Ask for its own type"});
  }

private:
  friend struct detail::insider;
  friend detail::loading::given_value detail::loading::given_by(const any_buffer&);

  any_buffer(detail::insider, detail::region elements, scalar_type type, int rank)
      : region_(std::move(elements)), type_(type), rank_(rank) {}

  any_buffer(detail::insider, detail::device_state& device, const io::array& values)
      : type_(values.type()), rank_(static_cast<int>(values.shape().size())) {
    if (rank_ > max_rank) {
      detail::fail(errc::invalid_argument,
                   {"an array of shape ", detail::shape_text(values.shape()), " has more than ",
                    max_rank, " axes. Reshape it"});
    }
    region_ = detail::loading::uploaded(device, detail::loading::layout_for(type_, values.shape()),
                                        values.bytes().data());
  }

  detail::region region_;
  scalar_type type_;
  int rank_;
  bool is_const_ = false;
};

inline detail::loading::given_value detail::loading::given_by(const any_buffer& value) {
  const auto rank = static_cast<std::size_t>(value.rank_);
  return {value.type_, {value.region_.view.extents.data(), rank}, &value.region_};
}

}  // namespace berth
