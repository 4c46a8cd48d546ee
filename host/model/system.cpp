#include "model/system.hpp"

#include "model/definition.hpp"

namespace acflow {
namespace {

void lower_plain_ode(const Definition& definition, System& system) {
  const PlainOde& ode = *definition.plain_ode();
  Graph& graph = system.graph;
  const auto same_leaf = [&](Op op, int i) {
    return op == Op::variable ? graph.variable(i) : graph.parameter(i);
  };
  system.rates = graph.import(definition.graph, ode.equations, same_leaf);
  system.periods = graph.import(definition.graph, ode.periods, same_leaf);
  for (std::size_t i = 0; i < ode.equations.size(); ++i)
    system.lift.push_back(graph.variable(static_cast<int>(i)));
  system.has_clock = ode.uses_time;
  if (system.has_clock) system.rates.push_back(Graph::one);
  system.dimension = static_cast<int>(system.rates.size());
}

}  // namespace

const JacobianTape& System::jacobian_tape() const {
  std::call_once(differentiated_, [this] {
    Graph extended = graph;
    jacobian_.emplace(extended, rates, dimension);
  });
  return *jacobian_;
}

const System& system_of(const Model& model) {
  const Definition& definition = *model.data().definition;
  const std::size_t form = model.is_reduced() ? 1 : 0;
  std::call_once(definition.lowered[form], [&] {
    auto system = std::make_shared<System>();
    if (model.is_actor_critic()) {
      lower_actor_critic(model, *system);
    } else {
      lower_plain_ode(definition, *system);
    }
    system->periods.resize(system->dimension, Graph::zero);
    system->rates_tape = Tape(system->graph, system->rates);
    system->lift_tape = Tape(system->graph, system->lift);
    std::vector<Node> sizes = system->periods;
    sizes.push_back(system->radius);
    system->sizes_tape = Tape(system->graph, sizes);
    definition.systems[form] = std::move(system);
  });
  return *definition.systems[form];
}

}  // namespace acflow
