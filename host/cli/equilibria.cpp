#include "acflow/equilibria.hpp"

#include "cli/publisher.hpp"

namespace acflow::cli {

int run_equilibria(Session& session) {
  EquilibriaOptions options;
  session.configure(options);
  options.seed = session.arguments().seed;
  options.effort = session.arguments().effort;
  Publisher<EquilibriaResult> publisher(session);
  return publisher.publish(equilibria(session.model(), options));
}

}  // namespace acflow::cli
