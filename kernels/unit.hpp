// One machine register of reals, or one scalar: the only layer that knows an instruction set.
#pragma once

#include "kernels/abi.hpp"

#if defined(ACFLOW_VECTORS) && defined(__x86_64__)
#include <immintrin.h>
#endif

namespace acflow::kernels {

template <class T>
struct BitsOf {
  using Type = u32;
  static constexpr int mantissa = 23;
  static constexpr int bias = 127;
};
template <>
struct BitsOf<double> {
  using Type = u64;
  static constexpr int mantissa = 52;
  static constexpr int bias = 1023;
};

template <class T, int Width>
struct Unit;

template <class T>
struct Unit<T, 1> {
  using Value = T;
  using Bits = typename BitsOf<T>::Type;
  using Words = u32;
  using Mask = bool;

  static ACFLOW_INLINE Value fill(T x) { return x; }
  static ACFLOW_INLINE Mask less(Value a, Value b) { return a < b; }
  static ACFLOW_INLINE Mask at_most(Value a, Value b) { return a <= b; }
  static ACFLOW_INLINE Mask equal(Value a, Value b) { return a == b; }
  static ACFLOW_INLINE Mask invert(Mask mask) { return !mask; }
  static ACFLOW_INLINE u64 lanes(Mask mask) { return mask ? 1 : 0; }
  static ACFLOW_INLINE Value select(Mask mask, Value a, Value b) { return mask ? a : b; }
  static ACFLOW_INLINE Value min(Value a, Value b) { return a < b ? a : b; }
  static ACFLOW_INLINE Value max(Value a, Value b) { return a > b ? a : b; }
  static ACFLOW_INLINE Value convert(Words words) { return static_cast<T>(static_cast<int>(words)); }
#if defined(__CUDACC_RTC__)
  static ACFLOW_INLINE u32 to_bits(float x) { return __float_as_uint(x); }
  static ACFLOW_INLINE u64 to_bits(double x) { return __double_as_longlong(x); }
  static ACFLOW_INLINE float from_bits(u32 x) { return __uint_as_float(x); }
  static ACFLOW_INLINE double from_bits(u64 x) { return __longlong_as_double(x); }
  static ACFLOW_INLINE Value abs(Value x) { return ::fabs(x); }
  static ACFLOW_INLINE Value sqrt(Value x) { return ::sqrt(x); }
  static ACFLOW_INLINE Value round(Value x) { return ::rint(x); }
#else
  static ACFLOW_INLINE Bits to_bits(Value x) { return __builtin_bit_cast(Bits, x); }
  static ACFLOW_INLINE Value from_bits(Bits x) { return __builtin_bit_cast(Value, x); }
  static ACFLOW_INLINE Value abs(Value x) { return static_cast<T>(__builtin_fabs(x)); }
  static ACFLOW_INLINE Value sqrt(Value x) { return static_cast<T>(__builtin_sqrt(x)); }
  static ACFLOW_INLINE Value round(Value x) { return static_cast<T>(__builtin_rint(x)); }
#endif
};

#if defined(ACFLOW_VECTORS)

#if defined(__AVX512F__)
inline constexpr int vector_bytes = 64;
#define ACFLOW_X86(name, ...)                                     \
  by_type<T>([&](auto... v) { return _mm512_##name##_ps(v...); }, \
             [&](auto... v) { return _mm512_##name##_pd(v...); }, __VA_ARGS__)
#elif defined(__AVX2__)
inline constexpr int vector_bytes = 32;
#define ACFLOW_X86(name, ...)                                     \
  by_type<T>([&](auto... v) { return _mm256_##name##_ps(v...); }, \
             [&](auto... v) { return _mm256_##name##_pd(v...); }, __VA_ARGS__)
#else
inline constexpr int vector_bytes = 16;
#endif

template <class T, class Single, class Double, class... Arguments>
ACFLOW_INLINE auto by_type(Single for_single, Double for_double, Arguments... arguments) {
  if constexpr (sizeof(T) == 4) {
    return for_single(arguments...);
  } else {
    return for_double(arguments...);
  }
}

template <class T, int Width>
struct Unit {
  typedef T Value __attribute__((vector_size(Width * sizeof(T))));
  typedef typename BitsOf<T>::Type Bits __attribute__((vector_size(Width * sizeof(T))));
  typedef u32 Words __attribute__((vector_size(Width * 4)));
  typedef int Integers __attribute__((vector_size(Width * 4)));
  static constexpr auto sign = typename BitsOf<T>::Type(1) << (8 * sizeof(T) - 1);

  static ACFLOW_INLINE Value fill(T x) { return x - Value{}; }
  static ACFLOW_INLINE Bits to_bits(Value x) { return __builtin_bit_cast(Bits, x); }
  static ACFLOW_INLINE Value from_bits(Bits x) { return __builtin_bit_cast(Value, x); }
  static ACFLOW_INLINE Value abs(Value x) { return from_bits(to_bits(x) & ~sign); }
  static ACFLOW_INLINE Value convert(Words words) {
    return __builtin_convertvector(__builtin_bit_cast(Integers, words), Value);
  }

#if defined(__AVX512F__)
  using Mask = decltype(by_type<T>([] { return __mmask16{}; }, [] { return __mmask8{}; }));
  template <int predicate>
  static ACFLOW_INLINE Mask compare(Value a, Value b) {
    if constexpr (sizeof(T) == 4) {
      return _mm512_cmp_ps_mask(a, b, predicate);
    } else {
      return _mm512_cmp_pd_mask(a, b, predicate);
    }
  }
  static ACFLOW_INLINE Mask less(Value a, Value b) { return compare<_CMP_LT_OQ>(a, b); }
  static ACFLOW_INLINE Mask at_most(Value a, Value b) { return compare<_CMP_LE_OQ>(a, b); }
  static ACFLOW_INLINE Mask equal(Value a, Value b) { return compare<_CMP_EQ_OQ>(a, b); }
  static ACFLOW_INLINE u64 lanes(Mask mask) { return mask; }
  static ACFLOW_INLINE Value select(Mask mask, Value a, Value b) {
    return ACFLOW_X86(mask_blend, mask, b, a);
  }
  static ACFLOW_INLINE Value scale(Value x, Value exponent) { return ACFLOW_X86(scalef, x, exponent); }
#else
  using Mask = decltype(Value{} < Value{});
  static ACFLOW_INLINE Mask less(Value a, Value b) { return a < b; }
  static ACFLOW_INLINE Mask at_most(Value a, Value b) { return a <= b; }
  static ACFLOW_INLINE Mask equal(Value a, Value b) { return a == b; }
  static ACFLOW_INLINE Value select(Mask mask, Value a, Value b) { return mask ? a : b; }
  static ACFLOW_INLINE u64 lanes(Mask mask) {
#if defined(ACFLOW_X86)
    return ACFLOW_X86(movemask, __builtin_bit_cast(Value, mask));
#else
    u64 set = 0;
    for (int i = 0; i < Width; ++i) set |= u64(mask[i] & 1) << i;
    return set;
#endif
  }
#endif
  static ACFLOW_INLINE Mask invert(Mask mask) { return ~mask; }

#if defined(ACFLOW_X86)
  static ACFLOW_INLINE Value min(Value a, Value b) { return ACFLOW_X86(min, a, b); }
  static ACFLOW_INLINE Value max(Value a, Value b) { return ACFLOW_X86(max, a, b); }
  static ACFLOW_INLINE Value sqrt(Value x) { return ACFLOW_X86(sqrt, x); }
  static ACFLOW_INLINE Value round(Value x) {
    constexpr int nearest = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;
    if constexpr (sizeof(Value) == 64 && sizeof(T) == 4) {
      return _mm512_roundscale_ps(x, nearest);
    } else if constexpr (sizeof(Value) == 64) {
      return _mm512_roundscale_pd(x, nearest);
    } else if constexpr (sizeof(T) == 4) {
      return _mm256_round_ps(x, nearest);
    } else {
      return _mm256_round_pd(x, nearest);
    }
  }
#else
  static ACFLOW_INLINE Value min(Value a, Value b) { return a < b ? a : b; }
  static ACFLOW_INLINE Value max(Value a, Value b) { return a > b ? a : b; }
  static ACFLOW_INLINE Value sqrt(Value x) {
    for (int i = 0; i < Width; ++i) x[i] = Unit<T, 1>::sqrt(x[i]);
    return x;
  }
  static ACFLOW_INLINE Value round(Value x) {
    constexpr T whole = T(u64(1) << BitsOf<T>::mantissa);
    const Value shift = from_bits((to_bits(x) & sign) | to_bits(fill(whole)));
    return abs(x) < whole ? (x + shift) - shift : x;
  }
#endif
};

/// Two registers of doubles as one of floats, and back.
template <class Floats, class Doubles>
ACFLOW_INLINE Floats narrow(Doubles low, Doubles high) {
#if defined(__AVX512DQ__)
  return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high), 1);
#elif defined(__AVX2__) && !defined(__AVX512F__)
  return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
#else
  constexpr int half = vector_bytes / 8;
  Floats both;
  for (int i = 0; i < half; ++i) both[i] = low[i], both[half + i] = high[i];
  return both;
#endif
}

template <class Floats, class Doubles>
ACFLOW_INLINE void widen(Floats both, Doubles& low, Doubles& high) {
#if defined(__AVX512DQ__)
  low = _mm512_cvtps_pd(_mm512_castps512_ps256(both));
  high = _mm512_cvtps_pd(_mm512_extractf32x8_ps(both, 1));
#elif defined(__AVX2__) && !defined(__AVX512F__)
  low = _mm256_cvtps_pd(_mm256_castps256_ps128(both));
  high = _mm256_cvtps_pd(_mm256_extractf128_ps(both, 1));
#else
  constexpr int half = vector_bytes / 8;
  for (int i = 0; i < half; ++i) low[i] = both[i], high[i] = both[half + i];
#endif
}

#endif  // ACFLOW_VECTORS

}  // namespace acflow::kernels
