#include "analysis/scales.hpp"

#include <algorithm>

#include "model/definition.hpp"

namespace acflow {

Setting base_setting(const Dynamics& dynamics, std::span<const double> starts, std::size_t width) {
  const int dimension = dynamics.dimension();
  Setting setting{.parameters = dynamics.model().data().parameters,
                  .scales = std::vector<double>(dimension),
                  .periods = std::vector<double>(dimension)};
  for (std::size_t row = 0; row < starts.size(); row += width) {
    for (int i = 0; i < dimension; ++i)
      setting.scales[i] = std::max(setting.scales[i], std::abs(starts[row + i]));
  }
  // Errors are absolute below 1, or below the size of the starts where that is smaller. A coordinate that
  // starts at 0 borrows the smallest scale of the others.
  const bool actor_critic = dynamics.actors() > 0;
  const int first_law = dynamics.actors() + dynamics.model().critic_size();
  double smallest = 1;
  for (const double size : setting.scales)
    smallest = size > 0 && !actor_critic ? std::min(smallest, size) : smallest;
  for (int i = 0; i < dimension; ++i) {
    double& scale = setting.scales[i];
    scale = scale > 0 ? std::min(scale, 1.0) : smallest;
    if (actor_critic) scale = i < first_law ? 1 : std::min(1.0, 5.0 / (dimension - first_law + 1));
  }
  if (actor_critic) {
    // The policy turns over a distance of about temperature / radius.
    const Model& model = dynamics.model();
    const double turn = std::min(1.0, model.parameter("actor.temperature") / model.parameter("actor.radius"));
    std::fill_n(setting.scales.begin(), dynamics.actors(), turn);
  }
  return setting;
}

double fastest_rate(const Dynamics& dynamics, std::span<const double> starts, std::size_t width) {
  const int dimension = dynamics.dimension();
  std::vector<double> rates;
  for (std::size_t row = 0; row < starts.size() && rates.size() < 9; row += width) {
    // Power iteration on differences of the field, which needs no Jacobian.
    const Vector point = Eigen::Map<const Vector>(&starts[row], dimension).cwiseMax(-1e100).cwiseMin(1e100);
    const Vector velocity = dynamics.barrier_field(point);
    const double nudge = 1e-7 * (1e-6 + point.cwiseAbs().cwiseMin(1).norm());
    Vector direction = Vector::LinSpaced(dimension, 1, 2).array().sin();
    double growth = 0;
    constexpr int warm_up = 4;
    constexpr int counted = 6;
    for (int pass = 0; pass < warm_up + counted; ++pass) {
      direction = (dynamics.barrier_field(point + nudge * direction.normalized()) - velocity) / nudge;
      if (pass >= warm_up) growth += std::log(direction.norm()) / counted;
    }
    if (!std::isnan(growth)) rates.push_back(std::exp(growth));
  }
  std::ranges::sort(rates);
  return rates.empty() ? 0 : rates[rates.size() / 2];
}

}  // namespace acflow
