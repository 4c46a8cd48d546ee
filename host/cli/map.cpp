#include "acflow/map.hpp"

#include "cli/publisher.hpp"

namespace acflow::cli {

int run_map(Session& session) {
  const Arguments& arguments = session.arguments();
  MapOptions options;
  session.configure(options);
  options.x = arguments.x;
  options.y = arguments.y;
  if (arguments.resolution) {
    options.width = arguments.resolution->width;
    options.height = arguments.resolution->height;
  }
  options.seed = arguments.seed;
  options.max_time = arguments.max_time;
  options.checkpoint = arguments.checkpoint;
  Publisher<MapResult> publisher(session);
  const auto labels = open_output(session, "--labels", arguments.labels, {".csv", ".npy", ".txt"});

  const MapResult result = basin_map(session.model(), options);
  return publisher.publish(result, [&] {
    if (!labels) return;
    write_labels(*labels, result.labels);
    labels->commit();
  });
}

}  // namespace acflow::cli
