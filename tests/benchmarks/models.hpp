// Large models that no example resembles. Each function writes a model file, and returns its path.
#pragma once

#include <string>

namespace bench {

/// Random features, rewards and rates between all states.
std::string dense_model(int states, int actions, int features);
/// Four moves that may slip, a reward in one corner, and tabular features.
std::string gridworld_model(int side);
/// A line of states with a step to either side, and two features.
std::string sparse_model(int states);

}  // namespace bench
