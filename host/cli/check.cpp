#include "acflow/check.hpp"

#include "cli/publisher.hpp"

namespace acflow::cli {

int run_check(Session& session) {
  RunOptions options;
  session.configure(options);
  Publisher<CheckResult> publisher(session);
  return publisher.publish(check(session.model(), options));
}

}  // namespace acflow::cli
