// A model lowered to one autonomous vector field, as an expression graph. It holds no parameter's value.
#pragma once

#include <mutex>

#include "acflow/model.hpp"
#include "expr/derivative.hpp"

namespace acflow {

/// Variable i of the graph is natural coordinate i (dynamics.hpp).
struct System {
  Graph graph;
  int dimension = 0;
  int actors = 0;
  bool has_clock = false;
  /// The velocity in barrier coordinates.
  std::vector<Node> rates;
  /// The same with the actor and the critic seeing the law's fixed point, which the law follows at their own
  /// pace. Empty where that is too large to build, and for reduced systems and plain ODEs.
  std::vector<Node> slaved_rates;
  /// The user coordinates.
  std::vector<Node> lift;
  /// Graph::zero where a coordinate is no angle.
  std::vector<Node> periods;
  /// The half-width of the actor's box.
  Node radius = Graph::one;

  Tape rates_tape, lift_tape;
  /// The periods, then the radius.
  Tape sizes_tape;
  /// Of `rates`. It is built on first use, since integration needs none.
  [[nodiscard]] const JacobianTape& jacobian_tape() const;

 private:
  mutable std::once_flag differentiated_;
  mutable std::optional<JacobianTape> jacobian_;
};

/// Lowers on first use. All models with one definition share the result.
const System& system_of(const Model& model);

/// Fills in `dimension`, `actors`, `rates`, `lift` and `radius`.
void lower_actor_critic(const Model& model, System& system);

}  // namespace acflow
