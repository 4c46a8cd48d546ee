// One kernel of every kind that the code generator makes for a GPU.
#pragma once

#include "codegen/kernel_source.hpp"
#include "fixtures.hpp"
#include "random_model.hpp"

namespace acflow::testing {

struct KernelKind {
  std::string name;
  Model model;
  Method method;
  Precision precision;
  std::vector<int> carried;

  [[nodiscard]] KernelSource source() const {
    return generate_kernel(system_of(model), carried, method, precision, Target::gpu);
  }
};

inline std::vector<KernelKind> kernel_kinds() {
  using enum Method;
  constexpr Precision single = Precision::float32;
  constexpr Precision twice = Precision::float64;
  const Model hub = example("hub-spoke");
  const Model functions = scalar_ode(
      "exp(-x) + log(x) + sqrt(x) + sin(x) * cos(t) + tanh(x) + sigmoid(x) + abs(x)^a + min(x, 1) / max(x, "
      "a)",
      1, 2, "[parameters]\na = 1.5\n");
  const Model dense = random_model({.states = 32, .actions = 4, .actor_size = 8, .critic_size = 8});
  return {{"hub-spoke", hub, rk43, single},
          {"hub-spoke", hub, bs3, single},
          {"hub-spoke", hub, tsit5, single},
          {"hub-spoke", hub, rk4, single},
          {"hub-spoke", hub, rosenbrock, single},
          {"hub-spoke", hub, tsit5, twice},
          {"hub-spoke", hub, dop853, twice},
          {"hub-spoke", hub, rosenbrock, twice},
          {"hub-spoke", hub, taylor, single},
          {"hub-spoke", hub, taylor_mixed, twice},
          {"hub-spoke-reduced", hub.reduced(), rk43, single},
          {"tabular", example("tabular"), rk43, single},
          {"pendulum", example("ode/pendulum"), tsit5, single},
          {"lorenz-carried", lorenz(), tsit5, single, {0}},
          {"all-functions", functions, dop853, single},
          {"all-functions", functions, rosenbrock, twice},
          {"dense-32", dense, rk43, single},
          {"dense-48-tables", random_model({.states = 48}), rosenbrock, twice}};
}

}  // namespace acflow::testing
