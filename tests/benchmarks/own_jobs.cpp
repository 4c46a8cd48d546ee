// acflow against itself: threads, instruction sets, start-up, memory, kinds of model, sweeps and sampling.
#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "acflow/basins.hpp"
#include "harness.hpp"
#include "jobs.hpp"
#include "models.hpp"

namespace bench {
namespace {

const std::string hub_spoke = "examples/hub-spoke.toml";

Words basins(const std::string& model, double samples, const Words& more = {}) {
  Words words{"basins", model, "-n", std::to_string(context().size(samples)), "--json"};
  words.insert(words.end(), more.begin(), more.end());
  if (std::ranges::count(words, "--backend") == 0) words.insert(words.end(), {"--backend", "cpu"});
  return words;
}

/// A fast run that decides nothing is no result, so every rate comes with its undecided share.
double print_rate(const std::string& name, const Timing& timing) {
  const auto result = nlohmann::json::parse(timing.output);
  const double samples = result.at("samples");
  const double rate = samples / timing.seconds;
  print_line(
      fmt::format("  {:<52}{:>10.4g} starts/s   {:.0f} starts, {} undecided, {} attractors, {:.0f} MiB", name,
                  rate, samples, result.at("undecided").get<std::uint64_t>(), result.at("attractors").size(),
                  timing.mebibytes));
  return rate;
}

double warm_rate(const std::string& name, const Words& arguments, const Words& environment = {}) {
  return print_rate(name, run_warm(arguments, 2, environment));
}

}  // namespace

void threads_job() {
  print_heading("two threads against one: basins on hub-spoke");
  const double one = warm_rate("one thread", basins(hub_spoke, 1 << 24, {"--threads", "1"}));
  if (!pin(2)) return print_line("  this machine has one core");
  const double two = warm_rate("two threads", basins(hub_spoke, 1 << 24, {"--threads", "2"}));
  print_figure("two / one", two / one, "x", at_least(1.9));
}

void avx2_job() {
  print_heading("AVX2 alone against this processor's widest vectors: basins on hub-spoke");
#ifdef __x86_64__
  const double native = warm_rate("native", basins(hub_spoke, 1 << 23));
  const double narrow = warm_rate("AVX2", basins(hub_spoke, 1 << 23), {"ACFLOW_CXXFLAGS=-march=haswell"});
  print_figure("AVX2 / native", narrow / native, "x");
#else
  print_line("  this is no x86-64 processor");
#endif
}

void startup_job() {
  print_heading("a small run: basins on hub-spoke with 10,000 starts");
  print_figure("cold kernel cache", run_cold(basins(hub_spoke, 1e4)).seconds, "s", at_most(3));
  print_figure("warm kernel cache", run_warm(basins(hub_spoke, 1e4), 5).seconds, "s", at_most(0.2));
}

void memory_job() {
  print_heading("peak memory at 1e8 starts, on two cores");
  pin(2);
  for (const std::string name : {"hub-spoke", "tabular"}) {
    attempt(name, [&] {
      const auto model = "examples/" + name + ".toml";
      const auto small = run_warm(basins(model, 1e6));
      const auto large = run_warm(basins(model, 1e8));
      print_rate(name, large);
      print_figure(name + ", 1e6 starts", small.mebibytes, "MiB");
      print_figure(name + ", 1e8 starts", large.mebibytes, "MiB", at_most(200));
    });
  }
}

void kinds_job() {
  print_heading("a cycle and a stiff model against hub-spoke");
  const double plain = warm_rate("hub-spoke", basins(hub_spoke, 1 << 22));
  attempt("fatigue-cycle", [&] {
    const double cycle = warm_rate("fatigue-cycle", basins("examples/fatigue-cycle.toml", 1 << 22));
    print_figure("fatigue-cycle / hub-spoke", cycle / plain, "x", at_least(0.1));
  });
  const double stiff =
      warm_rate("hub-spoke, delta = 1e-6", basins(hub_spoke, 1 << 22, {"--set", "delta=1e-6"}));
  print_figure("cost at delta = 1e-6 / at 0.5", plain / stiff, "x", at_most(5));
}

void sweep_job() {
  print_heading("a 64 x 64 sweep with 4096 starts a point, and a 1024 x 1024 map, on hub-spoke");
  const double plain = warm_rate("basins", basins(hub_spoke, 1 << 23));
  const auto sweep = [](int side, std::uint64_t samples) {
    return run_warm({"sweep", hub_spoke, "--vary", fmt::format("loyalty=2:6:{}", side), "--vary",
                     fmt::format("congestion=1:6:{}", side), "-n", std::to_string(samples), "--backend",
                     "cpu"});
  };
  attempt("sweep", [&] {
    const int side = context().smoke ? 4 : 64;
    const std::uint64_t samples = context().size(4096);
    sweep(2, samples);
    const double rate = side * side * double(samples) / sweep(side, samples).seconds;
    print_figure("sweep", rate, "starts/s");
    print_figure("sweep / basins", rate / plain, "x", at_least(1. / 3));
  });
  const auto map = run_warm({"map", hub_spoke, "--x", "theta1", "--y", "w1", "--resolution",
                             context().smoke ? "32" : "1024", "--backend", "cpu"},
                            2);
  print_figure("map", map.seconds, "s");
}

void large_job() {
  print_heading("large models");
  attempt("dense", [] {
    const auto model = dense_model(32, 4, 8);
    print_figure("dense, 32 states: first result from a cold cache", run_cold(basins(model, 1e3)).seconds,
                 "s", at_most(15));
    const double fast = print_rate("dense, cpu", run_warm(basins(model, 1e5)));
    const double slow =
        print_rate("dense, reference", run_warm(basins(model, 2e3, {"--backend", "reference"})));
    print_figure("cpu / reference", fast / slow, "x", at_least(10));
  });
  for (const auto& large : {std::pair{"5 x 5 tabular gridworld", gridworld_model(5)},
                            std::pair{"sparse chain of 100 states", sparse_model(100)}}) {
    attempt(large.first, [&] {
      print_figure(fmt::format("{}: 1000 starts, cold", large.first),
                   run_cold(basins(large.second, 1e3)).seconds, "s");
      print_rate(large.first, run_warm(basins(large.second, 1e4)));
    });
  }
}

void sobol_job() {
  const int seeds = context().smoke ? 3 : 24;
  print_heading(fmt::format("Sobol against random starts on hub-spoke, over {} seeds", seeds));
  const auto model = acflow::Model::load(hub_spoke);
  // Both are of the largest basin's fraction.
  struct Spread {
    double deviation = 0;
    double half_width = 0;
  };
  const auto measure = [&](acflow::Sampling sampling, std::uint64_t samples) {
    acflow::BasinsOptions options;
    options.backend = acflow::Backend::cpu;
    options.sampling = sampling;
    options.samples = samples;
    double sum = 0;
    double squares = 0;
    double widths = 0;
    for (options.seed = 0; options.seed < std::uint64_t(seeds); ++options.seed) {
      const auto largest =
          std::ranges::max(acflow::basins(model, options).attractors, {}, &acflow::Attractor::fraction);
      sum += largest.fraction;
      squares += largest.fraction * largest.fraction;
      widths += largest.interval.high - largest.interval.low;
    }
    const Spread spread{std::sqrt((squares - sum * sum / seeds) / (seeds - 1)), widths / (2 * seeds)};
    print_line(fmt::format("  {:<7}{:>8} starts: standard deviation {:.2e}, reported half-width {:.2e}",
                           to_string(sampling), samples, spread.deviation, spread.half_width));
    return spread;
  };
  for (const double samples : {1 << 15, 1 << 19}) {
    const auto random = measure(acflow::Sampling::random, context().size(samples));
    const auto sobol = measure(acflow::Sampling::sobol, context().size(samples));
    print_figure("random starts for one Sobol start, by variance",
                 std::pow(random.deviation / sobol.deviation, 2), "x");
    print_figure("the same, by reported interval", std::pow(random.half_width / sobol.half_width, 2), "x");
  }
}

}  // namespace bench
