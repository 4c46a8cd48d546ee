#include "model/dynamics.hpp"

#include <array>

#include "model/definition.hpp"
#include "model/system.hpp"

namespace acflow {
namespace {

double damping(double natural) { return (1 - natural) * (1 + natural); }

/// Several times as fast as std::tanh, and as accurate but for a few bits.
double quick_tanh(double x) {
  // A convergent of Lambert's continued fraction, where the other form would cancel. Both are computed, since
  // a branch between them could not be predicted.
  const double square = x * x;
  const std::array values{
      1 - 2 / (1 + std::exp(2 * x)),
      x * (10395 + square * (1260 + square * 21)) / (10395 + square * (4725 + square * (210 + square)))};
  return values[square < 0.04 ? 1 : 0];
}

/// Two values at a time, since rows are mostly too short for a call of memcpy to pay.
void copy_rows(const double* from, std::size_t from_stride, double* to, std::size_t to_stride,
               std::size_t count, int width) {
  for (; count > 0; --count, from += from_stride, to += to_stride) {
    for (int i = 0; i + 1 < width; i += 2) Eigen::Vector2d::Map(to + i) = Eigen::Vector2d::Map(from + i);
    to[width - 1] = from[width - 1];
  }
}

template <class Function>
void map_column(double* values, std::size_t stride, std::size_t count, Function function) {
  for (; count > 0; --count, values += stride) *values = function(*values);
}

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

void Dynamics::barrier_from_user(const double* user, double* barrier, const Rows& rows) const {
  const int given = dimension() - (has_clock() ? 1 : 0);
  copy_rows(user, rows.user_stride, barrier, rows.barrier_stride, rows.count, given);
  for (int i = 0; i < actors(); ++i) {
    map_column(barrier + i, rows.barrier_stride, rows.count, [radius = radius_](double actor) {
      return 0.5 * std::log((radius + actor) / (radius - actor));
    });
  }
  if (has_clock()) map_column(barrier + given, rows.barrier_stride, rows.count, [](double) { return 0.0; });
}

void Dynamics::lift(double* user, const Rows& rows) const {
  const int actor_count = actors();
  const int size = dimension();
  const auto end = static_cast<int>(system_->lift.size());
  const bool reduced = model_.is_reduced();
  for (std::size_t left = actor_count > 0 ? rows.count : 0; left > 0; --left, user += rows.user_stride) {
    if (reduced) {
      std::copy_n(user, size, scratch_.begin());
      system_->lift_tape.evaluate(lift_, scratch_.data(), user);
    } else {
      for (int i = 0; i < actor_count; ++i) user[i] *= radius_;
      double rest = 1;
      double least = 0;
      for (int i = first_law_; i < size; ++i) rest -= user[i], least = std::min(least, user[i]);
      user[size] = rest;
      if (std::min(least, rest) >= 0) continue;
    }
    // Integration error must not show as a negative mass.
    if (std::none_of(user + first_law_, user + end, [](double mass) { return mass < 0; })) continue;
    Eigen::Map<Vector> masses(user + first_law_, end - first_law_);
    masses = masses.cwiseMax(0);
    masses /= masses.sum();
  }
}

void Dynamics::user_from_barrier(const double* barrier, double* user, const Rows& rows) const {
  copy_rows(barrier, rows.barrier_stride, user, rows.user_stride, rows.count,
            dimension() - (has_clock() ? 1 : 0));
  for (int i = 0; i < actors(); ++i)
    map_column(user + i, rows.user_stride, rows.count, [](double depth) { return quick_tanh(depth); });
  lift(user, rows);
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
  std::copy_n(natural.data(), dimension() - (has_clock() ? 1 : 0), user.begin());
  lift(user.data(), {1, 0, 0});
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
