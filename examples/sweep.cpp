// At what loyalty does lock-in begin?
#include <acflow/sweep.hpp>
#include <iostream>

int main() {
  const auto model = acflow::Model::load("examples/hub-spoke.toml");
  acflow::SweepOptions options;
  options.axes = {{.parameter = "loyalty", .first = 2, .last = 6, .count = 9}};

  const acflow::SweepResult result = acflow::sweep(model, options);
  for (const acflow::SweepPoint& point : result.points) {
    std::cout << "loyalty " << point.parameters[0].value << ':';
    for (const auto& attractor : point.attractors)
      std::cout << "  #" << attractor.id << ' ' << attractor.fraction;
    std::cout << '\n';
  }
  for (const acflow::Threshold& threshold : result.thresholds) {
    std::cout << to_string(threshold.kind) << " threshold at " << threshold.value << '\n';
  }
}
