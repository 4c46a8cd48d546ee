// The recurrence that gives a trajectory's Taylor coefficients, order by order.
//
// At an order k >= 1, every node's coefficient is linear in the state's coefficients of that order and in
// some convolutions, which involve only lower orders. So one routine serves all orders, and the kernel's loop
// (kernels/series.hpp) supplies the convolutions.
#pragma once

#include "codegen/routines.hpp"

namespace acflow {

/// Fills in `recurrence`, `convolutions`, `guards` and `extras` from `field`, and `kept` with the values at
/// the beginning of a step that they need.
void add_recurrence(Routines& routines);

}  // namespace acflow
