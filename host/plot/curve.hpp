// Quantities along a parameter.
#pragma once

#include <limits>

#include "plot/figure.hpp"

namespace acflow::plot {

inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();

/// A quantity along a parameter, with a band around it. `value` is missing where there is none.
struct Sample {
  double parameter, value;
  Range band;
  /// A threshold lies between the last sample and this one, so the line between them is a guess.
  bool after_threshold = false;
};

void add_curve(Panel& panel, const std::vector<Sample>& samples, Colour colour, Shape shape = Shape::line);

/// A line across the panel, whose ranges must be fixed.
void add_rule(Panel& panel, double parameter, Shape shape);

}  // namespace acflow::plot
