// The two benchmark systems, simplified by hand as a peer's user would, with their known attractors.
// The fields are templates, so that Boost.Odeint evaluates the same formulas that heyoka compiles.
#pragma once

#include <array>
#include <cmath>
#include <numbers>

namespace bench {

inline constexpr int no_label = -1;

/// examples/hub-spoke.toml with one softmax, net flows along the edges, and without the law of the hub.
struct HubSpoke {
  static constexpr int size = 6;
  static constexpr int columns = 7;
  template <class T>
  using Vector = std::array<T, size>;

  static constexpr std::array<Vector<double>, 3> attractors{{
      {-1.0, -0.51464319, 0.28843613, 0.57388252, 0.05309809, 0.00326558},
      {0.02541809, 0.00157383, 0.30966057, 0.10009393, 0.32423533, 0.11508257},
      {1.0, 0.61581586, 0.05309809, 0.00326558, 0.28843613, 0.57388252},
  }};

  static Vector<double> pack(const double* row) { return {row[0], row[1], row[3], row[4], row[5], row[6]}; }

  static std::array<double, columns> unpack(const Vector<double>& x) {
    return {x[0], x[1], 1 - x[2] - x[3] - x[4] - x[5], x[2], x[3], x[4], x[5]};
  }

  /// Eight products of variables and one sigmoid: products are what a Taylor method pays for.
  template <class T, class Math>
  static Vector<T> field(const Vector<T>& x, Math math) {
    const auto& [theta, w, left, left_far, right, right_far] = x;
    const T p = math.sigmoid(2. * theta);
    const T hub = 1. - math.sum(left, left_far, right, right_far);
    const T left_gain = 4. * (left - left_far);
    const T right_gain = 4.4 * right_far - 4. * right;
    const T routed = 3.8 * (p * hub);
    const T to_left_far = 2. * left - 0.2 * left_far - p * (1.9 * left + 5.8 * left_far);
    const T to_right_far = 0.1 * right - 6. * right_far + p * (1.9 * right + 5.8 * right_far);
    return {
        (2. - 2. * math.square(theta)) * ((p - math.square(p)) * (left_gain + right_gain + 2. * (w - theta))),
        left_gain + p * (right_gain - left_gain) - 2. * w,
        4. * hub - math.sum(routed, left, to_left_far),
        to_left_far,
        0.2 * hub + routed - (right + to_right_far),
        to_right_far};
  }

  /// The attractor within `radius` of x. The saddles lie between the cuts, so only one ball needs a test.
  template <class T>
  static int capture(const Vector<T>& x, T radius) {
    const int nearest = int(x[0] > T(-0.6)) + int(x[0] > T(0.6));
    T distance = 0;
    for (int i = 0; i < size; ++i)
      distance += (x[i] - T(attractors[nearest][i])) * (x[i] - T(attractors[nearest][i]));
    return distance < radius * radius ? nearest : no_label;
  }

  /// The best guess at a fixed horizon: the side of each saddle.
  static int guess(const Vector<double>& x) { return int(x[0] > -0.87083) + int(x[0] > 0.74572); }
};

/// examples/ode/pendulum.toml. Label 0 is rest and 1 is rotation.
struct Pendulum {
  static constexpr int size = 2;
  static constexpr int columns = 2;
  template <class T>
  using Vector = std::array<T, size>;

  static Vector<double> pack(const double* row) { return {row[0], row[1]}; }
  static std::array<double, columns> unpack(const Vector<double>& x) { return x; }

  template <class T, class Math>
  static Vector<T> field(const Vector<T>& x, Math math) {
    return {x[1], 0.5 - 0.1 * x[1] - math.sin(x[0])};
  }

  /// Rest is certain once the energy is below that of the saddle ahead, long before the swinging stops.
  static int guess(const Vector<double>& x) {
    constexpr double turn = 2 * std::numbers::pi;
    constexpr double saddle = 5 * std::numbers::pi / 6;
    const auto potential = [](double angle) { return -std::cos(angle) - 0.5 * angle; };
    const double angle = x[0] - turn * std::ceil((x[0] - saddle) / turn);
    return x[1] * x[1] / 2 + potential(angle) < potential(saddle) ? 0 : 1;
  }

  template <class T>
  static int capture(const Vector<T>& x, T /*radius*/) {
    if (x[1] > 4) return 1;
    return guess({x[0], x[1]}) == 0 ? 0 : no_label;
  }
};

}  // namespace bench
