#include "acflow/compare.hpp"

#include "cli/publisher.hpp"

namespace acflow::cli {

int run_compare(Session& session) {
  CompareOptions options;
  session.configure(options);
  options.until = session.arguments().until.value_or(options.until);
  options.max_time = session.arguments().max_time;
  Publisher<CompareResult> publisher(session);

  const CompareResult result = compare(session.model(), options);
  publisher.publish(result);
  return result.agree ? exit_done : exit_failed;
}

}  // namespace acflow::cli
