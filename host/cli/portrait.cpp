#include "acflow/portrait.hpp"

#include "cli/publisher.hpp"

namespace acflow::cli {

int run_portrait(Session& session) {
  const Arguments& arguments = session.arguments();
  PortraitOptions options;
  session.configure(options);
  options.x = arguments.x;
  options.y = arguments.y;
  options.until = arguments.until;
  options.max_time = arguments.max_time;
  Publisher<PortraitResult> publisher(session);
  return publisher.publish(portrait(session.model(), options));
}

}  // namespace acflow::cli
