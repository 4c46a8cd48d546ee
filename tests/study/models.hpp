// Models and recorded answers that the tests of the explaining calls share.
#pragma once

#include <fstream>
#include <nlohmann/json.hpp>

#include "fixtures.hpp"
#include "random_model.hpp"
#include "refusal.hpp"

namespace acflow::testing {

inline const nlohmann::json& recorded() {
  static const auto all = nlohmann::json::parse(std::ifstream("tests/data/expected.json"));
  return all;
}

/// Each model of the record, with its entry.
inline std::vector<std::pair<Model, nlohmann::json>> recorded_models() {
  std::vector<std::pair<Model, nlohmann::json>> models;
  for (const char* name :
       {"two-audiences", "retail-vet", "triage", "hub-spoke", "filter-bubble", "fatigue-cycle"}) {
    models.emplace_back(example(name), recorded().at(name));
  }
  models.emplace_back(example("two-audiences").with("rho", 0.5), recorded().at("two-audiences rho=0.5"));
  return models;
}

inline double farthest_entry(const State& a, const State& b) {
  double most = a.size() == b.size() ? 0 : 1e300;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) most = std::max(most, std::abs(a[i] - b[i]));
  return most;
}

/// x' and y', with starts on [-size, size] each way.
inline Model planar_ode(const std::string& x, const std::string& y, double size = 2,
                        const std::string& more = "") {
  return Model::parse(
      fmt::format("variables = ['x', 'y']\n[equations]\nx = '{0}'\ny = '{1}'\n[region]\nx = [-{2}, {2}]\ny = "
                  "[-{2}, {2}]\n{3}",
                  x, y, size, more));
}

/// One actor and one critic coordinate, for three states whose population moves as `population` says.
inline Model three_states(const std::string& population) {
  return Model::parse(R"(
states = ["a", "b", "c"]
actions = ["down", "up"]
actor.features = {a = [-1, 1], b = [-1, 1], c = [-1, 1]}
critic.features = {a = [-1, 1], b = [-1, 1], c = [-1, 1]}
rewards = {a = [0, 0], b = [1, 0], c = [0, 0.5]}
)" + population);
}

/// Everyone leaves `a` for `b` or `c`, and stays.
inline Model two_closed_classes() { return three_states("[chain.rates]\na.b = [1, 0.5]\na.c = [0.5, 1]"); }

}  // namespace acflow::testing
