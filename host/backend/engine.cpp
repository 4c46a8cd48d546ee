#include "backend/engine.hpp"

#include <fmt/core.h>

#include "acflow/error.hpp"
#include "backend/cluster.hpp"
#include "backend/cpu_engine.hpp"
#include "backend/reference_engine.hpp"

namespace acflow {
namespace {

std::unique_ptr<Engine> prepared_engine(Backend backend, const EngineRequest& request) {
  std::unique_ptr<Engine> engine;
  if (backend == Backend::cuda) throw BackendUnavailable("this build has no CUDA backend");
  engine = backend == Backend::cpu ? make_cpu_engine(request) : make_reference_engine(request);
  engine->prepare(request.stages);
  return engine;
}

}  // namespace

std::unique_ptr<Engine> make_engine(const EngineRequest& request, std::vector<std::string>& notes) {
  if (request.options.cluster) return make_cluster_engine(request, notes);
  if (request.options.backend != Backend::automatic) return prepared_engine(request.options.backend, request);
  try {
    return prepared_engine(Backend::cpu, request);
  } catch (const BackendUnavailable& error) {
    notes.push_back(fmt::format("The much slower reference backend ran, because {}.", error.what()));
  }
  return prepared_engine(Backend::reference, request);
}

}  // namespace acflow
