// Larger capture regions, which end trajectories sooner.
#pragma once

#include "analysis/atlas.hpp"

namespace acflow {

/// Grows each attractor's regions rung by rung. A rung passes when all states scattered over its surface flow
/// into the rungs below, and the region that is kept lies a rung below the last that passed. More
/// starts in the `workload` pay for finer rungs.
void widen(Engine& engine, Atlas& atlas, const Stage& stage, std::uint64_t workload);

}  // namespace acflow
