#include "acflow/fastslow.hpp"

#include "cli/publisher.hpp"

namespace acflow::cli {

int run_fastslow(Session& session) {
  FastSlowOptions options;
  session.configure(options);
  options.max_time = session.arguments().max_time;
  options.timescales = session.arguments().timescales;
  options.until = session.arguments().until.value_or(options.until);
  Publisher<FastSlowResult> publisher(session);
  return publisher.publish(fastslow(session.model(), options));
}

}  // namespace acflow::cli
