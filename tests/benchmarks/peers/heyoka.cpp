// heyoka's batch mode. A lane takes the next start as soon as its own has ended, so none waits for the
// slowest.
#include <functional>
#include <heyoka/expression.hpp>
#include <heyoka/kw.hpp>
#include <heyoka/math/pow.hpp>
#include <heyoka/math/sigmoid.hpp>
#include <heyoka/math/sin.hpp>
#include <heyoka/math/sum.hpp>
#include <heyoka/taylor.hpp>

#include "protocol.hpp"

namespace bench {
namespace {

using heyoka::expression;

struct SymbolicMath {
  static expression sigmoid(const expression& x) { return heyoka::sigmoid(x); }
  static expression sin(const expression& x) { return heyoka::sin(x); }
  static expression square(const expression& x) { return heyoka::pow(x, 2.); }
  static expression sum(const auto&... terms) { return heyoka::sum({terms...}); }
};

template <class System, class T>
class Batch {
 public:
  explicit Batch(const Setting& setting)
      : setting_(setting),
        width_(setting.variant),
        integrator_(equations(), std::vector<T>(System::size * width_), std::uint32_t(width_),
                    heyoka::kw::tol = T(setting.tolerance), heyoka::kw::fast_math = true,
                    heyoka::kw::force_avx512 = true) {}

  void operator()(std::span<const double> starts, std::span<double> results) {
    const std::size_t count = starts.size() / System::columns;
    T* const state = integrator_.get_state_data();
    std::vector<std::size_t> start(width_);
    std::vector<T> time_left(width_);
    std::size_t next = 0;
    // Past the last start a lane repeats it, and its result is dropped.
    const auto refill = [&](std::size_t lane) {
      const auto x = System::pack(&starts[std::min(next, count - 1) * System::columns]);
      for (int i = 0; i < System::size; ++i) state[i * width_ + lane] = T(x[i]);
      start[lane] = next++;
      time_left[lane] = T(setting_.horizon);
    };
    for (std::size_t lane = 0; lane < width_; ++lane) refill(lane);

    const auto& outcomes = integrator_.get_step_res();
    for (std::size_t done = 0; done < count;) {
      integrator_.step(time_left);
      for (std::size_t lane = 0; lane < width_; ++lane) {
        const auto [outcome, step] = outcomes[lane];
        time_left[lane] -= step;
        const bool running = outcome == heyoka::taylor_outcome::success && step > 0;
        const int label =
            setting_.radius > 0 ? System::capture(read<T>(state, lane), T(setting_.radius)) : no_label;
        if (running && label == no_label) continue;
        if (outcome == heyoka::taylor_outcome::err_nf_state) integrator_.set_time(T(0));
        if (start[lane] < count) {
          ++done;
          if (label != no_label) {
            results[start[lane]] = label;
          } else if (outcome == heyoka::taylor_outcome::time_limit) {
            store_at_horizon<System>(setting_, read<double>(state, lane), start[lane], results);
          }
        }
        refill(lane);
      }
    }
  }

 private:
  static std::vector<std::pair<expression, expression>> equations() {
    std::array<expression, System::size> variables;
    for (int i = 0; i < System::size; ++i) variables[i] = expression("x" + std::to_string(i));
    const auto slopes = System::field(variables, SymbolicMath{});
    std::vector<std::pair<expression, expression>> result;
    for (int i = 0; i < System::size; ++i) result.emplace_back(variables[i], slopes[i]);
    return result;
  }

  template <class U>
  std::array<U, System::size> read(const T* state, std::size_t lane) const {
    std::array<U, System::size> x;
    for (int i = 0; i < System::size; ++i) x[i] = state[i * width_ + lane];
    return x;
  }

  Setting setting_;
  std::size_t width_;
  heyoka::taylor_adaptive_batch<T> integrator_;
};

}  // namespace
}  // namespace bench

int main(int count, char** words) {
  using namespace bench;
  using Solver = std::function<void(std::span<const double>, std::span<double>)>;
  return peer_main(count, words, []<class System>(System, const Setting& setting) {
    return setting.single ? Solver(Batch<System, float>(setting)) : Solver(Batch<System, double>(setting));
  });
}
