// From the host's forms to the arrays that a kernel reads, and back. Both fast backends use these.
#pragma once

#include "backend/engine.hpp"
#include "codegen/kernel_source.hpp"

namespace acflow {

/// The array that kernels::Header describes. T is float or double.
template <class T>
std::vector<T> pack_setting(const KernelSource& kernel, const Stage& stage, const Setting& setting);

/// Rows of `width` values become kernels::Members::starts.
template <class T>
void pack_starts(const double* rows, std::size_t count, int width, int actors, T* starts, std::size_t stride);

/// kernels::Members::states, which were all NaN before the launch, become Job::states.
template <class T>
void unpack_states(const T* states, std::size_t rows, int dimension, int actors, double* out);

template <class T>
void unpack_times(const T* times, std::size_t count, const Setting& setting, double* out);

}  // namespace acflow
