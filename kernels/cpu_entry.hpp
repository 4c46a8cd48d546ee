// The entry points of a CPU kernel. Generated code defines T, System, Method and `registers` first.
#pragma once

#include "kernels/advance.hpp"
#include "kernels/sample.hpp"

namespace acflow::kernels {

#if defined(__x86_64__) && !defined(__SSE4_2__)
// SSE2 cannot test a 64-bit mask, and GCC 12 crashes where it is asked to.
inline constexpr int width = sizeof(T) == 4 ? 4 : 1;
#else
inline constexpr int width = vector_bytes / sizeof(T);
#endif

template <int count, int... I>
struct PackOf : PackOf<count - 1, count - 1, I...> {};
template <int... I>
struct PackOf<0, I...> {
  using Type = Pack<T, width, I...>;
};
using Real = PackOf<registers>::Type;

struct RangeQueue {
  static constexpr bool suspends = false;
  int member, end;
  const int* stop;

  ACFLOW_INLINE int next() { return member < end ? member++ : -1; }
  ACFLOW_INLINE bool stopped() const { return __atomic_load_n(stop, __ATOMIC_RELAXED) != 0; }
};

/// Flushes subnormal numbers to zero for its lifetime: a decaying coordinate would otherwise slow every lane.
struct FlushSubnormals {
#if defined(__x86_64__)
  const unsigned before = _mm_getcsr();
  FlushSubnormals() { _mm_setcsr(before | 0x8040); }
  ~FlushSubnormals() { _mm_setcsr(before); }
#endif
};

#define ACFLOW_EXPORT extern "C" __attribute__((visibility("default")))

ACFLOW_EXPORT u64 acflow_workspace_bytes() { return sizeof(Real) * (System::workspace + 1); }

/// `first` and `count` are multiples of `replicates`; `starts` and its rows are aligned to 64 bytes.
ACFLOW_EXPORT void acflow_sample(const SamplerView<T>* sampler, u64 first, int count, T* starts, u64 stride) {
  using Register = PackOf<1>::Type;
  for (int i = 0; i < count; i += width)
    draw_start(*sampler, first + i, reinterpret_cast<Register*>(starts + i), stride / width);
}

ACFLOW_EXPORT void acflow_advance(const T* setting, const u32* program, const Members<T>* members, int begin,
                                  int end, const int* stop, void* workspace) {
  [[maybe_unused]] const FlushSubnormals flush;
  RangeQueue queue{begin, end, stop};
  Ensemble<System, Method, Real, RangeQueue>(setting, program, *members, queue, static_cast<Real*>(workspace))
      .run();
}

}  // namespace acflow::kernels
