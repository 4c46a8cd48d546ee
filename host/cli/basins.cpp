#include "acflow/basins.hpp"

#include "cli/publisher.hpp"

namespace acflow::cli {

int run_basins(Session& session) {
  BasinsOptions options;
  session.configure(options);
  Publisher<BasinsResult> publisher(session);
  return publisher.publish(basins(session.model(), options));
}

}  // namespace acflow::cli
