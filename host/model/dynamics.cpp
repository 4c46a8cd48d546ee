#include "model/dynamics.hpp"

#include "model/definition.hpp"
#include "model/system.hpp"

namespace acflow {
namespace {

double damping(double natural) { return (1 - natural) * (1 + natural); }

/// Several times as fast as std::tanh, and as accurate but for a few bits.
double quick_tanh(double x) { return std::abs(x) < 0.125 ? std::tanh(x) : 1 - 2 / (1 + std::exp(2 * x)); }

}  // namespace

Dynamics::Dynamics(const Model& model) : model_(model), system_(&system_of(model)) {
  const std::vector<double>& parameters = model.data().parameters;
  const std::vector<double> sizes = system_->sizes_tape(parameters);
  periods_ = Eigen::Map<const Vector>(sizes.data(), dimension());
  radius_ = sizes.back();
  first_law_ = actors() + model.critic_size();
  rates_ = system_->rates_tape.bind(parameters);
  lift_ = system_->lift_tape.bind(parameters);
  scratch_.resize(dimension());
}

int Dynamics::dimension() const { return system_->dimension; }
int Dynamics::actors() const { return system_->actors; }
bool Dynamics::has_clock() const { return system_->has_clock; }

void Dynamics::barrier_from_user(const double* user, double* barrier) const {
  for (int i = 0; i < actors(); ++i) barrier[i] = 0.5 * std::log((radius_ + user[i]) / (radius_ - user[i]));
  const int given = dimension() - (has_clock() ? 1 : 0);
  std::copy(user + actors(), user + given, barrier + actors());
  if (has_clock()) barrier[given] = 0;
}

void Dynamics::lift(const double* natural, double* user) const {
  if (actors() == 0) return static_cast<void>(std::copy_n(natural, system_->lift.size(), user));
  if (model_.is_reduced()) {
    system_->lift_tape.evaluate(lift_, natural, user);
  } else {
    double rest = 1;
    for (int i = 0; i < dimension(); ++i) {
      user[i] = i < actors() ? radius_ * natural[i] : natural[i];
      rest -= i < first_law_ ? 0 : natural[i];
    }
    user[dimension()] = rest;
  }
  // Integration error must not show as a negative mass.
  double* law = user + first_law_;
  double* end = user + system_->lift.size();
  if (std::none_of(law, end, [](double mass) { return mass < 0; })) return;
  Eigen::Map<Vector> masses(law, end - law);
  masses = masses.cwiseMax(0);
  masses /= masses.sum();
}

void Dynamics::user_from_barrier(const double* barrier, double* user) const {
  for (int i = 0; i < dimension(); ++i) scratch_[i] = i < actors() ? quick_tanh(barrier[i]) : barrier[i];
  lift(scratch_.data(), user);
}

Vector Dynamics::barrier_from_user(const State& user) const {
  Vector barrier(dimension());
  barrier_from_user(user.data(), barrier.data());
  return barrier;
}

Vector Dynamics::natural_from_user(const State& user) const {
  Vector natural = barrier_from_user(user);
  for (int i = 0; i < actors(); ++i) natural[i] = user[i] / radius_;
  return natural;
}

State Dynamics::user_from_natural(const Vector& natural) const {
  State user(system_->lift.size());
  lift(natural.data(), user.data());
  return user;
}

Vector Dynamics::natural_from_barrier(const Vector& barrier) const {
  Vector natural = barrier;
  for (int i = 0; i < actors(); ++i) natural[i] = std::tanh(barrier[i]);
  return natural;
}

Vector Dynamics::barrier_from_natural(const Vector& natural) const {
  Vector barrier = natural;
  for (int i = 0; i < actors(); ++i) barrier[i] = std::atanh(std::clamp(natural[i], -1.0, 1.0));
  return barrier;
}

Vector Dynamics::difference(const Vector& a, const Vector& b) const {
  Vector gap = a - b;
  for (int i = 0; i < dimension(); ++i) {
    if (periods_[i] != 0) gap[i] = std::remainder(gap[i], periods_[i]);
  }
  return gap;
}

Vector Dynamics::rates(const Vector& natural) const {
  Vector result(dimension());
  system_->rates_tape.evaluate(rates_, natural.data(), result.data());
  return result;
}

Matrix Dynamics::rates_jacobian(const Vector& natural) const {
  const JacobianTape& tape = system_->jacobian_tape();
  if (slopes_.values.empty()) slopes_ = tape.bind(model_.data().parameters);
  Matrix result(dimension(), dimension());
  tape.evaluate(slopes_, natural.data(), result.data());
  return result;
}

Vector Dynamics::field(const Vector& natural) const {
  Vector result = rates(natural);
  for (int i = 0; i < actors(); ++i) result[i] *= damping(natural[i]);
  return result;
}

Matrix Dynamics::jacobian(const Vector& natural) const {
  Matrix result = rates_jacobian(natural);
  const Vector drift = rates(natural);
  for (int i = 0; i < actors(); ++i) {
    result.row(i) *= damping(natural[i]);
    result(i, i) -= 2 * natural[i] * drift[i];
  }
  return result;
}

Matrix Dynamics::field_many(const Matrix& natural) const {
  Matrix result(natural.rows(), dimension());
  system_->rates_tape.evaluate_many(rates_, natural.rows(), natural.data(), result.data());
  result.leftCols(actors()).array() *= 1 - natural.leftCols(actors()).array().square();
  return result;
}

Matrix Dynamics::barrier_jacobian(const Vector& barrier) const {
  Matrix result = rates_jacobian(natural_from_barrier(barrier));
  for (int i = 0; i < actors(); ++i) result.col(i) /= std::pow(std::cosh(barrier[i]), 2);
  return result;
}

}  // namespace acflow
