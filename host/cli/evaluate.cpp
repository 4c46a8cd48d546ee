#include "acflow/evaluate.hpp"

#include <fmt/format.h>

#include "acflow/error.hpp"
#include "cli/publisher.hpp"

namespace acflow::cli {

int run_evaluate(Session& session) {
  const std::optional<Starts> points = session.starts();
  if (!points) {
    throw InputError(fmt::format("evaluate needs a point: give --start={}, or --starts FILE",
                                 fmt::join(session.model().coordinates(), ",")));
  }
  Publisher<EvaluateResult> publisher(session);
  return publisher.publish(evaluate(session.model(), *points, session.arguments().time));
}

}  // namespace acflow::cli
