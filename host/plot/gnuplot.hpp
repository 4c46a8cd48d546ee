#pragma once

#include "acflow/plot.hpp"
#include "plot/figure.hpp"

namespace acflow::plot {

/// The bytes of the picture.
std::string draw(const Figure& figure, PlotFormat format);

}  // namespace acflow::plot
