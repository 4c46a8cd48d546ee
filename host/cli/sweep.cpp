#include "acflow/sweep.hpp"

#include "cli/publisher.hpp"

namespace acflow::cli {

int run_sweep(Session& session) {
  const Arguments& arguments = session.arguments();
  SweepOptions options;
  session.configure(options);
  for (const std::string& grid : arguments.vary) options.axes.push_back(SweepAxis::parse(grid));
  options.max_time = arguments.max_time;
  options.checkpoint = arguments.checkpoint;
  Publisher<SweepResult> publisher(session);
  return publisher.publish(sweep(session.model(), options));
}

}  // namespace acflow::cli
