// The structures of DLPack 1.x, declared without dlpack.h.
#pragma once

#include <berth/core/element.hpp>
#include <berth/core/text.hpp>

#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>

// These are the types of dlpack.h, so it may come before or after this header. berth copies their
// bytes to and from the structures below, and never needs their definitions.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace berth::detail::dlpack {

inline constexpr std::uint32_t major_version = 1;
inline constexpr std::uint32_t minor_version = 1;

inline constexpr std::int32_t cpu_device = 1;
inline constexpr std::int32_t cuda_device = 2;
inline constexpr std::int32_t pinned_device = 3;
inline constexpr std::int32_t opencl_device = 4;
inline constexpr std::int32_t managed_device = 13;

inline constexpr std::uint8_t int_code = 0;
inline constexpr std::uint8_t uint_code = 1;
inline constexpr std::uint8_t float_code = 2;
inline constexpr std::uint8_t bfloat_code = 4;
inline constexpr std::uint8_t complex_code = 5;
inline constexpr std::uint8_t bool_code = 6;

inline constexpr std::uint64_t read_only_flag = 1;

struct place {
  std::int32_t type;
  std::int32_t id;
};

struct data_type {
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;

  friend bool operator==(const data_type&, const data_type&) = default;
};

struct tensor {
  void* data;
  place device;
  std::int32_t ndim;
  data_type dtype;
  std::int64_t* shape;
  std::int64_t* strides;
  std::uint64_t byte_offset;
};

/// What every major version begins with.
struct versioned_head {
  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void (*deleter)(::DLManagedTensorVersioned*);
};

struct versioned {
  versioned_head head;
  std::uint64_t flags;
  tensor described;
};

struct legacy {
  tensor described;
  void* context;
  void (*deleter)(::DLManagedTensor*);
};

template <class T>
T read_as(const void* theirs) {
  T ours;
  std::memcpy(&ours, theirs, sizeof ours);
  return ours;
}

/// As std::complex, without the cost of its header.
template <class T>
concept complex_number = real<typename T::value_type> &&
                         sizeof(T) == 2 * sizeof(typename T::value_type) && requires(const T& z) {
                           { z.real() } -> std::same_as<typename T::value_type>;
                           { z.imag() } -> std::same_as<typename T::value_type>;
                         };

template <class T>
constexpr data_type type_for() {
  static_assert(Scalar<T> || complex_number<T>,
                "berth: DLPack has no type for a struct. Use a buffer of numbers, with one more "
                "axis for the fields.");
  std::uint8_t code = std::is_signed_v<T> ? int_code : uint_code;
  if (real<T> || std::is_same_v<T, half>) code = float_code;
  if (std::is_same_v<T, bfloat16>) code = bfloat_code;
  if (std::is_same_v<T, bool>) code = bool_code;
  if (complex_number<T>) code = complex_code;
  return {code, static_cast<std::uint8_t>(8 * sizeof(T)), 1};
}

/// Such as "float32".
inline std::string type_text(const data_type& type) {
  constexpr const char* names[] = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  std::string out = type.code <= bool_code
                        ? text({names[type.code], type.bits})
                        : text({"type code ", type.code, " of ", type.bits, " bits"});
  if (type.lanes != 1) append(out, {" x ", type.lanes});
  return out;
}

/// Such as "CUDA device 1".
inline std::string place_text(const place& device) {
  switch (device.type) {
    case cpu_device: return "the CPU";
    case pinned_device: return "pinned host memory";
    case managed_device: return "CUDA's managed memory";
    case cuda_device: return text({"CUDA device ", device.id});
    case opencl_device: return text({"OpenCL device ", device.id});
    default: return text({"device ", device.id, " of DLPack's type ", device.type});
  }
}

}  // namespace berth::detail::dlpack
