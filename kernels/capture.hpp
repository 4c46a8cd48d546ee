// Whether a state lies in a capture region. host/backend/engine.hpp says what a region and a view are.
//
// A Shape has `dimension`, `actors` and `angular`: constants in a kernel, and plain members on the host.
#pragma once

#include "kernels/math.hpp"

namespace acflow::kernels {

template <class Shape>
ACFLOW_INLINE constexpr int view_size(const Shape& shape) {
  return shape.dimension + shape.actors + 1;
}

template <class Shape, class Real>
ACFLOW_INLINE void make_view(const Shape& shape, const typename Real::Scalar* scales, const Real* state,
                             const Real* velocity, Real* view) {
  Real speed(0);
  ACFLOW_UNROLL
  for (int i = 0; i < shape.dimension; ++i) {
    view[i] = i < shape.actors ? from_barrier(state[i]) : state[i];
    if (i < shape.actors) view[shape.dimension + i] = state[i];
    const Real damping = i < shape.actors ? Real(1) - view[i] * view[i] : Real(1);
    speed = max(speed, abs(velocity[i] * damping) * rough_reciprocal(abs(Real(scales[i]))));
  }
  view[view_size(shape) - 1] = speed;
}

/// Tests the region at `record`, and moves `record` on to the next. `offset` is scratch of the view's size.
template <class Shape, class Real>
ACFLOW_INLINE typename Real::Mask inside_region(const Shape& shape, const typename Real::Scalar* periods,
                                                const typename Real::Scalar*& record, const Real* view,
                                                Real* offset) {
  const int size = view_size(shape);
  const auto* centre = record + RegionHeader::size;
  const auto* next = centre + size;
  ACFLOW_UNROLL
  for (int i = 0; i < size; ++i) {
    offset[i] = view[i] - Real(centre[i]);
    if (shape.angular && i < shape.dimension && periods[i] != 0) offset[i] = wrap(offset[i], periods[i]);
  }
  Real square(0);
  if (record[RegionHeader::triangular] != 0) {
    ACFLOW_UNROLL
    for (int i = 0; i < shape.dimension; ++i) {
      Real row = Real(*next++) * offset[i];
      ACFLOW_UNROLL
      for (int j = i + 1; j < shape.dimension; ++j) row = row + Real(*next++) * offset[j];
      square = square + row * row;
    }
  } else {
    ACFLOW_UNROLL
    for (int i = 0; i < size; ++i) {
      const Real row = Real(*next++) * offset[i];
      square = square + row * row;
    }
  }
  auto inside = square <= Real(1);
  if (record[RegionHeader::bounded] != 0) {
    ACFLOW_UNROLL
    for (int i = 0; i < size; ++i)
      inside = inside & (offset[i] >= Real(next[i])) & (offset[i] <= Real(next[size + i]));
    next += 2 * size;
  }
  record = next;
  return inside;
}

/// Which label a trajectory has last been seen at, and how often in a row.
template <class Real>
struct Sightings {
  Real label, count;
};

/// One look at the lanes. Returns those that are now captured, by sightings.label.
template <class Shape, class Real>
ACFLOW_INLINE typename Real::Mask look(const Shape& shape, const typename Real::Scalar* periods,
                                       const typename Real::Scalar* record, int regions, const Real* view,
                                       Real* offset, Sightings<Real>& sightings) {
  Real label(-1);
  Real needed(0);
  for (int region = 0; region < regions; ++region) {
    const auto* header = record;
    const auto inside = inside_region(shape, periods, record, view, offset);
    label = select(inside, Real(header[RegionHeader::label]), label);
    needed = select(inside, Real(header[RegionHeader::visits]), needed);
  }
  const auto seen = label >= Real(0);
  sightings.count =
      select(seen, select(same(label, sightings.label), sightings.count + Real(1), Real(1)), sightings.count);
  sightings.label = select(seen, label, sightings.label);
  return seen & (sightings.count >= needed);
}

}  // namespace acflow::kernels
