#include "acflow/attractor.hpp"

#include "cli/publisher.hpp"

namespace acflow::cli {

int run_attractor(Session& session) {
  AttractorOptions options;
  session.configure(options);
  options.max_time = session.arguments().max_time;
  Publisher<GlobalAttractor> publisher(session);
  return publisher.publish(attractor(session.model(), options));
}

}  // namespace acflow::cli
