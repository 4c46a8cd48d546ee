#include <array>
#include <numeric>

#include "basin_checks.hpp"
#include "kernels/lanes.hpp"

namespace acflow::testing {
namespace {

using Real = kernels::Scalar<double>;

/// x' = x (1 - x^2 - y^2) - y and y' = y (1 - x^2 - y^2) + x, whose solution is known. Its stiff solver drops
/// the Jacobian's off-diagonal entries, as a W-method may.
struct Circle {
  static constexpr int dimension = 2, actors = 0, carried = 0, linear_from = 2;
  using Context = kernels::Context<Circle, Real>;
  static void field(const Context&, const Real* in, Real* out) {
    const Real growth = Real(1) - in[0] * in[0] - in[1] * in[1];
    out[0] = in[0] * growth - in[1];
    out[1] = in[1] * growth + in[0];
  }
  static void factor(const Context& context, const Real* in, const Real* shift, Real*) {
    for (const int i : {0, 1})
      context.workspace[i] = *shift - Real(1) + Real(3) * in[i] * in[i] + in[1 - i] * in[1 - i];
  }
  static void solve(const Context& context, const Real* in, Real* out) {
    for (const int i : {0, 1}) out[i] = in[i] / context.workspace[i];
  }
};

struct Errors {
  double at_end, first_estimate;
};

template <class Method>
Errors circle_errors(int steps) {
  constexpr double end = 2;
  std::array<Real, 2> workspace{};
  const Circle::Context context{.workspace = workspace.data()};
  const std::array<double, 2> scales{1, 1};
  kernels::Trial<Circle, Real> now{{0.5, 0}};
  Circle::field(context, now.state, now.velocity);
  Errors errors{};
  for (int step = 0; step < steps; ++step) {
    const auto before = now;
    if constexpr (Method::family == kernels::Family::rosenbrock) {
      kernels::rosenbrock_step<Circle, Method>(context, scales.data(), before.state, before.velocity,
                                               Real(end / steps), {}, now);
    } else {
      kernels::explicit_step<Circle, Method>(context, scales.data(), before.state, before.velocity,
                                             Real(end / steps), now);
    }
    if (step == 0) errors.first_estimate = std::sqrt(now.error.get(0));
  }
  const double radius = 1 / std::sqrt(1 + 3 * std::exp(-2 * end));
  errors.at_end =
      std::hypot(now.state[0].get(0) - radius * std::cos(end), now.state[1].get(0) - radius * std::sin(end));
  return errors;
}

template <class Method>
void expect_order(int order, int steps) {
  const Errors coarse = circle_errors<Method>(steps);
  const Errors fine = circle_errors<Method>(2 * steps);
  EXPECT_NEAR(std::log2(coarse.at_end / fine.at_end), order, 0.25);
  if (Method::error_order != 0) {
    EXPECT_NEAR(std::log2(coarse.first_estimate / fine.first_estimate), Method::error_order, 0.25);
  }
}

TEST(Order, Bs3) { expect_order<kernels::Bs3<double>>(3, 100); }
TEST(Order, Rk4) { expect_order<kernels::Rk4<double>>(4, 100); }
TEST(Order, Rk43) { expect_order<kernels::Rk43<double>>(4, 100); }
TEST(Order, Tsit5) { expect_order<kernels::Tsit5<double>>(5, 160); }
TEST(Order, Dop853) { expect_order<kernels::Dop853<double>>(8, 14); }
TEST(Order, Rosenbrock) { expect_order<kernels::Rosenbrock<double>>(3, 200); }

TEST(Stability, Rk43DampsAModeAtTwiceTheStepThatRk4Does) {
  const auto growth = [](const auto& tableau, double step) {
    std::vector<double> stages;
    for (const auto& row : tableau.a)
      stages.push_back(1 - step * std::inner_product(stages.begin(), stages.end(), row, 0.0));
    return std::abs(stages.back());
  };
  EXPECT_GT(growth(kernels::Rk4<double>::tableau(), 2.8), 1);
  for (double step = 0.2; step < 5.7; step += 0.1)
    EXPECT_LT(growth(kernels::Rk43<double>::tableau(), step), 0.85);
}

TEST(StepControl, RoughFunctionsAreWithinSixPercent) {
  for (double x = 1e-30; x < 1e30; x *= 1.37) {
    EXPECT_NEAR(kernels::rough_reciprocal(Real(x)).get(0) * x, 1, 0.06);
    EXPECT_NEAR(kernels::rough_reciprocal(kernels::Scalar<float>(static_cast<float>(x))).get(0) * x, 1, 0.06);
    EXPECT_NEAR(kernels::rough_power(Real(x), -0.1).get(0) / std::pow(x, -0.1), 1, 0.06);
    EXPECT_NEAR(
        kernels::rough_power(kernels::Scalar<float>(static_cast<float>(x)), -0.5).get(0) * std::sqrt(x), 1,
        0.06);
  }
}

}  // namespace
}  // namespace acflow::testing
