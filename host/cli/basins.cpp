#include "acflow/basins.hpp"

#include "cli/publisher.hpp"

namespace acflow::cli {

int run_basins(Session& session) {
  BasinsOptions options;
  session.configure(options);
  Publisher<BasinsResult> publisher(session);
  const auto labels = open_output(session, "--labels", session.arguments().labels, {".csv", ".npy", ".txt"});
  options.keep_labels = labels != nullptr;

  const BasinsResult result = basins(session.model(), options);
  return publisher.publish(result, [&] {
    if (!labels) return;
    write_labels(*labels, result.labels);
    labels->commit();
  });
}

}  // namespace acflow::cli
