// For searches that choose their next starts by the labels of the last: plans once, and labels again and
// again.
#pragma once

#include "acflow/basins.hpp"

namespace acflow {

class Labeller {
 public:
  /// Uses the careful stage of the plan, so that labels hold close to basin boundaries too.
  Labeller(const Model& model, const BasinsOptions& options);
  Labeller(const Labeller&) = delete;
  Labeller& operator=(const Labeller&) = delete;
  ~Labeller();

  /// `starts` has a row of user coordinates for each. A label is an index into limit_sets(), or negative.
  std::vector<std::int32_t> label(std::span<const double> starts);
  /// Those of the pilot in the order of basins()' ids, and then those that label() has met since.
  [[nodiscard]] std::vector<LimitSet> limit_sets() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace acflow
