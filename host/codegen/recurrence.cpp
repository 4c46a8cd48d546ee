#include "codegen/recurrence.hpp"

#include <algorithm>
#include <map>
#include <numbers>

namespace acflow {
namespace {

/// Works in two graphs. The routines' has the field, and with it all values at the beginning of the step. In
/// `terms_`, a node stands for its coefficients of order k >= 1, and those values are parameters. That graph
/// therefore gathers the factors that stay the same from order to order, and shows which series are multiples
/// of each other.
class RecurrenceBuilder {
 public:
  explicit RecurrenceBuilder(Routines& routines)
      : routines_(routines), field_(routines.graph), uses_(field_.size()) {
    for (int i = 0; i < routines.dimension; ++i) store(terms_.variable(i));
  }

  void run() {
    const std::vector<Node> nodes = field_.reachable(routines_.field);
    for (const Node output : routines_.field) uses_[index_of(output)] += 2;
    for (const Node node : nodes) {
      for (const Node operand : field_.operands(node)) ++uses_[index_of(operand)];
    }
    // In order of evaluation, which keeps the recursion shallow. A weight may be needed only through a share.
    for (const Node node : nodes) {
      if (!merges_into_user(node) && field_.op(node) != Op::weight) series(node);
    }
    std::vector<Node> next;
    for (const Node output : routines_.field) next.push_back(terms_.times(integration(), series(output)));
    // A slope may depend on the function's own result, so its series comes last. It may add more.
    for (std::size_t i = 0; i < slopes_.size(); ++i) {
      const int place = store(series(slopes_[i].node));
      routines_.convolutions[slopes_[i].convolution].right = place;
    }
    std::vector<Node> outputs(stored_.begin() + routines_.dimension, stored_.end());
    outputs.insert(outputs.end(), next.begin(), next.end());
    hand_over(outputs);
  }

 private:
  /// factor times the convolution of two series.
  struct Product {
    Node factor, left, right;
  };
  struct PendingSlope {
    std::size_t convolution;
    Node node;
  };

  Node extra(int i) { return terms_.variable(routines_.first_extra_variable() + i); }
  Node order() { return extra(0); }
  Node inverse_order() { return extra(1); }
  Node integration() { return extra(2); }
  [[nodiscard]] std::vector<Node> operands_of(Node node) const {
    return {field_.operands(node).begin(), field_.operands(node).end()};
  }

  /// A node's value at the beginning of the step.
  Node held(Node node) {
    const auto value = field_.constant_value(node);
    return value ? terms_.constant(*value) : terms_.parameter(static_cast<int>(index_of(node)));
  }

  int store(Node node) {
    const auto [place, added] = places_.try_emplace(node, static_cast<int>(stored_.size()));
    if (added) stored_.push_back(node);
    return place->second;
  }

  Node new_convolution(int left, int right) {
    routines_.convolutions.push_back({left, right});
    return extra(static_cast<int>(routines_.convolutions.size()) + 2);
  }

  /// The sum of a_j b_(k - j) over 0 < j < k.
  Node convolution(Node a, Node b) {
    if (a == Graph::zero || b == Graph::zero) return Graph::zero;
    const Term left = terms_.split_factor(a);
    const Term right = terms_.split_factor(b);
    Node& sum = sums_[std::minmax(left.right, right.right)];
    if (sum == Graph::zero) {
      const int first = store(left.right);
      sum = new_convolution(first, store(right.right));
    }
    return terms_.times(terms_.times(left.left, right.left), sum);
  }

  /// The weight W, if the node is the share 1 / (1 + W) of a softmax with two actions.
  std::optional<Node> weight_of_share(Node node) {
    if (field_.op(node) != Op::divide || field_.operands(node)[0] != Graph::one) return std::nullopt;
    const Node total = field_.operands(node)[1];
    if (field_.op(total) != Op::dot) return std::nullopt;
    const Node weight = field_.operands(total).back();
    if (field_.op(weight) != Op::weight || total != field_.plus(Graph::one, weight)) return std::nullopt;
    return weight;
  }

  /// The share, if the node is the other action's: W / (1 + W).
  std::optional<Node> share_of_rest(Node node) {
    if (field_.op(node) != Op::multiply) return std::nullopt;
    const std::vector<Node> operands = operands_of(node);
    return weight_of_share(operands[1]) == operands[0] ? std::optional(operands[1]) : std::nullopt;
  }

  bool is_sum(Node node) {
    const Op op = field_.op(node);
    return op == Op::dot || op == Op::add || op == Op::subtract || op == Op::negate ||
           (op == Op::multiply && !share_of_rest(node));
  }

  /// A sum or product with one user is written out in that user, where its products may share a convolution.
  bool merges_into_user(Node node) {
    return index_of(node) < uses_.size() && uses_[index_of(node)] == 1 && !field_.uniform(node) &&
           is_sum(node) && !series_.contains(node);
  }

  Node series(Node node) {
    if (field_.uniform(node)) return Graph::zero;
    if (field_.op(node) == Op::variable) {
      const int i = field_.leaf_index(node);
      return i < routines_.dimension ? terms_.variable(i) : Graph::zero;
    }
    if (const auto known = series_.find(node); known != series_.end()) return known->second;
    const Node result = is_sum(node) ? series_of_sum(node) : series_of_function(node);
    return series_[node] = result;
  }

  Node series_of_sum(Node root) {
    std::vector<Term> linear;
    std::vector<Product> products;
    for (std::vector<Term> open{{Graph::one, root}}; !open.empty();) {
      const auto [factor, node] = open.back();
      open.pop_back();
      const std::vector<Node> operands = operands_of(node);
      const bool has_products = field_.op(node) == Op::dot || field_.op(node) == Op::multiply;
      for (std::size_t k = 0; k < operands.size(); ++k) {
        if (field_.uniform(operands[k])) continue;
        const Node slope = terms_.times(factor, held(local_slope(field_, node, k)));
        const bool convolved = has_products && !field_.uniform(operands[k ^ 1]);
        if (!convolved && merges_into_user(operands[k])) {
          open.push_back({slope, operands[k]});
          continue;
        }
        linear.push_back({slope, series(operands[k])});
        if (convolved && k % 2 == 1)
          products.push_back({factor, series(operands[k - 1]), series(operands[k])});
      }
    }
    add_convolutions(std::move(products), linear);
    return terms_.dot(linear);
  }

  /// Products that have a series in common, up to a factor, take one convolution: a b + a c is a (b + c).
  void add_convolutions(std::vector<Product> products, std::vector<Term>& linear) {
    std::erase_if(products, [](const Product& p) { return p.left == Graph::zero || p.right == Graph::zero; });
    std::map<Node, int> count;
    for (Product& product : products) {
      for (Node* side : {&product.left, &product.right}) {
        const Term parts = terms_.split_factor(*side);
        product.factor = terms_.times(product.factor, parts.left);
        ++count[*side = parts.right];
      }
    }
    std::map<Node, std::vector<Term>> groups;
    for (Product& product : products) {
      if (count[product.right] > count[product.left]) std::swap(product.left, product.right);
      groups[product.left].push_back({product.factor, product.right});
    }
    for (const auto& [common, others] : groups)
      linear.push_back({Graph::one, convolution(common, terms_.dot(others))});
  }

  /// A function can be flat to all orders that count, and still rise within the step: e^a at a = -900, or the
  /// tail of a narrow peak. So a step may move its argument only by `reach`.
  void guard(int place, Node factor, Node reach) {
    guards_.push_back({place, terms_.apply(Op::divide, factor, held(reach))});
  }
  Node reach_before_zero(Node argument) {
    return field_.times(field_.constant(0.75), field_.apply(Op::abs, argument));
  }
  Node reach_of_exponent(Node argument) {
    return field_.dot(
        {{field_.constant(4), Graph::one}, {field_.constant(0.5), field_.apply(Op::abs, argument)}});
  }

  /// y' = slope a' gives k y_k as the convolution of k a_k with the slope, both ends included.
  Node chain(Node argument, Node slope, std::optional<Node> reach) {
    const Node moved = series(argument);
    if (moved == Graph::zero) return Graph::zero;
    const Term inner = terms_.split_factor(moved);
    const Term outer = field_.split_factor(slope);
    const int place = store(terms_.times(order(), inner.right));
    if (reach) guard(place, inner.left, *reach);
    slopes_.push_back({routines_.convolutions.size(), outer.right});
    const Node sum = terms_.times(inverse_order(), new_convolution(place, 0));
    return terms_.dot({{held(slope), moved}, {terms_.times(inner.left, held(outer.left)), sum}});
  }

  /// From y b = a.
  Node quotient(Node node, Node a, Node b) {
    const Node below = series(b);
    const Node above = series(a);
    const Node inverse = held(field_.over(Graph::one, b));
    if (below == Graph::zero) return terms_.times(inverse, above);
    const Term parts = terms_.split_factor(below);
    const int place = store(parts.right);
    guard(place, parts.left, reach_before_zero(b));
    slopes_.push_back({routines_.convolutions.size(), node});
    const Node back = terms_.negated(inverse);
    return terms_.dot({{inverse, above},
                       {terms_.times(back, held(node)), below},
                       {terms_.times(back, parts.left), new_convolution(place, 0)}});
  }

  Node series_of_function(Node node) {
    const std::vector<Node> operands = operands_of(node);
    const Node a = operands.front();
    const Node b = operands.back();
    if (const auto share = share_of_rest(node)) return terms_.negated(series(*share));
    if (const auto weight = weight_of_share(node)) {
      // Through W itself, the series would overflow at a wall, and cancel where the policy is cold.
      const Node logit = field_.operands(*weight).front();
      const Node spread = field_.times(node, field_.times(*weight, node));
      return chain(logit, field_.times(field_.constant(-std::numbers::ln2), spread),
                   reach_of_exponent(logit));
    }
    switch (field_.op(node)) {
      case Op::divide: return quotient(node, a, b);
      case Op::sigmoid: return chain(a, field_.minus(node, field_.times(node, node)), reach_of_exponent(a));
      case Op::exp:
      case Op::weight:
      case Op::tanh: return chain(a, local_slope(field_, node, 0), reach_of_exponent(a));
      case Op::sin:
      case Op::cos:
      case Op::log:
      case Op::sqrt: return chain(a, local_slope(field_, node, 0), std::nullopt);
      case Op::power: {
        const Node by_base = chain(a, field_.times(b, field_.apply(Op::divide, node, a)), std::nullopt);
        const Node exponent = field_.times(b, field_.apply(Op::log, a));
        const Node reach = field_.over(reach_of_exponent(exponent), field_.apply(Op::log, a));
        return terms_.plus(by_base, chain(b, local_slope(field_, node, 1), reach));
      }
      default: return piecewise(node, operands);
    }
  }

  /// abs, min, max and select stay on the branch that they begin the step on.
  Node piecewise(Node node, const std::vector<Node>& operands) {
    std::vector<Term> linear;
    for (std::size_t k = field_.op(node) == Op::select ? 1 : 0; k < operands.size(); ++k)
      linear.push_back({held(local_slope(field_, node, k)), series(operands[k])});
    return terms_.dot(linear);
  }

  /// Copies the recurrence into the routines' graph. What stays the same for all orders becomes a constant of
  /// the setting, or else a value that `field` keeps.
  void hand_over(const std::vector<Node>& outputs) {
    routines_.extras = static_cast<int>(routines_.convolutions.size()) + 3;
    std::vector<Node> steady;
    const std::vector<Node> nodes = terms_.reachable(outputs);
    for (const Node node : nodes) {
      if (terms_.uniform(node)) continue;
      for (const Node operand : terms_.operands(node)) {
        if (terms_.uniform(operand)) steady.push_back(operand);
      }
    }
    const std::size_t first_guard = steady.size();
    for (const auto& entry : guards_) steady.push_back(entry.second);
    const std::vector<Node> values = field_.import(terms_, steady, [](Op, int i) { return Node(i); });

    std::vector<Node> image(terms_.size(), Graph::zero);
    for (std::size_t i = 0; i < first_guard; ++i)
      image[index_of(steady[i])] = field_.uniform(values[i]) ? values[i] : routines_.keep(values[i]);
    for (std::size_t i = 0; i < guards_.size(); ++i) {
      const int kept = field_.leaf_index(routines_.keep(values[first_guard + i]));
      routines_.guards.push_back({guards_[i].first, kept - routines_.first_kept_variable()});
    }
    std::vector<Node> operands;
    for (const Node node : nodes) {
      if (terms_.uniform(node)) continue;
      operands.clear();
      for (const Node operand : terms_.operands(node)) operands.push_back(image[index_of(operand)]);
      image[index_of(node)] = operands.empty() ? field_.variable(terms_.leaf_index(node))
                                               : field_.apply(terms_.op(node), operands);
    }
    for (const Node output : outputs) routines_.recurrence.push_back(image[index_of(output)]);
  }

  Routines& routines_;
  Graph& field_;
  Graph terms_;
  std::vector<int> uses_;
  std::map<Node, Node> series_;
  /// The series whose coefficients the kernel stores: the state's, and then the operands of convolutions.
  std::vector<Node> stored_;
  std::map<Node, int> places_;
  std::map<std::pair<Node, Node>, Node> sums_;
  std::vector<PendingSlope> slopes_;
  /// A stored series, and the reciprocal of how far a step may move it.
  std::vector<std::pair<int, Node>> guards_;
};

}  // namespace

void add_recurrence(Routines& routines) { RecurrenceBuilder(routines).run(); }

}  // namespace acflow
