// Short forms for tests of basins.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "acflow/basins.hpp"
#include "acflow/integrate.hpp"
#include "fixtures.hpp"

namespace acflow::testing {

/// With ACFLOW_THOROUGH set, the seeded tests run at full size, which takes many minutes.
inline bool thorough() { return std::getenv("ACFLOW_THOROUGH") != nullptr; }  // NOLINT(concurrency-mt-unsafe)

inline BasinsOptions sampled(std::uint64_t samples, Backend backend = Backend::automatic) {
  BasinsOptions options;
  options.samples = samples;
  options.backend = backend;
  options.keep_labels = samples <= 1'000'000;
  return options;
}

inline BasinsOptions from(const State& starts) {
  BasinsOptions options;
  options.starts = Starts{starts};
  options.keep_labels = true;
  return options;
}

inline State state_at(const Model& model, const State& start, double time, IntegrateOptions options = {}) {
  options.starts = Starts{start};
  options.until = time;
  return integrate(model, options).final_state(0);
}

inline const Attractor& with_id(const BasinsResult& result, int id) {
  const auto found = std::ranges::find(result.attractors, id, &Attractor::id);
  if (found == result.attractors.end()) throw std::out_of_range("no attractor has this id");
  return *found;
}

/// The one limit set that all starts reach.
inline Attractor only(const BasinsResult& result, Kind kind) {
  EXPECT_EQ(result.attractors.size(), 1U);
  const Attractor& attractor = result.attractors.at(0);
  EXPECT_EQ(attractor.count, result.samples);
  EXPECT_EQ(to_string(attractor.kind), to_string(kind));
  return attractor;
}

inline double distance(const State& a, const State& b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double gap = std::abs(a[i] - b.at(i));
    largest = gap <= largest ? largest : gap;
    if (std::isnan(gap)) return gap;
  }
  return largest;
}

}  // namespace acflow::testing
