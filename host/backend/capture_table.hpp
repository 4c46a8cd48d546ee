// Capture regions in the form that kernels read, and the kernels' test of them on the host.
#pragma once

#include "backend/engine.hpp"

namespace acflow {

/// Appends the records of kernels/abi.hpp.
void pack_regions(std::span<const CaptureRegion> regions, std::vector<double>& records);

/// Immutable, so threads may share one.
class CaptureTable {
 public:
  CaptureTable(const Setting& setting, int actors);

  /// What one trajectory remembers between looks.
  struct Memory {
    double label = -1;
    double count = 0;
  };
  /// One look at a barrier state and its velocity. Returns the label if the trajectory is now captured.
  std::optional<std::int32_t> look(const double* state, const double* velocity, Memory& memory) const;

  /// The shape of kernels/capture.hpp.
  int dimension, actors;
  static constexpr bool angular = true;

 private:
  std::vector<double> scales_, periods_, records_;
  int regions_;
};

}  // namespace acflow
