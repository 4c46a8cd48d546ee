// A model from Eigen tables: a gym nudges its members, who drift between keen and lapsed.
// Under mpirun, the ranks share the ensemble.
#include <acflow/cluster.hpp>
#include <acflow/output.hpp>
#include <acflow/tables.hpp>
#include <iostream>

int main() {
  using Eigen::MatrixXd;
  acflow::Tables tables{.name = "Gym", .states = {"keen", "lapsed"}, .actions = {"comfort", "challenge"}};
  tables.rewards = MatrixXd{{0, 8}, {7, 0}};  // a row for each state, a column for each action
  tables.actor.components = tables.critic.components = {MatrixXd{{-1, 1}, {-1, 1}}};
  tables.rates = {MatrixXd{{0, 1}, {0.1, 0}}, MatrixXd{{0, 0.1}, {1, 0}}};  // for each action: from, to
  const acflow::Model model = acflow::make_model(tables);

  acflow::BasinsOptions options;
  options.cluster = acflow::Cluster::join();
  if (options.cluster && !options.cluster->leads()) {
    options.cluster->serve({model});
    return 0;
  }
  std::cout << to_text(acflow::basins(model, options));
}
