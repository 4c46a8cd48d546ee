#include "study/meaning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace acflow {
namespace {

/// Only a certainty reads as 100%.
std::string spoken_share(double share) {
  if (share > 0.995 && share < 1) return share > 0.9995 ? "over 99.9%" : fmt::format("{:.1f}%", 100 * share);
  return fmt::format("{:.0f}%", 100 * share);
}

/// What the policy does in one state.
std::string habit_in(const Model& model, const LimitSet& set, std::size_t state) {
  const std::vector<double>& row = set.policy[state];
  const std::size_t best = std::ranges::max_element(row) - row.begin();
  const bool still = set.kind == Kind::equilibrium || set.kind == Kind::equilibrium_set;
  for (std::size_t action = 0; action < row.size() && !set.policy_lower.empty(); ++action) {
    if (set.policy_upper[state][action] - set.policy_lower[state][action] < 0.01) continue;
    return fmt::format("{} {} from {} to {}", still ? "varies over the set, giving" : "swings, giving",
                       model.actions()[action], spoken_share(set.policy_lower[state][action]),
                       spoken_share(set.policy_upper[state][action]));
  }
  const auto even = [&](double share) { return share == 0 || row[best] - share < 0.01; };
  if (row[best] < 0.9 && std::ranges::all_of(row, even)) return "has no preference";
  return fmt::format("chooses {} ({})", model.actions()[best], spoken_share(row[best]));
}

std::string policy_sentence(const Model& model, const LimitSet& set) {
  std::vector<std::string> habits;
  std::vector<std::vector<std::string>> places;
  for (std::size_t state = 0; state < set.policy.size(); ++state) {
    const std::string habit = habit_in(model, set, state);
    const std::size_t group = std::ranges::find(habits, habit) - habits.begin();
    if (group == habits.size()) {
      habits.push_back(habit);
      places.emplace_back();
    }
    places[group].push_back(model.states()[state]);
  }
  if (habits.size() == 1) return " The policy " + habits[0] + " in every state.";
  constexpr std::size_t most_habits = 4;
  std::string text = " The policy ";
  std::size_t left = set.policy.size();
  for (std::size_t group = 0; group < std::min(habits.size(), most_habits); ++group) {
    text += (group > 0 ? "; " : "") + habits[group] + " in " + spoken_list(places[group]);
    left -= places[group].size();
  }
  return text + (left == 0 ? "." : fmt::format("; and so on in {} more.", left));
}

std::string population_sentence(const Model& model, const LimitSet& set) {
  const std::size_t offset = set.state.size() - model.states().size();
  std::vector<std::size_t> order(model.states().size());
  std::iota(order.begin(), order.end(), offset);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t i) { return std::round(1e6 * set.upper[i]); });
  std::vector<std::string> parts;
  double covered = 0;
  bool varies = false;
  for (const std::size_t i : order) {
    if (parts.size() == 3 || (covered > 0.65 && set.upper[i] < 0.9 * set.upper[order[parts.size() - 1]]))
      break;
    const bool ranges = set.upper[i] - set.lower[i] > 0.01;
    parts.push_back(fmt::format("{} ({}{})", model.states()[i - offset],
                                ranges ? spoken_share(set.lower[i]) + " to " : "",
                                spoken_share(set.upper[i])));
    covered += set.lower[i];
    varies = varies || ranges;
  }
  if (varies) return " The population's shares vary; the largest are those of " + spoken_list(parts) + ".";
  if (covered < 0.5) return " The population is spread out, with the most in " + spoken_list(parts) + ".";
  return fmt::format(" The population sits {}in {}.", covered > 0.999 ? "" : "mostly ", spoken_list(parts));
}

/// "the wall theta1 = +1", or "the walls ...".
std::string spoken_walls(const Model& model, const LimitSet& set, const std::vector<int>& coordinates) {
  std::vector<std::string> parts;
  parts.reserve(coordinates.size());
  for (const int i : coordinates)
    parts.push_back(fmt::format("{} = {:+g}", model.coordinates()[i], set.state[i]));
  return (parts.size() == 1 ? "the wall " : "the walls ") + spoken_list(parts);
}

std::string walls_sentence(const Model& model, const EquilibriumReport& report) {
  std::vector<int> outward;
  std::vector<int> inward;
  std::vector<int> idle;
  for (int i = 0; i < std::ssize(report.walls); ++i) {
    const double push = report.walls[i] * report.raw_drift[i];
    if (report.walls[i] != 0) (push > 0 ? outward : push < 0 ? inward : idle).push_back(i);
  }
  const bool is_set = report.kind == Kind::equilibrium_set;
  const std::string set = fmt::format("A connected set of equilibria, of dimension {},", report.dimension);
  if (outward.empty() && inward.empty() && idle.empty()) {
    return (is_set ? set : "An operating point") + " where the incentives balance.";
  }
  if (!inward.empty()) {
    return fmt::format("{} on {}, where the drift points inward: only starts exactly on the wall stay.",
                       is_set ? set : "An equilibrium", spoken_walls(model, report, inward)) +
           (outward.empty() ? ""
                            : " The drift pushes outward at " + spoken_walls(model, report, outward) + ".");
  }
  if (outward.empty()) {
    return fmt::format("{} on {}, where the drift vanishes.", is_set ? set : "An equilibrium",
                       spoken_walls(model, report, idle));
  }
  return fmt::format(
      "{}: {} {} the actor while the drift pushes outward{}.", is_set ? set + " locked in" : "A lock-in",
      spoken_walls(model, report, outward), outward.size() == 1 ? "holds" : "hold",
      outward.size() + idle.size() < report.walls.size() ? ", and the other incentives balance" : "");
}

std::string stability_sentence(const EquilibriumReport& report) {
  if (report.marginal) {
    return report.stable ? " It attracts, but more slowly than any exponential."
                         : " Its eigenvalues alone do not decide whether it attracts.";
  }
  const auto leading = std::ranges::find_if(report.eigenvalues, [](auto value) { return value != 0.0; });
  if (leading == report.eigenvalues.end()) return " Nothing moves near it.";
  const bool spirals = std::abs(leading->imag()) > 0.2 * std::abs(leading->real());
  const std::string spiral =
      spirals ? fmt::format(", in a spiral of period {:.3g}", 2 * M_PI / leading->imag()) : "";
  if (report.stable)
    return fmt::format(" It attracts, on a timescale of {:.3g}{}.", -1 / leading->real(), spiral);
  return fmt::format(" It is unstable: {} away{}.",
                     report.unstable_directions == 1
                         ? "one direction leads"
                         : fmt::format("{} directions lead", report.unstable_directions),
                     spiral);
}

}  // namespace

std::string spoken_list(std::vector<std::string> parts) {
  constexpr std::size_t most = 6;
  if (parts.size() > most + 1) {
    parts[most] = fmt::format("{} more", parts.size() - most);
    parts.resize(most + 1);
  }
  if (parts.size() < 2) return parts.empty() ? "" : parts[0];
  return fmt::format("{} and {}", fmt::join(parts.begin(), parts.end() - 1, ", "), parts.back());
}

std::string equilibrium_meaning(const Model& model, const EquilibriumReport& report) {
  if (model.is_actor_critic()) {
    return walls_sentence(model, report) + stability_sentence(report) + policy_sentence(model, report) +
           population_sentence(model, report);
  }
  std::string kind = "A saddle";
  if (report.kind == Kind::equilibrium_set) {
    kind = fmt::format("A connected set of equilibria, of dimension {}", report.dimension);
  } else if (report.marginal) {
    kind = "An equilibrium that is not hyperbolic";
  } else if (report.stable) {
    kind = "A sink";
  } else if (report.unstable_directions == std::ssize(report.eigenvalues)) {
    kind = "A source";
  }
  return kind + (report.in_region ? "." : ", outside the region of starts.") + stability_sentence(report);
}

std::string motion_meaning(const Model& model, const LimitSet& set) {
  std::string text = "Chaotic motion: it never repeats, and nearby starts drift apart.";
  if (set.kind == Kind::cycle) {
    text =
        fmt::format("A cycle: the system never settles, and repeats every {:.5g}.", set.period.value_or(0));
  } else if (set.kind == Kind::heteroclinic) {
    text = fmt::format("A loop through {} saddles, whose laps grow without end.", set.saddles.size());
  } else if (set.kind == Kind::quasiperiodic) {
    text = "Quasiperiodic motion: rhythms with no common period.";
  } else if (set.kind != Kind::chaotic) {
    text = "A state of rest.";
  }
  text += set.stable ? " It attracts." : " It does not attract.";
  return set.policy.empty() ? text : text + policy_sentence(model, set) + population_sentence(model, set);
}

}  // namespace acflow
