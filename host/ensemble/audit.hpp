// Checks a plan's shortcuts against careful runs of some of the starts.
#pragma once

#include "ensemble/plan.hpp"

namespace acflow {

struct Findings {
  Audit audit;
  /// Schedule::bias.
  std::vector<double> bias;
  /// The share of starts whose label integration error changes, and whether the changes lean one way too
  /// much.
  double flips = 0;
  bool biased = false;
  /// Labels whose wide regions captured a start that belongs elsewhere.
  std::vector<std::int32_t> faulty_regions;
  /// A start passed the escape radius and came back.
  bool came_back = false;
  /// Starts that the fast stage gave to an attractor, and that the careful stages could not settle.
  Points lost;
};

Findings audit(const Plan& plan, std::uint64_t workload);

/// How far integration error may move a fraction, if `flips` of `samples` starts out of `total` changed this
/// label, and `net` more of them gained it than lost it.
double bias_bound(double net, double flips, double samples, double total);

}  // namespace acflow
