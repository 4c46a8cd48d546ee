#include "codegen/emit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace acflow {
namespace {

std::vector<Node> varying_nodes(const Graph& graph, std::span<const Node> outputs) {
  std::vector<Node> nodes = graph.reachable(outputs);
  std::erase_if(nodes, [&](Node node) { return graph.uniform(node) || graph.op(node) == Op::variable; });
  return nodes;
}

bool is_series(Op op) {
  return op == Op::power || (op >= Op::exp && op <= Op::weight && op != Op::sqrt && op != Op::abs);
}

std::string_view pattern_of(Op op) {
  switch (op) {
    case Op::negate: return "-{}";
    case Op::exp: return "exp({})";
    case Op::log: return "log({})";
    case Op::sqrt: return "sqrt({})";
    case Op::sin: return "sin({})";
    case Op::cos: return "cos({})";
    case Op::tanh: return "tanh({})";
    case Op::sigmoid: return "sigmoid({})";
    case Op::abs: return "abs({})";
    case Op::weight: return "weight({})";
    case Op::add: return "{} + {}";
    case Op::subtract: return "{} - {}";
    case Op::multiply: return "{} * {}";
    case Op::divide: return "{} / {}";
    case Op::power: return "power({}, {})";
    case Op::min: return "smaller({}, {})";
    case Op::max: return "larger({}, {})";
    default: return "choose({}, {}, {})";
  }
}

class StatementWriter {
 public:
  StatementWriter(const Routines& routines, ConstantPool& pool)
      : routines_(routines), graph_(routines.graph), pool_(pool) {}

  /// From here on, statements are about register `p` of the pack, and have the type Part. The `wide` values,
  /// in order, are those of the whole pack.
  void begin_register(std::span<const Node> wide) { wide_ = wide; }

  std::string statement(Node node) {
    return fmt::format("    const {} v{} = {};\n", type(), index_of(node), expression(node));
  }

  std::string assignment(std::string_view array, std::size_t i, Node node) {
    return fmt::format(fmt::runtime(wide_ ? "    set_part({}[{}], p, {});\n" : "    {}[{}] = {};\n"), array,
                       i, name(node));
  }

 private:
  [[nodiscard]] std::string_view type() const { return wide_ ? "Part" : "Real"; }

  [[nodiscard]] std::string variable(int i) const {
    if (i < routines_.dimension) return fmt::format("in[{}]", i);
    if (i < routines_.first_extra_variable())
      return fmt::format("context.carried[{}]", i - routines_.dimension);
    if (i < routines_.first_kept_variable())
      return fmt::format("extra[{}]", i - routines_.first_extra_variable());
    return fmt::format("context.workspace[{}]", i - routines_.first_kept_variable());
  }

  std::string name(Node node) {
    if (const auto value = graph_.constant_value(node); value && std::isfinite(*value)) {
      return fmt::format("number<{}>({:a})", type(), *value);
    }
    if (graph_.uniform(node)) return fmt::format("{}(context.constants[{}])", type(), pool_.index(node));
    const bool given = graph_.op(node) == Op::variable;
    const std::string text = given ? variable(graph_.leaf_index(node)) : fmt::format("v{}", index_of(node));
    const bool wider = wide_ && (given || std::ranges::binary_search(*wide_, node));
    return wider ? fmt::format("part_of<Part>({}, p)", text) : text;
  }

  std::string expression(Node node) {
    const auto operands = graph_.operands(node);
    if (graph_.op(node) == Op::dot) return sum_of_products(operands);
    return fmt::format(fmt::runtime(pattern_of(graph_.op(node))), name(operands.front()),
                       name(operands[operands.size() / 2]), name(operands.back()));
  }

  /// Plain terms first, so that each product fuses with an addition.
  std::string sum_of_products(std::span<const Node> operands) {
    std::string plain;
    std::string products;
    for (std::size_t k = 0; k < operands.size(); k += 2) {
      const double factor = graph_.constant_value(operands[k]).value_or(0);
      if (operands[k + 1] == Graph::one) {
        plain += " + " + name(operands[k]);
      } else if (std::abs(factor) == 1) {
        plain += (factor > 0 ? " + " : " - ") + name(operands[k + 1]);
      } else {
        products += fmt::format(" + {} * {}", name(operands[k]), name(operands[k + 1]));
      }
    }
    const std::string text = plain + products;
    return text.substr(text[1] == '+' ? 3 : 1);
  }

  const Routines& routines_;
  const Graph& graph_;
  ConstantPool& pool_;
  std::optional<std::span<const Node>> wide_;
};

/// Gives each value a slot from its instruction to its last use.
class TableWriter {
 public:
  TableWriter(const Routines& routines, ConstantPool& pool, std::vector<std::uint32_t>& program)
      : graph_(routines.graph),
        pool_(pool),
        program_(program),
        uses_(graph_.size()),
        slot_(graph_.size()),
        slots_(routines.first_kept_variable() + routines.kept.size()) {}

  TableRange write(std::span<const Node> outputs) {
    const std::vector<Node> nodes = varying_nodes(graph_, outputs);
    for (const Node output : outputs) ++uses_[index_of(output)];
    for (const Node node : nodes) {
      for (const Node operand : graph_.operands(node)) ++uses_[index_of(operand)];
    }
    TableRange range{.begin = program_.size()};
    for (const Node node : nodes) write_instruction(node);
    std::vector<std::uint32_t> results;
    for (const Node output : outputs) results.push_back(read(output));
    range.end = program_.size();
    program_.insert(program_.end(), results.begin(), results.end());
    range.slots = slots_;
    return range;
  }

 private:
  std::uint32_t take_slot() {
    if (free_.empty()) return static_cast<std::uint32_t>(slots_++);
    const std::uint32_t slot = free_.back();
    free_.pop_back();
    return slot;
  }

  std::uint32_t read(Node node) {
    if (graph_.op(node) == Op::variable) return graph_.leaf_index(node);
    if (graph_.uniform(node)) {
      released_.push_back(take_slot());
      program_.insert(program_.end(),
                      {static_cast<std::uint32_t>(Op::constant), released_.back(), pool_.index(node)});
      return released_.back();
    }
    if (--uses_[index_of(node)] == 0) released_.push_back(slot_[index_of(node)]);
    return slot_[index_of(node)];
  }

  void write_instruction(Node node) {
    const auto operands = graph_.operands(node);
    Op op = graph_.op(node);
    std::vector<std::uint32_t> words;
    if (op == Op::dot || op == Op::multiply) {
      op = Op::dot;
      words = {0, 0};
      std::vector<std::uint32_t> products;
      for (std::size_t k = 0; k < operands.size(); k += 2) {
        const bool scaled = graph_.uniform(operands[k]);
        auto& list = scaled ? words : products;
        list.push_back(scaled ? pool_.index(operands[k]) : read(operands[k]));
        list.push_back(read(operands[k + 1]));
        ++words[scaled ? 0 : 1];
      }
      words.insert(words.end(), products.begin(), products.end());
    } else {
      for (const Node operand : operands) words.push_back(read(operand));
      words.resize(3, words.front());
    }
    free_.insert(free_.end(), released_.begin(), released_.end());
    released_.clear();
    slot_[index_of(node)] = take_slot();
    program_.insert(program_.end(), {static_cast<std::uint32_t>(op), slot_[index_of(node)]});
    program_.insert(program_.end(), words.begin(), words.end());
  }

  const Graph& graph_;
  ConstantPool& pool_;
  std::vector<std::uint32_t>& program_;
  std::vector<std::uint32_t> uses_, slot_, free_, released_;
  std::size_t slots_;
};

}  // namespace

std::uint32_t ConstantPool::index(Node node) {
  if (places_.size() <= index_of(node)) places_.resize(index_of(node) + 1);
  std::uint32_t& place = places_[index_of(node)];
  if (place == 0) {
    nodes_.push_back(node);
    place = static_cast<std::uint32_t>(nodes_.size());
  }
  return place - 1;
}

std::size_t routine_cost(const Graph& graph, std::span<const Node> outputs) {
  std::size_t cost = 0;
  for (const Node node : varying_nodes(graph, outputs)) {
    const Op op = graph.op(node);
    cost += op == Op::dot ? graph.operands(node).size() / 2 : is_series(op) ? 12 : 1;
  }
  return cost;
}

std::string emit_statements(const Routines& routines, std::span<const Node> outputs, std::size_t kept,
                            bool by_register, ConstantPool& pool) {
  const Graph& graph = routines.graph;
  const std::vector<Node> nodes = varying_nodes(graph, outputs);
  std::vector<Node> together = nodes;
  if (by_register) {
    std::erase_if(together, [&](Node node) {
      return !is_series(graph.op(node)) && graph.op(node) != Op::divide && graph.op(node) != Op::sqrt;
    });
    together = varying_nodes(graph, together);
  }
  StatementWriter writer(routines, pool);
  std::string text;
  for (const Node node : together) text += writer.statement(node);
  if (by_register) {
    text +=
        "    using Part = typename Real::template OneRegister<T>;\n    ACFLOW_ROLLED\n"
        "    for (int p = 0; p < Real::lanes / Part::lanes; ++p) {\n";
    writer.begin_register(together);
    for (const Node node : nodes) {
      if (!std::ranges::binary_search(together, node)) text += writer.statement(node);
    }
  }
  const std::size_t own = outputs.size() - kept;
  for (std::size_t i = 0; i < outputs.size(); ++i)
    text += i < own ? writer.assignment("out", i, outputs[i])
                    : writer.assignment("context.workspace", i - own, outputs[i]);
  return by_register ? text + "    }\n" : text;
}

TableRange emit_table(const Routines& routines, std::span<const Node> outputs, ConstantPool& pool,
                      std::vector<std::uint32_t>& program) {
  return TableWriter(routines, pool, program).write(outputs);
}

}  // namespace acflow
