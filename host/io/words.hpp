// States, policies, limit sets and runs in a model's own names. Long lists are cut short, and say so.
// The names are raw: show them through a Table or printable(), or escape them for the page that takes them.
#pragma once

#include "acflow/basins.hpp"
#include "io/text.hpp"

namespace acflow::io {

/// The model's name, or else its file's; marked if the model is reduced.
std::string model_words(const Model& model);
/// "theta1 = -1, w1 = 0.52". The law is left to population_words(). Given an extent, what varies is a range.
std::string state_words(const Model& model, const State& lower, const State& upper);
inline std::string state_words(const Model& model, const State& state) {
  return state_words(model, state, state);
}
/// "hub 12.0%, left 88.0%", from whole states of an actor-critic model.
std::string population_words(const Model& model, const State& lower, const State& upper);
/// A line for each group of states that act alike. `lower` and `upper` may be empty.
std::vector<std::string> policy_words(const Model& model, const Policy& policy, const Policy& lower = {},
                                      const Policy& upper = {});
/// "equilibrium, locked in at the wall theta1 = -1", "cycle of period 6.28, interior"
std::string limit_set_words(const Model& model, const LimitSet& set);
/// Label and text: the set's policy, population, state and stability.
Table limit_set_details(const Model& model, const LimitSet& set);
/// "0.2069 (95%: 0.2067 to 0.2072)", with as many digits as the interval earns.
/// Given the width of the widest interval in a list, its members get the same digits.
std::string fraction_words(double fraction, Range interval, double widest = 0);
std::string region_words(const Model& model, const Region& region);
std::string audit_words(const Audit& audit);

/// Adds the rows that close a result: parameters, region, backend, and the rate if `starts` is not 0.
void add_run_rows(Table& table, const RunRecord& run, std::uint64_t starts);

}  // namespace acflow::io
