// Which method, precision and tolerance suit a model. docs/methods.md states these rules for users.
#pragma once

#include "acflow/integrate.hpp"
#include "ensemble/start_source.hpp"

namespace acflow {

/// Method::slaved is used only where it changes no more than this share of the labels.
inline constexpr double slaving_error = 5e-5;

/// The careful stage to explore a model with.
Stage exploring_stage(const Model& model, const BasinsOptions& options, const StartSource& source);

/// The stages that may serve as the fast one of a basins run, cheapest first. `setting` is one for its
/// starts.
std::vector<Stage> fast_stages(const Model& model, const Setting& setting, RunOptions options,
                               const Stage& careful);

/// The stage for integrate() on a GPU, and on a CPU unless series_method() has a better one. `fastest` is the
/// fastest rate of decay at the starts.
Stage integration_stage(const Model& model, const Setting& setting, const IntegrateOptions& options,
                        double fastest);

/// The Taylor method that a CPU runs faster than this stage's Runge-Kutta method, if there is one.
std::optional<Method> series_method(const Model& model, const Setting& setting,
                                    const IntegrateOptions& options, const Stage& stage);

}  // namespace acflow
