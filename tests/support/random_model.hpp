// Seeded random actor-critic models, for tests and benchmarks.
#pragma once

#include <fmt/core.h>

#include <random>

#include "acflow/tables.hpp"

namespace acflow::testing {

/// The same numbers with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}
  double real(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11) * 0x1p-53;
  }
  /// From low to high, both included.
  int whole(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  Eigen::MatrixXd matrix(int rows, int columns, double low, double high) {
    Eigen::MatrixXd result(rows, columns);
    for (double& entry : result.reshaped()) entry = real(low, high);
    return result;
  }

 private:
  std::mt19937_64 engine_;
};

struct RandomModel {
  std::uint64_t seed = 0;
  int states = 3;
  int actions = 2;
  int actor_size = 1;
  int critic_size = 1;
  bool closure = false;
  /// A chain is then a two-way ring with one more edge from each state. Either way it is irreducible.
  bool sparse = false;
  /// For the actor and the critic, whose sizes are then ignored.
  bool tabular = false;
  /// Every other state lacks one action.
  bool masks = false;
  /// Temperature, radius, regularization, rates and timescale lie between 0.5 and 2, and are not all 1.
  bool constants = false;
  /// Rewards lie between minus this and this. Large ones lock the actor in at the walls.
  double reward_scale = 3;
};

/// 2 to 8 states, 2 to 4 actions and 1 to 4 components each, with every option but `tabular` drawn too.
inline RandomModel random_shape(std::uint64_t seed) {
  Dice dice(~seed);
  return {.seed = seed,
          .states = dice.whole(2, 8),
          .actions = dice.whole(2, 4),
          .actor_size = dice.whole(1, 4),
          .critic_size = dice.whole(1, 4),
          .closure = dice.whole(0, 2) == 0,
          .sparse = dice.whole(0, 1) == 0,
          .masks = dice.whole(0, 3) == 0,
          .constants = true};
}

/// A softmax over the states of affine functions of up to four actor coordinates.
inline std::vector<std::string> random_law(Dice& dice, int states, int actor_size) {
  std::vector<std::string> law;
  std::string total = "0";
  for (int state = 0; state < states; ++state) {
    std::string logit = fmt::format("{:.3f}", dice.real(-1, 1));
    for (int k = 0; k < std::min(actor_size, 4); ++k) {
      logit += fmt::format(" + {:.3f} * theta{}", dice.real(-1.5, 1.5), (state + k) % actor_size + 1);
    }
    total += " + " + law.emplace_back("exp(" + logit + ")");
  }
  for (std::string& share : law) share += " / (" + total + ")";
  return law;
}

inline std::vector<Eigen::MatrixXd> random_rates(Dice& dice, const RandomModel& shape) {
  const int states = shape.states;
  Eigen::MatrixXd edges = Eigen::MatrixXd::Constant(states, states, shape.sparse ? 0 : 1);
  for (int state = 0; state < states; ++state) {
    for (const int step : {1, states - 1, dice.whole(1, states)}) edges(state, (state + step) % states) = 1;
    edges(state, state) = 0;
  }
  // The total rate out of a state is near 2, whatever the size.
  const double most = 4.0 / std::max(1, shape.sparse ? std::min(3, states - 1) : states - 1);
  std::vector<Eigen::MatrixXd> rates(shape.actions);
  for (auto& matrix : rates) matrix = edges.cwiseProduct(dice.matrix(states, states, most / 50, most));
  return rates;
}

inline Tables random_tables(const RandomModel& shape) {
  Dice dice(shape.seed);
  Tables tables{.name = fmt::format("random {}", shape.seed)};
  tables.rewards = dice.matrix(shape.states, shape.actions, -shape.reward_scale, shape.reward_scale);
  const auto features = [&](int size) {
    Features result{.tabular = shape.tabular};
    for (int k = 0; k < size && !shape.tabular; ++k)
      result.components.push_back(dice.matrix(shape.states, shape.actions, -1, 1));
    return result;
  };
  tables.actor = features(shape.actor_size);
  tables.critic = features(shape.critic_size);
  if (shape.closure) {
    tables.law = random_law(dice, shape.states, shape.tabular ? shape.states : shape.actor_size);
  } else {
    tables.rates = random_rates(dice, shape);
  }
  if (shape.masks && shape.actions > 1) {
    tables.available.setConstant(shape.states, shape.actions, true);
    for (int state = 1; state < shape.states; state += 2)
      tables.available(state, dice.whole(0, shape.actions - 1)) = false;
  }
  for (const char* name : {"actor.temperature", "actor.radius", "actor.rate", "critic.regularization",
                           "critic.rate", shape.closure ? "closure.rate" : "chain.timescale"}) {
    if (shape.constants) tables.parameters.push_back({name, std::exp2(dice.real(-1, 1))});
  }
  return tables;
}

inline Model random_model(const RandomModel& shape) { return make_model(random_tables(shape)); }

}  // namespace acflow::testing
