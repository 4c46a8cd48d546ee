// acflow against heyoka and Boost.Odeint, on the same starts and at equal error. Every tool's setting is
// searched on a prefix of the starts, against a tight Odeint run, and the best is then timed on many more.
#include <fmt/format.h>

#include <map>

#include "acflow/basins.hpp"
#include "acflow/integrate.hpp"
#include "harness.hpp"
#include "jobs.hpp"
#include "peers/protocol.hpp"

namespace bench {
namespace {

constexpr double label_error_limit = 1e-4;
constexpr double no_horizon = 1000;
using Values = std::vector<double>;

int turns() { return context().smoke ? 1 : 7; }

/// The share of labels that differ, or the root mean square error of the states.
double error_of(bool labels, const Values& results, const Values& truth) {
  const std::size_t count = std::min(results.size(), truth.size());
  double sum = 0;
  for (std::size_t i = 0; i < count; ++i) {
    sum += labels ? double(results[i] != truth[i]) : std::pow(results[i] - truth[i], 2);
  }
  return labels ? sum / double(count) : std::sqrt(sum / double(count));
}

/// heyoka's tolerance acts only through the order of the method, ceil(1 - log(tolerance) / 2).
double tolerance_of_order(int order) { return std::exp(-2 * (order - 1.5)); }

/// One model, its starts, and the right answer for the first of them.
class Contest {
 public:
  Contest(const std::string& system, std::string file, double searched, const Setting& tight)
      : system_(system),
        file_(std::move(file)),
        model_(acflow::Model::load(file_)),
        searched_(context().size(searched)),
        tight_(tight),
        truth_(run_peer(context().odeint, tight, tight.labels ? 8 * searched_ : searched_, 1).second) {}

  /// Each of `bases` fixes the job, the horizon and the radius.
  std::optional<Score> best_odeint(const std::vector<Setting>& bases, double limit) {
    std::vector<Trial> passed;
    for (Setting setting : bases) {
      for (const int order : {5, 8}) {
        setting.variant = order;
        for (setting.tolerance = 1e-2; setting.tolerance > 1e-13; setting.tolerance /= std::sqrt(10.)) {
          if (pass(context().odeint, setting, limit, passed)) break;
        }
      }
    }
    return time_best(context().odeint, passed, 1 << 15);
  }

  std::optional<Score> best_heyoka(const std::vector<Setting>& bases, double limit) {
    if (context().heyoka.empty()) return std::nullopt;
    std::vector<Trial> passed;
    for (Setting setting : bases) {
      for (const bool single : {true, false}) {
        setting.single = single;
        setting.variant = single ? 32 : 16;
        // A higher order takes longer steps, and may be faster than the first that is exact enough.
        for (int order = 3, passes = 0; order <= (single ? 9 : 15) && passes < 3; ++order) {
          setting.tolerance = tolerance_of_order(order);
          passes += int(pass(context().heyoka, setting, limit, passed));
        }
        // Double precision cannot beat single at the same job.
        if (!passed.empty()) break;
      }
    }
    if (passed.empty()) return std::nullopt;
    Setting setting = std::ranges::max(passed, {}, &Trial::rate).setting;
    for (const int width : {8, 16, 32, 64, 128}) {
      setting.variant = width;
      pass(context().heyoka, setting, limit, passed);
    }
    return time_best(context().heyoka, passed, 1 << 19);
  }

  /// The whole process with default options and a warm cache, and the labels of the same run in the library.
  Score acflow_basins(const std::function<int(const acflow::Attractor&)>& known_label) const {
    acflow::BasinsOptions options;
    options.backend = acflow::Backend::cpu;
    options.samples = context().size(1 << 23);
    options.threads = 1;
    options.keep_labels = true;
    const auto result = acflow::basins(model_, options);
    std::map<int, int> known;
    for (const auto& attractor : result.attractors) known[attractor.id] = known_label(attractor);
    Values labels;
    for (std::size_t i = 0; i < truth_.size(); ++i) {
      labels.push_back(known.contains(result.labels[i]) ? known[result.labels[i]] : no_label);
    }
    const Words command{"basins",    file_, "-n",        std::to_string(options.samples),
                        "--backend", "cpu", "--threads", "1"};
    return {describe(result.run) + ", whole process", 0, error_of(true, labels, truth_),
            [command, count = double(options.samples)] { return count / run_warm(command).seconds; }};
  }

  /// The whole library call, with starts and states in memory as the peers have them.
  std::optional<Score> best_acflow_integrate(double limit) {
    std::vector<std::pair<double, Score>> passed;
    // The tolerance also chooses the method and the precision, so a tighter one may be the faster.
    for (double tolerance = 1e-2; tolerance > 1e-14 && passed.size() < 9; tolerance /= std::pow(10., 0.25)) {
      const Score score = acflow_integrate(tolerance, searched_);
      if (score.error <= limit) passed.emplace_back(tolerance, score);
    }
    if (passed.empty()) return std::nullopt;
    // In turns, so that a slow spell of the machine does not decide.
    for (int turn = 0; turn < turns(); ++turn) {
      for (auto& [tolerance, score] : passed) score.rate = std::max(score.rate, score.again());
    }
    const auto rate = [](const auto& entry) { return entry.second.rate; };
    return acflow_integrate(std::ranges::max(passed, {}, rate).first, context().size(1 << 20));
  }

 private:
  struct Trial {
    Setting setting;
    double rate;
    double error;
  };

  static std::string describe(const acflow::RunRecord& run) {
    return fmt::format("{}, {}, tolerance {:.1e}", to_string(run.precision), to_string(run.method),
                       run.tolerance);
  }

  Score acflow_integrate(double tolerance, std::uint64_t count) const {
    acflow::IntegrateOptions options;
    options.backend = acflow::Backend::cpu;
    options.threads = 1;
    options.until = tight_.horizon;
    options.tolerance = tolerance;
    options.starts = acflow::sample_starts(model_, count);
    const auto result = acflow::integrate(model_, options);
    return {describe(result.run), 0, error_of(false, result.states, truth_), [this, options, count] {
              return double(count) / least_seconds(1, [&] { acflow::integrate(model_, options); });
            }};
  }

  std::pair<double, Values> run_peer(const std::string& peer, const Setting& setting, std::uint64_t count,
                                     int repeats) const {
    const auto starts = context().file(fmt::format("{}-{}.starts", system_, count));
    const auto results = context().file("peer.results");
    if (!std::filesystem::exists(starts)) write_doubles(starts, acflow::sample_starts(model_, count).values);
    const auto number = [](auto value) { return fmt::format("{}", value); };
    const auto timing =
        run_process({peer, starts, results, system_, setting.labels ? "labels" : "states",
                     setting.single ? "single" : "double", number(setting.tolerance), number(setting.variant),
                     number(setting.horizon), number(setting.radius), number(repeats)});
    return {double(count) / std::stod(timing.output), read_doubles(results)};
  }

  bool pass(const std::string& peer, const Setting& setting, double limit, std::vector<Trial>& passed) {
    const auto key = fmt::format("{} {}", peer, describe(peer, setting));
    if (!trials_.contains(key)) {
      const auto [rate, results] = run_peer(peer, setting, searched_, peer == context().heyoka ? 3 : 1);
      trials_[key] = {setting, rate, error_of(setting.labels, results, truth_)};
    }
    const Trial& trial = trials_[key];
    if (trial.error <= limit) passed.push_back(trial);
    return trial.error <= limit;
  }

  static std::string describe(const std::string& peer, const Setting& setting) {
    const auto method = peer == context().odeint
                            ? fmt::format("{}, tolerance {:.1e}", setting.variant == 5 ? "dopri5" : "rkf78",
                                          setting.tolerance)
                            : fmt::format("order {}, width {}",
                                          std::ceil(1 - std::log(setting.tolerance) / 2), setting.variant);
    return fmt::format("{}, {}, {}", setting.single ? "single" : "double", method,
                       setting.radius > 0 ? fmt::format("exit radius {}", setting.radius)
                                          : fmt::format("to t = {}", setting.horizon));
  }

  std::optional<Score> time_best(const std::string& peer, const std::vector<Trial>& passed,
                                 double count) const {
    if (passed.empty()) return std::nullopt;
    std::vector<Trial> finalists = passed;
    std::ranges::sort(finalists, std::greater{}, &Trial::rate);
    finalists.resize(std::min<std::size_t>(finalists.size(), peer == context().heyoka ? 6 : 2));
    for (int turn = 0; turn < context().repeats(); ++turn) {
      for (Trial& trial : finalists)
        trial.rate = std::max(trial.rate, run_peer(peer, trial.setting, searched_, 2).first);
    }
    const Setting best = std::ranges::max(finalists, {}, &Trial::rate).setting;
    const auto run = [this, peer, best, count] { return run_peer(peer, best, context().size(count), 1); };
    return Score{describe(peer, best), 0, error_of(best.labels, run().second, truth_),
                 [run] { return run().first; }};
  }

  std::string system_;
  std::string file_;
  acflow::Model model_;
  std::uint64_t searched_;
  Setting tight_;
  /// Wrong labels are rare, so they are counted on more starts than the search uses.
  Values truth_;
  std::map<std::string, Trial> trials_;
};

double median(Values values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// The tools take turns, because a shared machine's speed drifts. A ratio is the median over the turns.
class Table {
 public:
  void peer(const std::string& name, const std::optional<Score>& score, std::optional<Target> target = {}) {
    if (!score) return print_line(fmt::format("  {:<24}not installed, or no setting is exact enough", name));
    rows_.push_back({name, *score, target});
  }

  void ours(Score score) {
    Values own;
    for (int turn = 0; turn < turns(); ++turn) {
      for (Row& row : rows_) {
        row.rates.push_back(row.score.again());
        own.push_back(score.again());
        row.ratios.push_back(own.back() / row.rates.back());
      }
    }
    for (Row& row : rows_) {
      row.score.rate = median(row.rates);
      print_score(row.name, row.score);
    }
    score.rate = own.empty() ? score.again() : median(own);
    print_score("acflow", score);
    for (const Row& row : rows_) print_figure("acflow / " + row.name, median(row.ratios), "x", row.target);
  }

 private:
  struct Row {
    std::string name;
    Score score;
    std::optional<Target> target;
    Values rates{}, ratios{};
  };
  std::vector<Row> rows_;
};

Setting early_exit(double radius) { return {.labels = true, .horizon = no_horizon, .radius = radius}; }

Setting tight(Setting setting, double tolerance) {
  setting.tolerance = tolerance;
  setting.variant = 8;
  return setting;
}

void print_basins(Table& table, const Score& score) {
  table.ours(score);
  print_figure("acflow's wrong labels", score.error * 1e4, "in 10,000", at_most(label_error_limit * 1e4));
}

}  // namespace

void basins_job() {
  print_heading("basins on hub-spoke; the error is the share of wrong labels");
  Contest contest("hub-spoke", "examples/hub-spoke.toml", 1 << 16, tight(early_exit(0.02), 1e-9));
  Table table;
  table.peer("Odeint, plain loop", contest.best_odeint({{.labels = true, .horizon = 60}}, label_error_limit),
             at_least(30));
  table.peer("Odeint, early exit", contest.best_odeint({early_exit(0.15)}, label_error_limit));
  table.peer("heyoka, early exit", contest.best_heyoka({early_exit(0.05)}, label_error_limit), at_least(5));
  // A user could not choose this radius: it is fitted to the right labels.
  table.peer("heyoka, fitted radius",
             contest.best_heyoka({early_exit(0.1), early_exit(0.15), early_exit(0.18)}, label_error_limit));
  print_basins(table, contest.acflow_basins([](const acflow::Attractor& attractor) {
    return HubSpoke::capture(HubSpoke::pack(attractor.state.data()), 1e-3);
  }));
}

void integrate_job() {
  const Setting job{.horizon = 20};
  Contest contest("hub-spoke", "examples/hub-spoke.toml", 1 << 13, tight(job, 1e-14));
  for (const auto& [limit, ratio] : {std::pair{2e-4, 3.5}, {1e-6, 2.}, {1e-9, 1.}}) {
    print_heading(fmt::format("integrate on hub-spoke to t = 20, at an rms error of at most {:.0e}", limit));
    Table table;
    table.peer("Odeint", contest.best_odeint({job}, limit));
    table.peer("heyoka", contest.best_heyoka({job}, limit), at_least(ratio));
    const auto score = contest.best_acflow_integrate(limit);
    if (!score) throw std::runtime_error("no tolerance of acflow is exact enough");
    table.ours(*score);
  }
}

void pendulum_job() {
  print_heading("basins on ode/pendulum; the peers run to the best fixed horizon, and label by the energy");
  Contest contest("pendulum", "examples/ode/pendulum.toml", 1 << 16, tight(early_exit(1), 1e-10));
  std::vector<Setting> horizons;
  for (const double horizon : {14, 15, 16, 18, 20}) horizons.push_back({.labels = true, .horizon = horizon});
  Table table;
  table.peer("Odeint", contest.best_odeint({horizons.back()}, label_error_limit));
  table.peer("heyoka", contest.best_heyoka(horizons, label_error_limit), at_least(10));
  print_basins(table, contest.acflow_basins([](const acflow::Attractor& attractor) {
    return attractor.kind == acflow::Kind::equilibrium ? 0 : 1;
  }));
}

}  // namespace bench
