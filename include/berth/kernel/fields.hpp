// Fields of structs in kernels: `p[&params::dt]` of an argument, `x[i][&particle::mass]` of an
// element.
#pragma once

#include <berth/core/error.hpp>
#include <berth/kernel/element.hpp>
#include <berth/kernel/primitives.hpp>

#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace berth::detail {

template <class T>
struct array_facts {
  static constexpr std::int64_t length = 0;
};

template <class T, std::size_t Length>
struct array_facts<T[Length]> {
  using item = T;
  static constexpr std::int64_t length = Length;
};

template <class T, std::size_t Length>
struct array_facts<std::array<T, Length>> : array_facts<T[Length]> {};

template <class Struct, class Field, class Owner>
BERTH_DETAIL_INLINE std::int64_t offset_of(Field Owner::*member) {
  alignas(Struct) std::byte storage[sizeof(Struct)];
  const auto* const whole = reinterpret_cast<const Struct*>(storage);
  return reinterpret_cast<const std::byte*>(&(whole->*member)) - storage;
}

/// A struct or an array at some offset in a `Source`, which turns offsets into values or elements.
template <class Source, class T>
class aggregate {
public:
  using value_type = T;

  BERTH_DETAIL_INLINE aggregate(const Source& source, std::int64_t offset)
      : source_(source), offset_(offset) {}

  aggregate(const aggregate&) = default;
  ~aggregate() = default;

  template <class Key>
  BERTH_DETAIL_INLINE auto operator[](const Key& key) && {
    return at(key);
  }

  /// A named element would be loaded later than it was written, unlike every other value.
  template <class Key>
  BERTH_DETAIL_INLINE auto operator[](const Key& key) const& {
    enforce(rules::field_named_at_once<Source::is_immutable>{});
    return at(key);
  }

  BERTH_DETAIL_INLINE void operator=(aggregate&& other) && { copy_words(other); }

  template <class OtherSource>
  BERTH_DETAIL_INLINE void operator=(aggregate<OtherSource, T>&& other) && {
    copy_words(other);
  }

  template <class OtherSource>
  BERTH_DETAIL_INLINE void operator=(const aggregate<OtherSource, T>& other) && {
    enforce(rules::field_named_at_once<OtherSource::is_immutable>{});
    copy_words(other);
  }

private:
  template <class, class>
  friend class aggregate;

  template <class Field, class Owner>
  BERTH_DETAIL_INLINE auto at(Field Owner::*member) const {
    return part<std::remove_cv_t<Field>>(offset_of<T>(member));
  }

  template <class Index>
  BERTH_DETAIL_INLINE auto at(const Index& index) const {
    if constexpr (array_facts<T>::length == 0 || !number<Index>) {
      enforce(rules::plain_field<never<Index>>{});
      return part<std::uint8_t>(0);
    } else {
      using item = std::remove_cv_t<typename array_facts<T>::item>;
      const auto position = number_as<std::int64_t>(index);
      if (position < 0 || position >= array_facts<T>::length) {
        fail(errc::invalid_kernel, {"a kernel uses index ", position, " of an array field with ",
                                    array_facts<T>::length, " elements. Indices count from 0"});
      }
      return part<item>(position * static_cast<std::int64_t>(sizeof(item)));
    }
  }

  template <class Field>
  BERTH_DETAIL_INLINE auto part(std::int64_t offset) const {
    if constexpr (Scalar<Field> || std::is_enum_v<Field>) {
      static_assert(
          alignof(T) >= sizeof(Field),
          "berth: a kernel cannot use the fields of a packed struct. Remove the packing.");
      return source_.template scalar_at<type_of<Field>>(offset_ + offset);
    } else {
      enforce(rules::plain_field < std::is_class_v<Field> || std::is_array_v < Field >> {});
      return aggregate<Source, Field>{source_, offset_ + offset};
    }
  }

  template <class Other>
  BERTH_DETAIL_INLINE void copy_words(const Other& other) const {
    using word = unsigned_of_size<(alignof(T) < 8 ? alignof(T) : 8)>;
    constexpr std::int64_t step = sizeof(word);
    for (std::int64_t offset = 0; offset < std::int64_t{sizeof(T)}; offset += step) {
      part<word>(offset) = other.template part<word>(offset);
    }
  }

  Source source_;
  std::int64_t offset_;
};

/// A struct in a buffer.
template <class Set, spread Spread, class Place, bool IsConst>
struct element_source {
  static constexpr bool is_immutable = false;

  template <class Field>
  BERTH_DETAIL_INLINE auto scalar_at(std::int64_t offset) const {
    auto field = Set::field(place, offset);
    using held = std::conditional_t<IsConst, const Field, Field>;
    return element<Set, held, Spread, decltype(field)>{*state, field};
  }

  typename Set::context* state;
  Place place;
};

/// A struct argument. It travels as 64-bit scalars, so backends need not know about structs.
template <class Set, std::size_t Words>
struct argument_source {
  static constexpr bool is_immutable = true;
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
                "berth: the host must be little-endian.");

  template <class Field>
  BERTH_DETAIL_INLINE auto scalar_at(std::int64_t offset) const {
    const value<Set, std::uint64_t, spread::uniform> word{words[offset / 8]};
    const auto bits = converted<unsigned_of_size<sizeof(Field)>>(word >> (offset % 8 * 8));
    if constexpr (std::is_same_v<Field, bool>) {
      return converted<bool>(bits);
    } else {
      return berth::bit_cast<Field>(bits);
    }
  }

  typename Set::template raw<std::uint64_t, spread::uniform> words[Words];
};

}  // namespace berth::detail
