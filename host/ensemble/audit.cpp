#include "ensemble/audit.hpp"

#include <algorithm>
#include <numeric>

#include "ensemble/stages.hpp"

namespace acflow {
namespace {

/// The share of labels that integration error may change under the default tolerance.
constexpr double allowed_flips = 5e-5;

/// The starts that an audit looks at: the first ones of a sampled ensemble, or some of the given ones.
class AuditSample {
 public:
  AuditSample(const Plan& plan, std::uint64_t count) : plan_(plan), count_(count) {
    if (!plan.source.sampled()) given_ = start_points(plan.source, plan.source.subsample(count));
  }

  [[nodiscard]] std::vector<std::int32_t> labels(const Stage& stage, const Setting& setting,
                                                 std::uint64_t count) const {
    std::vector<std::int32_t> labels(std::min(count, count_));
    const bool sampled = plan_.source.sampled();
    plan_.engine.run(stage, {.setting = &setting,
                             .count = labels.size(),
                             .sampler = sampled ? &plan_.source.sampler() : nullptr,
                             .starts = sampled ? nullptr : given_.data(),
                             .labels = labels.data()});
    return labels;
  }

  [[nodiscard]] Points points(const std::vector<std::uint64_t>& which) const {
    return plan_.source.sampled() ? start_points(plan_.source, which) : Points(given_(Eigen::all, which));
  }

  /// The labels of the careful stages.
  [[nodiscard]] std::vector<std::int32_t> careful_labels(const std::vector<std::uint64_t>& which,
                                                         Regions regions) const {
    std::vector<std::int32_t> labels(which.size(), label_undecided);
    plan_.finish_leftovers(points(which), labels, regions);
    return labels;
  }

 private:
  const Plan& plan_;
  std::uint64_t count_;
  Points given_;
};

/// About a quarter of the half-width that sampling leaves; Sobol points shrink that about as n^-0.6.
double negligible_bias(double workload) { return 0.3 * std::pow(workload, -0.6); }

}  // namespace

double bias_bound(double net, double flips, double samples, double total) {
  return (std::abs(net) + 2 * std::sqrt((flips + 1) * std::max(0.0, 1 - samples / total))) / samples;
}

Findings audit(const Plan& plan, std::uint64_t workload) {
  const Schedule& schedule = plan.schedule;
  const auto total = static_cast<double>(workload);
  const bool reference = plan.engine.backend() == Backend::reference;
  // The large sample is run twice by the fast kernel. Starts whose label then changes are close to a
  // boundary.
  Stage tighter = schedule.fast;
  tighter.tolerance =
      std::max(tighter.tolerance / 16, tighter.precision == Precision::float32 ? 4e-7 : 1e-12);
  tighter.max_steps *= 3;
  // A start of a large model costs as much as thousands of a small one's.
  const std::uint64_t least = plan.atlas.dynamics().dimension() > 64 ? 64 : 512;
  const auto audited =
      std::min(workload, reference ? 128 : std::clamp<std::uint64_t>(workload / 1024, least, 1U << 18));
  const auto screened =
      reference
          ? audited
          : std::min(workload, static_cast<std::uint64_t>(std::min(
                                   0x1p23, 8.0 * static_cast<double>(least) + 1.2 / negligible_bias(total))));
  const AuditSample sample(plan, screened);
  const Setting wide = plan.setting(Regions::wides);
  const std::vector<std::int32_t> fast = sample.labels(schedule.fast, wide, screened);
  const std::vector<std::int32_t> tight = screened > audited ? sample.labels(tighter, wide, screened) : fast;

  std::vector<std::uint64_t> chosen;
  for (std::uint64_t k = 0; k < screened; ++k) {
    // A leftover of the fast stage gets the careful ones in any case.
    if ((k < audited || fast[k] != tight[k]) && !is_leftover(fast[k])) chosen.push_back(k);
  }
  const std::vector<std::int32_t> careful = sample.careful_labels(chosen, Regions::cores);
  // The cores take longer to reach, and the audit's escape radius is further, so a start that is undecided
  // without the shortcuts counts against the fast stage only if it is undecided with them too.
  std::vector<std::uint64_t> open;
  for (std::size_t i = 0; i < chosen.size() && !plan.options.max_time; ++i) {
    if (careful[i] == label_undecided) open.push_back(chosen[i]);
  }
  const std::vector<std::int32_t> reopened = sample.careful_labels(open, Regions::both);
  auto with_shortcuts = reopened.begin();

  Findings findings{.audit = {.samples = audited,
                              .tolerance = schedule.careful[0].tolerance,
                              .boundary_samples = screened}};
  const std::size_t labels = plan.atlas.limits.size() - label_failed;
  std::vector<double> net(labels);
  std::vector<double> gross(labels);
  std::vector<std::uint64_t> lost;
  std::vector<std::uint64_t> differing;
  std::vector<std::int32_t> truth;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const std::int32_t label = fast[chosen[i]];
    if (careful[i] == label) continue;
    if (careful[i] == label_undecided) {
      if (plan.options.max_time) continue;
      if (label >= 0 && lost.size() < 32) lost.push_back(chosen[i]);
      if (*with_shortcuts++ != label_undecided) continue;
    }
    findings.came_back = findings.came_back || (label == label_diverged && careful[i] >= 0);
    findings.audit.disagreements += chosen[i] < audited ? 1 : 0;
    differing.push_back(chosen[i]);
    truth.push_back(careful[i]);
    for (const std::int32_t side : {label, careful[i]}) {
      net[side - label_failed] += side == label ? 1 : -1;
      gross[side - label_failed] += 1;
    }
  }
  findings.lost = sample.points(lost);

  // The same careful trajectory, now with the shortcuts: if its label changes, the fault is a shortcut's.
  const std::vector<std::int32_t> shortcut = sample.careful_labels(differing, Regions::both);
  bool radius_at_fault = false;
  for (std::size_t i = 0; i < differing.size(); ++i) {
    radius_at_fault = radius_at_fault || (shortcut[i] == label_diverged && truth[i] >= 0);
    if (shortcut[i] >= 0 && shortcut[i] != truth[i] && truth[i] != label_undecided &&
        std::ranges::count(findings.faulty_regions, shortcut[i]) == 0)
      findings.faulty_regions.push_back(shortcut[i]);
  }
  findings.came_back = findings.came_back && radius_at_fault;

  const auto size = static_cast<double>(screened);
  for (std::size_t k = 0; k < labels; ++k) {
    // The screen misses the starts that its tighter run flips too.
    findings.bias.push_back(1.2 * bias_bound(net[k], gross[k], size, total) +
                            (schedule.fast.method == Method::slaved ? slaving_error : 0));
    findings.biased =
        findings.biased || std::abs(net[k]) - 3 * std::sqrt(gross[k]) > size * negligible_bias(total);
  }
  findings.audit.boundary_flips = differing.size();
  findings.audit.bias = std::ranges::max(findings.bias);
  findings.flips = static_cast<double>(differing.size()) / size;
  // A tolerance of the user's choosing explains flips in proportion.
  const double expected = size * std::max(allowed_flips, plan.options.tolerance.value_or(0));
  // Where every start has been audited, each is likely to be one that the user picked, and none may be wrong.
  const bool all_audited = audited == workload && !plan.options.tolerance;
  const bool few =
      static_cast<double>(differing.size()) <= (all_audited ? 0 : expected + 2 * std::sqrt(expected) + 1);
  findings.biased = findings.biased || (all_audited && !few);
  findings.audit.passed =
      few && (!findings.biased || plan.options.tolerance) && findings.faulty_regions.empty();
  return findings;
}

}  // namespace acflow
