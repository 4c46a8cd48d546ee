// The number type of all kernels: several registers that advance side by side, to hide each other's latency.
// On a GPU it is one scalar.
#pragma once

#include "kernels/unit.hpp"

namespace acflow::kernels {

/// Has a bit for each lane of a pack.
template <bool wide>
struct LaneSet {
  using Type = u64;
};
#if defined(ACFLOW_VECTORS)
template <>
struct LaneSet<true> {
  using Type = unsigned __int128;
};
#endif

/// I is 0, 1, ... for the registers.
template <class T, int Width, int... I>
struct Pack {
  using Scalar = T;
  using Register = Unit<T, Width>;
  using Word = typename BitsOf<T>::Type;
  template <class U>
  using OneRegister = Pack<U, Width == 1 ? 1 : Width * sizeof(T) / sizeof(U), 0>;
  static constexpr int lanes = Width * static_cast<int>(sizeof...(I));
  using Set = typename LaneSet<(lanes > 64)>::Type;
  static constexpr bool single = sizeof(T) == 4;
  /// How many running sums fit in the machine's registers, with room for their operands.
  static constexpr int accumulators = Width * sizeof(T) == 64 ? 20 : 10;

  struct Mask {
    typename Register::Mask part[sizeof...(I)];

    friend ACFLOW_INLINE Mask operator&(Mask a, Mask b) {
      return {{typename Register::Mask(a.part[I] & b.part[I])...}};
    }
    friend ACFLOW_INLINE Mask operator|(Mask a, Mask b) {
      return {{typename Register::Mask(a.part[I] | b.part[I])...}};
    }
    friend ACFLOW_INLINE Mask operator!(Mask a) { return {{Register::invert(a.part[I])...}}; }
    /// A bit for each lane that is set.
    friend ACFLOW_INLINE Set lanes_of(Mask a) {
      return ((Set{Register::lanes(a.part[I])} << (I * Width)) | ...);
    }
    friend ACFLOW_INLINE bool any(Mask a) { return Register::lanes((a.part[I] | ...)) != 0; }
  };

  typename Register::Value part[sizeof...(I)];

  Pack() = default;
  ACFLOW_INLINE Pack(T x) : part{(void(I), Register::fill(x))...} {}  // NOLINT(google-explicit-constructor)
  template <class... Values>
  static ACFLOW_INLINE Pack of(Values... values) {
    Pack pack;
    ((pack.part[I] = values), ...);
    return pack;
  }

  [[nodiscard]] ACFLOW_INLINE T get(int lane) const {
    return reinterpret_cast<const T*>(part)[lanes == 1 ? 0 : lane];
  }
  ACFLOW_INLINE void set(int lane, T x) { reinterpret_cast<T*>(part)[lanes == 1 ? 0 : lane] = x; }

  friend ACFLOW_INLINE Pack operator+(const Pack& a, const Pack& b) { return of(a.part[I] + b.part[I]...); }
  friend ACFLOW_INLINE Pack operator-(const Pack& a, const Pack& b) { return of(a.part[I] - b.part[I]...); }
  friend ACFLOW_INLINE Pack operator*(const Pack& a, const Pack& b) { return of(a.part[I] * b.part[I]...); }
  friend ACFLOW_INLINE Pack operator/(const Pack& a, const Pack& b) { return of(a.part[I] / b.part[I]...); }
  friend ACFLOW_INLINE Pack operator-(const Pack& a) { return of(-a.part[I]...); }

  friend ACFLOW_INLINE Mask operator<(const Pack& a, const Pack& b) {
    return {{Register::less(a.part[I], b.part[I])...}};
  }
  friend ACFLOW_INLINE Mask operator<=(const Pack& a, const Pack& b) {
    return {{Register::at_most(a.part[I], b.part[I])...}};
  }
  friend ACFLOW_INLINE Mask operator>(const Pack& a, const Pack& b) { return b < a; }
  friend ACFLOW_INLINE Mask operator>=(const Pack& a, const Pack& b) { return b <= a; }
  friend ACFLOW_INLINE Mask same(const Pack& a, const Pack& b) {
    return {{Register::equal(a.part[I], b.part[I])...}};
  }
  friend ACFLOW_INLINE Pack select(Mask mask, const Pack& a, const Pack& b) {
    return of(Register::select(mask.part[I], a.part[I], b.part[I])...);
  }

  /// Both give b if either is NaN.
  friend ACFLOW_INLINE Pack min(const Pack& a, const Pack& b) {
    return of(Register::min(a.part[I], b.part[I])...);
  }
  friend ACFLOW_INLINE Pack max(const Pack& a, const Pack& b) {
    return of(Register::max(a.part[I], b.part[I])...);
  }
  friend ACFLOW_INLINE Pack abs(const Pack& a) { return of(Register::abs(a.part[I])...); }
  friend ACFLOW_INLINE Pack sqrt(const Pack& a) { return of(Register::sqrt(a.part[I])...); }
  friend ACFLOW_INLINE Pack round(const Pack& a) { return of(Register::round(a.part[I])...); }

  /// These work on the bits of the floating-point representation.
  [[nodiscard]] ACFLOW_INLINE Pack shifted_left(int places) const {
    return of(Register::from_bits(Register::to_bits(part[I]) << places)...);
  }
  [[nodiscard]] ACFLOW_INLINE Pack spliced(int places_right, Word keep, Word add) const {
    return of(Register::from_bits(((Register::to_bits(part[I]) >> places_right) & keep) | add)...);
  }
  [[nodiscard]] ACFLOW_INLINE Pack subtracted_from(Word word) const {
    return of(Register::from_bits(word - Register::to_bits(part[I]))...);
  }

  /// x 2^n, for a whole n in the range of normal exponents.
  friend ACFLOW_INLINE Pack scale(const Pack& x, const Pack& n) {
    if constexpr (Width * sizeof(T) == 64) {
      return of(Register::scale(x.part[I], n.part[I])...);
    } else {
      constexpr T offset = T((u64(1) << BitsOf<T>::mantissa) + BitsOf<T>::bias);
      return x * (n + offset).shifted_left(BitsOf<T>::mantissa);
    }
  }
};

template <class T>
using Scalar = Pack<T, 1, 0>;

/// Register number `part` of a pack. A Part in single precision takes two registers of a pack in double.
template <class Part, class Real>
ACFLOW_INLINE Part part_of(const Real& pack, int part) {
  if constexpr (Real::lanes == 1 || Part::lanes == 1) {
    return Part(static_cast<typename Part::Scalar>(pack.get(part)));
  } else if constexpr (Part::single == Real::single) {
    return Part::of(pack.part[part]);
  } else {
#if defined(ACFLOW_VECTORS)
    return Part::of(narrow<typename Part::Register::Value>(pack.part[2 * part], pack.part[2 * part + 1]));
#endif
  }
}

template <class Part, class Real>
ACFLOW_INLINE void set_part(Real& pack, int part, const Part& value) {
  if constexpr (Real::lanes == 1 || Part::lanes == 1) {
    pack.set(part, value.get(0));
  } else if constexpr (Part::single == Real::single) {
    pack.part[part] = value.part[0];
  } else {
#if defined(ACFLOW_VECTORS)
    widen(value.part[0], pack.part[2 * part], pack.part[2 * part + 1]);
#endif
  }
}

/// Takes the lowest lane out of a set from lanes_of().
template <class Real>
ACFLOW_INLINE int pop_lane(typename Real::Set& set) {
  int lane = 0;
#if !defined(__CUDACC_RTC__)
  if constexpr (Real::lanes > 64) {
    lane = u64(set) != 0 ? __builtin_ctzll(u64(set)) : 64 + __builtin_ctzll(u64(set >> 64));
  } else if constexpr (Real::lanes > 1) {
    lane = __builtin_ctzll(set);
  }
#endif
  set &= Real::lanes > 1 ? set - 1 : 0;
  return lane;
}

}  // namespace acflow::kernels
