#include "acflow/basins.hpp"

#include "acflow/error.hpp"
#include "acflow/shock.hpp"
#include "cli/publisher.hpp"

namespace acflow::cli {
namespace {

/// `complete` makes what is published from the result of the run.
template <class Result, class Complete>
int publish_basins(Session& session, Complete complete) {
  BasinsOptions options;
  session.configure(options);
  Publisher<Result> publisher(session);
  const auto labels = open_output(session, "--labels", session.arguments().labels, {".csv", ".npy", ".txt"});
  options.keep_labels = labels != nullptr;

  const Result result = complete(basins(session.model(), options));
  return publisher.publish(result, [&] {
    if (!labels) return;
    write_labels(*labels, result.labels);
    labels->commit();
  });
}

/// A stop during the search keeps the basins, as a partial result.
BasinsWithShocks add_shocks(Session& session, BasinsResult found) {
  ShockOptions options;
  session.configure(options);
  options.coordinates = session.arguments().shock_along;
  options.seed = session.arguments().seed;
  options.max_time = session.arguments().max_time;
  ShockResult shocks{found.run};
  try {
    if (!found.partial) shocks = minimal_shocks(found, options);
  } catch (const Cancelled&) {
    found.partial = true;
  }
  found.run.seconds = shocks.run.seconds;
  return {std::move(found), std::move(shocks)};
}

}  // namespace

int run_basins(Session& session) {
  const Arguments& arguments = session.arguments();
  if (!arguments.shock && arguments.shock_along.empty()) {
    return publish_basins<BasinsResult>(session, [](BasinsResult found) { return found; });
  }
  check_shock_coordinates(session.model(), arguments.shock_along);
  return publish_basins<BasinsWithShocks>(
      session, [&](BasinsResult found) { return add_shocks(session, std::move(found)); });
}

}  // namespace acflow::cli
