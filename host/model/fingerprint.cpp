#include <algorithm>

#include "model/rules.hpp"
#include "support/hash.hpp"

namespace acflow {
namespace {

/// For each node, a hash of its expression, which does not depend on where the graph keeps it.
std::vector<double> expression_hashes(const Graph& graph) {
  constexpr int spare_bits = 11;  // a double holds the other 53 exactly
  std::vector<double> hashes(graph.size());
  std::vector<double> parts;
  for (std::uint32_t i = 0; i < graph.size(); ++i) {
    const Node node{i};
    const Op op = graph.op(node);
    parts.clear();
    for (const Node operand : graph.operands(node)) parts.push_back(hashes[index_of(operand)]);
    if (op == Op::add || op == Op::multiply) std::ranges::sort(parts);
    const auto constant = graph.constant_value(node);
    parts.insert(parts.end(), {static_cast<double>(op), constant ? *constant : graph.leaf_index(node)});
    hashes[i] = static_cast<double>(hash_values(parts) >> spare_bits);
  }
  return hashes;
}

}  // namespace

std::string fingerprint_of(const Definition& definition) {
  const std::vector<double> hashes = expression_hashes(definition.graph);
  std::string text;
  const auto add_number = [&](std::uint64_t number) { text += std::to_string(number) + ","; };
  const auto add_names = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) text += digest(name);
    text += ";";
  };
  const auto add_table = [&](std::span<const Node> nodes) {
    std::vector<double> entries;
    entries.reserve(nodes.size());
    for (const Node node : nodes) entries.push_back(hashes[index_of(node)]);
    add_number(hash_values(entries));
  };
  add_names(definition.coordinates);
  add_names(definition.parameter_names);
  for (const Rules::Default& entry : definition.rules->defaults) {
    if (entry.inputs.empty()) continue;
    add_number(entry.parameter);
    add_table({&entry.node, 1});
  }
  if (const ActorCritic* tables = definition.actor_critic()) {
    add_names(tables->actions);
    for (const std::vector<int>& available : tables->available) {
      add_number(available.size());
      std::ranges::for_each(available, add_number);
    }
    for (const auto* table :
         {&tables->actor_features, &tables->critic_features, &tables->rewards, &tables->law})
      add_table(*table);
    for (const auto& edge : tables->edges) {
      add_number(edge.from);
      add_number(edge.to);
      add_table(edge.rates);
    }
  } else {
    add_table(definition.plain_ode()->equations);
    add_table(definition.plain_ode()->periods);
  }
  return digest(text);
}

}  // namespace acflow
