// A model's vector field at fixed parameters, on the host, in double precision.
//
// A state has three forms:
//   user     Model::coordinates(): theta, w and every mu; or a plain ODE's variables.
//   natural  theta / R, w, and all but the last mu (no mu in a reduced system); or the variables, followed by
//            the clock t if the equations use it. The system is autonomous in these coordinates.
//   barrier  like natural, with artanh(theta / R) for the actor. A wall lies at infinity. Kernels use this
//   form.
#pragma once

#include "acflow/model.hpp"
#include "expr/tape.hpp"
#include "support/linalg.hpp"

namespace acflow {

struct System;

/// Cheap to make and to copy. It holds scratch space, so each thread needs its own.
class Dynamics {
 public:
  explicit Dynamics(const Model& model);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const System& system() const { return *system_; }
  /// The size of a natural or barrier state. Its first actors() entries are the actor.
  [[nodiscard]] int dimension() const;
  [[nodiscard]] int actors() const;
  /// Whether the last entry is the clock.
  [[nodiscard]] bool has_clock() const;
  /// The period of each entry that is an angle, the clock included; 0 for the others.
  [[nodiscard]] const Vector& periods() const { return periods_; }

  /// How many states to convert, and how far apart they lie in each array.
  struct Rows {
    std::size_t count, user_stride, barrier_stride;
  };
  /// A user state becomes a state at t = 0. barrier_from_user() keeps the distance to a wall exactly, and
  /// uses no scratch space.
  void barrier_from_user(const double* user, double* barrier, const Rows& rows = {1, 0, 0}) const;
  void user_from_barrier(const double* barrier, double* user, const Rows& rows = {1, 0, 0}) const;
  [[nodiscard]] Vector barrier_from_user(const State& user) const;
  [[nodiscard]] Vector natural_from_user(const State& user) const;
  [[nodiscard]] State user_from_natural(const Vector& natural) const;
  [[nodiscard]] Vector natural_from_barrier(const Vector& barrier) const;
  [[nodiscard]] Vector barrier_from_natural(const Vector& natural) const;
  /// a - b, with each angle taken the short way round.
  [[nodiscard]] Vector difference(const Vector& a, const Vector& b) const;

  /// The velocity in barrier coordinates, as a function of the natural state. For the actor it is eta_a G /
  /// R.
  [[nodiscard]] Vector rates(const Vector& natural) const;
  /// The derivative of rates() by the natural state.
  [[nodiscard]] Matrix rates_jacobian(const Vector& natural) const;
  /// The velocity in natural coordinates, and its derivative. At an equilibrium, these are the eigenvalues to
  /// report.
  [[nodiscard]] Vector field(const Vector& natural) const;
  [[nodiscard]] Matrix jacobian(const Vector& natural) const;
  /// field() at many points, a row each.
  [[nodiscard]] Matrix field_many(const Matrix& natural) const;
  /// The velocity in barrier coordinates as a function of the barrier state, and its derivative.
  [[nodiscard]] Vector barrier_field(const Vector& barrier) const {
    return rates(natural_from_barrier(barrier));
  }
  [[nodiscard]] Matrix barrier_jacobian(const Vector& barrier) const;

 private:
  /// Completes user states whose entries hold a natural state, as far as they go.
  void lift(double* user, const Rows& rows) const;

  Model model_;
  const System* system_;
  double radius_ = 1;
  int first_law_ = 0;
  Vector periods_;
  mutable Tape::Workspace rates_, lift_, slopes_;
  mutable std::vector<double> scratch_;
};

}  // namespace acflow
