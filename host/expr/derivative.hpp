// Exact derivatives of expressions, from one set of rules: as numbers on the host, or as expressions for a
// kernel.
#pragma once

#include <map>

#include "expr/tape.hpp"

namespace acflow {

/// The derivative of `node` by its operand number `k`.
Node local_slope(Graph& graph, Node node, std::size_t k);

/// The derivatives of some expressions by variables 0, ..., variables - 1, by forward accumulation.
/// Immutable.
class JacobianTape {
 public:
  /// Adds the local derivatives to `graph`.
  JacobianTape(Graph& graph, std::span<const Node> outputs, int variables);

  [[nodiscard]] Tape::Workspace bind(std::span<const double> parameters) const {
    return slopes_.bind(parameters);
  }
  /// `jacobian` gets a column for each variable.
  void evaluate(Tape::Workspace& workspace, const double* variables, double* jacobian) const;

 private:
  /// Row `to` of the tangents gains a slope times row `from`. The variables have the first rows.
  struct Link {
    std::uint32_t from, to;
  };
  Tape slopes_;
  std::vector<Link> links_;
  std::vector<std::uint32_t> output_rows_;
  int variables_;
  std::uint32_t rows_;
};

/// An expression's derivatives that are not zero, by variable.
using Gradient = std::map<int, Node>;

/// The derivatives by the variables from `first` up to `end`; or none if they take more than `budget`
/// products.
std::optional<std::vector<Gradient>> differentiate(Graph& graph, std::span<const Node> outputs, int first,
                                                   int end, std::size_t budget);

}  // namespace acflow
