// What a sweep has finished, in memory and in a file.
#pragma once

#include "study/sweep_grid.hpp"

namespace acflow {

/// Ids are those of each point alone. The last row of points still has its labels, for the next row's
/// tipping.
struct SweepProgress {
  std::vector<SweepPoint> points;
  /// In the order of `to`.
  std::vector<Tipping> tipping;
};

class SweepCheckpoint {
 public:
  /// Throws InputError if the file cannot be written.
  SweepCheckpoint(const Model& model, const SweepGrid& grid, const SweepOptions& options);

  /// Empty if there is no file. Throws InputError, and leaves the file alone, if it is not of this sweep.
  [[nodiscard]] SweepProgress load() const;
  /// Saves the first `points` points.
  void save(SweepProgress& progress, std::size_t points) const;

 private:
  const SweepGrid& grid_;
  std::filesystem::path file_;
  /// A digest of all that decides the results.
  std::string key_;
};

}  // namespace acflow
