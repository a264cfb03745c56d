// NumPy's spellings of element types.
#pragma once

#include <berth/core/element.hpp>
#include <berth/core/text.hpp>
#include <berth/io/reader.hpp>

#include <bit>
#include <string>
#include <string_view>

namespace berth::detail {

struct npy_type_names {
  scalar_type type;
  std::string_view code;    ///< What NumPy writes after the byte order.
  std::string_view others;  ///< What else it reads, between spaces.
};

// C's `long` is taken as 64 bits, as NumPy takes it everywhere but on Windows.
inline constexpr npy_type_names npy_types[] = {
    {scalar_type::boolean, "b1", "? bool bool_"},
    {scalar_type::int8, "i1", "b int8 byte"},
    {scalar_type::int16, "i2", "h int16 short"},
    {scalar_type::int32, "i4", "i int32 intc"},
    {scalar_type::int64, "i8", "l q n p int64 int int_ intp long longlong"},
    {scalar_type::uint8, "u1", "B uint8 ubyte"},
    {scalar_type::uint16, "u2", "H uint16 ushort"},
    {scalar_type::uint32, "u4", "I uint32 uintc"},
    {scalar_type::uint64, "u8", "L Q N P uint64 uint uintp ulong ulonglong"},
    {scalar_type::half, "f2", "e float16 half"},
    {scalar_type::float32, "f4", "f float32 single"},
    {scalar_type::float64, "f8", "d float64 float double"},
};

inline constexpr bool is_big_endian_host = std::endian::native == std::endian::big;

struct npy_type {
  scalar_type scalar = scalar_type::float32;
  bool is_swapped = false;  ///< Its byte order is not this machine's.
};

/// The 'descr' that NumPy writes on this machine. Empty for bfloat16, which has none.
inline std::string npy_descr(scalar_type type) {
  const char* const native_order = is_big_endian_host ? ">" : "<";
  for (const npy_type_names& names : npy_types) {
    if (names.type == type) return text({size_of(type) == 1 ? "|" : native_order, names.code});
  }
  return {};
}

/// Names the kind of a type that is not in `npy_types`.
inline const char* npy_kind_name(std::string_view code) {
  struct kind {
    std::string_view prefixes;
    const char* name;
  };
  static constexpr kind kinds[] = {
      {"O object", "Python objects (a pickle)"},
      {"S U a str bytes unicode", "strings"},
      {"V2", "void elements, which may be bfloat16"},
      {"V void", "void elements"},
      {"c F D G", "complex numbers"},
      {"M datetime", "datetimes"},
      {"m timedelta", "timedeltas"},
      {"g f12 f16 float96 float128 longdouble", "long doubles"},
  };
  for (const kind& candidate : kinds) {
    for (std::string_view rest = candidate.prefixes; !rest.empty();) {
      if (code.starts_with(take_until(rest, ' '))) return candidate.name;
    }
  }
  return "elements of an unknown type";
}

[[noreturn]] inline void refuse_npy_type(const file_reader& reader, const char* kind,
                                         std::string_view descr) {
  reader.refuse({"holds ", kind, ": its 'descr' is ", excerpt(descr),
                 ". Save one array of bool, integers, float16, float32 or float64, as in: ",
                 "numpy.save(name, a.astype('float32'))"});
}

inline npy_type parse_npy_type(const file_reader& reader, std::string_view descr) {
  const bool has_order = descr.find_first_of("<>=|") == 0;
  const std::string_view code = descr.substr(has_order ? 1 : 0);
  const bool is_swapped = descr.starts_with(is_big_endian_host ? '<' : '>');
  for (const npy_type_names& names : npy_types) {
    bool matches = code == names.code;
    for (std::string_view rest = names.others; !matches && !rest.empty();) {
      matches = code == take_until(rest, ' ');
    }
    if (matches) return {names.type, is_swapped};
  }
  refuse_npy_type(reader, npy_kind_name(code), descr);
}

}  // namespace berth::detail
