// An equilibrium at a fold attracts from one side and repels on the other. Trajectories creep up to it for
// ever, and any error would in the end carry them across, so they must be captured on their way in.
#pragma once

#include "analysis/limit.hpp"

namespace acflow {

/// In units of the coordinates' sizes: a sink that is closer than this to its saddle is captured as a fold
/// is.
inline constexpr double fold_gap = 3e-6;

/// A plain ODE's equilibrium as a limit with cores on the side that it attracts from, if it lies at a fold.
std::optional<Limit> find_fold(const Dynamics& dynamics, const Vector& sizes, const Equilibrium& equilibrium);

/// Whether a limit set is an equilibrium right at a fold.
bool is_one_sided(const LimitSet& set);

}  // namespace acflow
