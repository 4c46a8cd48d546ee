#include <array>

#include "acflow/basins.hpp"

namespace acflow {
namespace {

template <class Enum, class... Names>
std::string_view spelling(Enum value, Names... names) {
  return std::array{std::string_view(names)...}.at(static_cast<std::size_t>(value));
}

}  // namespace

std::string_view to_string(Backend backend) { return spelling(backend, "auto", "cuda", "cpu", "reference"); }
std::string_view to_string(Precision precision) { return spelling(precision, "auto", "single", "double"); }
std::string_view to_string(Sampling sampling) { return spelling(sampling, "sobol", "random"); }
std::string_view to_string(Method method) {
  return spelling(method, "auto", "bs3", "rk43", "tsit5", "dop853", "rk4", "rosenbrock", "slaved", "taylor",
                  "taylor_mixed");
}
std::string_view to_string(Kind kind) {
  return spelling(kind, "equilibrium", "equilibrium_set", "cycle", "heteroclinic", "quasiperiodic",
                  "chaotic");
}

}  // namespace acflow
