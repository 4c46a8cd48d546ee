#include "acflow/tables.hpp"

#include <fmt/core.h>

#include "model/reader.hpp"

namespace acflow {
namespace {

/// Writes tables as the document of a model file whose .npy tables are in memory.
class TableDocument {
 public:
  explicit TableDocument(const Tables& tables)
      : states_(tables.rewards.rows()), actions_(tables.rewards.cols()) {
    if (tables.rewards.size() == 0)
      refuse({}, {"rewards"}, "it is empty; give it a row for each state and a column for each action");
    set("name", tables.name);
    add_names("states", tables.states, states_);
    add_names("actions", tables.actions, actions_);
    add_pairs("rewards", {tables.rewards}, false);
    add_features("actor.features", tables.actor);
    add_features("critic.features", tables.critic);
    if (tables.available.size() > 0) add_pairs("available", {tables.available.cast<double>()}, false);
    add_chain("chain.rates", tables.rates);
    add_chain("chain.probabilities", tables.probabilities);
    if (!tables.law.empty()) check_count("closure.law", tables.law.size(), states_, "state");
    for (std::size_t state = 0; state < tables.law.size(); ++state) {
      const std::string name = tables.states.empty() ? fmt::format("s{}", state + 1) : tables.states[state];
      section(section(document_, "closure"), "law").insert(name, tables.law[state]);
    }
    for (const auto& [name, value] : tables.parameters)
      set(name.find('.') == std::string::npos ? "parameters." + name : name, value);
  }

  Model read() { return read_model(document_, std::move(source_)); }

 private:
  static toml::table& section(toml::table& parent, const std::string& name) {
    toml::table* table = parent.emplace<toml::table>(name).first->second.as_table();
    if (table == nullptr)
      refuse({}, {name}, "it has no constants; remove the parameter that is named after it");
    return *table;
  }

  template <class Value>
  void set(const std::string& key, const Value& value) {
    const std::size_t dot = key.find('.');
    toml::table& table = dot == std::string::npos ? document_ : section(document_, key.substr(0, dot));
    if (!table.insert(key.substr(dot + 1), value).second) refuse({}, {key}, "it is given twice; remove one");
  }

  static void check_count(const std::string& key, std::size_t count, Eigen::Index expected,
                          std::string_view each) {
    if (static_cast<Eigen::Index>(count) == expected) return;
    refuse({}, {key},
           fmt::format("{} are given; give {}, one for each {} of the rewards", count, expected, each));
  }

  void check_shape(const std::string& key, const Eigen::MatrixXd& matrix, Eigen::Index columns,
                   std::string_view each) const {
    if (matrix.rows() == states_ && matrix.cols() == columns) return;
    refuse({}, {key},
           fmt::format(
               "a matrix is {} x {}; make it {} x {}, with a row for each state and a column for each {}",
               matrix.rows(), matrix.cols(), states_, columns, each));
  }

  void add_names(const std::string& key, const std::vector<std::string>& names, Eigen::Index count) {
    if (names.empty()) return set(key, static_cast<std::int64_t>(count));
    check_count(key, names.size(), count, key == "states" ? "row" : "column");
    toml::array list;
    for (const std::string& name : names) list.push_back(name);
    set(key, list);
  }

  template <class Entry>
  NumberArray& add_array(const std::string& key, Eigen::Index depth, const Entry& entry) {
    set(key, key);
    NumberArray& array = source_.arrays[key];
    for (const Eigen::Index extent : {states_, actions_, depth}) array.shape.push_back(extent);
    for (Eigen::Index state = 0; state < states_; ++state) {
      for (Eigen::Index action = 0; action < actions_; ++action) {
        for (Eigen::Index k = 0; k < depth; ++k) array.values.push_back(entry(state, action, k));
      }
    }
    return array;
  }

  void add_pairs(const std::string& key, const std::vector<Eigen::MatrixXd>& layers, bool has_components) {
    for (const Eigen::MatrixXd& layer : layers) check_shape(key, layer, actions_, "action");
    NumberArray& array = add_array(key, std::ssize(layers),
                                   [&](auto state, auto action, auto k) { return layers[k](state, action); });
    if (!has_components) array.shape.pop_back();
  }

  void add_features(const std::string& key, const Features& features) {
    if (features.tabular != features.components.empty())
      refuse({}, {key}, "give either some components or `tabular`");
    if (features.tabular) return set(key, "tabular");
    add_pairs(key, features.components, true);
  }

  void add_chain(const std::string& key, const std::vector<Eigen::MatrixXd>& matrices) {
    if (matrices.empty()) return;
    check_count(key, matrices.size(), actions_, "column");
    for (const Eigen::MatrixXd& matrix : matrices) check_shape(key, matrix, states_, "next state");
    add_array(key, states_,
              [&](auto state, auto action, auto next) { return matrices[action](state, next); });
  }

  Eigen::Index states_, actions_;
  toml::table document_;
  ModelSource source_;
};

}  // namespace

Model make_model(const Tables& tables) { return TableDocument(tables).read(); }

}  // namespace acflow
