// Boost.Odeint in a plain loop over the starts, in double: scalar single precision is no faster.
#include <boost/numeric/odeint/stepper/generation.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_dopri5.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_fehlberg78.hpp>

#include "protocol.hpp"

namespace bench {
namespace {

namespace odeint = boost::numeric::odeint;

struct ScalarMath {
  static double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
  static double sin(double x) { return std::sin(x); }
  static double square(double x) { return x * x; }
  static double sum(auto... terms) { return (terms + ...); }
};

template <class System, class Stepper>
void solve(const Setting& setting, std::span<const double> starts, std::span<double> results) {
  using Vector = typename Stepper::state_type;
  const auto field = [](const Vector& x, Vector& slope, double) { slope = System::field(x, ScalarMath{}); };
  for (std::size_t start = 0; start < starts.size() / System::columns; ++start) {
    auto stepper = odeint::make_controlled<Stepper>(setting.tolerance, setting.tolerance);
    Vector state = System::pack(&starts[start * System::columns]);
    int label = no_label;
    for (double time = 0, step = 0.05; time < setting.horizon && label == no_label;) {
      step = std::min(step, setting.horizon - time);
      stepper.try_step(field, state, time, step);
      if (setting.radius > 0) label = System::capture(state, setting.radius);
    }
    if (label == no_label) {
      store_at_horizon<System>(setting, state, start, results);
    } else {
      results[start] = label;
    }
  }
}

}  // namespace
}  // namespace bench

int main(int count, char** words) {
  using namespace bench;
  return peer_main(count, words, []<class System>(System, const Setting& setting) {
    using Vector = typename System::template Vector<double>;
    return [setting](std::span<const double> starts, std::span<double> results) {
      if (setting.variant == 5) {
        solve<System, odeint::runge_kutta_dopri5<Vector>>(setting, starts, results);
      } else {
        solve<System, odeint::runge_kutta_fehlberg78<Vector>>(setting, starts, results);
      }
    };
  });
}
