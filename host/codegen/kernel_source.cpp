#include "codegen/kernel_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "codegen/emit.hpp"

namespace acflow {
namespace {

struct MethodFacts {
  std::string_view type;
  /// Evaluations of the field in a step.
  std::size_t evaluations;
};

MethodFacts facts_of(Method method) {
  switch (method) {
    case Method::bs3: return {"Bs3", 3};
    case Method::slaved:
    case Method::rk43: return {"Rk43", 4};
    case Method::rk4: return {"Rk4", 4};
    case Method::dop853: return {"Dop853", 12};
    case Method::rosenbrock: return {"Rosenbrock", 4};
    default: return {"Tsit5", 6};
  }
}

/// How a kernel trades compile time and code size for speed.
struct Layout {
  /// Straight-line routines, and not tables.
  bool straight;
  /// Loops over coordinates unrolled.
  bool unrolled;
  /// The field written out in every stage.
  bool inlined;
  /// Vector registers that advance side by side.
  int registers;
};

Layout choose_layout(const Routines& routines, std::size_t field_cost, Method method, Target target) {
  const auto size = static_cast<std::size_t>(routines.dimension);
  const std::size_t cost = field_cost + routine_cost(routines.graph, routines.factor);
  const std::size_t evaluations = facts_of(method).evaluations;
  if (target == Target::gpu) {
    // NVRTC's time grows with the square of a function's length: some 10 s at this limit.
    const bool straight = cost <= 4000;
    const bool unrolled = straight && size <= 64;
    return {straight, unrolled, unrolled && field_cost * evaluations <= 4000, 1};
  }
  if (cost > 1200 || size > 40) return {false, false, false, size <= 320 ? 4 : 2};
  const std::size_t step_cost = cost + evaluations * (field_cost + size * evaluations / 2);
  const int registers = step_cost <= 250 ? 4 : step_cost <= 900 ? 3 : step_cost <= 6000 ? 2 : 1;
  return {true, size * evaluations <= 110, field_cost * evaluations * registers <= 1600, registers};
}

}  // namespace

KernelSource generate_kernel(const System& system, std::span<const int> carried, Method method,
                             Precision precision, Target target) {
  const Routines routines = make_routines(system, carried, method);
  KernelSource kernel{.field_cost = routine_cost(routines.graph, routines.field),
                      .workspace = routines.factor.size(),
                      .target = target};
  const Layout layout = choose_layout(routines, kernel.field_cost, method, target);

  ConstantPool pool;
  const auto routine = [&](std::string_view name, std::string_view last, std::string_view prologue,
                           std::span<const Node> outputs) {
    std::string body(prologue);
    if (layout.straight) {
      body += emit_statements(routines, outputs, pool);
    } else {
      const TableRange range = emit_table(routines, outputs, pool, kernel.program);
      kernel.workspace = std::max(kernel.workspace, range.slots);
      body += fmt::format("    run_routine<System>(context, {}, {}, {}, in, out);\n", range.begin, range.end,
                          outputs.size());
    }
    return fmt::format(
        "  template <class Real>\n  static {} void {}(const Context<System, Real>& context, const Real* in, "
        "{}) {{\n{}  }}\n",
        layout.inlined ? "ACFLOW_INLINE" : "ACFLOW_NOINLINE", name, last, body);
  };
  std::string members = routine("field", "Real* __restrict__ out", "", routines.field);
  if (method == Method::rosenbrock) {
    const std::string prologue =
        layout.straight
            ? "    Real* __restrict__ out = context.workspace;\n"
            : fmt::format("    context.workspace[{}] = shift;\n    Real* out = context.workspace + {};\n",
                          routines.shift_variable(), routines.first_factor_variable());
    members += routine("factor", "const Real& shift", prologue, routines.factor);
    members += routine("solve", "Real* __restrict__ out", "", routines.solve);
  }
  kernel.constants = Tape(routines.graph, pool.nodes());

  const bool angular = std::ranges::any_of(system.periods, [](Node period) { return period != Graph::zero; });
  kernel.text = fmt::format(
      R"({}#include "kernels/program.hpp"
#include "kernels/steppers.hpp"

namespace acflow::kernels {{
using T = {};
using Method = {}<T>;
inline constexpr int registers = {};
struct System {{
  static constexpr int dimension = {}, actors = {}, carried = {}, linear_from = {};
  static constexpr int constants = {}, workspace = {};
  static constexpr bool angular = {};
{}}};
}}
)",
      layout.unrolled ? "#define ACFLOW_UNROLLED\n" : "",
      precision == Precision::float32 ? "float" : "double", facts_of(method).type, layout.registers,
      system.dimension, system.actors, carried.size(), system.actors > 0 ? system.actors : system.dimension,
      pool.nodes().size(), kernel.workspace, angular, members);
  return kernel;
}

}  // namespace acflow
