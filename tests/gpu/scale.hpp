// What tests/gpu_check.sh asks for. On `cpu`, at small sizes, the check can try itself out without a GPU.
#pragma once

#include <cstdlib>

#include "acflow/run.hpp"

namespace acflow::testing {

template <class Options>
Options on_checked_backend() {
  const char* name = std::getenv("ACFLOW_CHECK_BACKEND");
  Options options;
  options.backend = name != nullptr && name == to_string(Backend::cpu) ? Backend::cpu : Backend::cuda;
  return options;
}

inline bool small_sizes() { return std::getenv("ACFLOW_CHECK_SMALL") != nullptr; }
inline std::uint64_t scaled(std::uint64_t full, std::uint64_t small) { return small_sizes() ? small : full; }

}  // namespace acflow::testing
