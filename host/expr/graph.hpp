// Expressions as handles into an arena that folds constants and shares equal terms.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "kernels/op.hpp"

namespace acflow {

using kernels::Op;

/// An operand's handle is always smaller than its user's, so handles in order are in order of evaluation.
enum class Node : std::uint32_t {};
inline std::size_t index_of(Node node) { return static_cast<std::size_t>(node); }

/// One product of a sum of products.
struct Term {
  Node left, right;
};

class Graph {
 public:
  Graph();

  /// Every graph has these two at the same place.
  static constexpr Node zero{0};
  static constexpr Node one{1};

  Node constant(double value);
  /// A number that is the same along all trajectories, and known only at run time.
  Node parameter(int index);
  Node variable(int index);

  /// Exactly the operation asked for: a product with zero is not folded, because it would hide a NaN.
  Node apply(Op op, std::span<const Node> operands);
  Node apply(Op op, Node a) { return apply(op, std::span<const Node>(&a, 1)); }
  Node apply(Op op, Node a, Node b);
  /// test >= 0 ? yes : no
  Node select(Node test, Node yes, Node no);

  /// For formulas of our own, whose operands are finite: these drop products with zero, and gather the
  /// factors that do not depend on a variable, so that the host computes them once.
  Node plus(Node a, Node b);
  Node minus(Node a, Node b);
  Node times(Node a, Node b);
  Node over(Node a, Node b);
  Node negated(Node a) { return times(constant(-1), a); }
  Node dot(std::span<const Term> terms);
  Node dot(std::initializer_list<Term> terms) { return dot(std::span(terms.begin(), terms.size())); }
  Node sum(std::span<const Node> nodes);

  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] Op op(Node node) const { return nodes_[index_of(node)].op; }
  /// Valid until the graph grows.
  [[nodiscard]] std::span<const Node> operands(Node node) const;
  [[nodiscard]] std::optional<double> constant_value(Node node) const;
  /// The index of a parameter or a variable.
  [[nodiscard]] int leaf_index(Node node) const { return static_cast<int>(nodes_[index_of(node)].value); }
  /// Whether the node depends on no variable.
  [[nodiscard]] bool uniform(Node node) const { return nodes_[index_of(node)].uniform; }
  /// A node as a uniform factor times the rest.
  [[nodiscard]] Term split_factor(Node node) const;
  /// All nodes that `roots` depend on, and the roots, in order of evaluation.
  [[nodiscard]] std::vector<Node> reachable(std::span<const Node> roots) const;

  /// Copies expressions from another graph. `leaf` gives the node here for each parameter and variable there.
  std::vector<Node> import(const Graph& from, std::span<const Node> roots,
                           const std::function<Node(Op, int)>& leaf);

 private:
  struct Entry {
    Op op;
    bool uniform;
    std::uint32_t first, count;
    double value;
  };
  Node intern(Op op, std::span<const Node> operands, double value);
  [[nodiscard]] std::size_t find_slot(Op op, std::span<const Node> operands, double value) const;

  std::vector<Entry> nodes_;
  std::vector<Node> operands_;
  std::vector<std::uint32_t> slots_;  ///< open addressing; a handle plus one, or 0 where free
};

}  // namespace acflow
