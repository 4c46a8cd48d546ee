#include "io/basins_csv.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "acflow/output.hpp"

namespace acflow {
namespace io {

void add_basins_columns(CsvHeader& header, const Model& model) {
  std::vector<std::string> fixed = {"samples",  "id",           "kind",          "stable", "count",
                                    "fraction", "fraction_low", "fraction_high", "period"};
  if (model.is_actor_critic()) fixed.insert(fixed.end(), {"mean_reward", "entropy"});
  for (const std::string& name : fixed) header.add_fixed(name);
  for (const char* suffix : {"", "_lower", "_upper"}) {
    for (const std::string& name : model.coordinates()) header.add(name + suffix);
  }
}

std::string basins_rows(const Model& model, const BasinsResult& result, const std::string& lead) {
  const std::string opening = lead + std::to_string(result.samples);
  std::string rows;
  const auto add_set = [&](const LimitSet& set, std::uint64_t count, double fraction, Range interval) {
    rows +=
        fmt::format("{},{},{},{},{},{},{},{},{}", opening, set.id, to_string(set.kind), set.stable, count,
                    fraction, interval.low, interval.high, set.period ? fmt::format("{}", *set.period) : "");
    if (model.is_actor_critic()) rows += fmt::format(",{},{}", set.mean_reward, set.entropy);
    rows += fmt::format(",{},{},{}\n", fmt::join(set.state, ","), fmt::join(set.lower, ","),
                        fmt::join(set.upper, ","));
  };
  for (const Attractor& each : result.attractors) add_set(each, each.count, each.fraction, each.interval);
  for (const LimitSet& each : result.unreached) {
    const double undecided = static_cast<double>(result.undecided) / static_cast<double>(result.samples);
    add_set(each, 0, 0, {0, std::min(1.0, result.missed_basin_bound + undecided)});
  }
  const std::string empty(3 + (model.is_actor_critic() ? 2 : 0) + 3 * model.coordinates().size(), ',');
  for (const auto& [label, count] : unsettled_counts(result)) {
    rows += fmt::format("{},{},{},,{},{}{}\n", opening, label, label_words(label), count,
                        static_cast<double>(count) / static_cast<double>(result.samples), empty);
  }
  return rows;
}

}  // namespace io

std::string to_csv(const BasinsResult& result) {
  io::CsvHeader header;
  io::add_basins_columns(header, result.run.model);
  return header.str() + io::basins_rows(result.run.model, result, "");
}

}  // namespace acflow
