// Basin fractions of a model file, with progress and a time limit.
#include <acflow/basins.hpp>
#include <chrono>
#include <iostream>

int main(int argc, char** argv) {
  const auto model = acflow::Model::load(argc > 1 ? argv[1] : "examples/hub-spoke.toml");
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(5);
  std::stop_source stop;

  acflow::BasinsOptions options;
  options.samples = 1'000'000;
  options.stop = stop.get_token();
  options.progress = [&](const acflow::Progress& progress) {
    std::clog << progress.phase << ": " << progress.done << " of " << progress.total << '\n';
    if (std::chrono::steady_clock::now() > deadline) stop.request_stop();
  };

  const acflow::BasinsResult result = acflow::basins(model, options);
  for (const acflow::Attractor& attractor : result.attractors) {
    std::cout << to_string(attractor.kind) << ' ' << attractor.id << ": fraction " << attractor.fraction
              << '\n';
  }
  return result.partial ? 1 : 0;
}
