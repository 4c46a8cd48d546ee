// Start number i, as a function of the seed and i alone: point i / 32 of a sequence, under scramble i % 32.
#pragma once

#include "kernels/math.hpp"

namespace acflow::kernels {

template <class Words>
ACFLOW_INLINE Words mix_bits(Words x) {
  x = (x ^ (x >> 16)) * 0x21F0AAADU;
  x = (x ^ (x >> 15)) * 0x735A2D97U;
  return x ^ (x >> 15);
}

template <class Words>
ACFLOW_INLINE Words reverse_bits(Words x) {
#if defined(__CUDACC_RTC__)
  return __brev(x);
#else
  x = ((x >> 1) & 0x55555555U) | ((x & 0x55555555U) << 1);
  x = ((x >> 2) & 0x33333333U) | ((x & 0x33333333U) << 2);
  x = ((x >> 4) & 0x0F0F0F0FU) | ((x & 0x0F0F0F0FU) << 4);
  x = ((x >> 8) & 0x00FF00FFU) | ((x & 0x00FF00FFU) << 8);
  return (x >> 16) | (x << 16);
#endif
}

/// Owen's nested scramble of a fraction whose bits are reversed: each bit is flipped by a hash of those below
/// it.
template <class Words>
ACFLOW_INLINE Words scramble(Words x, Words key) {
  x = x ^ (x * 0x3D20ADEAU);
  x = (x + key) * ((key >> 16) | 1U);
  x = x ^ (x * 0x05526C56U);
  return x ^ (x * 0x53A22864U);
}

/// A uniform number and its distance from 1, both from the integer, so that neither rounds to 0.
template <class Real>
struct Uniform {
  Real value, rest;
};

/// The random numbers of the starts first, first + 1, ..., one start in each lane of a single register.
template <class Real>
class Draws {
 public:
  using Words = typename Real::Register::Words;

  /// `first` is a multiple of the number of lanes, so all lanes share one point of the sequence.
  ACFLOW_INLINE Draws(const u32* words, bool sobol, u64 first)
      : words_(words),
        sobol_(sobol),
        point_(first / replicates),
        replicate_(static_cast<int>(first % replicates)) {}

  ACFLOW_INLINE Uniform<Real> next() {
    Words key;
    for (int lane = 0; lane < Real::lanes; ++lane)
      reinterpret_cast<Alias*>(&key)[lane] = words_[32 + replicate_ + lane];
    // Past 2^32 points the sequence begins again under other keys.
    key = key + static_cast<u32>(point_ >> 32) * 0x9E3779B9U;
    Words bits;
    if (sobol_) {
      u32 digits = 0;
#if defined(__CUDACC_RTC__)
      // Wide loads and no branch take a third of the instructions.
      const auto* directions = static_cast<const u32*>(__builtin_assume_aligned(words_, 16));
      ACFLOW_UNROLL_FIXED
      for (int bit = 0; bit < 32; ++bit)
        digits ^= directions[bit] & (0U - ((static_cast<u32>(point_) >> bit) & 1U));
#else
      for (u32 rest = static_cast<u32>(point_); rest != 0; rest &= rest - 1)
        digits ^= words_[__builtin_ctz(rest)];
#endif
      bits = reverse_bits(scramble(Words{} + digits, key));
    } else {
      bits = mix_bits(mix_bits(key ^ mix_bits(static_cast<u32>(point_))) + key);
    }
    words_ += words_per_draw;
    return {fraction(bits), fraction(~bits)};
  }

 private:
#if defined(__CUDACC_RTC__)
  using Alias = u32;
#else
  using Alias [[gnu::may_alias]] = u32;
#endif
  static ACFLOW_INLINE Real fraction(Words bits) {
    return (Real::of(Real::Register::convert(bits >> 1)) + number<Real>(0.5)) * number<Real>(0x1p-31);
  }

  const u32* words_;
  bool sobol_;
  u64 point_;
  int replicate_;
};

/// Writes the barrier coordinates of the starts first, first + 1, ...: coordinate i goes to out[i * stride].
template <class Real>
ACFLOW_INLINE void draw_start(const SamplerView<typename Real::Scalar>& sampler, u64 first, Real* out,
                              u64 stride) {
  using Entry = SamplerEntry;
  Draws<Real> draws(sampler.words, sampler.sobol, first);
  Real mass(1);
  Real ball_radius(0);
  Real ball_square(0);
  Real spare(0);
  int ball_coordinates = 0;
  for (int i = 0; i < sampler.dimension; ++i) {
    const auto* entry = sampler.entries + i * Entry::size;
    const Real low(entry[Entry::low]);
    const Real width(entry[Entry::width]);
    const Real gap(entry[Entry::gap]);
    const int shape = static_cast<int>(entry[Entry::shape]);
    Real& coordinate = out[i * stride];
    if (shape == Entry::ball) {
      if (ball_coordinates == 0) ball_radius = width * exp(log(draws.next().value) / gap);
      if (ball_coordinates++ % 2 == 0) {
        const Real length = sqrt(max(Real(-2) * log(draws.next().value), number<Real>(1e-20)));
        const Real angle = number<Real>(6.283185307179586) * draws.next().value;
        coordinate = length * cos(angle);
        spare = length * sin(angle);
      } else {
        coordinate = spare;
      }
      ball_square = ball_square + coordinate * coordinate;
      continue;
    }
    const Uniform<Real> uniform = draws.next();
    if (shape == Entry::actor) {
      coordinate = clamp(
          number<Real>(0.5) * log((low + width * uniform.value) / (gap + width * uniform.rest)), wall_depth);
    } else if (shape == Entry::simplex) {
      // Stick breaking: of the mass that is left, the later states keep a Beta(gap, 1) share.
      const Real kept = entry[Entry::gap] <= 1 ? gap * uniform.value : exp(log(uniform.value) / gap);
      coordinate = width * mass * (Real(1) - kept);
      mass = mass * kept;
    } else {
      coordinate = low + width * uniform.value;
    }
  }
  if (ball_coordinates == 0) return;
  const Real factor = ball_radius / sqrt(ball_square);
  for (int i = 0; i < sampler.dimension; ++i) {
    if (static_cast<int>(sampler.entries[i * Entry::size + Entry::shape]) == Entry::ball)
      out[i * stride] = out[i * stride] * factor;
  }
}

}  // namespace acflow::kernels
