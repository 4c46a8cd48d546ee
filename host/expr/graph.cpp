#include "expr/graph.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "expr/arithmetic.hpp"

namespace acflow {
namespace {

Node integer_power(Graph& graph, Node base, int exponent) {
  if (exponent < 0) return graph.apply(Op::divide, Graph::one, integer_power(graph, base, -exponent));
  if (exponent == 1) return base;
  const Node half = integer_power(graph, base, exponent / 2);
  const Node square = graph.apply(Op::multiply, half, half);
  return exponent % 2 == 0 ? square : graph.apply(Op::multiply, square, base);
}

/// A cheaper node with the same value, NaN included.
std::optional<Node> simplified(Graph& graph, Op op, Node a, Node b) {
  if (op == Op::add && a == Graph::zero) return b;
  if ((op == Op::add || op == Op::subtract) && b == Graph::zero) return a;
  if (op == Op::multiply && a == Graph::one) return b;
  if ((op == Op::multiply || op == Op::divide) && b == Graph::one) return a;
  if (op == Op::divide && graph.uniform(b) && !graph.uniform(a)) {
    return graph.apply(Op::multiply, graph.apply(Op::divide, Graph::one, b), a);
  }
  if (const auto exponent = graph.constant_value(b); op == Op::power && exponent) {
    if (*exponent == 0.5) return graph.apply(Op::sqrt, a);
    if (*exponent != 0 && *exponent == std::round(*exponent) && std::abs(*exponent) <= 64) {
      return integer_power(graph, a, static_cast<int>(*exponent));
    }
  }
  return std::nullopt;
}

}  // namespace

Graph::Graph() : slots_(64) {
  constant(0);
  constant(1);
}

std::size_t Graph::find_slot(Op op, std::span<const Node> operands, double value) const {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const auto mix = [](std::uint64_t hash) { return (hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15ULL; };
  std::uint64_t hash = mix(bits + static_cast<std::uint64_t>(op));
  for (const Node operand : operands) hash = mix(hash + index_of(operand));
  for (std::size_t slot = mix(hash) >> 32;; ++slot) {
    slot &= slots_.size() - 1;
    if (slots_[slot] == 0) return slot;
    const Node held{slots_[slot] - 1};
    const Entry& entry = nodes_[index_of(held)];
    if (entry.op == op && std::bit_cast<std::uint64_t>(entry.value) == bits &&
        std::ranges::equal(this->operands(held), operands)) {
      return slot;
    }
  }
}

Node Graph::intern(Op op, std::span<const Node> operands, double value) {
  if (2 * nodes_.size() >= slots_.size()) {
    slots_.assign(2 * slots_.size(), 0);
    for (std::uint32_t i = 0; i < nodes_.size(); ++i) {
      slots_[find_slot(nodes_[i].op, this->operands(Node{i}), nodes_[i].value)] = i + 1;
    }
  }
  std::uint32_t& slot = slots_[find_slot(op, operands, value)];
  if (slot == 0) {
    const bool same_everywhere =
        op != Op::variable && std::ranges::all_of(operands, [&](Node operand) { return uniform(operand); });
    nodes_.push_back({op, same_everywhere, static_cast<std::uint32_t>(operands_.size()),
                      static_cast<std::uint32_t>(operands.size()), value});
    operands_.insert(operands_.end(), operands.begin(), operands.end());
    slot = static_cast<std::uint32_t>(nodes_.size());
  }
  return Node{slot - 1};
}

Node Graph::constant(double value) { return intern(Op::constant, {}, value == 0 ? 0.0 : value); }
Node Graph::parameter(int index) { return intern(Op::parameter, {}, index); }
Node Graph::variable(int index) { return intern(Op::variable, {}, index); }

std::span<const Node> Graph::operands(Node node) const {
  const Entry& entry = nodes_[index_of(node)];
  return {operands_.data() + entry.first, entry.count};
}

std::optional<double> Graph::constant_value(Node node) const {
  const Entry& entry = nodes_[index_of(node)];
  return entry.op == Op::constant ? std::optional(entry.value) : std::nullopt;
}

Node Graph::apply(Op op, std::span<const Node> operands) {
  if (op == Op::dot) return intern(op, operands, 0);
  std::array<Node, 3> held{};
  std::ranges::copy(operands, held.begin());
  auto& [a, b, c] = held;
  if (constant_value(a) && constant_value(b) && constant_value(c)) {
    return constant(calculate(op, *constant_value(a), *constant_value(b), *constant_value(c)));
  }
  if (const auto cheaper = simplified(*this, op, a, b)) return *cheaper;
  // A fixed order for commuting operands, with a uniform one first.
  if ((op == Op::add || op == Op::multiply) && std::pair(!uniform(b), b) < std::pair(!uniform(a), a)) {
    std::swap(a, b);
  }
  return intern(op, std::span(held).first(operands.size()), 0);
}

Node Graph::apply(Op op, Node a, Node b) { return apply(op, std::array{a, b}); }

Node Graph::select(Node test, Node yes, Node no) {
  return yes == no ? yes : apply(Op::select, std::array{test, yes, no});
}

Term Graph::split_factor(Node node) const {
  if (uniform(node)) return {node, one};
  if (op(node) == Op::multiply && uniform(operands(node)[0])) return {operands(node)[0], operands(node)[1]};
  return {one, node};
}

Node Graph::plus(Node a, Node b) { return dot({{one, a}, {one, b}}); }
Node Graph::minus(Node a, Node b) { return a == b ? zero : dot({{one, a}, {constant(-1), b}}); }
Node Graph::over(Node a, Node b) { return times(a, apply(Op::divide, one, b)); }

Node Graph::times(Node a, Node b) {
  if (a == zero || b == zero) return zero;
  const Term left = split_factor(a);
  const Term right = split_factor(b);
  return apply(Op::multiply, apply(Op::multiply, left.left, right.left),
               apply(Op::multiply, left.right, right.right));
}

Node Graph::sum(std::span<const Node> nodes) {
  std::vector<Term> terms;
  terms.reserve(nodes.size());
  for (const Node node : nodes) terms.push_back({one, node});
  return dot(terms);
}

Node Graph::dot(std::span<const Term> terms) {
  // A uniform factor goes on the left. Terms with the same right side and uniform factors become one.
  std::vector<Term> linear;
  std::vector<Node> flat;
  for (Term term : terms) {
    if (term.left == zero || term.right == zero) continue;
    if (uniform(term.right)) std::swap(term.left, term.right);
    if (uniform(term.left)) {
      const Term parts = split_factor(term.right);
      linear.push_back({apply(Op::multiply, term.left, parts.left), parts.right});
    } else {
      flat.insert(flat.end(), {term.left, term.right});
    }
  }
  std::ranges::stable_sort(linear, {}, &Term::right);
  std::vector<Node> all;
  for (std::size_t i = 0; i < linear.size(); ++i) {
    Term term = linear[i];
    while (i + 1 < linear.size() && linear[i + 1].right == term.right) {
      term.left = apply(Op::add, term.left, linear[++i].left);
    }
    if (term.left != zero) all.insert(all.end(), {term.left, term.right});
  }
  all.insert(all.end(), flat.begin(), flat.end());
  if (all.empty()) return zero;
  return all.size() == 2 ? apply(Op::multiply, all[0], all[1]) : apply(Op::dot, all);
}

std::vector<Node> Graph::reachable(std::span<const Node> roots) const {
  std::vector<bool> seen(size());
  std::vector<Node> found;
  const auto visit = [&](Node node) {
    if (!seen[index_of(node)]) found.push_back(node);
    seen[index_of(node)] = true;
  };
  std::ranges::for_each(roots, visit);
  for (std::size_t next = 0; next < found.size(); ++next) std::ranges::for_each(operands(found[next]), visit);
  std::ranges::sort(found);
  return found;
}

std::vector<Node> Graph::import(const Graph& from, std::span<const Node> roots,
                                const std::function<Node(Op, int)>& leaf) {
  std::vector<Node> image(from.size());
  std::vector<Node> operands;
  for (const Node node : from.reachable(roots)) {
    const Op op = from.op(node);
    operands.clear();
    for (const Node operand : from.operands(node)) operands.push_back(image[index_of(operand)]);
    if (op == Op::constant) {
      image[index_of(node)] = constant(*from.constant_value(node));
    } else {
      image[index_of(node)] = operands.empty() ? leaf(op, from.leaf_index(node)) : apply(op, operands);
    }
  }
  std::vector<Node> copies;
  copies.reserve(roots.size());
  for (const Node root : roots) copies.push_back(image[index_of(root)]);
  return copies;
}

}  // namespace acflow
