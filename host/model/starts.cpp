#include "model/starts.hpp"

#include <fmt/core.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "acflow/error.hpp"
#include "model/rules.hpp"
#include "support/text.hpp"

namespace acflow {
namespace {

void check_actor(std::span<double> actor, double radius) {
  for (std::size_t i = 0; i < actor.size(); ++i) {
    if (std::abs(actor[i]) <= radius) continue;
    // A start on a wall that was saved in single precision.
    if (std::abs(actor[i]) == static_cast<float>(radius)) {
      actor[i] = std::copysign(radius, actor[i]);
    } else {
      throw InputError(fmt::format("theta{} = {} is outside the box; keep it within [-{}, {}]", i + 1,
                                   actor[i], radius, radius));
    }
  }
}

/// A law that has been rescaled once stays as it is.
bool is_whole(double sum, std::size_t states) {
  return std::abs(sum - 1) <= static_cast<double>(states) * std::numeric_limits<double>::epsilon();
}

void check_law(std::span<double> law, std::span<const std::string> names) {
  constexpr double round_off = 1e-6;
  for (std::size_t i = 0; i < law.size(); ++i) {
    if (law[i] < -round_off) {
      throw InputError(
          fmt::format("the law is off the simplex: {} = {} is negative; give shares between 0 and 1",
                      name_list(names.subspan(i, 1)), law[i]));
    }
    law[i] = std::max(law[i], 0.0);
  }
  const double sum = std::accumulate(law.begin(), law.end(), 0.0);
  if (is_whole(sum, law.size())) return;
  if (!sums_to_one(law)) {
    throw InputError(fmt::format("the law is off the simplex: {} sum to {:.10g}; make them sum to 1",
                                 name_list(names), sum));
  }
  for (double& share : law) share /= sum;
}

}  // namespace

bool are_sound(const Model& model, std::span<const double> rows) {
  const auto width = static_cast<Eigen::Index>(model.coordinates().size());
  const Eigen::Map<const Eigen::ArrayXd> all(rows.data(), static_cast<Eigen::Index>(rows.size()));
  if (!((all * 0).sum() == 0)) return false;
  if (!model.is_actor_critic()) return true;
  const int actors = model.actor_size();
  const int first_law = actors + model.critic_size();
  double furthest = 0;
  for (const double* row = rows.data(); row != rows.data() + rows.size(); row += width) {
    for (int i = 0; i < actors; ++i) furthest = std::max(furthest, std::abs(row[i]));
    double sum = 0;
    double least = 0;
    for (Eigen::Index i = first_law; i < width; ++i) sum += row[i], least = std::min(least, row[i]);
    if (least < 0 || !is_whole(sum, width - first_law)) return false;
  }
  return furthest <= model.parameter("actor.radius");
}

void check_starts(const Model& model, Starts& starts,
                  const std::function<std::string(std::size_t)>& row_name) {
  std::vector<std::string> columns = model.coordinates();
  const std::size_t coordinates = columns.size();
  std::vector<Parameter> own;
  for (const std::string& name : starts.parameters) {
    own.push_back({name, model.parameter(name)});
    if (std::ranges::count(columns, name) > 0)
      throw InputError(fmt::format("the starts give {} twice; remove one", name));
    columns.push_back(name);
  }
  const std::size_t width = columns.size();
  if (starts.values.empty() || starts.values.size() % width != 0) {
    throw InputError(fmt::format("the starts have {} values; give {} for each start: {}",
                                 starts.values.size(), width, name_list(columns)));
  }
  const ActorCritic* tables = model.data().definition->actor_critic();
  const std::size_t law_begin = model.actor_size() + model.critic_size();
  const int radius_index = tables != nullptr ? model.data().definition->graph.leaf_index(tables->radius) : 0;
  Model current = model;
  for (std::size_t row = 0; row < starts.values.size() / width; ++row) {
    const auto values = std::span(starts.values).subspan(row * width, width);
    try {
      for (std::size_t i = 0; i < width; ++i) {
        if (!std::isfinite(values[i]))
          throw InputError(name_list({&columns[i], 1}) + ": " + complaint(Requirement::finite, values[i]));
      }
      if (!own.empty() &&
          (row == 0 || !std::ranges::equal(values.subspan(coordinates), own, {}, {}, &Parameter::value))) {
        for (std::size_t k = 0; k < own.size(); ++k) own[k].value = values[coordinates + k];
        current = model.with(own);
      }
      if (tables == nullptr) continue;
      check_actor(values.first(tables->actor_size), current.data().parameters[radius_index]);
      check_law(values.subspan(law_begin, coordinates - law_begin),
                std::span(model.coordinates()).subspan(law_begin));
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("{}: {}", row_name ? row_name(row) : fmt::format("start {}", row + 1), error.what()));
    }
  }
}

}  // namespace acflow
