// Starts from the caller's own array; labels and states come back without a file.
#include <acflow/basins.hpp>
#include <acflow/integrate.hpp>
#include <iostream>

int main() {
  const auto model = acflow::Model::parse(R"(
    variables = ["x", "v"]
    equations = { x = "v", v = "x - x^3 - v" }
    region = { x = [-2, 2], v = [-2, 2] })");
  const acflow::Starts starts{.values = {-0.5, 0, 0.5, 0, 1.5, 0}};  // a row for each start

  acflow::BasinsOptions labelling;
  labelling.starts = starts;
  labelling.keep_labels = true;
  const acflow::BasinsResult basins = acflow::basins(model, labelling);

  acflow::IntegrateOptions stepping;
  stepping.starts = starts;
  stepping.until = 40;
  const acflow::IntegrateResult states = acflow::integrate(model, stepping);

  for (std::uint64_t i = 0; i < basins.samples; ++i) {
    std::cout << "start " << i << ": label " << basins.labels[i] << ", x(40) = " << states.final_state(i)[0]
              << '\n';
  }
}
