#include "model/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "acflow/error.hpp"
#include "model/limits.hpp"
#include "support/text.hpp"

namespace acflow {
namespace {

/// The parameters in an order that has each after its inputs. Those on or behind a cycle are left out.
std::vector<int> evaluation_order(const std::vector<Rules::Default>& defaults) {
  std::vector<std::vector<int>> users(defaults.size());
  std::vector<std::size_t> waiting;
  std::vector<int> order;
  for (const Rules::Default& entry : defaults) {
    for (const int input : entry.inputs) users[input].push_back(entry.parameter);
    waiting.push_back(entry.inputs.size());
    if (entry.inputs.empty()) order.push_back(entry.parameter);
  }
  for (std::size_t next = 0; next < order.size(); ++next) {
    for (const int user : users[order[next]]) {
      if (--waiting[user] == 0) order.push_back(user);
    }
  }
  return order;
}

[[noreturn]] void refuse_cycle(const Definition& definition, const std::vector<Rules::Default>& defaults,
                               const std::vector<int>& order) {
  std::vector<bool> open(defaults.size(), true);
  for (const int parameter : order) open[parameter] = false;
  const auto next = [&](int parameter) {
    return *std::ranges::find_if(defaults[parameter].inputs, [&](int input) { return bool{open[input]}; });
  };
  int first = static_cast<int>(std::find(open.begin(), open.end(), true) - open.begin());
  for (std::size_t step = 0; step < defaults.size(); ++step) first = next(first);
  std::vector<std::string> cycle{definition.parameter_names[first]};
  for (int at = next(first); at != first; at = next(at)) cycle.push_back(definition.parameter_names[at]);
  refuse(definition.file, defaults[first].place,
         fmt::format("it depends on itself, in the cycle {}; give one of these a number", name_list(cycle)));
}

}  // namespace

Item Item::operator[](std::string_view key) const {
  const toml::table* table = node != nullptr ? node->as_table() : nullptr;
  const toml::node* child = table != nullptr ? table->get(key) : nullptr;
  const std::string shown = is_identifier(key) ? std::string(key) : in_quotes(key);
  return {child,
          {place.key.empty() ? shown : place.key + "." + shown,
           child != nullptr ? child->source().begin.line : place.line}};
}

std::vector<std::pair<std::string, Item>> Item::members() const {
  std::vector<std::pair<std::string, Item>> found;
  if (node == nullptr || !node->is_table()) return found;
  std::multimap<toml::source_position, std::string_view> keys;
  for (const auto& member : *node->as_table()) keys.emplace(member.second.source().begin, member.first.str());
  for (const auto& key : keys) found.emplace_back(key.second, (*this)[key.second]);
  return found;
}

Item Item::element(std::size_t index, const std::string& label) const {
  const toml::node* child = list()->get(index);
  return {child, {place.key + "[" + label + "]", child->source().begin.line}};
}

const std::string* Item::text() const {
  return node != nullptr && node->is_string() ? &node->as_string()->get() : nullptr;
}

Reader::Reader(const toml::table& document, ModelSource source)
    : source_(std::move(source)), root_{&document, {}} {
  definition_->file = source_.file;
  definition_->rules = rules_;
  definition_->name = source_.file.empty() ? "model" : source_.file.stem().string();
  if (const Item name = root_["name"]) {
    if (name.text() == nullptr) fail(name, "it must be text; put it in quotes");
    definition_->name = *name.text();
  }
}

void Reader::fail(const Item& entry, const std::string& message) const {
  refuse(source_.file, entry.place, message);
}

void Reader::need(const Item& entry, const std::string& remedy) const {
  if (!entry) fail(entry, "it is missing; " + remedy);
}

void Reader::allow_keys(const Item& entry, std::span<const std::string> keys, std::string_view noun) const {
  if (!entry) return;
  if (!entry.node->is_table())
    fail(entry, fmt::format("it must be a table; write it under [{}]", entry.place.key));
  const std::set<std::string_view> known(keys.begin(), keys.end());
  for (const auto& member : *entry.node->as_table()) {
    const std::string_view key = member.first.str();
    if (known.contains(key)) continue;
    const std::set<std::string_view> top_level{"name",      "states",  "actions",
                                               "variables", "rewards", "available"};
    fail(entry[key], fmt::format("unknown {} {}; {}", noun, in_quotes(key),
                                 entry.node != root_.node && top_level.contains(key)
                                     ? "move it to the top of the file, above the first [table]"
                                     : suggest(key, keys)));
  }
}

void Reader::limit(const Item& entry, std::size_t count, std::size_t most, std::string_view what) const {
  if (count > most)
    fail(entry,
         fmt::format("{} {} are more than the limit of {}; make the model smaller", count, what, most));
}

std::vector<std::string> Reader::names(const Item& entry, std::size_t most, std::string_view prefix) const {
  const std::string remedy =
      fmt::format(R"(write {} = ["first", "second"] above the first [table])", entry.place.key);
  need(entry, remedy);
  std::vector<std::string> found;
  if (const auto* count = entry.node->as_integer(); count != nullptr && count->get() > 0 && !prefix.empty()) {
    limit(entry, count->get(), most, entry.place.key);
    for (int i = 1; i <= count->get(); ++i) found.push_back(fmt::format("{}{}", prefix, i));
    return found;
  }
  if (entry.list() == nullptr || entry.list()->empty())
    fail(entry, "it must be a list of one or more names; " + remedy);
  limit(entry, entry.list()->size(), most, entry.place.key);
  for (std::size_t i = 0; i < entry.list()->size(); ++i) {
    const Item element = entry.element(i, std::to_string(i + 1));
    std::string name = element.text() != nullptr ? *element.text() : "";
    if (const auto* integer = element.node->as_integer()) name = std::to_string(integer->get());
    if (name.empty()) fail(element, "it is not a name; " + remedy);
    if (std::ranges::count(found, name) > 0)
      fail(element, in_quotes(name) + " is listed twice; give each its own name");
    found.push_back(std::move(name));
  }
  return found;
}

Node Reader::expression(const Item& entry, const Scope& scope) {
  if (const auto* integer = entry.node->as_integer())
    return graph().constant(static_cast<double>(integer->get()));
  if (const auto* real = entry.node->as_floating_point()) return graph().constant(real->get());
  if (entry.text() == nullptr)
    fail(entry, R"(it is not a number; write one, or an expression in quotes such as "1 / 3")");
  try {
    return parse_expression(*entry.text(), scope, graph());
  } catch (const InputError& error) {
    fail(entry, error.what());
  }
}

Node Reader::number(const Item& entry, Requirement requirement) {
  const Node node = expression(entry, parameters_);
  if (const auto value = graph().constant_value(node)) {
    if (!meets(requirement, *value)) fail(entry, complaint(requirement, *value));
  } else if (checked_.emplace(node, requirement).second) {
    rules_->checks.push_back({node, requirement, entry.place});
  }
  return node;
}

std::vector<Node> Reader::distribution(std::vector<Node> entries, const Place& place) {
  Rules::Distribution rule{{}, place};
  Node sum = Graph::zero;
  for (const Node entry : entries) {
    if (entry != Graph::zero) rule.entries.push_back(entry);
    sum = graph().apply(Op::add, sum, entry);
  }
  const auto constant = graph().constant_value(sum);
  if (constant && std::abs(*constant - 1) < 1e-13) return entries;
  rules_->distributions.push_back(std::move(rule));
  for (Node& entry : entries) {
    if (entry != Graph::zero) entry = graph().apply(Op::divide, entry, sum);
  }
  return entries;
}

NumberArray Reader::array(const Item& entry) {
  const std::string& name = *entry.text();
  if (auto held = source_.arrays.extract(name)) return std::move(held.mapped());
  if (!name.ends_with(".npy")) {
    fail(entry,
         fmt::format("{} is not a table; give a row for each state, or name a .npy file{}", in_quotes(name),
                     entry.place.key.ends_with("features") ? R"(, or write "tabular")" : ""));
  }
  const std::filesystem::path file = rules_->table_files.emplace_back(source_.folder / name);
  try {
    return parse_npy(read_input(file, limits::table_bytes, "make the model smaller"), file.string());
  } catch (const InputError& error) {
    fail(entry, error.what());
  }
}

void Reader::bounds(const Item& entry, std::size_t first, std::size_t count) {
  if (!entry) return;
  const bool is_range = entry.list() != nullptr;
  if (is_range && entry.list()->size() != 2) fail(entry, "it is not a range; write [low, high] or one value");
  const Node low = number(is_range ? entry.element(0, "low") : entry);
  const Node high = is_range ? number(entry.element(1, "high")) : low;
  std::ranges::fill(std::span(rules_->region).subspan(first, count), Rules::Bounds{low, high, entry.place});
}

Node Reader::declare(const std::string& name, const Item& entry, Requirement requirement) {
  const int index = static_cast<int>(definition_->parameter_names.size());
  definition_->parameter_names.push_back(name);
  rules_->defaults.push_back(
      {.parameter = index, .place = {name, entry.place.line}, .requirement = requirement});
  default_entries_.push_back(entry);
  return parameters_[name] = graph().parameter(index);
}

void Reader::declare_parameters() {
  const Item table = root_["parameters"];
  if (!table) return;
  if (!table.node->is_table()) allow_keys(table, {});
  limit(table, table.node->as_table()->size(), limits::parameters, "parameters");
  for (const auto& [name, entry] : table.members()) {
    if (!is_identifier(name))
      fail(entry, "an expression cannot refer to this name; use letters, digits and _, with a letter first");
    if (entry.text() != nullptr && entry.text()->ends_with(".npy"))
      fail(entry, "a table is not a parameter; move it above the first [table]");
    declare(name, entry, Requirement::finite);
  }
}

Node Reader::declare_constant(const Item& entry) {
  return declare(entry.place.key, entry, Requirement::positive);
}

void Reader::read_defaults() {
  std::vector<Rules::Default> defaults = std::move(rules_->defaults);
  for (Rules::Default& entry : defaults) {
    const Item& given = default_entries_[entry.parameter];
    entry.node = given ? expression(given, parameters_) : Graph::one;
    if (graph().constant_value(entry.node)) continue;
    entry.inputs = leaves_of(graph(), {&entry.node, 1}, Op::parameter);
    entry.tape = Tape(graph(), {&entry.node, 1});
  }
  const std::vector<int> order = evaluation_order(defaults);
  if (order.size() < defaults.size()) refuse_cycle(*definition_, defaults, order);
  rules_->defaults.clear();
  for (const int parameter : order) rules_->defaults.push_back(std::move(defaults[parameter]));
}

void Reader::collect_varying() {
  std::vector<Node>& varying = rules_->varying;
  const auto add = [&](std::span<const Node> nodes) {
    std::ranges::copy_if(nodes, std::back_inserter(varying),
                         [&](Node node) { return !graph().constant_value(node); });
  };
  if (const ActorCritic* tables = definition_->actor_critic()) {
    for (const auto& edge : tables->edges) add(edge.rates);
    rules_->rates_vary = !varying.empty();
  }
  for (const auto& parameter : parameters_) varying.push_back(parameter.second);
  for (const Rules::Check& check : rules_->checks) varying.push_back(check.node);
  for (const auto& bounds : rules_->region) {
    if (bounds) add(std::array{bounds->low, bounds->high});
  }
  std::ranges::sort(varying);
  varying.erase(std::unique(varying.begin(), varying.end()), varying.end());
  rules_->varying_tape = Tape(graph(), varying);
}

void Reader::settle_closure(const ModelData& model) {
  auto& tables = std::get<ActorCritic>(definition_->equations);
  Rules::Closure& closure = rules_->closure;
  closure.tape = Tape(graph(), tables.law);
  closure.actors = leaves_of(graph(), tables.law, Op::variable);
  closure.inputs = leaves_of(graph(), tables.law, Op::parameter);
  closure.inputs.push_back(graph().leaf_index(tables.radius));
  // The digits of the law at the centre of the box show how coarsely it was typed.
  const std::vector<double> centre = closure.tape(model.parameters, std::vector<double>(tables.actor_size));
  const bool rounded = std::abs(std::accumulate(centre.begin(), centre.end(), -1.0)) > closure.slack;
  const double exact_slack =
      std::exchange(closure.slack, rounding_slack(rounded ? centre : std::vector<double>()));
  if (check_closure(model) > exact_slack) {
    const Node sum = graph().sum(tables.law);
    for (Node& entry : tables.law) entry = graph().apply(Op::divide, entry, sum);
  } else {
    closure.slack = exact_slack;
  }
  rules_->law = Tape(graph(), tables.law);
}

Model Reader::finish() {
  std::vector<std::string> taken = definition_->coordinates;
  taken.emplace_back("pi");
  if (definition_->plain_ode() != nullptr) taken.emplace_back("t");
  for (const std::string& name : taken) {
    if (parameters_.contains(name))
      fail(root_["parameters"][name], in_quotes(name) + " already has a meaning; rename the parameter");
  }
  read_defaults();
  collect_varying();
  const std::size_t count = definition_->parameter_names.size();
  const auto data =
      std::make_shared<ModelData>(ModelData{definition_, std::vector<double>(count), false,
                                            std::make_shared<Origin>(Origin{std::vector<bool>(count), {}})});
  resolve_parameters(*data);
  if (const ActorCritic* tables = definition_->actor_critic(); tables != nullptr && !tables->is_chain())
    settle_closure(*data);
  definition_->fingerprint = fingerprint_of(*definition_);
  Model model(data);
  validate(model, data.get());
  return model;
}

}  // namespace acflow
