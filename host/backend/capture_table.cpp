#include "backend/capture_table.hpp"

#include <algorithm>

#include "kernels/capture.hpp"

namespace acflow {

void pack_regions(std::span<const CaptureRegion> regions, std::vector<double>& records) {
  for (const CaptureRegion& region : regions) {
    records.insert(records.end(), {static_cast<double>(region.label), static_cast<double>(region.visits),
                                   region.triangle.empty() ? 0.0 : 1.0, region.lower.empty() ? 0.0 : 1.0});
    for (const auto* part :
         {&region.centre, &region.diagonal, &region.triangle, &region.lower, &region.upper}) {
      records.insert(records.end(), part->begin(), part->end());
    }
  }
}

CaptureTable::CaptureTable(const Setting& setting, int actors)
    : dimension(static_cast<int>(setting.scales.size())),
      actors(actors),
      scales_(setting.scales),
      periods_(setting.periods),
      regions_(static_cast<int>(setting.regions.size())) {
  periods_.resize(dimension);
  pack_regions(setting.regions, records_);
}

std::optional<std::int32_t> CaptureTable::look(const double* state, const double* velocity,
                                               Memory& memory) const {
  using Real = kernels::Scalar<double>;
  if (regions_ == 0) return std::nullopt;
  const int size = kernels::view_size(*this);
  std::vector<Real> scratch(4 * static_cast<std::size_t>(size));
  Real* view = scratch.data();
  Real* offset = view + size;
  Real* point = offset + size;
  Real* slope = point + size;
  for (int i = 0; i < dimension; ++i) {
    point[i] = i < actors ? std::clamp(state[i], -kernels::wall_depth, kernels::wall_depth) : state[i];
    slope[i] = velocity[i];
  }
  kernels::make_view(*this, scales_.data(), point, slope, view);
  kernels::Sightings<Real> sightings{memory.label, memory.count};
  const bool captured =
      any(kernels::look(*this, periods_.data(), records_.data(), regions_, view, offset, sightings));
  memory = {sightings.label.get(0), sightings.count.get(0)};
  return captured ? std::optional(static_cast<std::int32_t>(memory.label)) : std::nullopt;
}

}  // namespace acflow
