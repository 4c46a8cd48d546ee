// The methods, as data. Each checks at compile time that its weights add up.
#pragma once

#include "kernels/abi.hpp"

namespace acflow::kernels {

enum class Family : unsigned char { runge_kutta, rosenbrock, taylor };

/// An explicit Runge-Kutta method. Its last row is the solution, so its last stage is the next step's first.
template <class T, int Stages>
struct Tableau {
  T a[Stages][Stages];
  T error[Stages];
  /// A second estimate of lower order, which only Dop853 has.
  T coarse_error[Stages];

  [[nodiscard]] constexpr bool consistent() const {
    T weights = -1;
    T errors = 0;
    for (int i = 0; i < Stages; ++i) {
      weights += a[Stages - 1][i];
      errors += error[i] + coarse_error[i];
    }
    return weights * weights + errors * errors < T(1e-10);
  }
};

/// `error_order` is the power of the step in the error estimate, or 0 for a fixed step.
template <int Stages, int ErrorOrder>
struct ExplicitMethod {
  static constexpr Family family = Family::runge_kutta;
  static constexpr int stages = Stages;
  static constexpr int error_order = ErrorOrder;
};

/// Bogacki and Shampine (1989).
template <class T>
struct Bs3 : ExplicitMethod<4, 3> {
  static constexpr Tableau<T, 4> tableau() {
    return {.a = {{}, {0.5}, {0, 0.75}, {2.0 / 9, 1.0 / 3, 4.0 / 9}},
            .error = {-5.0 / 72, 1.0 / 12, 1.0 / 9, -1.0 / 8}};
  }
};

template <class T>
struct Rk4 : ExplicitMethod<5, 0> {
  static constexpr Tableau<T, 5> tableau() {
    return {.a = {{}, {0.5}, {0, 0.5}, {0, 0, 1}, {1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6}}};
  }
};

/// Order 4 in five evaluations. The spare one makes the stability polynomial's last term z^5 / 240, so that
/// steps on a decaying mode may be twice as long as RK4's. Four weights are zero, and the two that are still
/// free make the error of order 5 about least: its norm is 0.0046, against RK4's 0.0145.
template <class T>
struct Rk43 : ExplicitMethod<6, 4> {
  static constexpr Tableau<T, 6> tableau() {
    return {.a = {{},
                  {5.0 / 16},
                  {0, 9.0 / 16},
                  {0, 0.35572754771506593, 0.25341175708901087},
                  {0.24819783830092254, 0.1485989864131701, 0, 0.5762341531721437},
                  {0.12530490182766757, 0.30973833964664177, 0, 0.40262987363875935, 0.16232688488693134}},
            .error = {0.02020520571521748, -0.06891498477041502, 0.09919118137532172, -0.0434534112103485,
                      0.028252228569381917, -0.035280219679157614}};
  }
};

/// Tsitouras (2011).
template <class T>
struct Tsit5 : ExplicitMethod<7, 5> {
  static constexpr Tableau<T, 7> tableau() {
    return {.a = {{},
                  {0.161},
                  {-0.008480655492356989, 0.335480655492357},
                  {2.8971530571054935, -6.359448489975075, 4.3622954328695815},
                  {5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525},
                  {5.86145544294642, -12.92096931784711, 8.159367898576159, -0.071584973281401,
                   -0.028269050394068383},
                  {0.09646076681806523, 0.01, 0.4798896504144996, 1.379008574103742, -3.290069515436081,
                   2.324710524099774}},
            .error = {-0.00178001105222577714, -0.0008164344596567469, 0.007880878010261995,
                      -0.1447110071732629, 0.5823571654525552, -0.45808210592918697, 0.015151515151515152}};
  }
};

/// Dormand and Prince's method of order 8, with the error estimate of Hairer and Wanner.
template <class T>
struct Dop853 : ExplicitMethod<13, 8> {
  static constexpr Tableau<T, 13> tableau() {
    return {
        .a = {{},
              {0.05260015195876773},
              {0.0197250569845379, 0.0591751709536137},
              {0.02958758547680685, 0, 0.08876275643042054},
              {0.2413651341592667, 0, -0.8845494793282861, 0.924834003261792},
              {0.037037037037037035, 0, 0, 0.17082860872947386, 0.12546768756682242},
              {0.037109375, 0, 0, 0.17025221101954405, 0.06021653898045596, -0.017578125},
              {0.03709200011850479, 0, 0, 0.17038392571223998, 0.10726203044637328, -0.015319437748624402,
               0.008273789163814023},
              {0.6241109587160757, 0, 0, -3.3608926294469414, -0.868219346841726, 27.59209969944671,
               20.154067550477894, -43.48988418106996},
              {0.47766253643826434, 0, 0, -2.4881146199716677, -0.590290826836843, 21.230051448181193,
               15.279233632882423, -33.28821096898486, -0.020331201708508627},
              {-0.9371424300859873, 0, 0, 5.186372428844064, 1.0914373489967295, -8.149787010746927,
               -18.52006565999696, 22.739487099350505, 2.4936055526796523, -3.0467644718982196},
              {2.273310147516538, 0, 0, -10.53449546673725, -2.0008720582248625, -17.9589318631188,
               27.94888452941996, -2.8589982771350235, -8.87285693353063, 12.360567175794303,
               0.6433927460157636},
              {0.054293734116568765, 0, 0, 0, 0, 4.450312892752409, 1.8915178993145003, -5.801203960010585,
               0.3111643669578199, -0.1521609496625161, 0.20136540080403034, 0.04471061572777259}},
        .error = {0.01312004499419488, 0, 0, 0, 0, -1.2251564463762044, -0.4957589496572502,
                  1.6643771824549864, -0.35032884874997366, 0.3341791187130175, 0.08192320648511571,
                  -0.022355307863886294, 0},
        .coarse_error = {-0.18980075407240762, 0, 0, 0, 0, 4.450312892752409, 1.8915178993145003,
                         -5.801203960010585, -0.4226823213237919, -0.1521609496625161, 0.20136540080403034,
                         0.02265179219836082, 0}};
  }
};

/// A Rosenbrock method in the form that needs no product with the Jacobian J:
///   (1 / (gamma h) - J) u_i = f(z + sum a_ij u_j) + sum c_ij u_j / h,   with the solution z + sum a_4j u_j.
template <class T>
struct RosenbrockTableau {
  T gamma;
  T a[5][4];
  T c[4][4];
  T error[4];
};

/// ROS34PW2 of Rang and Angermann (2005): L-stable, stiffly accurate, and of order 3 with any approximation
/// of J.
template <class T>
struct Rosenbrock {
  static constexpr Family family = Family::rosenbrock;
  static constexpr int error_order = 3;

  static constexpr RosenbrockTableau<T> tableau() {
    constexpr double gamma = 0.435866521508459;
    // The last two rows are the solution and the embedded one.
    constexpr double alpha[6][4] = {{},
                                    {0.87173304301691801},
                                    {0.84457060015369423, -0.11299064236484185},
                                    {0, 0, 1},
                                    {0.24212380706095346, -1.2232505839045147, 1.5452602553351020, gamma},
                                    {0.37810903145369372, -0.096042292212423178, 0.5, 0.21793326075422950}};
    constexpr double coupling[4][4] = {{},
                                       {-0.87173304301691801},
                                       {-0.90338057013044082, 0.054180672388095326},
                                       {0.24212380706095346, -1.2232505839045147, 0.54526025533510214}};
    double inverse[4][4] = {};
    RosenbrockTableau<T> result{.gamma = T(gamma)};
    for (int i = 0; i < 4; ++i) {
      inverse[i][i] = 1 / gamma;
      for (int j = 0; j < i; ++j) {
        for (int k = j; k < i; ++k) inverse[i][j] -= coupling[i][k] * inverse[k][j] / gamma;
        result.c[i][j] = T(-inverse[i][j]);
      }
    }
    for (int j = 0; j < 4; ++j) {
      double column[6] = {};
      for (int i = 0; i < 6; ++i) {
        for (int k = 0; k < 4; ++k) column[i] += alpha[i][k] * inverse[k][j];
      }
      for (int i = 0; i < 5; ++i) result.a[i][j] = T(column[i]);
      result.error[j] = T(column[4] - column[5]);
    }
    return result;
  }
};

}  // namespace acflow::kernels
