#include "expr/derivative.hpp"

#include <algorithm>
#include <array>
#include <numbers>

namespace acflow {

Node local_slope(Graph& graph, Node node, std::size_t k) {
  const Op op = graph.op(node);
  if (op == Op::dot || op == Op::multiply) return graph.operands(node)[k ^ 1];
  const Node a = graph.operands(node).front();
  const Node b = graph.operands(node).back();
  const Node minus_one = graph.constant(-1);
  const auto either = [&](Node test, bool first) {
    return graph.select(test, first ? Graph::one : Graph::zero, first ? Graph::zero : Graph::one);
  };
  switch (op) {
    case Op::negate: return minus_one;
    case Op::exp: return node;
    case Op::weight: return graph.times(graph.constant(std::numbers::ln2), node);
    case Op::log: return graph.over(Graph::one, a);
    case Op::sqrt: return graph.over(graph.constant(0.5), node);
    case Op::sin: return graph.apply(Op::cos, a);
    case Op::cos: return graph.negated(graph.apply(Op::sin, a));
    case Op::tanh: return graph.minus(Graph::one, graph.times(node, node));
    case Op::sigmoid: return graph.times(node, graph.apply(Op::sigmoid, graph.negated(a)));
    case Op::abs: return graph.select(a, Graph::one, minus_one);
    case Op::subtract: return k == 0 ? Graph::one : minus_one;
    case Op::divide: return graph.over(k == 0 ? Graph::one : graph.negated(node), b);
    case Op::power:
      return k == 0 ? graph.times(b, graph.apply(Op::power, a, graph.minus(b, Graph::one)))
                    : graph.times(node, graph.apply(Op::log, a));
    case Op::min: return either(graph.minus(b, a), k == 0);
    case Op::max: return either(graph.minus(a, b), k == 0);
    case Op::select: return k == 0 ? Graph::zero : either(a, k == 1);
    default: return Graph::one;
  }
}

JacobianTape::JacobianTape(Graph& graph, std::span<const Node> outputs, int variables)
    : variables_(variables), rows_(variables + 1) {
  // The row after the variables stays zero, and serves every uniform node.
  std::vector<std::uint32_t> row(graph.size(), variables);
  std::vector<Node> slopes;
  for (const Node node : graph.reachable(outputs)) {
    if (graph.uniform(node)) continue;
    row[index_of(node)] = graph.op(node) == Op::variable ? graph.leaf_index(node) : rows_++;
    for (std::size_t k = 0; k < graph.operands(node).size(); ++k) {
      const Node operand = graph.operands(node)[k];
      if (graph.uniform(operand)) continue;
      slopes.push_back(local_slope(graph, node, k));
      links_.push_back({row[index_of(operand)], row[index_of(node)]});
    }
  }
  for (const Node output : outputs) output_rows_.push_back(row[index_of(output)]);
  slopes_ = Tape(graph, slopes);
}

void JacobianTape::evaluate(Tape::Workspace& workspace, const double* variables, double* jacobian) const {
  constexpr std::size_t width = 8;
  workspace.batch.resize(links_.size() + rows_ * width);
  double* slopes = workspace.batch.data();
  double* tangents = slopes + links_.size();
  slopes_.evaluate(workspace, variables, slopes);
  for (std::size_t first = 0; first < static_cast<std::size_t>(variables_); first += width) {
    const std::size_t columns = std::min(width, variables_ - first);
    std::fill_n(tangents, rows_ * width, 0.0);
    for (std::size_t j = 0; j < columns; ++j) tangents[(first + j) * width + j] = 1;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      std::array<double, width> from{};
      std::copy_n(tangents + links_[i].from * width, width, from.begin());
      double* to = tangents + links_[i].to * width;
      const double slope = slopes[i];
      for (std::size_t j = 0; j < width; ++j) to[j] += slope * from[j];
    }
    for (std::size_t j = 0; j < columns; ++j) {
      for (const std::uint32_t output : output_rows_) *jacobian++ = tangents[output * width + j];
    }
  }
}

std::optional<std::vector<Gradient>> differentiate(Graph& graph, std::span<const Node> outputs, int first,
                                                   int end, std::size_t budget) {
  std::vector<Gradient> gradients(graph.size());
  std::size_t products = 0;
  for (const Node node : graph.reachable(outputs)) {
    if (graph.op(node) == Op::variable && graph.leaf_index(node) >= first && graph.leaf_index(node) < end) {
      gradients[index_of(node)][graph.leaf_index(node)] = Graph::one;
    }
    std::map<int, std::vector<Term>> sums;
    for (std::size_t k = 0; k < graph.operands(node).size(); ++k) {
      const Gradient& inner = gradients[index_of(graph.operands(node)[k])];
      if (inner.empty()) continue;
      products += inner.size();
      if (products > budget) return std::nullopt;
      const Node slope = local_slope(graph, node, k);
      for (const auto& [variable, derivative] : inner) sums[variable].push_back({slope, derivative});
    }
    for (const auto& [variable, terms] : sums) {
      if (const Node sum = graph.dot(terms); sum != Graph::zero) gradients[index_of(node)][variable] = sum;
    }
  }
  std::vector<Gradient> rows;
  rows.reserve(outputs.size());
  for (const Node output : outputs) rows.push_back(gradients[index_of(output)]);
  return rows;
}

}  // namespace acflow
