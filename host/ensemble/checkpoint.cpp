#include "ensemble/checkpoint.hpp"

#include "ensemble/archive.hpp"

namespace acflow {
namespace storage {

ACFLOW_STORED(CaptureRegion, visits, centre, diagonal, triangle, lower, upper)
ACFLOW_STORED(Limit, summary, anchors, cores, wides)
ACFLOW_STORED(Equilibrium, point, face, eigenvalues, neutral, attracts_within_face, across)
ACFLOW_STORED(AtlasData, limits, equilibria, sizes, scales, revision)
ACFLOW_STORED(Stage, method, precision, tolerance, max_steps)
ACFLOW_STORED(Schedule, fast, careful, escape, audit, bias)
ACFLOW_STORED(Tally, counts)
ACFLOW_STORED(Counts, next, reviewed, tally, undecided, fruitless, labels)

template <bool saving>
void transfer_run(json& document, Plan& plan, Counts& counts) {
  Archive<saving> archive{document};
  archive("atlas", static_cast<AtlasData&>(plan.atlas));
  archive("schedule", plan.schedule);
  archive("counts", counts);
}

}  // namespace storage

Checkpoint::Checkpoint(const Model& model, const BasinsOptions& options, const StartSource& source,
                       const Engine& engine) {
  if (options.checkpoint.empty()) return;
  file_.emplace(options.checkpoint, model, "basins", run_identity(model, options, source, engine.backend()));
}

bool Checkpoint::load(Plan& plan, Counts& counts) const {
  return file_ &&
         file_->load([&](nlohmann::json& document) { storage::transfer_run<false>(document, plan, counts); });
}

void Checkpoint::save(const Plan& plan, const Counts& counts) {
  if (!file_) return;
  // Saving and loading share one list of members, and saving only reads them.
  file_->save([&](nlohmann::json& document) {
    storage::transfer_run<true>(document, const_cast<Plan&>(plan), const_cast<Counts&>(counts));
  });
}

void Checkpoint::save_if_due(const Plan& plan, const Counts& counts) {
  if (file_ && file_->is_due()) save(plan, counts);
}

}  // namespace acflow
