// The three routines that a kernel needs from a model, as expressions over barrier coordinates.
#pragma once

#include "acflow/run.hpp"
#include "model/system.hpp"

namespace acflow {

/// The graph's variables are, in order: a routine's input vector, the carried parameters, the stiff solver's
/// shift, and the entries of `factor`.
struct Routines {
  Graph graph;
  int dimension = 0;
  int carried = 0;
  /// The velocity at the input.
  std::vector<Node> field;
  /// For a stiff method: the LU factors of shift I - J at the input, and the solution with the input as right
  /// side.
  std::vector<Node> factor, solve;

  [[nodiscard]] int shift_variable() const { return dimension + carried; }
  [[nodiscard]] int first_factor_variable() const { return shift_variable() + 1; }
};

/// `carried` lists the parameters that differ between lanes. Throws BackendUnavailable if the stiff solver is
/// too large to build.
Routines make_routines(const System& system, std::span<const int> carried, Method method);

}  // namespace acflow
