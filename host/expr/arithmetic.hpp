// What each operation means in double precision on the host.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/op.hpp"

namespace acflow {

/// Any operation but a leaf or a dot. Unlike std::fmin, min and max keep a NaN.
[[gnu::always_inline]] inline double calculate(kernels::Op op, double a, double b = 0, double c = 0) {
  using kernels::Op;
  switch (op) {
    case Op::negate: return -a;
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tanh: return std::tanh(a);
    case Op::sigmoid: return 1 / (1 + std::exp(-a));
    case Op::abs: return std::abs(a);
    case Op::weight: return std::exp2(std::clamp(a, -1000.0, 1000.0));
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::power: return std::pow(a, b);
    case Op::min: return a < b || std::isnan(a) ? a : b;
    case Op::max: return a > b || std::isnan(a) ? a : b;
    case Op::select: return a >= 0 ? b : c;
    default: return std::nan("");
  }
}

}  // namespace acflow
