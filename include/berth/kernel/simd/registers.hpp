// Vector registers, and the few operations on them that need a particular instruction set.
//
// The instruction set comes from the compile flags alone: under [[gnu::target]], g++ 12 turns
// vector comparisons into scalar code. <immintrin.h> would add to the time to compile every
// program.
#pragma once

#include <berth/core/arithmetic.hpp>
#include <berth/kernel/host_memory.hpp>

#include <cstddef>
#include <cstdint>

// Each instruction set has its own namespace, so that files built with different flags can link.
#if defined(__AVX512F__) && defined(__AVX512DQ__) && defined(__AVX512BW__) && defined(__AVX512VL__)
#define BERTH_DETAIL_ISA avx512
#define BERTH_DETAIL_REGISTER_BYTES 64
#elif defined(__AVX2__) && defined(__FMA__)
#define BERTH_DETAIL_ISA avx2_fma
#define BERTH_DETAIL_REGISTER_BYTES 32
#elif defined(__AVX2__)
#define BERTH_DETAIL_ISA avx2
#define BERTH_DETAIL_REGISTER_BYTES 32
#elif defined(__AVX__)
#define BERTH_DETAIL_ISA avx
#define BERTH_DETAIL_REGISTER_BYTES 16
#elif defined(__SSE4_1__)
#define BERTH_DETAIL_ISA sse4
#define BERTH_DETAIL_REGISTER_BYTES 16
#else
#define BERTH_DETAIL_ISA baseline
#define BERTH_DETAIL_REGISTER_BYTES 16
#endif

// On Windows g++ aligns the stack to 16 bytes, but moves wider values there as if they were
// aligned.
#if defined(_WIN64) && !defined(__clang__)
#undef BERTH_DETAIL_REGISTER_BYTES
#define BERTH_DETAIL_REGISTER_BYTES 16
#endif

namespace berth::detail {
inline namespace BERTH_DETAIL_ISA {

inline constexpr std::size_t register_bytes = BERTH_DETAIL_REGISTER_BYTES;

template <class Lane, std::size_t Bytes>
struct vector_type {
  using type [[gnu::vector_size(Bytes)]] = Lane;
};

template <class Lane, std::size_t Bytes = register_bytes>
using vector = typename vector_type<Lane, Bytes>::type;

template <class Lane>
inline constexpr int lanes_in_register = register_bytes / sizeof(Lane);

/// What comparing two registers of `Lane` gives: all ones or all zeros in each lane.
template <class Lane>
using truth_lane = std::make_signed_t<unsigned_of_size<sizeof(Lane)>>;

template <class Lane>
using bits_lane = unsigned_of_size<sizeof(Lane)>;

/// Bit n is set if lane n of the mask is.
BERTH_DETAIL_INLINE std::uint32_t mask_bits(vector<std::int32_t> mask) {
#if BERTH_DETAIL_REGISTER_BYTES == 64
  return __builtin_ia32_cvtd2mask512(mask);
#elif BERTH_DETAIL_REGISTER_BYTES == 32
  return static_cast<std::uint32_t>(
      __builtin_ia32_movmskps256(reinterpret_cast<vector<float>>(mask)));
#elif defined(__SSE2__)
  return static_cast<std::uint32_t>(__builtin_ia32_movmskps(reinterpret_cast<vector<float>>(mask)));
#else
  const vector<std::int32_t> bits = mask & vector<std::int32_t>{1, 2, 4, 8};
  return static_cast<std::uint32_t>(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

template <class Real>
BERTH_DETAIL_INLINE vector<Real> square_root(vector<Real> a) {
#if defined(__AVX__)
  if constexpr (sizeof(Real) == 4) {
    asm("vsqrtps %0, %0" : "+v"(a));
  } else {
    asm("vsqrtpd %0, %0" : "+v"(a));
  }
#elif defined(__SSE2__)
  if constexpr (sizeof(Real) == 4) {
    asm("sqrtps %0, %0" : "+x"(a));
  } else {
    asm("sqrtpd %0, %0" : "+x"(a));
  }
#elif defined(__aarch64__)
  if constexpr (sizeof(Real) == 4) {
    asm("fsqrt %0.4s, %0.4s" : "+w"(a));
  } else {
    asm("fsqrt %0.2d, %0.2d" : "+w"(a));
  }
#else
  for (int lane = 0; lane < lanes_in_register<Real>; ++lane) {
    a[lane] = compute<unary::sqrt, Real>(a[lane]);
  }
#endif
  return a;
}

template <unary Op, class Real>
BERTH_DETAIL_INLINE vector<Real> whole_number(vector<Real> a) {
#if defined(__SSE4_1__)
  constexpr int mode = Op == unary::rint ? 8 : Op == unary::floor ? 9 : 10;
  constexpr bool single = sizeof(Real) == 4;
#endif
#if BERTH_DETAIL_REGISTER_BYTES == 64
  if constexpr (single) {
    asm("vrndscaleps {%1, %0, %0|%0, %0, %1}" : "+v"(a) : "n"(mode));
  } else {
    asm("vrndscalepd {%1, %0, %0|%0, %0, %1}" : "+v"(a) : "n"(mode));
  }
  return a;
#elif BERTH_DETAIL_REGISTER_BYTES == 32
  if constexpr (single) {
    return __builtin_ia32_roundps256(a, mode);
  } else {
    return __builtin_ia32_roundpd256(a, mode);
  }
#elif defined(__SSE4_1__)
  if constexpr (single) {
    return __builtin_ia32_roundps(a, mode);
  } else {
    return __builtin_ia32_roundpd(a, mode);
  }
#elif defined(__aarch64__)
  if constexpr (sizeof(Real) == 4) {
    if (Op == unary::rint) asm("frintn %0.4s, %0.4s" : "+w"(a));
    if (Op == unary::floor) asm("frintm %0.4s, %0.4s" : "+w"(a));
    if (Op == unary::ceil) asm("frintp %0.4s, %0.4s" : "+w"(a));
  } else {
    if (Op == unary::rint) asm("frintn %0.2d, %0.2d" : "+w"(a));
    if (Op == unary::floor) asm("frintm %0.2d, %0.2d" : "+w"(a));
    if (Op == unary::ceil) asm("frintp %0.2d, %0.2d" : "+w"(a));
  }
  return a;
#else
  // From `whole` up, every number is an integer, so adding it rounds the fraction away.
  using bits = vector<bits_lane<Real>>;
  constexpr Real whole = sizeof(Real) == 4 ? Real{0x1p23} : Real{0x1p52};
  const bits sign = reinterpret_cast<bits>(a) & sign_bit<Real>;
  const auto magnitude = reinterpret_cast<vector<Real>>(reinterpret_cast<bits>(a) ^ sign);
  const vector<Real> unsigned_nearest = rounded(magnitude + whole) - whole;
  auto result = reinterpret_cast<vector<Real>>(reinterpret_cast<bits>(unsigned_nearest) | sign);
  if (Op == unary::floor) result = result > a ? result - 1 : result;
  if (Op == unary::ceil) result = result < a ? result + 1 : result;
  result = reinterpret_cast<vector<Real>>(reinterpret_cast<bits>(result) | sign);
  return magnitude < whole ? result : a;
#endif
}

template <class Real>
BERTH_DETAIL_INLINE vector<Real> multiply_add(vector<Real> a, vector<Real> b, vector<Real> c) {
#if defined(__FMA__) || BERTH_DETAIL_REGISTER_BYTES == 64
  if constexpr (sizeof(Real) == 4) {
    asm("vfmadd231ps {%2, %1, %0|%0, %1, %2}" : "+v"(c) : "v"(a), "v"(b));
  } else {
    asm("vfmadd231pd {%2, %1, %0|%0, %1, %2}" : "+v"(c) : "v"(a), "v"(b));
  }
#elif defined(__aarch64__)
  if constexpr (sizeof(Real) == 4) {
    asm("fmla %0.4s, %1.4s, %2.4s" : "+w"(c) : "w"(a), "w"(b));
  } else {
    asm("fmla %0.2d, %1.2d, %2.2d" : "+w"(c) : "w"(a), "w"(b));
  }
#else
  for (int lane = 0; lane < lanes_in_register<Real>; ++lane) {
    c[lane] = fused_multiply_add<Real>(a[lane], b[lane], c[lane]);
  }
#endif
  return c;
}

/// Copies without reading the destination into the cache first. `end_streaming` must follow before
/// another thread reads it.
inline void stream_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t done = 0;
#if defined(__SSE2__) && !defined(BERTH_DETAIL_THREAD_SANITIZER) && \
    !defined(BERTH_DETAIL_MEMORY_SANITIZER)
  const bool is_aligned = reinterpret_cast<address>(to) % register_bytes == 0;
  for (; is_aligned && done + register_bytes <= bytes; done += register_bytes) {
    vector<float> part;
    std::memcpy(&part, from + done, sizeof part);
#if defined(__AVX__)
    asm volatile("vmovntps {%1, %0|%0, %1}"
                 : "=m"(*reinterpret_cast<vector<float>*>(to + done))
                 : "v"(part));
#else
    asm volatile("movntps {%1, %0|%0, %1}"
                 : "=m"(*reinterpret_cast<vector<float>*>(to + done))
                 : "x"(part));
#endif
  }
#endif
  if (done < bytes) std::memcpy(to + done, from + done, bytes - done);
}

inline void end_streaming() {
#if defined(__SSE2__)
  asm volatile("sfence" ::: "memory");
#endif
}

/// Whether `load_masked` and `store_masked` exist for elements of this size.
constexpr bool has_masked_access(std::size_t element_size) {
#if defined(BERTH_DETAIL_THREAD_SANITIZER) || defined(BERTH_DETAIL_MEMORY_SANITIZER)
  // Sanitizers do not see these instructions.
  return element_size == 0;
#else
  return register_bytes > 16 && element_size >= 4;
#endif
}

#if BERTH_DETAIL_REGISTER_BYTES == 64

template <class Lane>
BERTH_DETAIL_INLINE vector<Lane> load_masked(address at, vector<truth_lane<Lane>> mask) {
  if constexpr (sizeof(Lane) == 4) {
    return reinterpret_cast<vector<Lane>>(__builtin_ia32_loaddqusi512_mask(
        static_cast<const int*>(pointer_to(at)), vector<int>{}, __builtin_ia32_cvtd2mask512(mask)));
  } else {
    using words = vector<long long>;
    return reinterpret_cast<vector<Lane>>(__builtin_ia32_loaddqudi512_mask(
        static_cast<const long long*>(pointer_to(at)), words{},
        __builtin_ia32_cvtq2mask512(reinterpret_cast<words>(mask))));
  }
}

template <class Lane>
BERTH_DETAIL_INLINE void store_masked(address at, vector<truth_lane<Lane>> mask, vector<Lane> a) {
  if constexpr (sizeof(Lane) == 4) {
    __builtin_ia32_storedqusi512_mask(static_cast<int*>(pointer_to(at)),
                                      reinterpret_cast<vector<int>>(a),
                                      __builtin_ia32_cvtd2mask512(mask));
  } else {
    using words = vector<long long>;
    __builtin_ia32_storedqudi512_mask(static_cast<long long*>(pointer_to(at)),
                                      reinterpret_cast<words>(a),
                                      __builtin_ia32_cvtq2mask512(reinterpret_cast<words>(mask)));
  }
}

#elif BERTH_DETAIL_REGISTER_BYTES == 32

template <class Lane>
BERTH_DETAIL_INLINE vector<Lane> load_masked(address at, vector<truth_lane<Lane>> mask) {
  if constexpr (sizeof(Lane) == 4) {
    return reinterpret_cast<vector<Lane>>(
        __builtin_ia32_maskloadd256(static_cast<const vector<int>*>(pointer_to(at)), mask));
  } else {
    using words = vector<long long>;
    return reinterpret_cast<vector<Lane>>(__builtin_ia32_maskloadq256(
        static_cast<const words*>(pointer_to(at)), reinterpret_cast<words>(mask)));
  }
}

template <class Lane>
BERTH_DETAIL_INLINE void store_masked(address at, vector<truth_lane<Lane>> mask, vector<Lane> a) {
  // On AMD's cores a masked store takes as long as a dozen plain ones, whatever its mask.
  const std::uint32_t on = mask_bits(reinterpret_cast<vector<std::int32_t>>(mask));
  if (on == 0) return;
  if (on == 0xff) {
    __builtin_memcpy(pointer_to(at), &a, sizeof a);
  } else if constexpr (sizeof(Lane) == 4) {
    __builtin_ia32_maskstored256(static_cast<vector<int>*>(pointer_to(at)), mask,
                                 reinterpret_cast<vector<int>>(a));
  } else {
    using words = vector<long long>;
    __builtin_ia32_maskstoreq256(static_cast<words*>(pointer_to(at)), reinterpret_cast<words>(mask),
                                 reinterpret_cast<words>(a));
  }
}

#else

template <class Lane>
vector<Lane> load_masked(address, vector<truth_lane<Lane>>) = delete;

template <class Lane>
void store_masked(address, vector<truth_lane<Lane>>, vector<Lane>) = delete;

#endif

}  // namespace BERTH_DETAIL_ISA
}  // namespace berth::detail
