// The operations of an expression graph, shared by the host's evaluator and the kernels'.
#pragma once

namespace acflow::kernels {

enum class Op : unsigned char {
  constant,
  parameter,
  variable,
  negate,
  exp,
  log,
  sqrt,
  sin,
  cos,
  tanh,
  sigmoid,
  abs,
  weight,  ///< 2^a, saturating before it would overflow or vanish: a softmax weight
  add,
  subtract,
  multiply,
  divide,
  power,
  min,
  max,
  select,  ///< a >= 0 ? b : c
  dot,     ///< a b + c d + ...
};

}  // namespace acflow::kernels
