// Elementary functions on packs, good to a few units in the last place. NaN in gives NaN out.
#pragma once

#include "kernels/pack.hpp"

namespace acflow::kernels {

#if defined(__CUDACC_RTC__)
/// A GPU's special-function unit gives 2^x and log2 x in single precision.
template <class Real>
inline constexpr bool special_functions = Real::single;
ACFLOW_INLINE float hardware_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
#else
template <class Real>
inline constexpr bool special_functions = false;
float hardware_exp2(float x);
#endif

template <class Real>
ACFLOW_INLINE Real number(double x) {
  return Real(static_cast<typename Real::Scalar>(x));
}

template <class Real>
ACFLOW_INLINE Real infinity() {
  using Bits = BitsOf<typename Real::Scalar>;
  return Real(0).spliced(0, 0, typename Real::Word(2 * Bits::bias + 1) << Bits::mantissa);
}

template <class Real>
ACFLOW_INLINE Real not_a_number() {
  return Real(0).spliced(0, 0, ~typename Real::Word(0));
}

template <class Real>
ACFLOW_INLINE Real clamp(const Real& x, double limit) {
  return min(number<Real>(limit), max(number<Real>(-limit), x));
}

/// The sum of Series::term(k) x^((k - First) / Stride), for k = First, First + Stride, ... up to Last.
template <class Series, int First, int Last, int Stride = 1, class Real>
ACFLOW_INLINE Real horner(const Real& x) {
  constexpr double term = Series::term(First);
  if constexpr (First + Stride > Last) {
    return number<Real>(term);
  } else {
    return horner<Series, First + Stride, Last, Stride>(x) * x + number<Real>(term);
  }
}

struct ExpSeries {
  static constexpr double term(int k) { return k == 0 ? 1 : term(k - 1) / k; }
};
struct Exp2Series {
  static constexpr double term(int k) { return k == 0 ? 1 : term(k - 1) * 0.6931471805599453 / k; }
};
/// The best fit of degree 5 to 2^x on [-1/2, 1/2]: its relative error is 9.2e-8.
struct Exp2Fit {
  static constexpr double term(int k) {
    constexpr double terms[] = {1,
                                0.6931469775984721,
                                0.2402224208491843,
                                0.055507337442431554,
                                0.009671512660601504,
                                0.0013264726899551715};
    return terms[k];
  }
};
struct SineSeries {
  static constexpr double term(int k) { return (k % 2 == 0 ? 1 : -1) * ExpSeries::term(2 * k + 1); }
};
struct ArtanhSeries {
  static constexpr double term(int k) { return 2.0 / (2 * k + 1); }
};
struct TanhSeries {
  static constexpr double term(int k) {
    constexpr double terms[] = {1, -1.0 / 3, 2.0 / 15, -17.0 / 315, 62.0 / 2835, -1382.0 / 155925};
    return terms[k];
  }
};

/// Even and odd terms apart, which halves the chain of dependent operations.
template <class Series, int Degree, class Real>
ACFLOW_INLINE Real split_horner(const Real& x) {
  const Real square = x * x;
  return horner<Series, 1, Degree, 2>(square) * x + horner<Series, 0, Degree, 2>(square);
}

template <class Real>
ACFLOW_INLINE Real weight(const Real& x) {
  const Real held = clamp(x, Real::single ? 115 : 1000);
  if constexpr (special_functions<Real>) {
    return Real(hardware_exp2(held.get(0)));
  } else {
    const Real whole = round(held);
    if constexpr (Real::single) {
      return scale(split_horner<Exp2Fit, 5>(held - whole), whole);
    } else {
      return scale(split_horner<Exp2Series, 12>(held - whole), whole);
    }
  }
}

template <class Real>
ACFLOW_INLINE Real exp(const Real& x) {
  constexpr double log2_e = 1.4426950408889634;
  if constexpr (special_functions<Real>) {
    return Real(hardware_exp2((x * number<Real>(log2_e)).get(0)));
  } else {
    const Real held = clamp(x, Real::single ? 110 : 760);
    const Real whole = round(held * number<Real>(log2_e));
    // The first part of log 2 has few bits, so that its product with `whole` is exact.
    const Real rest = held - whole * number<Real>(0.693359375) + whole * number<Real>(2.1219444005469058e-4);
    // Two factors, so that the result overflows and underflows where it should.
    const Real half = round(whole * number<Real>(0.5));
    return scale(scale(split_horner < ExpSeries, Real::single ? 7 : 13 > (rest), half), whole - half);
  }
}

template <class Real>
ACFLOW_INLINE Real log(const Real& x) {
  using Bits = BitsOf<typename Real::Scalar>;
  using Word = typename Real::Word;
  constexpr Word fraction = (Word(1) << Bits::mantissa) - 1;
  constexpr Word large = Word(Bits::bias + Bits::mantissa) << Bits::mantissa;
  const Real mantissa = x.spliced(0, fraction, Word(Bits::bias) << Bits::mantissa);
  const Real exponent =
      x.spliced(Bits::mantissa, ~Word(0), large) - number<Real>(fraction + 1.0 + Bits::bias);
  const auto high = mantissa > number<Real>(1.4142135623730951);
  const Real centred = select(high, mantissa * number<Real>(0.5), mantissa);
  const Real ratio = (centred - Real(1)) / (centred + Real(1));
  const Real value = select(high, exponent + Real(1), exponent) * number<Real>(0.6931471805599453) +
                         ratio * horner <
                     ArtanhSeries,
             0, Real::single ? 4 : 10 > (ratio * ratio);
  const Real edge = select(same(x, Real(0)), -infinity<Real>(), select(x > Real(0), x, not_a_number<Real>()));
  return select((x > Real(0)) & (x < infinity<Real>()), value, edge);
}

/// 1 for an even whole number, and -1 for an odd one.
template <class Real>
ACFLOW_INLINE Real parity(const Real& whole) {
  return Real(1) - Real(2) * abs(whole - Real(2) * round(whole * number<Real>(0.5)));
}

/// sin(x - half_turns pi), where that angle is at most pi / 2 in size.
template <class Real>
ACFLOW_INLINE Real reduced_sine(const Real& x, const Real& half_turns) {
  constexpr double first = Real::single ? 3.140625 : 3.1415926218032837;
  constexpr double second = Real::single ? 9.67502593994140625e-4 : 3.1786509424591713e-8;
  constexpr double third = Real::single ? 1.509957990978376e-7 : 1.2246467991473532e-16;
  const Real angle = x - half_turns * number<Real>(first) - half_turns * number<Real>(second) -
                     half_turns * number<Real>(third);
  return angle * horner < SineSeries, 0, Real::single ? 5 : 10 > (angle * angle);
}

template <class Real>
ACFLOW_INLINE Real sin(const Real& x) {
  const Real whole = round(x * number<Real>(0.3183098861837907));
  return parity(whole) * reduced_sine(x, whole);
}

template <class Real>
ACFLOW_INLINE Real cos(const Real& x) {
  const Real whole = round(x * number<Real>(0.3183098861837907) + number<Real>(0.5));
  return parity(whole) * reduced_sine(x, whole - number<Real>(0.5));
}

template <class Real>
ACFLOW_INLINE Real sigmoid(const Real& x) {
  return Real(1) / (Real(1) + exp(-x));
}

/// tanh, accurate relative to 1 but not to a small result: enough to take an actor out of barrier
/// coordinates.
template <class Real>
ACFLOW_INLINE Real from_barrier(const Real& x) {
  return Real(1) - Real(2) / (Real(1) + weight(x * number<Real>(2.8853900817779268)));
}

template <class Real>
ACFLOW_INLINE Real tanh(const Real& x) {
  return select(abs(x) < number<Real>(Real::single ? 0.25 : 0.05), x * horner<TanhSeries, 0, 5>(x * x),
                from_barrier(x));
}

template <class Real>
ACFLOW_INLINE Real power(const Real& base, const Real& exponent) {
  const Real sign = select(same(round(exponent), exponent), parity(exponent), not_a_number<Real>());
  const Real value = select(base < Real(0), sign, Real(1)) * exp(exponent * log(abs(base)));
  return select(same(exponent, Real(0)) | same(base, Real(1)), Real(1), value);
}

template <class Real>
ACFLOW_INLINE Real smaller(const Real& a, const Real& b) {
  return select(same(a, a), min(a, b), a);
}

template <class Real>
ACFLOW_INLINE Real larger(const Real& a, const Real& b) {
  return select(same(a, a), max(a, b), a);
}

template <class Real>
ACFLOW_INLINE Real choose(const Real& test, const Real& yes, const Real& no) {
  return select(test >= Real(0), yes, no);
}

/// x less the nearest whole number of periods.
template <class Real>
ACFLOW_INLINE Real wrap(const Real& x, typename Real::Scalar period) {
  return x - round(x * Real(1 / period)) * Real(period);
}

// Step control needs no more than the next two give: the bits of a positive real, read as an integer, are
// close to a linear function of its logarithm.

/// 1 / x to within 6%, for a positive x well inside the range of its type.
template <class Real>
ACFLOW_INLINE Real rough_reciprocal(const Real& x) {
  return x.subtracted_from(
      static_cast<typename Real::Word>(Real::single ? 0x7EF311C7ULL : 0x7FDE623822FC16E6ULL));
}

/// x^exponent to within 6%, for x that is not negative and an exponent between -1/2 and 1/2.
template <class Real>
ACFLOW_INLINE Real rough_power(const Real& x, typename Real::Scalar exponent) {
  using T = typename Real::Scalar;
  using Bits = BitsOf<typename Real::Scalar>;
  using Word = typename Real::Word;
  constexpr int places = 8 * sizeof(Word) - Bits::mantissa;
  constexpr auto large = static_cast<double>(Word(1) << Bits::mantissa);
  constexpr double unit = (Bits::bias - 0.045) * static_cast<double>(Word(1) << (Bits::mantissa - places));
  const Real logarithm = x.spliced(places, ~Word(0), Word(Bits::bias + Bits::mantissa) << Bits::mantissa);
  return (logarithm * Real(exponent) + Real(T(large + unit) * (1 - exponent))).shifted_left(places);
}

}  // namespace acflow::kernels
