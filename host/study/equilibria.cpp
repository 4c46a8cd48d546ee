#include <algorithm>
#include <cmath>

#include "model/equations.hpp"
#include "study/meaning.hpp"
#include "study/rows.hpp"
#include "support/stopwatch.hpp"

namespace acflow {
namespace {

bool region_holds(const Model& model, const Region& region, const State& state) {
  double ball = 0;
  for (int i = 0; i < std::ssize(state); ++i) {
    const auto [low, high] = region.axes[i].range;
    double value = state[i];
    const double slack = 1e-9 * std::max(std::abs(low), std::abs(high));
    if (const auto period = model.period(i)) value -= *period * std::floor((value - low + slack) / *period);
    if (region.axes[i].shape == Region::Shape::ball) ball += std::pow(value / high, 2);
    if (region.axes[i].shape == Region::Shape::range && (value < low - slack || value > high + slack))
      return false;
  }
  return ball <= 1;
}

void add_policy(const Equations& equations, const Equilibrium& equilibrium, EquilibriumReport& report) {
  const Equations::Point point = equations.split(report.state);
  const Matrix policy = equations.policy(point.actor);
  Matrix lower = policy;
  Matrix upper = policy;
  for (const State& state : report.points) {
    const Matrix there = equations.policy_at(state);
    lower = lower.cwiseMin(there);
    upper = upper.cwiseMax(there);
  }
  report.policy = plain_rows(policy);
  report.policy_lower = plain_rows(lower);
  report.policy_upper = plain_rows(upper);
  report.mean_reward = equations.mean_reward(report.state);
  report.entropy = equations.entropy(report.state);
  report.raw_drift = plain_values(equations.raw_drift(policy, point.actor, point.critic, point.law));
  for (std::size_t i = 0; i < report.raw_drift.size(); ++i) {
    if (equilibrium.across[i] == 0) report.raw_drift[i] = 0;
  }
}

}  // namespace

std::vector<EquilibriumReport> equilibrium_reports(const Dynamics& dynamics,
                                                   const std::vector<FoundEquilibrium>& found) {
  const Model& model = dynamics.model();
  const Region region = model.region();
  std::optional<Equations> equations;
  if (model.is_actor_critic()) equations.emplace(model);
  // An empty state's share can come out as -1e-17, which no command would take back as a start.
  const auto user_state = [&](const Vector& natural) {
    State state = dynamics.user_from_natural(natural);
    for (std::size_t i = state.size() - model.states().size(); i < state.size(); ++i)
      state[i] = std::clamp(state[i], 0.0, 1.0);
    return state;
  };
  std::vector<EquilibriumReport> reports;
  for (const FoundEquilibrium& each : found) {
    EquilibriumReport& report = reports.emplace_back();
    report.id = static_cast<int>(reports.size()) - 1;
    report.kind = each.dimension > 0 ? Kind::equilibrium_set : Kind::equilibrium;
    report.dimension = each.dimension;
    report.stable = each.stable;
    report.marginal = each.marginal;
    report.unstable_directions = each.unstable_directions;
    report.walls = each.equilibrium.face;
    report.eigenvalues = each.equilibrium.eigenvalues;
    report.lower = report.upper = report.state = user_state(each.equilibrium.point);
    for (const Vector& point : each.sample) {
      widen_extent(report.lower, report.upper, report.points.emplace_back(user_state(point)));
    }
    report.in_region = region_holds(model, region, report.state);
    if (equations) add_policy(*equations, each.equilibrium, report);
    report.meaning = equilibrium_meaning(model, report);
  }
  return reports;
}

EquilibriaResult equilibria(const Model& model, const EquilibriaOptions& options) {
  const Stopwatch stopwatch;
  const Dynamics dynamics(model);
  const EquilibriumSearch search = search_equilibria(
      dynamics,
      {.threads = options.threads, .seed = options.seed, .effort = options.effort, .stop = options.stop});
  EquilibriaResult result{host_record(model, options.seed), equilibrium_reports(dynamics, search.found),
                          search.coverage};
  result.run.seconds.total = stopwatch.seconds();
  return result;
}

}  // namespace acflow
